/* Runs numbered tasks, in order, on the study's number of threads, while the caller's thread reports progress. */
#pragma once

#include "study/study.h"

struct worker {
    _Atomic double share; /* of its task, which the task may update */
};

struct work {
    const char *unit; /* of the tasks, for the progress bar */
    size_t count;
    void *context;
    /* A failure stops new tasks from starting, and is the work's error. */
    bool (*task)(void *context, size_t number, struct worker *worker, struct error *error);
    /* Optional. Whether a task counts towards the progress. */
    bool (*counts)(void *context, size_t number);
};

bool workers_run(const struct study *study, const struct work *work, struct error *error);
