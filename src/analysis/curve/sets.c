#include "analysis/curve/sets.h"

#include "base/memory.h"

#include <stdlib.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { LANES = 4, HOST_LINE = 64, HOST_NEAR_CACHE = 32768, LOOK_AHEAD = 24 };

typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(int32_t)), may_alias));

void set_stacks_init(struct set_stacks *stacks, uint64_t sets, unsigned most_ways) {
    *stacks = (struct set_stacks){.sets = sets, .depth = max_u64(LANES, round_up_to_power_of_two(most_ways))};
    stacks->memory = allocate(sets * stacks->depth * sizeof *stacks->rows + HOST_LINE, 1);
    stacks->rows = (uint32_t *)((char *)stacks->memory + -(uintptr_t)stacks->memory % HOST_LINE);
#ifdef __x86_64__
    stacks->wide_vectors = stacks->depth == 16 && __builtin_cpu_supports("avx512dq");
#endif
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

typedef unsigned row_mover(lanes *row, int depth, int32_t number);

static ALWAYS_INLINE size_t pass(struct set_stacks *stacks, int depth, row_mover *move,
                                 struct set_reference *references, size_t count) {
    uint32_t mask = stacks->sets - 1, *rows = stacks->rows, deepest = 0;
    size_t prefetched = stacks->sets * depth * sizeof *rows > HOST_NEAR_CACHE ? count - min_u64(count, LOOK_AHEAD) : 0;
    struct set_reference *kept = references;
    for (size_t i = 0; i < count; i++) {
        if (i < prefetched)
            __builtin_prefetch(&rows[(size_t)(references[i + LOOK_AHEAD].line & mask) * depth]);
        struct set_reference reference = references[i];
        unsigned found =
            move((lanes *)&rows[(size_t)(reference.line & mask) * depth], depth, (int32_t)reference.number);
        count_at_depth(stacks->by_depth, found, reference.joins, &deepest);
        *kept = reference;
        kept += (found | reference.joins) != 0;
    }
    return kept - references;
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx512dq")))

static WIDE ALWAYS_INLINE unsigned move_to_front_wide(lanes *row, int depth, int32_t number) {
    __m512i old = _mm512_load_si512(row), wanted = _mm512_set1_epi32(number);
    __mmask16 match = _mm512_cmpeq_epi32_mask(old, wanted);
    _mm512_store_si512(
        row, _mm512_mask_alignr_epi32(old, _kxor_mask16(match, _kadd_mask16(match, 0xffff)), old, wanted, 15));
    return __builtin_ctz(match | 1U << depth);
}

static WIDE size_t pass_wide(struct set_stacks *stacks, struct set_reference *references, size_t count) {
    return pass(stacks, 16, move_to_front_wide, references, count);
}
#endif

size_t set_stacks_pass(struct set_stacks *stacks, struct set_reference *references, size_t count) {
#ifdef __x86_64__
    if (stacks->wide_vectors)
        return pass_wide(stacks, references, count);
#endif
    switch (stacks->depth) {
    case 4: return pass(stacks, 4, move_to_front, references, count);
    case 8: return pass(stacks, 8, move_to_front, references, count);
    case 16: return pass(stacks, 16, move_to_front, references, count);
    default: return pass(stacks, (int)stacks->depth, move_to_front, references, count);
    }
}

uint64_t set_stacks_misses(const struct set_stacks *stacks, unsigned ways) {
    uint64_t misses = 0;
    for (unsigned depth = ways; depth <= stacks->depth; depth++)
        misses += stacks->by_depth[depth];
    return misses;
}
