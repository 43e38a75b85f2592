#include "cpu/reader.h"

#include "cpu/decode.h"
#include "cpu/retire.h"

#include <inttypes.h>

enum { BLOCKS_EXPECTED = 3 };

static ALWAYS_INLINE bool decoded_cache_access(struct core *core, uint64_t window) {
    struct decoded_set *set = &core->decoded[window & core->timing.decoded_set_mask];
    if (set->newest == window + 1) {
        core->stats.decoded_cache_hits++;
        return true;
    }
    set->newest = window + 1;
    int8_t hash = narrow_hash(window);
    for (unsigned ways = lanes_equal(set->order.hashes, hash); ways; ways &= ways - 1) {
        unsigned way = (unsigned)__builtin_ctz(ways);
        if (LIKELY(set->windows[way] == window + 1)) {
            narrow_touch(&set->order, way);
            core->stats.decoded_cache_hits++;
            return true;
        }
    }
    unsigned way = narrow_renew_oldest(&set->order, core->timing.decoded_last_rank);
    set->order.hashes[way] = hash;
    set->windows[way] = window + 1;
    core->stats.decoded_cache_misses++;
    return false;
}

static ALWAYS_INLINE unsigned place(struct core *core, const struct uop *uop) {
    const struct timing *timing = &core->timing;
    struct reader *reader = &core->reader;
    uint64_t first = uop->pc, last = first + uop->length - 1, jumped = reader->jumped;
    unsigned marks = ((first ^ reader->block) | jumped) > timing->block_mask ? MARK_NEW_GROUP : 0;
    reader->block = last;
    reader->jumped = 0;

    if (((first ^ reader->window) | jumped) > timing->window_mask) {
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

static void note_misprediction(struct core *core, const struct block *block, struct entry *entry,
                               enum prediction prediction) {
    const struct uop *uop = entry->uop;
    /* A branch that comes from the decoded-instruction cache does not pass the decoder. */
    bool fixed = prediction == PREDICTION_FIXED_AT_DECODE && !core->reader.window_decoded;
    entry->notes.marks |= MARK_MISPREDICTED | (fixed ? MARK_FIXED_AT_DECODE : MARK_HOLDS_FETCH);
    if (block->taken && uop->notes.branch == BRANCH_CONDITIONAL && !fixed && core->config.wrong_path_fetch &&
        !core->reader.window_decoded)
        entry->notes.marks |= MARK_FALLS_THROUGH;
    uint64_t right_path = block->taken ? block->target : uop->pc + uop->length;
    if ((right_path ^ uop->pc) > core->timing.line_mask)
        entry->notes.marks |= MARK_LEAVES_LINE;
    core->reader.after_misprediction = true;
    core->reader.totals.mispredicted[uop->notes.branch]++;
}

static NEVER_INLINE void end_block(struct core *core, const struct block *block, struct entry *entry) {
    const struct uop *uop = entry->uop;
    if (!uop->notes.branch)
        return;
    core->reader.jumped = -(uint64_t)block->taken;
    if (UNLIKELY(core->timing.blocking))
        return;
    enum prediction prediction = branch_unit_predict(core->branch_unit, uop->pc, uop->stated_length, uop->notes.branch,
                                                     block->taken, block->target);
    if (UNLIKELY(prediction != PREDICTION_RIGHT))
        note_misprediction(core, block, entry, prediction);
}

static ALWAYS_INLINE void end_usual_block(struct core *core, const struct block *block, const struct branch_site *site,
                                          struct entry *entry) {
    const struct uop *uop = entry->uop;
    if (LIKELY(branch_unit_confirm(core->branch_unit, site, uop->pc, uop->stated_length, block->taken, block->target)))
        core->reader.jumped = -(uint64_t)block->taken;
    else
        end_block(core, block, entry);
}

static NEVER_INLINE void read_unusual(struct core *core, const struct entry *entry, struct uop *uop,
                                      const struct instruction *code, const uint64_t *address) {
    if (uop->notes.marks & MARK_NEW_REGISTERS)
        decode_note_registers(core, uop);
    for (unsigned i = 0; i < uop->notes.operand_count; i++)
        core->operands[entry - core->entries][i] = (struct memory_operand){address[i], code->operands[i]};
}

static ALWAYS_INLINE uint64_t front_latency(const struct core *core) {
    return core->timing.decode_latency + (core->reader.window_decoded ? 0 : core->timing.fetch_hit_latency);
}

/* Fills the entries up to `end` from part of a block, and returns the next address. */
static ALWAYS_INLINE const uint64_t *read_records(struct core *core, const struct block *block, struct uop *uops,
                                                  size_t offset, struct entry *entry, const struct entry *end,
                                                  const uint64_t *address, bool may_end_batch) {
    const struct batch *batch = &core->cursor.batch;
    struct uop *uop = uops + offset;
    struct entry *first = entry;
    uint64_t latency = front_latency(core);
    do {
        struct notes notes = entry->notes = uop->notes;
        entry->uop = uop;
        entry->address = may_end_batch && (size_t)(address - batch->addresses) == batch->address_count ? 0 : *address;
        if (notes.marks > MARKS_FOR_FETCH) {
            if (UNLIKELY(notes.marks & (MARK_NEW_REGISTERS | MARK_LISTS_OPERANDS)))
                read_unusual(core, entry, uop, &block->code[uop - uops], address);
            if (LIKELY(notes.marks & MARK_ENTERS_WINDOW)) {
                entry->notes.marks |= place(core, uop);
                latency = front_latency(core);
            }
        }
        entry->ready = latency;
        address += uop++->notes.operand_count;
    } while (++entry < end);
    if (UNLIKELY(core->reader.after_misprediction)) {
        first->notes.front = STALL_BRANCH;
        core->reader.after_misprediction = false;
    }
    return address;
}

/* Starts the host's own cache misses for a block that is to come. */
static ALWAYS_INLINE void expect_block(const struct core *core, const struct block *block) {
    const struct cached_block *cached = cached_block(core, block);
    if (UNLIKELY(!cached || !cached->uops))
        return;
    __builtin_prefetch(cached->uops);
    __builtin_prefetch(cached->uops + 1);
    __builtin_prefetch(cached->site.set);
}

static size_t records_left(const struct core *core, const struct block *block, uint64_t most, bool counted) {
    return min_u64(block->length - core->cursor.offset, counted ? min_u64(most, core->reader.units_left) : most);
}

/* Leaves the cursor's address to the caller. */
static void pass_records(struct core *core, const struct block *block, size_t count, bool counted) {
    core->reader.passed += count;
    core->reader.units_left -= counted ? count : 0;
    core->cursor.offset += count;
    if (core->cursor.offset == block->length) {
        core->cursor.offset = 0;
        core->cursor.block++;
    }
}

/* Reads the rest of the cursor's block, or `most` records of it. Their entries must lie side by side. */
static NEVER_INLINE void read_any_block(struct core *core, const struct block *block, size_t most) {
    struct trace_cursor *cursor = &core->cursor;
    struct entry *entry = entry_at(core, core->reader.tail);
    struct uop *uops = decode_block(core, block);
    bool counted = uops->tally.counted; /* the block's own code is far more likely to miss in the host's cache */
    size_t offset = cursor->offset, count = records_left(core, block, most, counted);
    cursor->address = read_records(core, block, uops, offset, entry, entry + count, cursor->address, true);
    totals_add(&core->reader.totals, tally_of(uops + offset, count), 1);
    if (decode_is_passing(core, uops))
        decode_detach(core, entry, count);
    if (offset + count == block->length)
        end_block(core, block, entry + count - 1);
    pass_records(core, block, count, counted);
    core->reader.tail += count;
}

/* The blocks before this one have some after them to expect, and an address after their own. */
static size_t usual_block_count(const struct batch *batch) {
    size_t count = batch->block_count;
    while (count && !batch->blocks[--count].address_count)
        ;
    return count - min_u64(count, BLOCKS_EXPECTED);
}

/* The same, in far fewer host instructions, for as many whole blocks as are usual. */
static NEVER_INLINE INLINES_ALL void read_usual_blocks(struct core *core, size_t most) {
    struct trace_cursor *cursor = &core->cursor;
    if (cursor->offset || cursor->block >= cursor->usual_blocks)
        return;
    const struct block *blocks = cursor->batch.blocks, *block = &blocks[cursor->block];
    const uint64_t *address = cursor->address;
    struct entry *first = entry_at(core, core->reader.tail), *entry = first;
    const struct entry *entries_end = first + min_u64(min_u64(most, TALLY_SPAN), core->reader.units_left);
    const struct block *blocks_end = &blocks[cursor->usual_blocks];
    union tally tally = {.word = 0};
    do {
        const struct cached_block *cached = cached_block(core, block);
        struct entry *end = entry + block->length;
        if (UNLIKELY(!cached || !cached->tally.counted || end > entries_end))
            break;
        tally.word += cached->tally.word;
        expect_block(core, block + BLOCKS_EXPECTED);
        address = read_records(core, block, cached->uops, 0, entry, end, address, false);
        end_usual_block(core, block, &cached->site, end - 1);
        entry = end;
    } while (++block < blocks_end);
    totals_add(&core->reader.totals, tally, 1);
    uint64_t count = (uint64_t)(entry - first);
    cursor->block = (size_t)(block - blocks);
    cursor->address = address;
    core->reader.tail += count;
    core->reader.passed += count;
    core->reader.units_left -= count;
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
        cursor->usual_blocks = usual_block_count(&cursor->batch);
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
    return records_left(core, block, most, trace_units(&core->setup.source->info, block));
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
            read_any_block(core, block, side_by_side(core, reader->tail, end));
            read_usual_blocks(core, side_by_side(core, reader->tail, end));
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
