#include "analysis/curve/sets.h"

#include "base/memory.h"

#include <stdlib.h>

enum { LANES = 4, HOST_LINE = 64, LOOK_AHEAD = 12 };

typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(int32_t)), may_alias));

void set_stacks_init(struct set_stacks *stacks, uint64_t sets, unsigned most_ways) {
    *stacks = (struct set_stacks){.sets = sets, .depth = max_u64(LANES, round_up_to_power_of_two(most_ways))};
    stacks->memory = allocate(sets * stacks->depth * sizeof *stacks->rows + HOST_LINE, 1);
    stacks->rows = (uint32_t *)((char *)stacks->memory + -(uintptr_t)stacks->memory % HOST_LINE);
}

void set_stacks_free(struct set_stacks *stacks) {
    free(stacks->memory);
}

/* With no branch on where the line is. Returns its depth before, or the row's length. */
static ALWAYS_INLINE unsigned move_to_front(lanes *row, int depth, int32_t number) {
    const lanes first = {0, 1, 2, 3};
    lanes height = {0};
#pragma GCC unroll 4
    for (int i = 0; i < depth / LANES; i++)
        height |= (row[i] == number) & (depth - i * LANES - first);
    height |= __builtin_shufflevector(height, height, 2, 3, 0, 1);
    height |= __builtin_shufflevector(height, height, 1, 0, 3, 2);
    lanes found = depth - height, before = {number, number, number, number};
#pragma GCC unroll 4
    for (int i = 0; i < depth / LANES; i++) {
        lanes old = row[i], stays = first + i * LANES > found, zero = {0};
        lanes moved =
            __builtin_shufflevector(before, zero, 3, 4, 5, 6) | __builtin_shufflevector(zero, old, 3, 4, 5, 6);
        row[i] = (old & stays) | (moved & ~stays);
        before = old;
    }
    return found[0];
}

static ALWAYS_INLINE size_t pass(struct set_stacks *stacks, int depth, struct reference *references, size_t count) {
    uint64_t mask = stacks->sets - 1;
    uint32_t *rows = stacks->rows;
    struct tally tally = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(&rows[(references[i + LOOK_AHEAD].line & mask) * depth]);
        struct reference reference = references[i];
        unsigned found =
            move_to_front((lanes *)&rows[(reference.line & mask) * depth], depth, (int32_t)reference.number);
        tally_count(&tally, stacks->by_depth, reference.access, found);
        references[kept] = reference;
        kept += found != 0;
    }
    return kept;
}

size_t set_stacks_pass(struct set_stacks *stacks, struct reference *references, size_t count) {
    switch (stacks->depth) {
    case 4: return pass(stacks, 4, references, count);
    case 8: return pass(stacks, 8, references, count);
    case 16: return pass(stacks, 16, references, count);
    default: return pass(stacks, (int)stacks->depth, references, count);
    }
}

uint64_t set_stacks_misses(const struct set_stacks *stacks, unsigned ways) {
    uint64_t misses = 0;
    for (unsigned depth = ways; depth <= stacks->depth; depth++)
        misses += stacks->by_depth[depth];
    return misses;
}
