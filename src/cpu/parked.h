/* What parking (park.c) and resuming (issue.c) share. */
#pragma once

#include "cpu/access.h"

#include <string.h>

enum { BEFORE_ISSUE, AFTER_ISSUE };

/* Functions that take a `shape` are inlined with it as a constant, if it is a quick one; that takes out their loops and
 * tests of what the shape rules out. */
static ALWAYS_INLINE bool is_quick(enum shape shape) {
    return shape < SHAPE_GENERAL;
}

/* An in-order core dispatches nothing until it knows when its newest instruction issues. A full ROB makes it look. */
static inline void stop_dispatch(struct core *core, bool stopped) {
    core->window.stopped = stopped;
    core->window.used.counts[POOL_ROB] += stopped ? core->config.rob : -core->config.rob;
}

/* What an operand asks of the cache when its instruction issues, or CAUSE_COUNT for nothing. */
static inline enum packet_cause cause_at_issue(const struct uop *uop, enum access_kind kind) {
    if (access_stores(kind) && !uop->store_entries)
        return CAUSE_STORE;
    return access_loads(kind) ? CAUSE_LOAD : kind == ACCESS_PREFETCH ? CAUSE_PREFETCH : CAUSE_COUNT;
}

static ALWAYS_INLINE unsigned operand_count(const struct uop *uop, enum shape shape) {
    return is_quick(shape) ? shape != SHAPE_COMPUTE : uop->notes.operand_count;
}

/* Its size is at least 1. */
static ALWAYS_INLINE struct access operand_access(const struct core *core, uint64_t number, const struct entry *entry,
                                                  unsigned index, enum shape shape) {
    const struct uop *uop = entry->uop;
    struct access access = {.address = entry->address, .pc = uop->pc, .number = number, .size = uop->size};
    if (is_quick(shape)) {
        access.cause = shape == SHAPE_LOAD ? CAUSE_LOAD : CAUSE_COUNT;
        return access;
    }
    const struct memory_operand *operand = &core->operands[number & core->mask][index];
    access.address = operand->address;
    access.size = (uint16_t)max_u64(operand->operand.size, 1);
    access.cause = cause_at_issue(uop, operand->operand.kind);
    return access;
}

static ALWAYS_INLINE struct parked *open_parked(struct core *core, uint64_t number) {
    struct parked *parked = parked_at(core, number);
    memset(parked, 0, offsetof(struct parked, first_store));
    parked->waits[AFTER_ISSUE] = 1;
    return parked;
}

/* For a load of a quick shape that has issued. */
static ALWAYS_INLINE void await_data(struct core *core, uint64_t number, const struct entry *entry, bool translated,
                                     uint64_t physical) {
    struct parked *parked = open_parked(core, number);
    parked->issued = true;
    parked->times[EDGE_RESULT] = entry->issued + 1;
    struct access *access = access_defer(core, number, entry->issued);
    *access = operand_access(core, number, entry, 0, SHAPE_LOAD);
    access->translated = translated;
    access->physical = physical;
}
