/* INI text as people write it: any line ending, indented lines, and comments that start with # or ;. */
#pragma once

#include "config/assignments.h"

#include <jansson.h>

struct ini_pair {
    const char *section; /* empty before the first */
    const char *key, *value;
    uint64_t line;
};

/* `longest` bounds a line's bytes. */
bool ini_lines_read(const struct machine_text *file, size_t longest,
                    void (*take)(void *context, const struct ini_pair *pair), void *context, struct error *error);
/* The file as an object of sections, each an object of texts. NULL on an error. */
json_t *ini_lines_as_json(const struct machine_text *file, bool lower_case, struct error *error);
