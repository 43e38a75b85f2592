/* The working set over time: the distinct lines used in each window of a trace. The trace's length may be unknown, so
 * windows of every doubled length are measured at once, and the shortest of which there are not too many is kept. */
#pragma once

#include "analysis/curve/distances.h"

enum { WINDOW_SCALES = STACK_MARKS - 1 };

struct window {
    uint64_t lines;
    uint64_t lines_so_far;
};

struct windows {
    uint64_t length; /* of the windows of scale `finest` */
    size_t most;
    unsigned finest;
    struct window_series {
        struct window *items;
        size_t count, capacity;
    } scales[WINDOW_SCALES];
};

/* Starts the first window. There will be at most `most`, an even number. */
void windows_start(struct windows *windows, struct distances *distances, uint64_t length, size_t most);
void windows_free(struct windows *windows);
/* Ends a window, and returns the length of the next; every window but the last must have run its length. */
uint64_t windows_end_one(struct windows *windows, struct distances *distances);
/* Ends the last window, however short, and returns the series. */
const struct window_series *windows_finish(struct windows *windows, const struct distances *distances);
