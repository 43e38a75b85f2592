#include "cpu/reader.h"

#include <inttypes.h>

/* Each set lists its windows, plus one, with the latest used first. */
static bool decoded_cache_access(struct core *core, uint64_t window) {
    uint64_t ways = core->config.decoded_cache_ways;
    uint64_t *set = &core->decoded_windows[(window & (core->config.decoded_cache_sets - 1)) * ways];
    uint64_t carried = window + 1;
    for (uint64_t way = 0; way < ways; way++) {
        uint64_t held = set[way];
        set[way] = carried;
        if (held == window + 1) {
            core->stats.decoded_cache_hits++;
            return true;
        }
        carried = held;
    }
    core->stats.decoded_cache_misses++;
    return false;
}

static ALWAYS_INLINE void place(struct core *core, struct uop *uop) {
    const struct timing *timing = &core->timing;
    struct reader *reader = &core->reader;
    uint64_t first = uop->pc, last = first + uop->length - 1;
    unsigned marks = uop->marks;

    marks |= reader->after_taken || first >> timing->block_shift != reader->block ? MARK_NEW_GROUP : 0;
    reader->block = last >> timing->block_shift;
    marks |= first >> timing->block_shift != reader->block ? MARK_STRADDLES : 0;

    if (core->decoded_windows && (reader->after_taken || first >> timing->window_shift != reader->window)) {
        reader->window = first >> timing->window_shift;
        reader->window_decoded = decoded_cache_access(core, reader->window);
    }
    if (reader->window_decoded) {
        reader->line = UINT64_MAX;
    } else {
        marks |= first >> timing->line_shift != reader->line ? MARK_NEEDS_LINE : 0;
        reader->line = last >> timing->line_shift;
        marks |= first >> timing->line_shift != reader->line ? MARK_NEEDS_NEXT_LINE : 0;
    }
    reader->after_taken = false;
    uop->marks = (uint8_t)marks;
}

void reader_place(struct core *core, struct uop *uop) {
    place(core, uop);
}

static void predict(struct core *core, const struct block *block, struct fetched *entry) {
    core->reader.after_taken = block->taken;
    if (core->timing.blocking)
        return;
    enum prediction prediction =
        branch_unit_predict(core->branch_unit, &block->code[block->length - 1], block->taken, block->target);
    if (prediction == PREDICTION_RIGHT)
        return;
    /* A branch that comes from the decoded-instruction cache does not pass the decoder. */
    bool fixed = prediction == PREDICTION_FIXED_AT_DECODE && !core->reader.window_decoded;
    entry->uop.marks |= fixed ? MARK_FIXED_AT_DECODE : MARK_HOLDS_FETCH;
    if (block->taken && entry->uop.branch == BRANCH_CONDITIONAL && !fixed && core->config.wrong_path_fetch &&
        !core->reader.window_decoded)
        entry->uop.marks |= MARK_FALLS_THROUGH;
    uint64_t right_path = block->taken ? block->target : entry->uop.pc + entry->uop.length;
    entry->uop.leaves_line = (right_path ^ entry->uop.pc) >> core->timing.line_shift != 0;
    entry->mispredicted = core->reader.after_misprediction = true;
}

static void copy_operands(struct core *core, uint64_t number, const struct instruction *code, const uint64_t *address) {
    struct memory_operand *operands = core->queue_operands[number & core->queue_mask];
    for (unsigned i = 0; i < code->operand_count; i++)
        operands[i] = (struct memory_operand){address[i], code->operands[i]};
}

static void pass_records(struct core *core, const struct block *block, size_t count) {
    core->reader.passed += count;
    core->reader.units_left -= trace_units(&core->setup.source->info, block) ? count : 0;
    core->cursor.offset += count;
    if (core->cursor.offset == block->length) {
        core->cursor.offset = 0;
        core->cursor.block++;
    }
}

static void read_records(struct core *core, const struct block *block, size_t count) {
    static const uint64_t no_address = 0;
    struct reader *reader = &core->reader;
    size_t offset = core->cursor.offset;
    struct uop *uops = decode_block(core, block);
    const uint64_t *address = core->cursor.address;
    uint64_t tail = reader->tail, decode_latency = core->timing.decode_latency;
    unsigned front = reader->after_misprediction ? STALL_BRANCH : STALL_FETCH;
    reader->after_misprediction = false;

    for (size_t i = offset; i < offset + count; i++, tail++) {
        struct fetched *entry = queue_at(core, tail);
        if (UNLIKELY(uops[i].marks & MARK_NEW_REGISTERS))
            decode_note_registers(core, &uops[i]);
        entry->uop = uops[i];
        entry->address = *(uops[i].operand_count ? address : &no_address);
        if (UNLIKELY(uops[i].shape >= SHAPE_GENERAL))
            copy_operands(core, tail, &block->code[i], address);
        address += uops[i].operand_count;
        if (uops[i].enters_window)
            place(core, &entry->uop);
        entry->ready = decode_latency + (reader->window_decoded ? 0 : core->timing.fetch_hit_latency);
        entry->front = front;
        entry->mispredicted = false;
        front = STALL_FETCH;
    }
    if (offset + count == block->length && uops[block->length - 1].branch)
        predict(core, block, queue_at(core, tail - 1));
    reader->tail = tail;
    core->cursor.address = address;
    pass_records(core, block, count);
}

static void read_marker(struct core *core) {
    struct marker marker = reader_take_marker(core);
    bool concerns_others = core->setup.team && (marker.kind == MARKER_SIGNAL || marker.kind == MARKER_WAIT);
    if (marker.kind != MARKER_END && !concerns_others)
        return;
    *queue_at(core, core->reader.tail++) = (struct fetched){
        .uop = {.shape = SHAPE_MARKER, .op = (uint8_t)marker.kind, .pc = marker.thread},
        .address = marker.value,
    };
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
    pass_records(core, block, count);
}

void reader_fill(struct core *core) {
    struct reader *reader = &core->reader;
    uint64_t end = core->window.head + core->queue_mask + 1;
    struct error error;
    while (reader->tail < end && !reader->ended) {
        const struct block *block;
        if (!reader_seek(core, &block, &error)) {
            reader->ended = true;
            component_fail(&core->component, &error);
        } else if (block) {
            read_records(core, block, reader_available(core, block, end - reader->tail));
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
