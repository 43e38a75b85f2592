/* The source text around a profile's costliest lines. */
#pragma once

#include "analysis/profile/profile.h"

#include <jansson.h>

/* {FILE: {LINE: TEXT}} for the first `rows` lines that have 1% of the cycles or more, the costliest file first and the
 * lines in order. A file that cannot be read has no lines. If `folder` is not NULL, files are looked for there first.
 * A new reference. */
json_t *report_source_excerpts(const struct profile *profile, size_t rows, const char *folder);
