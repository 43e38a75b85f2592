/* Makes intervals from a trace. A basic block starts after a branch, and is known by the address at which it was
 * entered; blocks are numbered from 1 as they first appear.
 *
 * The same code can run over small and large data, which basic-block vectors cannot see. So an interval's point also
 * has its misses in three direct-mapped tables of lines, which stand for no particular machine. */
#include "analysis/phases/intervals.h"

#include "base/map.h"
#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LINE_BITS = 6, SHORTEST_USUAL_INTERVAL = 10000, LONGEST_USUAL_INTERVAL = 100000000, USUAL_INTERVALS = 500 };

/* A coordinate is a scale times the root of the misses per instruction. Unlike code lies 2 to 3 apart, so a few misses
 * in a hundred instructions, which can double the CPI, must move a point by about 1. */
static const struct filter_shape {
    uint32_t lines;
    double scale;
} filter_shapes[LOCALITY_DIMENSIONS] = {{1 << 9, 3}, {1 << 13, 6}, {1 << 16, 10}};

struct profiler {
    const struct profile_options *options;
    struct intervals *intervals;
    uint32_t facts;
    struct map numbers; /* entry address -> block */
    uint64_t *counts;   /* by block, in this interval */
    size_t blocks, count_capacity;
    uint64_t *touched; /* the blocks with a count */
    size_t touched_count, touched_capacity;
    uint64_t block;   /* that is running; 0 after a branch */
    uint64_t next_pc; /* if the last instruction falls through */
    uint64_t room;    /* left in this interval */
    uint32_t *filters[LOCALITY_DIMENSIONS];
    uint64_t misses[LOCALITY_DIMENSIONS];
};

uint64_t intervals_usual_length(const struct trace_info *info) {
    if (!info->length)
        return 1000000;
    uint64_t wanted = min_u64(max_u64(info->length / USUAL_INTERVALS, SHORTEST_USUAL_INTERVAL), LONGEST_USUAL_INTERVAL);
    uint64_t decade = 1;
    while (decade * 10 <= wanted)
        decade *= 10;
    return decade * (wanted >= 5 * decade ? 5 : wanted >= 2 * decade ? 2 : 1);
}

static bool finish_interval(struct profiler *profiler, struct error *error) {
    struct interval interval = {0};
    FILE *vectors = profiler->options->vectors;
    for (size_t i = 0; i < profiler->touched_count; i++) {
        uint64_t block = profiler->touched[i];
        interval_add_block(&interval, block, profiler->counts[block], profiler->options->seed);
        if (vectors)
            fprintf(vectors, "%s:%" PRIu64 ":%" PRIu64 " %s", i ? "" : "T", block, profiler->counts[block],
                    i + 1 == profiler->touched_count ? "\n" : "");
        profiler->counts[block] = 0;
    }
    for (int i = 0; i < LOCALITY_DIMENSIONS; i++) { /* appending divides this by the length */
        interval.point.at[CODE_DIMENSIONS + i] =
            filter_shapes[i].scale * sqrt((double)profiler->misses[i] * (double)interval.length);
        profiler->misses[i] = 0;
    }
    profiler->touched_count = 0;
    profiler->room = profiler->options->interval_length;
    return !interval.length || intervals_append(profiler->intervals, &interval, error);
}

static NEVER_INLINE uint64_t new_block(struct profiler *profiler, uint64_t pc) {
    uint64_t block = ++profiler->blocks;
    profiler->counts = reserve(profiler->counts, &profiler->count_capacity, block + 1, sizeof *profiler->counts);
    profiler->counts[block] = 0;
    *map_insert(&profiler->numbers, pc) = block;
    return block;
}

static ALWAYS_INLINE void count_instructions(struct profiler *profiler, uint64_t pc, uint64_t count) {
    if (!profiler->block) {
        const uint64_t *known = map_find(&profiler->numbers, pc);
        profiler->block = known ? *known : new_block(profiler, pc);
    }
    if (UNLIKELY(!profiler->counts[profiler->block]))
        APPEND(profiler->touched, profiler->touched_count, profiler->touched_capacity) = profiler->block;
    profiler->counts[profiler->block] += count;
    profiler->room -= count;
}

static ALWAYS_INLINE void count_accesses(struct profiler *profiler, const uint64_t *addresses, size_t count) {
    for (size_t i = 0; i < count && !profiler->options->code_only; i++) {
        uint64_t line = addresses[i] >> LINE_BITS;
        for (int level = 0; level < LOCALITY_DIMENSIONS; level++) {
            uint32_t *slot = &profiler->filters[level][line & (filter_shapes[level].lines - 1)];
            uint32_t tag = line / filter_shapes[level].lines + 1;
            if (*slot == tag)
                break;
            *slot = tag;
            profiler->misses[level]++;
        }
    }
}

/* For a block that ends an interval, and for traces in which only the addresses show where the flow changed. */
static bool count_one_by_one(struct profiler *profiler, const struct block *block, const uint64_t *addresses,
                             struct error *error) {
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        if (!profiler->room && !finish_interval(profiler, error))
            return false;
        if (!(profiler->facts & TRACE_HAS_BRANCHES) && (record->pc != profiler->next_pc || !record->length))
            profiler->block = 0;
        count_instructions(profiler, record->pc, 1);
        count_accesses(profiler, addresses, record->operand_count);
        addresses += record->operand_count;
        profiler->next_pc = record->pc + record->length;
    }
    return true;
}

static bool count_batch(struct profiler *profiler, const struct trace_info *info, const struct batch *batch,
                        struct error *error) {
    const uint64_t *addresses = batch->addresses;
    for (size_t i = 0; i < batch->block_count; i++) {
        const struct block *block = &batch->blocks[i];
        if (UNLIKELY(!trace_units(info, block))) {
            count_accesses(profiler, addresses, block->address_count);
        } else if (LIKELY(block->length <= profiler->room && profiler->facts & TRACE_HAS_BRANCHES)) {
            count_instructions(profiler, block->code->pc, block->length);
            count_accesses(profiler, addresses, block->address_count);
        } else if (!count_one_by_one(profiler, block, addresses, error)) {
            return false;
        }
        addresses += block->address_count;
        if (block->code[block->length - 1].branch)
            profiler->block = 0;
    }
    return true;
}

static bool count_source(struct profiler *profiler, struct trace_source *source, struct error *error) {
    const struct profile_options *options = profiler->options;
    struct batch batch;
    do {
        if (!trace_next(source, &batch, error))
            return false;
        if (!count_batch(profiler, &source->info, &batch, error))
            return error_prefix(error, "%s", source->name);
        identity_add(&profiler->intervals->identity, &source->info, &batch);
        uint64_t units = (profiler->intervals->count + 1) * options->interval_length - profiler->room;
        if (options->watcher && !options->watcher(options->context, units, error))
            return false;
    } while (batch.marker.kind != MARKER_END);
    return finish_interval(profiler, error) || error_prefix(error, "%s", source->name);
}

bool intervals_from_trace(struct trace_source *source, const struct profile_options *options,
                          struct intervals *intervals, struct error *error) {
    if (!(source->info.facts & TRACE_HAS_PCS))
        return error_set(error, "%s: this %s trace has no PCs, so it has no basic blocks; use a trace that has them",
                         source->name, source->format);
    struct profiler profiler = {
        .options = options, .intervals = intervals, .facts = source->info.facts, .room = options->interval_length};
    for (int i = 0; i < LOCALITY_DIMENSIONS; i++)
        profiler.filters[i] = allocate(filter_shapes[i].lines, sizeof(uint32_t));
    bool done = count_source(&profiler, source, error);
    for (int i = 0; i < LOCALITY_DIMENSIONS; i++)
        free(profiler.filters[i]);
    map_free(&profiler.numbers);
    free(profiler.counts);
    free(profiler.touched);
    return done;
}
