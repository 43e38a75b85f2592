/* Keeps the least time seen for each probe: over all, and in each of a few passes that follow one another. How well the
 * passes agree says how sure a figure is. */
#pragma once

#include "calibrate/probes.h"

enum { PASS_COUNT = 5, ALL_PASSES = PASS_COUNT };

struct stopwatch {
    struct subject *subject;
    unsigned pass;  /* that times are taken for and read from; may be ALL_PASSES */
    unsigned round; /* a probe is run once in each round in which it is asked for */
    struct reading *readings;
    size_t count, capacity;
};

/* Nanoseconds for a unit of the probe's work; NAN if it cannot be run. */
double stopwatch_time(struct stopwatch *watch, struct probe probe);
/* Closes the subject too. */
void stopwatch_close(struct stopwatch *watch);
