#include "dram/mapping.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const field_names[FIELD_COUNT] = {"bank", "group", "rank", "channel", "row", "column"};
static const char separators[] = "-,: \t";

enum { THE_REST = -1, MAX_WIDTH = 64 };

struct term {
    enum dram_field field;
    int width;
};

static bool read_term(const char *text, size_t length, struct term *term) {
    size_t letters = 0;
    while (isalpha((unsigned char)text[letters]))
        letters++;
    if (letters + strspn(text + letters, "0123456789") != length)
        return false;
    term->width = letters == length ? THE_REST : (int)min_u64(strtoull(text + letters, NULL, 10), MAX_WIDTH);
    for (term->field = 0; term->field < FIELD_COUNT; term->field++)
        if (strlen(field_names[term->field]) == letters && strncasecmp(field_names[term->field], text, letters) == 0)
            return true;
    return false;
}

static bool read_terms(const char *text, struct term *terms, size_t *count, struct error *error) {
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        if (*count == MAX_MAPPING_PIECES)
            return error_set(error, "dram.mapping has over %d parts; split fewer fields", MAX_MAPPING_PIECES);
        if (!read_term(text, length, &terms[(*count)++]))
            return error_set(error,
                             "dram.mapping has '%.*s', which is not a field; join row, rank, bank, group, column and "
                             "channel with hyphens, the highest bits first",
                             (int)min_u64(length, 80), text);
        text += length;
    }
    return true;
}

/* Gives the one part of a field that has no width the bits that the others leave. */
static bool share_bits(struct term *terms, size_t count, enum dram_field field, int width, struct error *error) {
    struct term *rest = NULL;
    int left = width;
    for (struct term *term = terms; term < terms + count; term++) {
        if (term->field != field)
            continue;
        if (term->width != THE_REST)
            left -= term->width;
        else if (rest)
            return error_set(error, "dram.mapping has %s twice with no width; give one a width in bits, as in %s2",
                             field_names[field], field_names[field]);
        else
            rest = term;
    }
    if (left < 0 || (left && !rest))
        return error_set(error, "dram.mapping gives %d bits to %s, which has %d; name it once with no width",
                         width - left, field_names[field], width);
    if (rest)
        rest->width = left;
    return true;
}

bool dram_mapping_parse(struct dram_mapping *mapping, const char *text, unsigned lowest_bit, struct error *error) {
    struct term terms[MAX_MAPPING_PIECES] = {0};
    size_t count = 0;
    if (!read_terms(text, terms, &count, error))
        return false;
    unsigned placed[FIELD_COUNT], start = 0;
    for (enum dram_field field = 0; field < FIELD_COUNT; start += mapping->widths[field++]) {
        if (!share_bits(terms, count, field, mapping->widths[field], error))
            return false;
        mapping->starts[field] = placed[field] = start;
    }
    mapping->piece_count = 0;
    for (unsigned from = lowest_bit; count--; from += terms[count].width) {
        const struct term *term = &terms[count];
        if (term->width && term->field != FIELD_COLUMN)
            mapping->pieces[mapping->piece_count++] =
                (struct mapping_piece){(uint32_t)low_mask(term->width), from, placed[term->field]};
        placed[term->field] += term->width;
    }
    return true;
}
