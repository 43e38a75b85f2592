#include "cpu/reader.h"

#include "cpu/decode.h"
#include "cpu/retire.h"

#include <inttypes.h>

static NEVER_INLINE bool decoded_cache_search(struct core *core, uint64_t window) {
    uint64_t ways = core->config.decoded_cache_ways;
    struct decoded_way *set = &core->decoded.ways[(window & (core->config.decoded_cache_sets - 1)) * ways];
    uint64_t chosen = 0, earliest = UINT64_MAX;
    for (uint64_t way = 0; way < ways; way++) {
        uint64_t used = set[way].window == window + 1 ? 0 : set[way].used + 1;
        chosen = used < earliest ? way : chosen;
        earliest = min_u64(earliest, used);
    }
    set[chosen] = (struct decoded_way){window + 1, ++core->reader.decoded_clock};
    core->decoded.hints[window % DECODED_HINTS] = (uint32_t)(&set[chosen] - core->decoded.ways);
    core->stats.decoded_cache_hits += !earliest;
    core->stats.decoded_cache_misses += !!earliest;
    return !earliest;
}

static ALWAYS_INLINE bool decoded_cache_access(struct core *core, uint64_t window) {
    struct decoded_way *way = &core->decoded.ways[core->decoded.hints[window % DECODED_HINTS]];
    if (UNLIKELY(way->window != window + 1))
        return decoded_cache_search(core, window);
    way->used = ++core->reader.decoded_clock;
    core->stats.decoded_cache_hits++;
    return true;
}

static ALWAYS_INLINE unsigned place(struct core *core, const struct uop *uop) {
    const struct timing *timing = &core->timing;
    struct reader *reader = &core->reader;
    uint64_t first = uop->pc, last = first + uop->length - 1, jumped = reader->jumped;
    unsigned marks = ((first ^ reader->block) | jumped) > timing->block_mask ? MARK_NEW_GROUP : 0;
    reader->block = last;
    reader->jumped = 0;

    if (core->decoded.ways && ((first ^ reader->window) | jumped) > timing->window_mask) {
        reader->window = first;
        reader->window_decoded = decoded_cache_access(core, first >> timing->window_shift);
    }
    if (reader->window_decoded) {
        reader->line = UINT64_MAX;
        return marks;
    }
    marks |= (first ^ reader->line) > timing->line_mask ? MARK_NEEDS_LINE : 0;
    reader->line = last;
    return marks | ((first ^ last) > timing->line_mask ? MARK_NEEDS_NEXT_LINE : 0);
}

unsigned reader_place(struct core *core, const struct uop *uop) {
    return place(core, uop);
}

static NEVER_INLINE void note_misprediction(struct core *core, const struct block *block, struct entry *entry,
                                            enum prediction prediction) {
    const struct uop *uop = entry->uop;
    /* A branch that comes from the decoded-instruction cache does not pass the decoder. */
    bool fixed = prediction == PREDICTION_FIXED_AT_DECODE && !core->reader.window_decoded;
    entry->notes.marks |= MARK_MISPREDICTED | (fixed ? MARK_FIXED_AT_DECODE : MARK_HOLDS_FETCH);
    if (block->taken && uop->branch == BRANCH_CONDITIONAL && !fixed && core->config.wrong_path_fetch &&
        !core->reader.window_decoded)
        entry->notes.marks |= MARK_FALLS_THROUGH;
    uint64_t right_path = block->taken ? block->target : uop->pc + uop->length;
    if ((right_path ^ uop->pc) > core->timing.line_mask)
        entry->notes.marks |= MARK_LEAVES_LINE;
    core->reader.after_misprediction = true;
}

static ALWAYS_INLINE void predict(struct core *core, const struct block *block, struct entry *entry) {
    core->reader.jumped = -(uint64_t)block->taken;
    if (UNLIKELY(core->timing.blocking))
        return;
    enum prediction prediction =
        branch_unit_predict(core->branch_unit, &block->code[block->length - 1], block->taken, block->target);
    if (UNLIKELY(prediction != PREDICTION_RIGHT))
        note_misprediction(core, block, entry, prediction);
}

static NEVER_INLINE void read_unusual(struct core *core, const struct entry *entry, struct uop *uop,
                                      const struct instruction *code, const uint64_t *address) {
    if (uop->notes.marks & MARK_NEW_REGISTERS)
        decode_note_registers(core, uop);
    struct memory_operand *operands = core->operands[entry - core->entries];
    for (unsigned i = 0; i < code->operand_count; i++)
        operands[i] = (struct memory_operand){address[i], code->operands[i]};
}

static ALWAYS_INLINE void pass_records(struct core *core, const struct block *block, size_t count, bool counted) {
    core->reader.passed += count;
    core->reader.units_left -= counted ? count : 0;
    core->cursor.offset += count;
    if (LIKELY(core->cursor.offset == block->length)) {
        core->cursor.offset = 0;
        core->cursor.block++;
    }
}

static ALWAYS_INLINE uint64_t front_latency(const struct core *core) {
    return core->timing.decode_latency + (core->reader.window_decoded ? 0 : core->timing.fetch_hit_latency);
}

/* Their entries must not wrap round the ring. */
static ALWAYS_INLINE void read_records(struct core *core, const struct block *block, size_t offset, size_t count) {
    static const uint64_t no_address = 0;
    struct reader *reader = &core->reader;
    struct uop *uops = decode_block(core, block), *uop = uops + offset;
    struct entry *first = entry_at(core, reader->tail), *entry = first, *end = first + count;
    const uint64_t *address = core->cursor.address;
    uint64_t latency = front_latency(core);
    do {
        entry->uop = uop;
        entry->address = *(uop->operand_count ? address : &no_address);
        entry->notes = uop->notes;
        if (uop->notes.marks > MARKS_FOR_FETCH) {
            if (UNLIKELY(uop->notes.marks & (MARK_NEW_REGISTERS | MARK_LISTS_OPERANDS)))
                read_unusual(core, entry, uop, &block->code[uop - uops], address);
            if (LIKELY(uop->notes.marks & MARK_ENTERS_WINDOW)) {
                entry->notes.marks |= place(core, uop);
                latency = front_latency(core);
            }
        }
        entry->ready = latency;
        address += uop++->operand_count;
    } while (++entry < end);
    core->cursor.address = address;
    reader->tail += count;

    if (UNLIKELY(reader->after_misprediction)) {
        first->notes.front = STALL_BRANCH;
        reader->after_misprediction = false;
    }
    if (UNLIKELY(decode_is_passing(core, uops)))
        decode_detach(core, reader->tail - count, reader->tail);
    if (uop[-1].branch)
        predict(core, block, end - 1);
    pass_records(core, block, count, uops->tally.counted);
}

/* Reads on from the cursor's block, as far as the batch goes or until `end`. */
static void read_blocks(struct core *core, uint64_t end) {
    struct trace_cursor *cursor = &core->cursor;
    const struct block *block = &cursor->batch.blocks[cursor->block];
    const struct block *last = &cursor->batch.blocks[cursor->batch.block_count - 1];
    end = min_u64(end, (core->reader.tail | core->mask) + 1);
    /* This may stop short of the limit, as not every record is a unit. */
    end = core->reader.tail + min_u64(end - core->reader.tail, max_u64(core->reader.units_left, 1));
    do
        read_records(core, block, cursor->offset, min_u64(block->length - cursor->offset, end - core->reader.tail));
    while (core->reader.tail < end && block++ < last);
}

static void read_marker(struct core *core) {
    struct marker marker = reader_take_marker(core);
    bool concerns_others = core->setup.team && (marker.kind == MARKER_SIGNAL || marker.kind == MARKER_WAIT);
    if (marker.kind != MARKER_END && !concerns_others)
        return;
    core->markers[core->reader.markers++ % MARKER_RING] = (struct placed_marker){core->reader.tail, marker};
    core->window.next_marker = min_u64(core->window.next_marker, core->reader.tail);
}

static bool at_limit(const struct core *core, const struct block *block) {
    return !core->reader.units_left && (!block || trace_units(&core->setup.source->info, block));
}

bool reader_seek(struct core *core, const struct block **block, struct error *error) {
    struct trace_cursor *cursor = &core->cursor;
    while (cursor->block == cursor->batch.block_count && (cursor->marker_passed || !cursor->batch.marker.kind)) {
        *cursor = (struct trace_cursor){0};
        if (!trace_next(core->setup.source, &cursor->batch, error))
            return false;
        cursor->address = cursor->batch.addresses;
    }
    *block = cursor->block < cursor->batch.block_count ? &cursor->batch.blocks[cursor->block] : NULL;
    if (at_limit(core, *block))
        *block = NULL;
    return true;
}

struct marker reader_take_marker(struct core *core) {
    struct marker marker = core->cursor.batch.marker;
    if (!core->reader.units_left || marker.kind == MARKER_END) {
        core->reader.ended = true;
        return (struct marker){.kind = MARKER_END};
    }
    if (marker.kind == MARKER_SIGNAL)
        marker.thread = core->cursor.batch.thread;
    core->cursor.marker_passed = true;
    core->reader.passed++;
    return marker;
}

size_t reader_available(const struct core *core, const struct block *block, uint64_t most) {
    if (trace_units(&core->setup.source->info, block))
        most = min_u64(most, core->reader.units_left);
    return min_u64(block->length - core->cursor.offset, most);
}

void reader_skip(struct core *core, const struct block *block, size_t count) {
    for (size_t i = 0; i < count; i++)
        core->cursor.address += block->code[core->cursor.offset + i].operand_count;
    pass_records(core, block, count, trace_units(&core->setup.source->info, block));
}

void reader_fill(struct core *core) {
    struct reader *reader = &core->reader;
    uint64_t end = core->window.next + core->timing.read_ahead;
    struct error error;
    retire_until(core, core->window.next - 1 - core->timing.rob); /* frees the entries */
    while (reader->tail < end && !reader->ended && reader->markers - core->window.markers < MARKER_RING) {
        const struct block *block;
        if (!reader_seek(core, &block, &error)) {
            reader->ended = true;
            component_fail(&core->component, &error);
        } else if (block) {
            read_blocks(core, end);
        } else {
            read_marker(core);
        }
    }
}

bool reader_catch_up(struct core *core, struct error *error) {
    struct reader saved = core->reader;
    core->reader = (struct reader){.units_left = UINT64_MAX};
    while (core->reader.passed < saved.passed && !saved.ended) {
        const struct block *block;
        if (!reader_seek(core, &block, error))
            return false;
        if (block) {
            reader_skip(core, block, reader_available(core, block, saved.passed - core->reader.passed));
        } else if (reader_take_marker(core).kind == MARKER_END) {
            return error_set(error,
                             "%s: ends before record %" PRIu64 ", where the checkpoint was taken; use the same trace",
                             core->setup.source->name, saved.passed);
        }
    }
    core->reader = saved;
    return true;
}
