/* One core in cache-only mode: it turns records into accesses by the counting rules. */
#pragma once

#include "machine/cache_only.h"

/* In the order of the words in counting.def. */
enum { SPANNING_EACH, SPANNING_ONCE, SPANNING_FIRST };
enum { MODIFY_BOTH, MODIFY_READ };
enum { FETCHES_INSTRUCTION, FETCHES_NONE };

struct stand_in_stats {
#define STAT STAT_FIELD
#include "machine/cache_only_stats.def"
#undef STAT
};

/* A first-level cache's port, or NULL to leave such accesses out. */
struct entrance {
    struct port *port;
    unsigned line_shift;
};

struct stand_in {
    struct component component;
    struct cache_only_core parts;
    struct entrance fetch, data;
    const struct cache_only_setup *setup;
    struct counting_config rules;
    uint64_t space_bits;
    uint8_t number;
    struct planner *planner; /* NULL unless the caches suit one */
    bool ran_unplanned;      /* so what the planner knows of the caches is stale */
    struct stand_in_stats stats;
};

/* The simulation owns it. The setup must outlive its use. */
struct stand_in *stand_in_create(const struct placement *placement, const struct cache_only_setup *setup,
                                 const struct trace_info *info, unsigned number);
/* Each returns the addresses that follow those it used. */
const uint64_t *stand_in_run_record(struct stand_in *core, const struct instruction *record, const uint64_t *addresses);
const uint64_t *stand_in_run_block(struct stand_in *core, const struct block *block, const uint64_t *addresses);

/* Makes the access if it hits, and otherwise changes nothing. */
static ALWAYS_INLINE bool stand_in_try_hit(const struct stand_in *core, struct port *port, uint64_t physical,
                                           uint64_t address, uint64_t pc, enum packet_cause cause) {
    return port->ops->try_hit_untimed(port, physical, address, pc, cause, core->number);
}

/* An untranslated access within one line, hit or miss. */
void stand_in_send(struct stand_in *core, struct port *port, uint64_t address, uint64_t size, uint64_t pc,
                   enum packet_cause cause);

/* An atomic instruction takes its line for writing at once, as in a timing run. A read and then a write would miss
 * twice on a line that other cores use. */
static inline struct operand stand_in_operand(const struct stand_in *core, const struct instruction *record,
                                              unsigned index) {
    struct operand operand = record->operands[index];
    if (UNLIKELY(record->op == OP_ATOMIC) && operand.kind == ACCESS_MODIFY && core->rules.modify == MODIFY_BOTH)
        operand.kind = ACCESS_STORE;
    return operand;
}

/* The parts of a record. They leave the core's own statistics alone. */
void stand_in_fetch(struct stand_in *core, const struct instruction *record);
void stand_in_run_operand(struct stand_in *core, uint64_t pc, struct operand operand, uint64_t address);
