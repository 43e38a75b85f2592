/* Works out each point's key. Whatever only points marked POINT_ELSEWHERE need is left alone. */
#pragma once

#include "study/study.h"

/* Checks the configurations, and fails on the first that is not a valid machine. */
bool plan_configurations(struct study *study, struct error *error);
/* Makes the baseline the configuration that the first becomes after these KEY=VALUE assignments. */
bool plan_baseline(struct study *study, const char *const *assignments, size_t count, struct error *error);
/* Reads each trace whose stamp has changed, and then sets the keys. An input that cannot be read fails its points. */
bool plan_keys(struct study *study, struct error *error);

/* Fails if the trace is no longer as it was when its digest was taken. */
bool plan_trace_is_unchanged(const struct study_trace *trace, struct error *error);
/* The same for the plugins of `config`, which is this configuration's machine. */
bool plan_plugins_are_unchanged(const struct study_configuration *configuration, const struct machine_config *config,
                                struct error *error);
