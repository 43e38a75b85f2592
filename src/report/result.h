/* A run's result as JSON, and back. docs/running.md describes the members. */
#pragma once

#include "report/json.h"
#include "run/run.h"

/* Each returns a new reference. */
json_t *report_json_settings(const struct settings *settings);
json_t *report_json_run(const struct run_result *result);

/* Reads the inputs, settings, statistics, warnings and host time of any command's result. Free it either way. */
bool report_result_from_json(const json_t *document, struct run_result *result, struct error *error);
bool report_result_read(const char *path, struct run_result *result, struct error *error);
