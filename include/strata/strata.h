/* strata as a library: open traces, describe a machine, run it and read its statistics.
 *
 * Nothing here prints or keeps global state, so threads may run at once as long as they share no object. A function
 * that can fail returns NULL or false and fills in `error`. Every free and close accepts NULL. */
#ifndef STRATA_STRATA_H
#define STRATA_STRATA_H

#include <strata/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct strata_error {
    char message[2048];
};

/* Such as "0.1.0". */
const char *strata_version(void);

/* A trace in any format that the command reads. A file can be run any number of times, a pipe once. */
struct strata_trace;
struct strata_trace *strata_trace_open(const char *path, struct strata_error *error);
void strata_trace_close(struct strata_trace *trace);

/* From a preset's name or a machine file; NULL gives the default machine. */
struct strata_machine;
struct strata_machine *strata_machine_create(const char *preset_or_file, struct strata_error *error);
/* As `-s key=value` does. A wrong key or value fails the next run. */
void strata_machine_set(struct strata_machine *machine, const char *key, const char *value);
void strata_machine_free(struct strata_machine *machine);

/* In instructions. Those that are skipped still warm the machine. A limit of 0 is up to the end. */
struct strata_region {
    uint64_t skip, warmup, limit;
};

/* Replays the traces, one for each core, on a fresh copy of the machine. A null region is the whole trace. */
struct strata_result;
struct strata_result *strata_run(struct strata_machine *machine, struct strata_trace *const *traces, size_t count,
                                 const struct strata_region *region, struct strata_error *error);
/* False if there is no statistic of that name. */
bool strata_result_value(const struct strata_result *result, const char *name, double *value);
/* These two count from 0 and give NULL past the last. The text lasts as long as the result. */
const char *strata_result_name(const struct strata_result *result, size_t index);
const char *strata_result_warning(const struct strata_result *result, size_t index);
void strata_result_free(struct strata_result *result);

/* A part of your own that runs on the machine's event queue. Times are picoseconds. */
struct strata_component;

struct strata_component_definition {
    uint32_t version;                      /* STRATA_PLUGIN_VERSION */
    const char *name;                      /* its counters are reported as NAME.COUNTER */
    const struct strata_counter *counters; /* ends with a null name; may be NULL */
    /* At time 0 of each run. */
    void (*start)(struct strata_component *component, void *user);
    /* For each event that it scheduled. Events that are pending when the traces end never fire. */
    void (*fire)(struct strata_component *component, uint32_t tag, void *user);
};

/* The definition and `user` must outlive the machine. */
bool strata_machine_add(struct strata_machine *machine, const struct strata_component_definition *definition,
                        void *user, struct strata_error *error);

/* For use inside `start` and `fire`. Events for one time fire in the order they were scheduled. */
void strata_schedule(struct strata_component *component, uint64_t delay, uint32_t tag);
uint64_t strata_now(const struct strata_component *component);
/* In the order of the definition's table. */
uint64_t *strata_counters(struct strata_component *component);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
