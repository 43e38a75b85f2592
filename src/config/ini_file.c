/* strata's own machine files. A file's own assignments are gathered first, since `extends` decides what goes
 * beneath them. */
#include "base/memory.h"
#include "config/ini_lines.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LINE_BYTES_MAX = 4096 };

struct reading {
    const struct machine_text *file;
    struct assignments own;
};

static void take_pair(void *context, const struct ini_pair *pair) {
    struct reading *reading = context;
    char *key = text_format("%s%s%s", pair->section, *pair->section ? "." : "", pair->key);
    char *origin = text_format("%s:%ju", reading->file->name, (uintmax_t)pair->line);
    assignments_add(&reading->own, key, pair->value, origin, NULL);
    free(origin);
    free(key);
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
        return assignments_load(list, "baseline", reading->file, error);
    if (!*base->value)
        return error_set(error, "%s: extends is empty; name a preset or a file, or none", base->origin);
    return strcasecmp(base->value, "none") == 0 || assignments_load(list, base->value, reading->file, error) ||
           (!reading->file->depth && error_prefix(error, "%s", base->origin));
}

static bool parse(struct reading *reading, struct error *error) {
    return ini_lines_read(reading->file, LINE_BYTES_MAX, take_pair, reading, error) &&
           (reading->own.count ||
            error_set(error, "%s: it sets nothing; `strata config` prints a file to start from", reading->file->name));
}

bool assignments_from_ini(struct assignments *list, const struct machine_text *file, struct error *error) {
    struct reading reading = {.file = file};
    bool done = parse(&reading, error) && load_base(list, &reading, error);
    for (size_t i = 0; done && i < reading.own.count; i++) {
        const struct assignment *item = &reading.own.items[i];
        if (!is_extends(item))
            assignments_add(list, item->key, item->value, item->origin, file->folder);
    }
    assignments_free(&reading.own);
    return done;
}
