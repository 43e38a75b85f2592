/* A block's static records as bytes. The first PC is not among them, so equal code gives equal bytes anywhere. */
#pragma once

#include "trace/native/bytes.h"
#include "trace/record.h"

void code_put(struct bytes *bytes, const struct instruction *code, unsigned length);
/* Fills zeroed records and returns how many operands they have. Fails the cursor if they break a rule of record.h.
 * The stream must be followed by STREAM_PADDING bytes. */
unsigned code_take(struct cursor *cursor, uint32_t version, uint64_t first_pc, struct instruction *code,
                   unsigned length);

/* Where a block goes if it is not taken. */
static inline uint64_t code_end(const struct instruction *code, unsigned length) {
    return code[length - 1].pc + code[length - 1].length;
}
