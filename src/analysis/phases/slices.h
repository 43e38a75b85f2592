/* Programs whose traces are already slices, each with a weight. A weights file has a line `PROGRAM WEIGHT TRACE` for
 * each slice; a relative TRACE is found from the file's folder. */
#pragma once

#include "run/run.h"
#include "trace/input.h"

struct sliced_program {
    char *name;
    struct weighted_slice {
        char *path;
        double weight;
    } * slices;
    size_t count, capacity;
};

/* In order of first mention. A zeroed list is empty. */
struct sliced_corpus {
    struct sliced_program *programs;
    size_t count, capacity;
};

enum { SLICES_MAX = 1000000 };

/* Owns the input. Free the corpus either way. */
bool sliced_corpus_read(struct input *input, struct sliced_corpus *corpus, struct error *error);
void sliced_corpus_free(struct sliced_corpus *corpus);

/* Runs each slice in place of the request's inputs, and combines them into a result that has the program's name.
 * Free the result either way. */
bool slices_run(const struct run_request *request, const struct sliced_program *program, struct run_result *result,
                struct error *error);
