/* The bytes of a file or pipe, unpacked if they are in gzip, xz, zstd, bzip2, LZ4 or zip. A reader looks at the window
 * from `next` to `end`, moves `next` past what it has used, and asks for more with input_fill. */
#pragma once

#include "base/error.h"

#include <string.h>

enum {
    INPUT_WINDOW_MAX = 1 << 18, /* the most that input_fill can be asked for */
    INPUT_PADDING = 64,         /* line feeds after `end`, so that parsers can work a word at a time */
};

struct input {
    const uint8_t *next, *end;
    const char *name; /* for messages */
    bool ended;       /* nothing follows `end` */
    bool packed;      /* the bytes were compressed */
    bool checked;     /* the compression has a checksum */
    bool regular;     /* a named regular file, which can be opened again */
};

/* "-" is standard input. */
struct input *input_open(const char *path, struct error *error);
/* The next `size` bytes of `outer`, unpacked. `outer` must outlive the result. */
struct input *input_open_within(struct input *outer, uint64_t size, struct error *error);
/* A copy of bytes that are in memory; they are not unpacked. */
struct input *input_from_memory(const char *name, const void *bytes, size_t size);
/* Harmless on NULL. */
void input_close(struct input *input);

static inline size_t input_available(const struct input *input) {
    return (size_t)(input->end - input->next);
}

bool input_refill(struct input *input, size_t wanted, struct error *error);

/* Makes the window at least `wanted` bytes long, or as long as the rest of the stream. It may move the window. A cut or
 * damaged compressed file is an error, once the bytes before the fault have been asked for. */
static inline bool input_fill(struct input *input, size_t wanted, struct error *error) {
    return LIKELY(input_available(input) >= wanted) || input_refill(input, wanted, error);
}

/* Takes `size` bytes, however many, or the rest of the stream; *taken says which. A null buffer discards them. */
bool input_read(struct input *input, void *buffer, size_t size, size_t *taken, struct error *error);

/* A little-endian number of up to 8 bytes. Every supported host is little-endian. */
static inline uint64_t input_number(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* How many unpacked bytes lie before `next`. */
uint64_t input_offset(const struct input *input);
/* The share of the file read so far, from 0 to 1; 0 for a pipe. */
double input_progress(const struct input *input);

/* About how many more bytes must be unpacked for damage to those read so far to show. It is 0 if none would help, and
 * UINT64_MAX for a pipe. */
uint64_t input_verify_cost(const struct input *input);
/* Unpacks and drops them, and fails on damage. *verified is false if there are far more than that `cost`. */
bool input_verify(struct input *input, uint64_t cost, bool *verified, struct error *error);
