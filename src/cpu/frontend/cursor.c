#include "cpu/frontend/cursor.h"

#include <inttypes.h>
#include <string.h>

static unsigned count_addresses(const struct instruction *code, unsigned count) {
    unsigned addresses = 0;
    for (unsigned i = 0; i < count; i++)
        addresses += code[i].operand_count;
    return addresses;
}

bool cursor_find_work(struct cursor *cursor, struct error *error) {
    while (cursor->block == cursor->blocks_end && (cursor->marker_passed || !cursor->batch.marker.kind)) {
        cursor->batch = (struct batch){0};
        if (!trace_next(cursor->source, &cursor->batch, error))
            return false;
        cursor->block = cursor->blocks_end = cursor->batch.blocks;
        if (cursor->batch.block_count)
            cursor->blocks_end += cursor->batch.block_count;
        cursor->address = cursor->batch.addresses;
        cursor->marker_passed = false;
    }
    return true;
}

/* Takes records from the source's block, and returns how many addresses they have. */
static unsigned take(struct cursor *cursor, unsigned count) {
    const struct block *block = cursor->block;
    unsigned addresses =
        count == block->length ? block->address_count : count_addresses(block->code + cursor->offset, count);
    if (addresses)
        cursor->address += addresses;
    cursor->offset += count;
    if (cursor->offset == block->length) {
        cursor->offset = 0;
        cursor->block++;
    }
    return addresses;
}

void cursor_pass_source_record(struct cursor *cursor) {
    take(cursor, 1);
    cursor->passed++;
}

static bool repeats(const struct instruction *code) {
    return code->flags & INSTRUCTION_REPEATS;
}

static bool keeps_cuts(const struct cursor *cursor) {
    return !(cursor->source->info.facts & (TRACE_HAS_BRANCHES | TRACE_HAS_REGISTERS));
}

static void gather_some(struct cursor *cursor) {
    struct block *gathered = &cursor->gathered;
    const struct block *block = cursor->block;
    const struct instruction *code = block->code + cursor->offset;
    unsigned most = min_u64(block->length - cursor->offset, MAX_BLOCK_LENGTH - gathered->length), count = 0;
    while (count < most && !repeats(&code[count]))
        count++;
    bool meets_repeat = count < most, stands_alone = meets_repeat && !count && !gathered->length;
    count += stands_alone;

    bool whole = !gathered->length && count == block->length, ends = cursor->offset + count == block->length;
    const uint64_t *address = cursor->address;
    unsigned addresses = take(cursor, count);
    memcpy(cursor->code + gathered->length, code, count * sizeof *code);
    if (addresses)
        memcpy(cursor->addresses + gathered->address_count, address, addresses * sizeof *address);
    gathered->length += count;
    gathered->address_count += addresses;
    gathered->taken = ends && block->taken;
    gathered->target = ends ? block->target : 0;
    cursor->gathered_all = meets_repeat || gathered->length == MAX_BLOCK_LENGTH ||
                           (ends && (keeps_cuts(cursor) || code[count - 1].branch));
    gathered->id = whole && cursor->gathered_all ? block->id : 0;
}

NEVER_INLINE bool cursor_gather(struct cursor *cursor, struct error *error) {
    cursor->gathered.code = cursor->code;
    while (!cursor->gathered_all) {
        if (!cursor_find_work(cursor, error))
            return false;
        if (cursor->block == cursor->blocks_end)
            break;
        gather_some(cursor);
    }
    return true;
}

static bool is_unit(const struct cursor *cursor, unsigned gathered) {
    return !(cursor->source->info.facts & TRACE_HAS_INSTRUCTIONS) || !(cursor->code[gathered].flags & INSTRUCTION_BARE);
}

unsigned cursor_gathered_within(const struct cursor *cursor, uint64_t units) {
    if (units >= cursor->gathered.length)
        return cursor->gathered.length;
    unsigned count = 0;
    for (; units && count < cursor->gathered.length; count++)
        units -= is_unit(cursor, count);
    return count;
}

struct block cursor_gathered_part(const struct cursor *cursor, unsigned count) {
    if (count == cursor->gathered.length)
        return cursor->gathered;
    return (struct block){.code = cursor->code,
                          .address_count = (uint16_t)count_addresses(cursor->code, count),
                          .length = (uint8_t)count};
}

NEVER_INLINE unsigned cursor_pass(struct cursor *cursor, unsigned count) {
    struct block *gathered = &cursor->gathered;
    unsigned units = 0;
    for (unsigned i = 0; i < count; i++)
        units += is_unit(cursor, i);
    cursor->passed += count;
    gathered->length -= count;
    gathered->id = 0;
    if (!gathered->length) {
        gathered->address_count = 0;
        cursor->gathered_all = false;
        return units;
    }
    unsigned addresses = count_addresses(cursor->code, count);
    gathered->address_count -= addresses;
    memmove(cursor->code, cursor->code + count, gathered->length * sizeof *cursor->code);
    memmove(cursor->addresses, cursor->addresses + addresses, gathered->address_count * sizeof *cursor->addresses);
    /* What was cut only for want of room goes on. */
    if (!keeps_cuts(cursor))
        cursor->gathered_all = cursor->code[gathered->length - 1].branch;
    return units;
}

struct marker cursor_marker(const struct cursor *cursor) {
    struct marker marker = cursor->batch.marker;
    if (marker.kind == MARKER_SIGNAL)
        marker.thread = cursor->batch.thread;
    return marker;
}

void cursor_pass_marker(struct cursor *cursor) {
    if (cursor->batch.marker.kind == MARKER_END)
        return;
    cursor->marker_passed = true;
    cursor->passed++;
}

bool cursor_catch_up(struct cursor *cursor, uint64_t passed, struct error *error) {
    while (cursor->passed < passed) {
        if (!cursor_find_work(cursor, error))
            return false;
        if (cursor->block != cursor->blocks_end) {
            unsigned count = min_u64(cursor->block->length - cursor->offset, passed - cursor->passed);
            take(cursor, count);
            cursor->passed += count;
        } else if (cursor->batch.marker.kind != MARKER_END) {
            cursor_pass_marker(cursor);
        } else {
            return error_set(error,
                             "%s: ends before record %" PRIu64 ", where the checkpoint was taken; use the same trace",
                             cursor->source->name, passed);
        }
    }
    return true;
}
