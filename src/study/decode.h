/* Native copies of foreign traces, made once for all the points that read them. A copy only saves time: if it cannot
 * be made, the points read the trace itself, and so meet any fault just as a single run would. */
#pragma once

#include "study/study.h"

struct decoded_trace {
    uint64_t reads;  /* by the study's points */
    uint64_t length; /* how far they read; UINT64_MAX is to the end */
    pthread_mutex_t lock;
    bool tried;
    char *path;               /* of the copy, or NULL */
    struct warnings warnings; /* that reading the trace gave */
};

/* One for each of the study's traces. */
struct decoded_trace *decode_start(const struct study *study);
void decode_finish(const struct study *study, struct decoded_trace *all);

/* Makes the copy, if one is worth making, or waits for the thread or process that is making it. */
void decode_trace(const struct study *study, struct decoded_trace *all, size_t trace);
