#include "kernel/wheel.h"

#include "base/memory.h"

#include <stdlib.h>

enum { LEAST_SLOTS = 1024, MOST_SLOTS = 1 << 23, SLOTS_PER_EVENT = 32, SLOTS_PER_GAP = 4 };

struct wheel_shape wheel_shape_for(size_t pending, tick_t gap) {
    size_t slots = round_up_to_power_of_two(max_u64(LEAST_SLOTS, SLOTS_PER_EVENT * pending));
    return (struct wheel_shape){log2_floor(min_u64(slots, MOST_SLOTS)), log2_floor(max_u64(gap / SLOTS_PER_GAP, 1))};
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
