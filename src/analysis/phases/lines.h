/* Reads the small line-based files of phase analysis. Blank lines, # comments and a byte-order mark are passed over,
 * and a line may end in LF, CRLF or CR. */
#pragma once

#include "trace/input.h"

enum { LINES_MAX_LENGTH = 64 << 20 };

/* Set `input` in a zeroed one. */
struct lines {
    struct input *input;
    char *text; /* the latest line, trimmed; NULL at the end */
    uint64_t number;
    bool past_banner;
    char *buffer;
    size_t capacity;
};

bool lines_next(struct lines *lines, struct error *error);
/* The same, but passes over a banner: the lines before the first that starts with a number. */
bool lines_next_of_numbers(struct lines *lines, struct error *error);
/* Closes the input too. */
void lines_close(struct lines *lines);

/* Fails with "file:line: " and the message. */
#define LINES_FAIL(lines, error, ...) error_at_line(error, (lines)->input->name, (lines)->number, __VA_ARGS__)

/* Each takes one field and the blanks or comma after it, and moves *at only if it succeeds. */
bool lines_take_count(const char **at, uint64_t *value);
/* A finite number that is not negative. */
bool lines_take_weight(const char **at, double *value);
