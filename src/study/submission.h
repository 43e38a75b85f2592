/* For slurm.c: packs points into tasks, and hands them to sbatch in waves that the cluster's limits allow. */
#pragma once

#include "study/slurm.h"

#define SUBMISSION_PLAN "plan.json"
#define SUBMISSION_ARRAYS "arrays" /* a line for each: "FIRST-TASK JOB-ID[;CLUSTER]" */

struct submission {
    char *folder, *working_folder, *plan, *script, *arrays; /* absolute */
    size_t points;
    uint64_t tasks, submitted;       /* tasks go to Slurm in order */
    uint64_t array_limit, job_limit; /* the cluster's MaxArraySize and MaxJobCount */
    uint64_t array_size;             /* to try first in the next wave */
    bool has_said_full;
};

/* Plans the points that are due and not queued, and submits the first wave. Free it whether or not that works. */
bool submission_start(struct submission *submission, const struct study *study, const struct slurm_options *options,
                      const bool *queued, struct error *error);
/* Submits as many of the remaining tasks as the cluster takes now, which may be none. */
bool submission_send_wave(struct submission *submission, const struct study *study, const struct slurm_options *options,
                          struct error *error);
void submission_free(struct submission *submission);
