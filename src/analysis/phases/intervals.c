#include "analysis/phases/intervals.h"

#include "analysis/phases/lines.h"
#include "base/memory.h"
#include "base/random.h"
#include "trace/formats/scan.h"

#include <stdlib.h>

void interval_add_block(struct interval *interval, uint64_t block, uint64_t count, uint64_t seed) {
    uint64_t stream = mix64(mix64(seed) + block);
    for (int dimension = 0; dimension < CODE_DIMENSIONS; dimension++)
        interval->point.at[dimension] += (double)count * (2 * random_fraction(&stream) - 1);
    interval->length += count;
}

bool intervals_append(struct intervals *intervals, const struct interval *interval, struct error *error) {
    if (intervals->count == INTERVALS_MAX)
        return error_set(error, "there are more intervals than the limit of %d; make them longer", INTERVALS_MAX);
    struct interval finished = *interval;
    for (int dimension = 0; dimension < DIMENSIONS; dimension++)
        finished.point.at[dimension] /= (double)finished.length;
    const struct interval *last = intervals->count ? &intervals->items[intervals->count - 1] : NULL;
    finished.start = last ? last->start + last->length : 0;
    if (finished.length > INT64_MAX - finished.start)
        return error_set(error, "the intervals hold more than 2^63 instructions; check the counts");
    APPEND(intervals->items, intervals->count, intervals->capacity) = finished;
    return true;
}

void intervals_free(struct intervals *intervals) {
    free(intervals->items);
    *intervals = (struct intervals){0};
}

/* Valgrind and PinPoints put other lines before and among these. */
static bool starts_vector(const char *line) {
    return (*line | 0x20) == 't' && *scan_past(line + 1, SCAN_BLANKS) == ':';
}

bool intervals_recognise_vectors(const struct input *input) {
    enum { BANNER_LINES_MAX = 100 };
    const char *at = (const char *)input->next, *end = (const char *)input->end;
    if (input_available(input) >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)
        at += 3;
    if (memchr(at, 0, min_u64((size_t)(end - at), 64)))
        return false;
    for (int others = 0; at < end && others < BANNER_LINES_MAX; at = scan_next_line(at)) {
        at = scan_past(at, SCAN_BLANKS);
        if (starts_vector(at))
            return true;
        others += !scan_is_done(at);
    }
    return false;
}

/* T:BLOCK:COUNT :BLOCK:COUNT ... */
static bool take_vector(const struct lines *lines, uint64_t seed, struct interval *interval, struct error *error) {
    const char *at = lines->text;
    bool fits = scan_char(&at, 'T') || scan_char(&at, 't');
    for (at = scan_past(at, SCAN_BLANKS); fits && *at && *at != '#'; at = scan_past(at, SCAN_BLANKS)) {
        uint64_t block, count;
        fits = scan_char(&at, ':') && scan_count(&at, &block) && scan_char(&at, ':') && scan_count(&at, &count) &&
               count <= INT64_MAX - interval->length;
        if (fits)
            interval_add_block(interval, block, count, seed);
    }
    if (!fits)
        return LINES_FAIL(lines, error, "column %td: expected T and pairs of block and count, such as 'T:1:900 :2:100'",
                          at - lines->buffer + 1);
    return interval->length ||
           LINES_FAIL(lines, error, "the interval has no instructions; remove the line if the file was cut short");
}

bool intervals_from_vectors(struct input *input, uint64_t seed, struct intervals *intervals, struct error *error) {
    struct lines lines = {.input = input};
    bool done;
    while ((done = lines_next(&lines, error)) && lines.text) {
        if (!starts_vector(lines.text) && *lines.text != ':') /* the second is part of a vector, and an error */
            continue;
        struct interval interval = {0};
        done = take_vector(&lines, seed, &interval, error) &&
               (intervals_append(intervals, &interval, error) || error_prefix(error, "%s", input->name));
        if (!done)
            break;
    }
    lines_close(&lines);
    return done;
}
