/* From an address to a channel, bank and row. Bits above the capacity are ignored, so addresses wrap. */
#pragma once

#include "base/error.h"

/* In the order in which they are packed into one word, from its lowest bits. */
enum dram_field { FIELD_BANK, FIELD_GROUP, FIELD_RANK, FIELD_CHANNEL, FIELD_ROW, FIELD_COLUMN, FIELD_COUNT };

enum { MAX_MAPPING_PIECES = 12 };

struct dram_mapping {
    struct mapping_piece {
        uint32_t mask;
        uint8_t from, to;
    } pieces[MAX_MAPPING_PIECES];
    uint32_t piece_count;
    uint8_t widths[FIELD_COUNT], starts[FIELD_COUNT];
    bool hashed;
};

struct dram_location {
    uint32_t channel;
    uint32_t bank; /* within the channel: rank, then group, then bank in the group */
    uint32_t row;
};

/* Needs `widths` and `hashed` set. `lowest_bit` is the first address bit that the text speaks of. */
bool dram_mapping_parse(struct dram_mapping *mapping, const char *text, unsigned lowest_bit, struct error *error);

/* XORs together the `width`-bit pieces of a value that has `bits` bits. */
static inline uint32_t fold_bits(uint32_t value, unsigned bits, unsigned width) {
    uint32_t folded = 0;
    for (unsigned shift = 0; width && shift < bits; shift += width)
        folded ^= value >> shift;
    return folded & ((1U << width) - 1);
}

static inline struct dram_location dram_locate(const struct dram_mapping *mapping, uint64_t address) {
    uint64_t packed = 0;
    for (const struct mapping_piece *piece = mapping->pieces; piece < mapping->pieces + mapping->piece_count; piece++)
        packed |= (address >> piece->from & piece->mask) << piece->to;
    struct dram_location location = {
        .channel = (uint32_t)(packed >> mapping->starts[FIELD_CHANNEL]) & ((1U << mapping->widths[FIELD_CHANNEL]) - 1),
        .bank = (uint32_t)packed & ((1U << mapping->starts[FIELD_CHANNEL]) - 1),
        .row = (uint32_t)(packed >> mapping->starts[FIELD_ROW]),
    };
    if (mapping->hashed) {
        location.bank ^= fold_bits(location.row, mapping->widths[FIELD_ROW], mapping->starts[FIELD_RANK]);
        location.channel ^= fold_bits(location.row, mapping->widths[FIELD_ROW], mapping->widths[FIELD_CHANNEL]);
    }
    return location;
}
