/* For decoders, which fill a record's lists of registers. Each of these leaves out register 0, a repeat, and whatever
 * no longer fits. */
#pragma once

#include "trace/record.h"

static inline bool lists_register(const uint8_t *numbers, unsigned count, uint8_t number) {
    while (count && numbers[count - 1] != number)
        count--;
    return count;
}

static inline void add_source(struct instruction *record, uint8_t number) {
    unsigned first = record->address_source_count;
    if (number && record->source_count < MAX_SOURCES &&
        !lists_register(record->sources + first, record->source_count - first, number))
        record->sources[record->source_count++] = number;
}

/* These must all come before the other sources. */
static inline void add_address_source(struct instruction *record, uint8_t number) {
    record->address_source_count = 0;
    add_source(record, number);
    record->address_source_count = record->source_count;
}

static inline void add_destination(struct instruction *record, uint8_t number) {
    if (number && record->destination_count < MAX_DESTINATIONS &&
        !lists_register(record->destinations, record->destination_count, number))
        record->destinations[record->destination_count++] = number;
}

/* Marks a register that is already among the destinations. */
static inline void mark_stepped(struct instruction *record, uint8_t number) {
    for (unsigned i = 0; i < record->destination_count; i++)
        record->stepped |= (record->destinations[i] == number) << i;
}

/* For an instruction that has the form of a move. One from or to a zero register, or onto itself, is no copy. */
static inline void mark_copy(struct instruction *record) {
    if (record->source_count == 1 && record->destination_count == 1 && record->sources[0] != record->destinations[0])
        record->flags |= INSTRUCTION_COPIES;
}
