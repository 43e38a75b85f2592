/* inih decides what each line is. Its limits are fixed when it is built, and are too small for a plugin's path or for
 * gem5's section names, so values and sections are taken from the whole line that is kept here. */
#include "config/ini_lines.h"

#include "base/memory.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECTION_BYTES_MAX = 190 };

struct reading {
    const char *next;
    size_t longest;
    char *whole; /* the current line, without its indent and comment */
    char section[SECTION_BYTES_MAX + 1];
    uint64_t line;
    bool too_long;
    void (*take)(void *context, const struct ini_pair *pair);
    void *context;
};

static size_t trimmed_length(const char *text, size_t length) {
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length;
}

static size_t length_before_comment(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if ((text[i] == '#' || text[i] == ';') && (!i || isspace((unsigned char)text[i - 1])))
            return trimmed_length(text, i);
    return trimmed_length(text, length);
}

static char *next_line(char *line, int room, void *context) {
    struct reading *reading = context;
    const char *start = reading->next;
    if (!*start)
        return NULL;
    size_t length = strcspn(start, "\r\n"), indent = strspn(start, " \t\f\v");
    reading->line++;
    reading->too_long = length >= reading->longest;
    if (reading->too_long)
        return NULL;
    reading->next += length;
    reading->next += *reading->next == '\r';
    reading->next += *reading->next == '\n';
    free(reading->whole);
    reading->whole = text_format("%.*s", (int)length_before_comment(start + indent, length - indent), start + indent);
    if (*reading->whole == '[') {
        const char *name = reading->whole + 1 + strspn(reading->whole + 1, " \t");
        snprintf(reading->section, sizeof reading->section, "%.*s", (int)trimmed_length(name, strcspn(name, "]")),
                 name);
    }
    snprintf(line, (size_t)room - 2, "%s", reading->whole);
    return line;
}

static int take_pair(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    struct reading *reading = context;
    value = strpbrk(reading->whole, "=:");
    if (value)
        reading->take(reading->context,
                      &(struct ini_pair){reading->section, key, value + 1 + strspn(value + 1, " \t"), reading->line});
    return value != NULL;
}

bool ini_lines_read(const struct machine_text *file, size_t longest,
                    void (*take)(void *context, const struct ini_pair *pair), void *context, struct error *error) {
    struct reading reading = {.next = file->text, .longest = longest, .take = take, .context = context};
    int bad_line = ini_parse_stream(next_line, &reading, take_pair, &reading);
    free(reading.whole);
    if (bad_line)
        return error_at_line(error, file->name, bad_line,
                             "this line is neither [section] nor key = value; start a comment with # or ;");
    return !reading.too_long ||
           error_at_line(error, file->name, reading.line, "the line is too long; keep it under %zu bytes", longest);
}

static void add_pair(void *sections, const struct ini_pair *pair) {
    if (!json_object_get(sections, pair->section))
        json_object_set_new_nocheck(sections, pair->section, json_object());
    json_object_set_new_nocheck(json_object_get(sections, pair->section), pair->key, json_string_nocheck(pair->value));
}

json_t *ini_lines_as_json(const struct machine_text *file, bool lower_case, struct error *error) {
    struct machine_text copy = *file;
    char *text = text_copy(file->text);
    for (char *letter = text; lower_case && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    copy.text = text;
    json_t *sections = json_object();
    bool done = ini_lines_read(&copy, SIZE_MAX, add_pair, sections, error);
    free(text);
    if (done)
        return sections;
    json_decref(sections);
    return NULL;
}
