/* Decoding: from one instruction of the trace to this core's micro-ops. It depends only on the instruction and the
 * settings, so the code cache keeps its results. */
#pragma once

#include "cpu/frontend/uop.h"
#include "cpu/port_table.h"
#include "trace/source.h"

/* A load and a store for each operand, each perhaps behind micro-ops that join its many sources. */
enum { MAX_INSTRUCTION_UOPS = 56 };

struct decoder {
    const struct core_config *config;
    const struct port_table *ports;
    const struct trace_info *info;
};

/* Writes the instruction's micro-ops and returns how many there are. `first_address` is the place of its first operand
 * among the block's addresses. The last micro-op carries the instruction's count and its branch. */
unsigned decode_instruction(const struct decoder *decoder, const struct instruction *code, unsigned first_address,
                            struct uop uops[MAX_INSTRUCTION_UOPS]);

/* Fuses two neighbouring instructions of one micro-op each, if the settings allow it. The second micro-op then does the
 * work of both. The first stays, with no slot and no work, so that each instruction is still counted on its own. */
bool decode_fuse(const struct decoder *decoder, const struct instruction *first_code, struct uop *first,
                 struct uop *second);

/* Whether it is an iteration of `rep movs` or `rep stos` that the core runs in wide accesses. */
bool decode_is_string_move(const struct decoder *decoder, const struct instruction *code);
/* The micro-ops of such an instruction: its start, then its accesses, and last one that only counts an iteration. */
unsigned decode_string_move(const struct decoder *decoder, const struct instruction *code,
                            struct uop uops[MAX_INSTRUCTION_UOPS]);

/* What the instruction waits for before it is dispatched, as bundle marks. */
unsigned decode_dispatch_marks(const struct decoder *decoder, const struct instruction *code);
/* The pool that a register's values come from; POOL_COUNT if it needs none. */
enum pool decode_pool_of(const struct decoder *decoder, unsigned number);
