#include "analysis/phases/lines.h"

#include "base/memory.h"
#include "trace/formats/scan.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static bool read_line(struct lines *lines, size_t *length, struct error *error) {
    struct input *input = lines->input;
    *length = 0;
    for (;;) {
        if (!input_fill(input, 2, error))
            return false;
        size_t part =
            min_u64(scan_line_end((const char *)input->next) - (const char *)input->next, input_available(input));
        if (*length + part > LINES_MAX_LENGTH)
            return LINES_FAIL(lines, error, "the line is longer than the limit of 64 MiB; is this the right file?");
        lines->buffer = reserve(lines->buffer, &lines->capacity, *length + part + 1, 1);
        memcpy(lines->buffer + *length, input->next, part);
        *length += part;
        input->next += part;
        if (!part)
            break;
    }
    if (input_available(input))
        input->next += 1 + (input_available(input) > 1 && memcmp(input->next, "\r\n", 2) == 0);
    if (memchr(lines->buffer, 0, *length))
        return LINES_FAIL(lines, error, "the line holds a zero byte; the file must be ASCII or UTF-8 text");
    return true;
}

bool lines_next(struct lines *lines, struct error *error) {
    do {
        lines->text = NULL;
        if (!input_fill(lines->input, 1, error))
            return false;
        if (!input_available(lines->input))
            return true;
        lines->number++;
        size_t length;
        if (!read_line(lines, &length, error))
            return false;
        while (length && isspace((unsigned char)lines->buffer[length - 1]))
            length--;
        lines->buffer[length] = 0;
        lines->text = lines->buffer + (strncmp(lines->buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        lines->text += strspn(lines->text, " \t");
    } while (!*lines->text || *lines->text == '#');
    return true;
}

static bool starts_with_number(const char *text) {
    char *end;
    (void)strtod(text, &end);
    return end != text && !isalpha((unsigned char)*end);
}

bool lines_next_of_numbers(struct lines *lines, struct error *error) {
    while (lines_next(lines, error))
        if ((lines->past_banner |= !lines->text || starts_with_number(lines->text)))
            return true;
    return false;
}

void lines_close(struct lines *lines) {
    input_close(lines->input);
    free(lines->buffer);
    *lines = (struct lines){0};
}

static const char *past_separator(const char *at) {
    at = scan_past(at, SCAN_BLANKS);
    return *at == ',' || *at == ';' ? scan_past(at + 1, SCAN_BLANKS) : at;
}

static bool end_field(const char **at, const char *end) {
    const char *next = past_separator(end);
    if (next == end && *end)
        return false;
    *at = next;
    return true;
}

bool lines_take_count(const char **at, uint64_t *value) {
    const char *end = *at;
    return scan_count(&end, value) && end_field(at, end);
}

bool lines_take_weight(const char **at, double *value) {
    char *end;
    *value = strtod(*at, &end);
    return end != *at && isfinite(*value) && *value >= 0 && end_field(at, end);
}
