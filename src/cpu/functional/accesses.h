/* The parts of a record as accesses to the caches, by the counting rules and with no filter. */
#pragma once

#include "cpu/functional/functional.h"

struct entrance functional_entrance(struct port *port);

void functional_fetch(struct functional *walker, uint64_t address, uint64_t size);
void functional_run_operand(struct functional *walker, uint64_t pc, struct operand operand, uint64_t address);
/* An access within one line, hit or miss. */
void functional_send(struct functional *walker, const struct entrance *to, uint64_t address, uint64_t physical,
                     uint64_t size, uint64_t pc, enum packet_cause cause);

static ALWAYS_INLINE uint64_t functional_translate(struct functional *walker, enum packet_cause cause,
                                                   uint64_t address) {
    if (!walker->setup.mmu)
        return address ^ walker->space_bits;
    return mmu_translate_functional(walker->setup.mmu, cause == CAUSE_FETCH ? MMU_FETCH : MMU_DATA, address);
}

/* Makes the access if it hits, and otherwise changes nothing. */
static ALWAYS_INLINE bool functional_try_hit(const struct functional *walker, const struct entrance *to,
                                             uint64_t address, uint64_t physical, uint64_t pc,
                                             enum packet_cause cause) {
    return to->try_hit(to->port, physical, address, pc, cause, walker->setup.core);
}

static inline uint64_t bytes_to_line_end(const struct entrance *to, uint64_t address) {
    return to->line_bytes - (address & (to->line_bytes - 1));
}

static ALWAYS_INLINE uint64_t lines_spanned(const struct entrance *to, uint64_t address, uint64_t last_offset) {
    return 1 + (((address & (to->line_bytes - 1)) + last_offset) >> to->line_shift);
}

/* An atomic instruction takes its line for writing at once, as in a timing run. A read and then a write would miss
 * twice on a line that other cores use. For warming, that one access serves any read-modify-write. */
static inline struct operand functional_operand(const struct functional *walker, const struct instruction *record,
                                                unsigned index) {
    struct operand operand = record->operands[index];
    if (UNLIKELY(operand.kind == ACCESS_MODIFY) && (record->op == OP_ATOMIC || walker->setup.warms) &&
        walker->setup.rules.modify == MODIFY_BOTH)
        operand.kind = ACCESS_STORE;
    return operand;
}
