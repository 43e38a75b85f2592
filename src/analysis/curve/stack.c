#include "analysis/curve/stack.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FANOUT = 8, LEAST_CAPACITY = 4096, TIMES_PER_LINE = 8 };

typedef uint32_t siblings __attribute__((vector_size(FANOUT * sizeof(uint32_t)), aligned(4), may_alias));

static void free_times(struct stack *stack) {
    free(stack->dead);
    for (unsigned level = 0; level < stack->levels; level++)
        free(stack->later[level]);
}

/* The first `live` times are in use, and none is dead. */
static void start_times(struct stack *stack, uint32_t live) {
    stack->now = live;
    stack->capacity = max_u64(LEAST_CAPACITY, (uint64_t)live * (stack->depth_kept ? 2 : TIMES_PER_LINE));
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
    map_free(&stack->lines);
}

/* Live times from this one on. */
static ALWAYS_INLINE uint32_t live_from(const struct stack *stack, uint32_t time) {
    uint32_t dead = __builtin_popcountll(stack->dead[time / 64] >> time % 64), node = time / 64;
    for (unsigned level = 0; level < stack->levels; level++, node /= FANOUT)
        dead += stack->later[level][node];
    return stack->now - time - dead;
}

static ALWAYS_INLINE void kill_time(struct stack *stack, uint32_t time) {
    static const uint32_t ones_then_zeros[2 * FANOUT] = {1, 1, 1, 1, 1, 1, 1, 1};
    stack->dead[time / 64] |= UINT64_C(1) << time % 64;
    for (uint32_t level = 0, levels = stack->levels, node = time / 64; level < levels; level++, node /= FANOUT)
        *(siblings *)&stack->later[level][node - node % FANOUT] +=
            *(const siblings *)&ones_then_zeros[FANOUT - node % FANOUT];
}

uint32_t stack_lines_since(const struct stack *stack, unsigned mark) {
    return stack->marks[mark] == stack->now ? 0 : live_from(stack, stack->marks[mark]);
}

/* Frees the list. */
static void forget(struct stack *stack, uint64_t *keys, size_t count) {
    for (size_t i = 0; i < count; i++)
        map_remove(&stack->lines, keys[i]);
    stack->has_forgotten |= count > 0;
    free(keys);
}

void stack_filter(struct stack *stack, bool (*keep)(const void *context, uint64_t line), const void *context) {
    uint64_t *unwanted = allocate(stack->lines.count + 1, sizeof *unwanted);
    size_t count = 0;
    struct map_slot slot;
    for (size_t cursor = 0; map_next(&stack->lines, &cursor, &slot);) {
        if (!keep(context, slot.key - 1)) {
            kill_time(stack, (uint32_t)slot.value);
            unwanted[count++] = slot.key;
        }
    }
    forget(stack, unwanted, count);
}

static NEVER_INLINE void renumber(struct stack *stack) {
    uint32_t live = stack->depth_kept ? min_u64(stack->lines.count, stack->depth_kept) : stack->lines.count;
    uint64_t *too_deep = allocate(stack->lines.count - live + 1, sizeof *too_deep);
    size_t forgotten = 0;
    for (struct map_slot *slot = stack->lines.slots; slot < stack->lines.slots + stack->lines.capacity; slot++) {
        if (!slot->key)
            continue;
        uint32_t height = live_from(stack, (uint32_t)slot->value);
        if (height > live)
            too_deep[forgotten++] = slot->key;
        else
            slot->value = slot->value >> 32 << 32 | (live - height);
    }
    forget(stack, too_deep, forgotten);
    for (unsigned mark = 0; mark < STACK_MARKS; mark++)
        stack->marks[mark] = live - min_u64(stack_lines_since(stack, mark), live);
    free_times(stack);
    start_times(stack, live);
}

uint32_t stack_use(struct stack *stack, uint64_t line, uint32_t *number) {
    if (UNLIKELY(stack->now == stack->capacity))
        renumber(stack);
    uint64_t *entry = map_find(&stack->lines, line + 1);
    uint32_t depth = STACK_ABSENT;
    if (LIKELY(entry)) {
        depth = live_from(stack, (uint32_t)*entry) - 1;
        kill_time(stack, (uint32_t)*entry);
        *number = *entry >> 32;
    } else {
        entry = map_insert(&stack->lines, line + 1);
        *number = stack->lines.count;
    }
    *entry = (uint64_t)*number << 32 | stack->now++;
    return depth;
}
