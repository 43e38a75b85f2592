/* A profile as text, as JSON, and in the formats of KCachegrind and flame graphs. docs/profiling.md describes them. */
#pragma once

#include "analysis/profile/profile.h"

#include <jansson.h>

/* The `rows` costliest of each view. */
void report_profile_text(const struct profile *profile, size_t rows, FILE *stream);
/* The source around the costliest lines, for as many of their files as can be read. */
void report_profile_source(const struct profile *profile, size_t rows, FILE *stream);
/* The "profile" member of a result, with at most `rows` in each view; a new reference. */
json_t *report_json_profile(const struct profile *profile, size_t rows);

/* These need the profile's call paths. */
void report_callgrind(const struct profile *profile, const char *command, FILE *stream);
void report_folded_stacks(const struct profile *profile, FILE *stream);

/* Writes a user's text with its control characters, and any in `reserved`, as '?'. */
void report_plain_name(const char *name, const char *reserved, FILE *stream);
