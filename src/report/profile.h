/* A profile as text, as JSON, and in the formats of KCachegrind and flame graphs. docs/profiling.md describes them. */
#pragma once

#include "analysis/profile/profile.h"

#include <jansson.h>

/* The `rows` costliest of each view. */
void report_profile_text(const struct profile *profile, size_t rows, FILE *stream);
/* The source around the costliest lines, or why a file is not shown; `folder` is as in source.h. */
void report_profile_source(const struct profile *profile, size_t rows, const char *folder, FILE *stream);
/* As report_write_result, for a run's result with this profile and its source added. */
bool report_write_profile(json_t *document, const struct profile *profile, const char *folder, const char *json_path,
                          const char *html_path, struct error *error);

/* These need the profile's call paths. */
void report_callgrind(const struct profile *profile, const char *command, FILE *stream);
void report_folded_stacks(const struct profile *profile, FILE *stream);

/* Writes a user's text with its control characters, and any in `reserved`, as '?'. */
void report_plain_name(const char *name, const char *reserved, FILE *stream);
