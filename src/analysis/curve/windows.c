#include "analysis/curve/windows.h"

#include "base/memory.h"

#include <stdlib.h>

/* Each scale has the stack's mark of its own number. */
enum { MARK_OF_START = WINDOW_SCALES };

void windows_start(struct windows *windows, struct distances *distances, uint64_t length, size_t most) {
    *windows = (struct windows){.length = length, .most = most};
    for (unsigned mark = 0; mark < STACK_MARKS; mark++)
        distances_set_mark(distances, mark);
}

void windows_free(struct windows *windows) {
    for (unsigned scale = 0; scale < WINDOW_SCALES; scale++)
        free(windows->scales[scale].items);
}

static size_t measure(struct windows *windows, const struct distances *distances, unsigned scale) {
    struct window_series *series = &windows->scales[scale];
    APPEND(series->items, series->count, series->capacity) =
        (struct window){distances_lines_since(distances, scale), distances_lines_since(distances, MARK_OF_START)};
    return series->count;
}

uint64_t windows_end_one(struct windows *windows, struct distances *distances) {
    for (unsigned scale = windows->finest; scale < WINDOW_SCALES; scale++) {
        size_t count = measure(windows, distances, scale);
        distances_set_mark(distances, scale);
        if (count % 2)
            break;
    }
    if (windows->scales[windows->finest].count == windows->most) {
        windows->finest++;
        windows->length *= 2;
    }
    return windows->length;
}

const struct window_series *windows_finish(struct windows *windows, const struct distances *distances) {
    measure(windows, distances, windows->finest);
    return &windows->scales[windows->finest];
}
