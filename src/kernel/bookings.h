/* The look-ups that a cache has promised to start in each of the coming cycles. */
#pragma once

#include "kernel/event.h"

enum { BOOKED_CYCLES = 256, BOOKING_COUNT_BITS = 7 };

/* A booking holds a cycle above its count of look-ups. A cycle is told by its edge shifted right, which differs from
 * edge to edge and needs no division. */
struct bookings {
    uint32_t ports; /* look-ups in a cycle; 0 sets no limit */
    uint32_t shift;
    uint64_t ring[BOOKED_CYCLES];
};

static ALWAYS_INLINE uint64_t *booking_at(struct bookings *bookings, tick_t edge, uint64_t *value) {
    uint64_t cycle = edge >> bookings->shift;
    uint64_t *booking = &bookings->ring[cycle % BOOKED_CYCLES];
    *value = max_u64(*booking, cycle << BOOKING_COUNT_BITS);
    return booking;
}

/* For bookings with a limit. */
static ALWAYS_INLINE bool bookings_have_room(struct bookings *bookings, tick_t edge) {
    uint64_t value;
    booking_at(bookings, edge, &value);
    return (value & low_mask(BOOKING_COUNT_BITS)) < bookings->ports;
}

/* Returns false, and changes nothing, if the cycle is full. */
static ALWAYS_INLINE bool bookings_take(struct bookings *bookings, tick_t edge) {
    if (LIKELY(!bookings->ports))
        return true;
    if (UNLIKELY(!bookings_have_room(bookings, edge)))
        return false;
    uint64_t value, *booking = booking_at(bookings, edge, &value);
    *booking = value + 1;
    return true;
}
