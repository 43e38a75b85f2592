/* The reorder buffer, and the pools of entries that are taken at dispatch and given back at commit.
 *
 * It is a ring with an entry for each micro-op, under the front end's numbers: freed <= head <= tail. A micro-op's
 * commit slot is worked out as soon as its result and all older ones are known, which may be well before that cycle.
 * Its entries are given back only when dispatch runs out, which then waits for the cycle in which they really came
 * free. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/config.h"
#include "cpu/frontend/uop.h"
#include "kernel/component.h"

struct rob_entry {
    uint64_t fetched; /* kept only for probes */
    uint64_t dispatched;
    uint64_t issued; /* NEVER until it is known */
    uint64_t result; /* UNRESOLVED and its own number until it is known */
    uint64_t commit_slot;
    uint32_t waiters; /* its wake-up list */
    uint8_t front;    /* enum stall: what to blame if commit waits for its dispatch */
    uint8_t back;     /* enum stall: what to blame if commit waits for its result */
    bool missed_tlb;
};

/* What is in use of the pools. A wrong path works on a copy. */
struct rob_account {
    union pools used; /* each count is raised so that going over the pool's size sets its top bit */
    uint64_t freed;   /* the first micro-op whose entries still count */
};

struct rob {
    uint64_t tail;        /* the next micro-op to dispatch */
    uint64_t head;        /* the first whose commit slot is not known */
    uint64_t commit_slot; /* the next free one */
    struct rob_account account;
    union pools sizes;
    uint16_t named[POOL_COUNT]; /* registers that have been taken out of the pools for good */

    struct rob_entry *entries;
    const struct uop *uops; /* the front end's ring, which has at least as many places */
    uint64_t mask, uop_mask;
    uint64_t span; /* the most micro-ops from `freed` to `tail`; fused ones take no ROB entry, so this bounds them */
    struct rate commit;
    uint64_t commit_latency, release_latency;
};

void rob_init(struct rob *rob, struct component *core, const struct core_config *config, const struct uop *uops,
              uint64_t places, uint64_t span);
/* Shrinks the register pools by the registers that the trace has named so far. */
void rob_reserve_named(struct rob *rob, const uint16_t counts[POOL_COUNT]);

static ALWAYS_INLINE struct rob_entry *rob_entry(const struct rob *rob, uint64_t number) {
    return &rob->entries[number & rob->mask];
}

static ALWAYS_INLINE const struct uop *rob_uop(const struct rob *rob, uint64_t number) {
    return &rob->uops[number & rob->uop_mask];
}

/* Their entries lie side by side, and so do the micro-ops. */
static inline uint64_t rob_side_by_side(const struct rob *rob, uint64_t first, uint64_t end) {
    return side_by_side(first, end, rob->mask);
}

/* Whether nothing has been dispatched yet. */
static inline bool rob_is_unused(const struct rob *rob) {
    return rob->tail == rob->mask + 1;
}

/* If not, the micro-op committed so long ago that its times no longer matter. */
static ALWAYS_INLINE bool rob_remembers(const struct rob *rob, uint64_t number) {
    return number + rob->mask >= rob->tail;
}

/* A time that was once unresolved, as far as it is known now. */
static ALWAYS_INLINE uint64_t rob_resolve(const struct rob *rob, uint64_t time) {
    if (!(time & UNRESOLVED))
        return time;
    return rob_remembers(rob, time - UNRESOLVED) ? rob_entry(rob, time)->result : 0;
}

/* For a micro-op before the head. */
static ALWAYS_INLINE uint64_t rob_commit_cycle(const struct rob *rob, uint64_t number) {
    return slot_cycle(&rob->commit, rob_entry(rob, number)->commit_slot);
}

/* Gives commit slots to the micro-ops from the head on, up to the first whose result is not known. */
void rob_commit(struct rob *rob);

static ALWAYS_INLINE bool pools_overflow(uint64_t used) {
    return used & UINT64_C(0x8000800080008000);
}

/* Frees the oldest micro-op, and more until `takes` fits. Returns the cycle from which their entries can be used, or
 * NEVER if that needs a commit which is not known yet. */
static ALWAYS_INLINE uint64_t rob_make_room(const struct rob *rob, struct rob_account *account, uint64_t takes) {
    uint64_t freed = account->freed, used = account->used.word;
    bool fits = false;
    while (!fits && freed < rob->head) {
        used -= rob_uop(rob, freed++)->takes.word;
        fits = !pools_overflow(used + takes);
    }
    *account = (struct rob_account){{.word = used}, freed};
    return fits ? rob_commit_cycle(rob, freed - 1) + rob->release_latency : NEVER;
}

/* Frees all whose entries can be used in that cycle, so that a window with room to spare seldom has to make any. */
static ALWAYS_INLINE void rob_free_until(const struct rob *rob, struct rob_account *account, uint64_t cycle) {
    uint64_t too_late = slot_from(&rob->commit, 0, cycle + 1 - rob->release_latency), used = account->used.word;
    const struct rob_entry *first = rob_entry(rob, account->freed), *entry = first;
    const struct rob_entry *end = first + rob_side_by_side(rob, account->freed, rob->head);
    for (const struct uop *uop = rob_uop(rob, account->freed); entry < end && entry->commit_slot < too_late; entry++)
        used -= uop++->takes.word;
    *account = (struct rob_account){{.word = used}, account->freed + (uint64_t)(entry - first)};
}
