/* The source text around a profile's costliest lines. A trace can name any file, and a file can change, so a file is
 * quoted only if it has the digest of the text that was compiled. */
#pragma once

#include "analysis/profile/profile.h"

#include <jansson.h>

/* {"source": {FILE: {LINE: TEXT}}, "source_not_shown": {FILE: REASON}} for the first `rows` lines that have 1% of the
 * cycles or more, the costliest file first and the lines in order. A file that is not shown has no lines. If `folder`
 * is not NULL, files are looked for there first. A new reference. */
json_t *report_source_excerpts(const struct profile *profile, size_t rows, const char *folder);
