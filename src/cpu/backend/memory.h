/* Data accesses. One that hits both the TLB and the cache is settled by a probe, somewhat ahead of the clock and with
 * no event. Any other gets a record here and goes through the MMU and the cache in real time, as packets. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/config.h"
#include "kernel/port.h"

struct backend;

enum access_owner { FOR_UOP, FOR_STORE, FOR_WRONG_PATH, FOR_STRAY, FOR_POLL, FOR_PREFETCH };

#define UNTRANSLATED UINT64_MAX

/* One that crosses lines takes them one after another. */
struct access {
    _Alignas(64) uint64_t address;
    uint64_t physical; /* or UNTRANSLATED */
    uint64_t pc;
    uint64_t uop;    /* for a wrong path, the mispredicted branch */
    uint64_t detail; /* its store's number, or its place among the wrong path's loads */
    uint64_t cycle;  /* when its packet was sent, and then when the answer is due */
    uint32_t next;   /* on a list; lists link by index, and 0 ends them */
    uint16_t size;   /* still to do */
    uint8_t cause;   /* enum packet_cause */
    uint8_t owner;   /* enum access_owner */
    uint8_t level;   /* the furthest that served it */
    bool has_data;   /* for its present line */
};

struct access_list {
    uint32_t first, last;
};

struct memory {
    uint32_t free, in_use;
    uint32_t spare; /* how many more wrong-path loads, polls and prefetches the pool can take */
    struct access_list answered, waiting_for_cache, waiting_for_mmu;
    uint64_t last_slow; /* the ROB's tail when an access last needed a record */
    uint64_t room_from; /* when `in_use` last fell below the limit */

    struct access *accesses;
    struct port cache_port, mmu_port;
    uint64_t line_mask, hit_latency;
    uint32_t limit; /* pending_accesses */
};

/* Returns the number of records. */
uint64_t memory_init(struct memory *memory, struct component *core, const struct core_config *config);
/* Takes a record and sets its timer, or returns NULL if the owner may not have one. memory_defer fills it in inline,
 * since copying a record that has only just been built would stall the host. */
struct access *memory_open(struct backend *backend, uint64_t cycle, enum access_owner owner, uint64_t uop);

/* For an access that memory_try_hit could not settle. It is made in that cycle, and its owner is told when it is done.
 * Wrong-path loads, polls and prefetches are dropped, which returns false, if too many are under way. */
static ALWAYS_INLINE bool memory_defer(struct backend *backend, uint64_t cycle, const struct access *access) {
    struct access *record = memory_open(backend, cycle, access->owner, access->uop);
    if (record)
        *record = *access;
    return record;
}

/* Goes on with an access whose timer has fallen due. */
void memory_advance(struct backend *backend, uint32_t index);
/* Takes the answers that have come, and sends what a port has refused if it now has room. */
void memory_run(struct backend *backend);

/* When fewer than `pending_accesses` wait for the cache; NEVER if that is not known yet. */
static inline uint64_t memory_room_cycle(const struct memory *memory) {
    return memory->in_use >= memory->limit ? NEVER : memory->room_from;
}

static inline bool memory_has_work(const struct memory *memory) {
    return memory->answered.first | memory->waiting_for_cache.first | memory->waiting_for_mmu.first;
}
