/* Runs a planned study's missing points as Slurm job arrays. Each submission is a subfolder of the study's, with the
 * plan that its tasks work from, their script, the ids of its arrays, and their logs. Slurm keeps the only queue:
 * asking it which tasks are still alive is all it takes to pick up where an earlier command left off. */
#pragma once

#include "study/study.h"

struct slurm_options {
    const char *program;   /* the absolute path of strata, as the nodes see it */
    struct texts sbatch;   /* more options for sbatch */
    uint64_t pack;         /* points in each task; 0 goes by their estimated time */
    uint64_t most_at_once; /* running tasks of each array; 0 is no limit */
    uint64_t retries;      /* how often points that come back with no outcome are submitted again */
    bool wait; /* without it, a failure on record is final, so that a later command can gather the results */
    /* Given a line of news whenever something changes. */
    void (*report)(void *context, const char *news);
    void *context;
};

/* Submits the missing points that are not queued already. If it waits, it then reads their outcomes. */
bool slurm_run(struct study *study, const struct slurm_options *options, struct error *error);

struct slurm_queue {
    bool *queued; /* for each point */
    size_t running_tasks, waiting_tasks;
    size_t barred_tasks; /* those waiting for a reason that time will not mend */
    uint64_t barred_job; /* the array of one of them */
    char reason[128];    /* Slurm's, for a barred task if there is one, and else for a waiting one */
};

/* Asks Slurm, if the study has ever been submitted. The caller frees `queued`, also after a failure. */
bool slurm_ask_queue(const struct study *study, struct slurm_queue *queue, struct error *error);

/* Such as "2 running, 3 waiting (Priority)". Release with free. */
char *slurm_describe_queue(const struct slurm_queue *queue);

/* What a task does. It fills an empty study, whose folder is set, from the plan, and runs its share of the points. */
bool slurm_run_task(struct study *study, const char *plan, uint64_t task, struct error *error);
