/* Machine files, read with inih. A file's own assignments are gathered first, since `extends` decides what goes
 * beneath them. */
#include "config/assignments.h"

#include "base/memory.h"

#include <ini.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LINE_BYTES_MAX = 4096 };

struct reading {
    const struct machine_text *file;
    const char *next;
    uint64_t line;
    bool too_long;
    struct assignments own;
};

/* inih takes its syntax from variables. */
static void set_syntax(void) {
    ini_max_line = LINE_BYTES_MAX;
    ini_allow_multiline = false;
    ini_inline_comment_prefixes = ";#";
    ini_stop_on_first_error = true;
}

static char *next_line(char *line, int room, void *context) {
    struct reading *reading = context;
    if (!*reading->next)
        return NULL;
    size_t length = strcspn(reading->next, "\r\n");
    reading->line++;
    reading->too_long = length >= (size_t)room;
    if (reading->too_long)
        return NULL;
    *(char *)mempcpy(line, reading->next, length) = '\0';
    reading->next += length;
    reading->next += *reading->next == '\r';
    reading->next += *reading->next == '\n';
    return line;
}

static int take_pair(void *context, const char *section, const char *name, const char *value) {
    struct reading *reading = context;
    section += strspn(section, " \t");
    int length = (int)strlen(section);
    while (length && strchr(" \t", section[length - 1]))
        length--;
    char *key = text_format("%.*s%s%s", length, section, length ? "." : "", name);
    char *origin = text_format("%s:%ju", reading->file->name, (uintmax_t)reading->line);
    assignments_add(&reading->own, key, value, origin, NULL);
    free(origin);
    free(key);
    return true;
}

static bool is_extends(const struct assignment *assignment) {
    return strcmp(assignment->key, "extends") == 0 || strcmp(assignment->key, "machine.extends") == 0;
}

static bool load_base(struct assignments *list, const struct reading *reading, struct error *error) {
    const struct assignment *base = NULL;
    for (size_t i = 0; i < reading->own.count; i++) {
        const struct assignment *item = &reading->own.items[i];
        if (is_extends(item) && base)
            return error_set(error, "%s: a file extends only one machine; remove this line", item->origin);
        base = is_extends(item) ? item : base;
    }
    if (!base)
        return assignments_load(list, "default", reading->file, error);
    return strcasecmp(base->value, "none") == 0 || assignments_load(list, base->value, reading->file, error) ||
           (!reading->file->depth && error_prefix(error, "%s", base->origin));
}

static bool parse(struct reading *reading, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_syntax);
    const char *name = reading->file->name;
    int bad_line = ini_parse_stream(next_line, reading, take_pair, reading);
    if (bad_line)
        return error_at_line(error, name, bad_line,
                             "this line is neither [section] nor key = value; start a comment with # or ;");
    if (reading->too_long)
        return error_at_line(error, name, reading->line, "the line is too long; keep it under %d bytes",
                             LINE_BYTES_MAX);
    return reading->own.count ||
           error_set(error, "%s: it sets nothing; `strata config` prints a file to start from", name);
}

bool assignments_from_ini(struct assignments *list, const struct machine_text *file, struct error *error) {
    struct reading reading = {.file = file, .next = file->text};
    bool done = parse(&reading, error) && load_base(list, &reading, error);
    for (size_t i = 0; done && i < reading.own.count; i++) {
        const struct assignment *item = &reading.own.items[i];
        if (!is_extends(item))
            assignments_add(list, item->key, item->value, item->origin, file->folder);
    }
    assignments_free(&reading.own);
    return done;
}
