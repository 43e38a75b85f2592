/* Reuse distances, and from them the misses of a fully associative LRU cache of any size. A reuse distance is the
 * number of other lines used since the line's last use. With a limit, distances below it are exact and the rest are
 * sampled. */
#pragma once

#include "analysis/curve/sample.h"

struct distances {
    struct stack stack;
    struct sample *sample; /* NULL without a limit */
    /* Accesses; after distances_finish, those at this distance or more. Each distance has a place of its own up to 2 to
     * the power `fine_bits`, and then each doubling has one. */
    uint64_t *by_distance;
    unsigned fine_bits;
    size_t capacity;
    uint64_t absent; /* accesses to a line that was not in the stack */
};

/* A limit of 0 is none. Misses will be asked for up to `most_lines`, and beyond only at powers of two. */
void distances_init(struct distances *distances, uint32_t limit, uint64_t most_lines);
void distances_free(struct distances *distances);

/* Counts the references, and gives each its number. False once there are more than STACK_MAX_LINES. */
bool distances_pass(struct distances *distances, struct reference *references, size_t count);
void distances_clear_counts(struct distances *distances);
void distances_set_mark(struct distances *distances, unsigned mark);
uint64_t distances_lines_since(const struct distances *distances, unsigned mark);

/* After the last pass and before what follows. */
void distances_finish(struct distances *distances);
bool distances_are_exact(const struct distances *distances, uint64_t lines);
/* `lines` is from 1; UINT64_MAX gives the first uses. */
uint64_t distances_misses(const struct distances *distances, uint64_t lines);
/* In misses. */
double distances_error(const struct distances *distances, uint64_t lines);
