#include "kernel/wheel.h"

#include "base/memory.h"

#include <stdlib.h>

enum { LEAST_SLOTS = 1024, MOST_SLOTS = 1 << 23, MOST_SPARSE_EVENTS = 1024 };

/* Sparse slots are seldom shared, which saves the host mispredictions. Dense ones stay in its cache, which halves the
 * time for 10,000 events. */
struct wheel_shape wheel_shape_for(size_t pending, tick_t gap) {
    bool sparse = pending <= MOST_SPARSE_EVENTS;
    size_t slots_per_event = sparse ? 128 : 4, slots_per_gap = sparse ? 16 : 1;
    size_t slots = round_up_to_power_of_two(max_u64(LEAST_SLOTS, slots_per_event * pending));
    return (struct wheel_shape){log2_floor(min_u64(slots, MOST_SLOTS)), log2_floor(max_u64(gap / slots_per_gap, 1))};
}

bool wheel_is_near(const struct wheel *wheel, struct wheel_shape shape) {
    return abs((int)log2_floor(wheel->mask + 1) - (int)shape.slot_bits) <= 1 &&
           abs((int)wheel->shift - (int)shape.shift) <= 1;
}

struct wheel wheel_create(struct wheel_shape shape) {
    size_t slots = (size_t)1 << shape.slot_bits;
    return (struct wheel){.slots = allocate(slots, sizeof(struct event *)),
                          .occupied = allocate(slots / 64, sizeof(uint64_t)),
                          .mask = slots - 1,
                          .shift = shape.shift};
}

void wheel_free(struct wheel *wheel) {
    free(wheel->slots);
    free(wheel->occupied);
}
