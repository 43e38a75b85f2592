/* The JSON result that every command writes. Each function returns a new reference. */
#pragma once

#include "base/output_kind.h"
#include "base/stats.h"
#include "trace/ending.h"

#include <jansson.h>

enum { RESULT_SCHEMA = 1 };

/* A JSON string from any bytes: one that is not part of valid UTF-8 becomes the four characters \xNN. */
json_t *report_json_text(const char *text);
/* An integer, or a real if the count is too large for one. */
json_t *report_json_count(uint64_t count);
/* A flat object in the list's order. A value that is not finite becomes null. */
json_t *report_json_stats(const struct stat_list *stats);
/* How a program ended, and what was left out. */
json_t *report_json_ending(struct trace_ending ending);

/* Any part may be left zero. */
struct result_parts {
    const char *const *inputs;
    size_t input_count;
    json_t *config; /* this reference is taken over */
    const struct stat_list *stats;
    const struct warnings *warnings;
    double host_seconds;
};

/* {schema, version, inputs, config, stats, warnings, host}. A command may add members, to it or to "host". */
json_t *report_json_result(const struct result_parts *parts);

/* Writes the whole file or none of it; "-" is standard output. Takes over the reference. */
bool report_json_write(json_t *document, const char *path, enum output_kind kind, struct error *error);
/* The same to an open stream. */
void report_json_print(json_t *document, FILE *stream);
/* NULL if the file cannot be read or is not JSON; "-" is standard input. */
json_t *report_json_read(const char *path, struct error *error);
