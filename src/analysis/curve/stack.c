#include "analysis/curve/stack.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FANOUT = 8, LEAST_ROOM = 2 * REFERENCES_MAX, TIMES_PER_LINE = 8, LOOK_AHEAD = 48, NEAR_SLOTS = 32768 };

typedef uint32_t siblings __attribute__((vector_size(FANOUT * sizeof(uint32_t)), aligned(4), may_alias));

static void free_times(struct stack *stack) {
    free(stack->dead);
    for (unsigned level = 0; level < stack->levels; level++)
        free(stack->later[level]);
}

/* The first `live` times are in use, and none is dead. */
static void start_times(struct stack *stack, uint32_t live) {
    stack->now = live;
    stack->newest_dead = 0;
    stack->capacity = LEAST_ROOM + live * (stack->depth_kept ? 2 : TIMES_PER_LINE);
    size_t nodes = divide_up(stack->capacity, 64);
    stack->dead = allocate(nodes, sizeof *stack->dead);
    for (stack->levels = 0; nodes > 1; nodes = divide_up(nodes, FANOUT))
        stack->later[stack->levels++] = allocate(divide_up(nodes, FANOUT), sizeof(siblings));
}

void stack_init(struct stack *stack, uint32_t depth_kept) {
    *stack = (struct stack){.depth_kept = depth_kept};
    start_times(stack, 0);
}

void stack_free(struct stack *stack) {
    free_times(stack);
    free(stack->entries);
    key_index_free(&stack->entry_of_line);
}

/* The builtin is a library call on plain x86-64, which cost 5% of a curve. */
static ALWAYS_INLINE uint32_t count_bits(uint64_t word) {
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    return ((word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >> 56;
}

static ALWAYS_INLINE bool is_in_newest_word(const struct stack *stack, uint32_t time) {
    return time / 64 == stack->now / 64;
}

/* Live times from this one on. */
static ALWAYS_INLINE uint32_t live_from(const struct stack *stack, uint32_t time) {
    uint32_t dead = count_bits(stack->dead[time / 64] >> time % 64);
    if (!is_in_newest_word(stack, time)) {
        dead += stack->newest_dead;
        for (uint32_t level = 0, node = time / 64; level < stack->levels; level++, node /= FANOUT)
            dead += stack->later[level][node];
    }
    return stack->now - time - dead;
}

static ALWAYS_INLINE void add_to_tree(struct stack *stack, uint32_t word, uint32_t dead) {
    static const int32_t ones_then_zeros[2 * FANOUT] = {-1, -1, -1, -1, -1, -1, -1, -1};
    for (uint32_t level = 0, levels = stack->levels, node = word; level < levels; level++, node /= FANOUT)
        *(siblings *)&stack->later[level][node - node % FANOUT] +=
            *(const siblings *)&ones_then_zeros[FANOUT - node % FANOUT] & dead;
}

static ALWAYS_INLINE void kill_time(struct stack *stack, uint32_t time) {
    if (is_in_newest_word(stack, time))
        stack->newest_dead++;
    else
        add_to_tree(stack, time / 64, 1);
    stack->dead[time / 64] |= UINT64_C(1) << time % 64;
}

uint32_t stack_lines_since(const struct stack *stack, unsigned mark) {
    return stack->marks[mark] == stack->now ? 0 : live_from(stack, stack->marks[mark]);
}

/* The entries that stay have been moved to the front. */
static void keep_first(struct stack *stack, size_t count) {
    if (count == stack->count)
        return;
    stack->count = count;
    stack->has_forgotten = true;
    key_index_rebuild(&stack->entry_of_line, stack->entries, sizeof *stack->entries, count);
}

void stack_filter(struct stack *stack, bool (*keep)(const void *context, uint64_t line), const void *context) {
    size_t kept = 0;
    for (size_t i = 0; i < stack->count; i++) {
        if (keep(context, stack->entries[i].line))
            stack->entries[kept++] = stack->entries[i];
        else
            kill_time(stack, stack->entries[i].time);
    }
    keep_first(stack, kept);
}

static NEVER_INLINE void renumber(struct stack *stack) {
    uint32_t live = stack->depth_kept ? min_u64(stack->count, stack->depth_kept) : stack->count;
    size_t kept = 0;
    for (size_t i = 0; i < stack->count; i++) {
        uint32_t height = live_from(stack, stack->entries[i].time);
        if (height <= live)
            stack->entries[kept++] = (struct stack_entry){stack->entries[i].line, live - height};
    }
    keep_first(stack, kept);
    for (unsigned mark = 0; mark < STACK_MARKS; mark++)
        stack->marks[mark] = live - min_u64(stack_lines_since(stack, mark), live);
    free_times(stack);
    start_times(stack, live);
}

static NEVER_INLINE uint32_t add_line(struct stack *stack, uint64_t line) {
    APPEND(stack->entries, stack->count, stack->room) = (struct stack_entry){line, STACK_ABSENT};
    key_index_add(&stack->entry_of_line, stack->entries, sizeof *stack->entries, stack->count);
    return (uint32_t)stack->count - 1;
}

/* A search reads a slot and then an entry, so the host is asked for the one well ahead, and for the other later. */
static ALWAYS_INLINE void expect_lines(const struct key_index *index, const struct stack_entry *entries,
                                       const struct reference *next) {
    __builtin_prefetch(&index->slots[key_index_home(index, next[LOOK_AHEAD].line)]);
    __builtin_prefetch(&entries[max_u64(index->slots[key_index_home(index, next[LOOK_AHEAD / 2].line)], 1) - 1]);
}

/* Gives each line its new time, and notes the old one. */
static void exchange_times(struct stack *stack, struct reference *references, size_t count, uint32_t *old_times) {
    struct key_index index = stack->entry_of_line;
    struct stack_entry *entries = stack->entries;
    uint32_t now = stack->now;
    for (size_t i = 0; i < count; i++) {
        if (index.capacity > NEAR_SLOTS && i + LOOK_AHEAD < count)
            expect_lines(&index, entries, &references[i]);
        uint32_t place = key_index_find(&index, entries, sizeof *entries, references[i].line);
        if (UNLIKELY(place == KEY_ABSENT)) {
            place = add_line(stack, references[i].line);
            index = stack->entry_of_line;
            entries = stack->entries;
        }
        old_times[i] = entries[place].time;
        references[i].number = place + 1;
        entries[place].time = now++;
    }
}

void stack_use(struct stack *stack, struct reference *references, size_t count, uint32_t *depths) {
    if (stack->now + count > stack->capacity)
        renumber(stack);
    exchange_times(stack, references, count, depths);
    for (size_t i = 0; i < count; i++) {
        uint32_t time = depths[i];
        if (LIKELY(time != STACK_ABSENT)) {
            depths[i] = live_from(stack, time) - 1;
            kill_time(stack, time);
        }
        if (UNLIKELY(++stack->now % 64 == 0)) {
            add_to_tree(stack, stack->now / 64 - 1, stack->newest_dead);
            stack->newest_dead = 0;
        }
    }
}
