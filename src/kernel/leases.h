/* Hits that need no call. A first-level cache leases a line that is in use, if hits on it would only be counted, booked
 * and held, and make it the newest of its set; the core then does those things itself. The cache revokes a lease when
 * its line leaves or loses a right. Leases change speed and never a result, so checkpoints leave them out. */
#pragma once

#include "base/ways.h"
#include "kernel/bookings.h"

enum { LEASE_COUNT = 2048, LONGEST_TRAIL = 256 };

/* A key is a line's number plus one, or 0. */
struct lease {
    _Alignas(32) uint64_t read_key;
    uint64_t write_key; /* only once the line is dirty */
    tick_t *held_until;
    int8_t *rank; /* in its narrow set */
};

#define NO_KEY_STEP (UINT64_C(1) << 63)

/* One that is zeroed and reviewed has no leases. */
struct leases {
    uint64_t plain_key_step; /* 1 if a key is all that a hit needs; otherwise such that none matches */
    unsigned line_shift;
    bool suspended;      /* the cache refuses even hits */
    bool stores_refresh; /* as fetches and loads do */
    bool keeps_trail;    /* for a cache that classifies its misses, and so must learn of every hit */
    uint32_t trail_length;
    uint64_t hits[CAUSE_STORE + 1]; /* by cause */
    struct bookings bookings;
    struct lease by_line[LEASE_COUNT];
    uint64_t trail[LONGEST_TRAIL]; /* the lines that have hit since the cache last looked */
};

static ALWAYS_INLINE struct lease *lease_of(struct leases *leases, uint64_t number) {
    return &leases->by_line[number % LEASE_COUNT];
}

static inline void lease_revoke(struct leases *leases, uint64_t number) {
    struct lease *lease = lease_of(leases, number);
    lease->read_key = lease->write_key = 0;
}

/* Notes that the line is absent. Its arrival revokes that too. */
static inline void lease_deny(struct leases *leases, uint64_t number) {
    *lease_of(leases, number) = (struct lease){.write_key = ~number};
}

/* Whether the line was last found absent, and still is, so that `try_hit` would fail. */
static ALWAYS_INLINE bool lease_is_denied(struct leases *leases, uint64_t address) {
    uint64_t number = address >> leases->line_shift;
    return lease_of(leases, number)->write_key == ~number;
}

/* After any change to `suspended`, `keeps_trail` or the bookings' limit. */
static inline void leases_review(struct leases *leases) {
    leases->plain_key_step = leases->suspended || leases->keeps_trail || leases->bookings.ports ? NO_KEY_STEP : 1;
}

static ALWAYS_INLINE bool leases_admit(struct leases *leases, uint64_t number, tick_t when) {
    if (leases->suspended || leases->trail_length == LONGEST_TRAIL || !bookings_take(&leases->bookings, when))
        return false;
    if (leases->keeps_trail)
        leases->trail[leases->trail_length++] = number;
    return true;
}

/* Does what the port's `try_hit` would, or returns false and changes nothing. */
static ALWAYS_INLINE bool lease_hit(struct leases *leases, uint64_t address, enum packet_cause cause, tick_t when) {
    uint64_t number = address >> leases->line_shift;
    const struct lease *lease = lease_of(leases, number);
    uint64_t key = cause == CAUSE_STORE ? lease->write_key : lease->read_key;
    if (UNLIKELY(key != number + leases->plain_key_step) && (key != number + 1 || !leases_admit(leases, number, when)))
        return false;
    *lease->held_until = max_u64(*lease->held_until, when);
    leases->hits[cause]++;
    if (cause != CAUSE_STORE || leases->stores_refresh)
        narrow_touch_rank(lease->rank);
    return true;
}
