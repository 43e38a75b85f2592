/* Two results side by side. docs/comparing.md describes the comparison's members. */
#pragma once

#include "report/json.h"

#include <stdio.h>

/* How far a figure may move, as shares of its first value; INFINITY where any move is fine. */
struct threshold {
    const char *stat; /* NULL is the time that the run takes */
    double rise, fall;
};

struct compare_request {
    const char *paths[2]; /* before and after */
    const struct threshold *thresholds;
    size_t threshold_count;
    bool as_is; /* thresholds are judged even if a program failed, or part of it is left out */
};

/* A new reference, or NULL if a file is no result or a threshold cannot be judged. */
json_t *report_compare(const struct compare_request *request, struct error *error);
/* Fails, naming the first, if any threshold does not hold. */
bool report_comparison_holds(const json_t *comparison, struct error *error);
/* With at most `rows` statistics and functions. */
void report_comparison_text(const json_t *comparison, size_t rows, FILE *stream);
