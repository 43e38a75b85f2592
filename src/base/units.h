/* Numbers with units, as people type them: any letter case, with or without a space, with a fraction if the result
 * is whole ("1.5M"). */
#pragma once

#include "base/error.h"

enum unit_kind {
    UNIT_COUNT,     /* K, M, G, T are powers of 1000 */
    UNIT_SIZE,      /* bytes; K, kB and KiB are all 1024 */
    UNIT_TIME,      /* picoseconds; the text needs a unit unless it is 0 */
    UNIT_FREQUENCY, /* hertz; the text needs a unit */
};

/* The error quotes the text and gives the remedy; the caller adds the position. */
bool units_parse(enum unit_kind kind, const char *text, uint64_t *value, struct error *error);

struct unit_text {
    char text[40];
};

/* The shortest exact spelling, which units_parse reads back: "32KiB", "14160ps", "4GHz". Counts stay plain. */
struct unit_text units_format(enum unit_kind kind, uint64_t value);
