/* A timing wheel whose slots are small heaps, with a bit for each slot that is occupied. Every event in it is less than
 * a turn ahead of the slot of the present tick. Its shape affects speed, never order. */
#pragma once

#include "kernel/heap.h"

struct wheel_shape {
    unsigned slot_bits; /* log2 of the slots */
    unsigned shift;     /* log2 of the ticks in a slot */
};

struct wheel {
    struct event **slots;
    uint64_t *occupied;
    size_t mask, occupied_slots;
    unsigned shift;
};

/* For this many events, `gap` ticks apart on average. */
struct wheel_shape wheel_shape_for(size_t pending, tick_t gap);
/* Whether the shape is too like the wheel's to be worth a change. */
bool wheel_is_near(const struct wheel *wheel, struct wheel_shape shape);
struct wheel wheel_create(struct wheel_shape shape);
void wheel_free(struct wheel *wheel);

static inline size_t wheel_slot(const struct wheel *wheel, tick_t when) {
    return when >> wheel->shift & wheel->mask;
}

static inline bool wheel_reaches(const struct wheel *wheel, tick_t now, tick_t when) {
    return (when >> wheel->shift) - (now >> wheel->shift) <= wheel->mask;
}

static inline void wheel_add(struct wheel *wheel, struct event *event) {
    size_t slot = wheel_slot(wheel, event->when);
    if (wheel->occupied[slot / 64] >> slot % 64 & 1) {
        wheel->slots[slot] = heap_join(wheel->slots[slot], event);
        return;
    }
    wheel->slots[slot] = event;
    wheel->occupied[slot / 64] |= UINT64_C(1) << slot % 64;
    wheel->occupied_slots++;
}

static inline void wheel_remove_root(struct wheel *wheel, size_t slot) {
    struct event *children = wheel->slots[slot]->child;
    if (UNLIKELY(children)) {
        wheel->slots[slot] = heap_join_siblings(children);
        return;
    }
    wheel->slots[slot] = NULL;
    wheel->occupied[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    wheel->occupied_slots--;
}

/* The first occupied slot from this one on. The wheel must not be empty. The first look covers 64 slots wherever it
 * starts, so the host seldom mispredicts it. */
static inline size_t wheel_next_slot(const struct wheel *wheel, size_t slot) {
    unsigned __int128 following = wheel->occupied[((slot + 64) & wheel->mask) / 64];
    uint64_t bits = (uint64_t)((following << 64 | wheel->occupied[slot / 64]) >> slot % 64);
    while (UNLIKELY(!bits)) {
        slot = ((slot | 63) + 1) & wheel->mask;
        bits = wheel->occupied[slot / 64];
    }
    return (slot + __builtin_ctzll(bits)) & wheel->mask;
}
