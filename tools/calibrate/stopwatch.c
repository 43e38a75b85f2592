#include "calibrate/stopwatch.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct reading {
    struct probe probe;
    unsigned round; /* of its last run */
    double least[PASS_COUNT + 1];
};

static struct reading *reading_of(struct stopwatch *watch, const struct probe *probe) {
    for (size_t i = 0; i < watch->count; i++)
        if (memcmp(&watch->readings[i].probe, probe, sizeof *probe) == 0)
            return &watch->readings[i];
    struct reading *reading = &APPEND(watch->readings, watch->count, watch->capacity);
    *reading = (struct reading){.probe = *probe, .round = watch->round - 1};
    for (unsigned pass = 0; pass <= ALL_PASSES; pass++)
        reading->least[pass] = NAN;
    return reading;
}

double stopwatch_time(struct stopwatch *watch, struct probe probe) {
    struct reading *reading = reading_of(watch, &probe);
    if (reading->round != watch->round) {
        struct trial *trial = trial_create(&probe);
        double time = watch->subject->time(watch->subject, trial);
        free(trial);
        reading->round = watch->round;
        reading->least[watch->pass] = fmin(reading->least[watch->pass], time);
        reading->least[ALL_PASSES] = fmin(reading->least[ALL_PASSES], time);
    }
    return reading->least[watch->pass];
}

void stopwatch_close(struct stopwatch *watch) {
    watch->subject->close(watch->subject);
    free(watch->readings);
}
