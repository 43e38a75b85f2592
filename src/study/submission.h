/* For slurm.c: packs points into tasks, and hands them to sbatch. */
#pragma once

#include "study/slurm.h"

#define SUBMISSION_PLAN "plan.json"
#define SUBMISSION_ARRAYS "arrays" /* a line for each: "FIRST-TASK JOB-ID[;CLUSTER]" */

/* Submits the points that are due and not queued, and says how many there were. */
bool submission_make(const struct study *study, const struct slurm_options *options, const bool *queued,
                     size_t *submitted, struct error *error);
