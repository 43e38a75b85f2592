#include "base/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 127 };

/* Levenshtein's distance, ignoring letter case. */
static unsigned edit_distance(const char *first, const char *second) {
    size_t rows = strnlen(first, LONGEST), columns = strnlen(second, LONGEST);
    unsigned costs[LONGEST + 1];
    for (size_t column = 0; column <= columns; column++)
        costs[column] = column;
    for (size_t row = 1; row <= rows; row++) {
        unsigned diagonal = costs[0]++;
        for (size_t column = 1; column <= columns; column++) {
            bool same = tolower((unsigned char)first[row - 1]) == tolower((unsigned char)second[column - 1]);
            unsigned cost = min_u64(diagonal + !same, min_u64(costs[column], costs[column - 1]) + 1);
            diagonal = costs[column];
            costs[column] = cost;
        }
    }
    return costs[columns];
}

void spelling_offer(struct spelling *spelling, const char *word) {
    /* "rob_size" is far from "rob" by edits, yet a word that holds the other is the likeliest meaning. */
    bool holds = strcasestr(spelling->typed, word) || strcasestr(word, spelling->typed);
    unsigned edits = edit_distance(spelling->typed, word), distance = holds ? edits : 4 * edits;
    if (*spelling->nearest && distance >= spelling->distance)
        return;
    spelling->distance = distance;
    snprintf(spelling->nearest, sizeof spelling->nearest, "%s", word);
}
