#include "config/gem5/objects.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { PATH_BYTES_MAX = 190, DERIVED_CLOCKS_MAX = 8 };
#define NUMBER_MAX 0x1p40

/* config.json nests its objects, which wait here for their turn. */
struct flattening {
    json_t *objects, *waiting;
};

static void write_child(FILE *stream, struct flattening *flattening, json_t *child, const char *derived_path) {
    const char *path = json_string_value(json_object_get(child, "path"));
    path = path ? path : derived_path;
    if (strlen(path) > PATH_BYTES_MAX)
        return;
    fputs(path, stream);
    json_array_append_new(flattening->waiting, json_pack("[sO]", path, child));
}

static void write_value(FILE *stream, struct flattening *flattening, json_t *value, const char *derived_path) {
    if (json_is_object(value))
        write_child(stream, flattening, value, derived_path);
    else if (json_is_number(value))
        fprintf(stream, "%.17g", json_number_value(value));
    else if (json_is_string(value))
        fputs(json_string_value(value), stream);
    else
        fputs(json_is_true(value) ? "true" : json_is_false(value) ? "false" : "Null", stream);
}

/* As config.ini has it: a list is words, an object is its path, and a port is its peers. */
static json_t *as_text(struct flattening *flattening, const char *owner, const char *name, json_t *value) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    value = json_object_get(value, "peer") ? json_object_get(value, "peer") : value;
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; i < count; i++) {
        char path[2 * PATH_BYTES_MAX + 32];
        snprintf(path, sizeof path, count > 1 ? "%.190s.%.190s%zu" : "%.190s.%.190s", owner, name, i);
        fputs(i ? " " : "", stream);
        write_value(stream, flattening, json_is_array(value) ? json_array_get(value, i) : value,
                    strcmp(owner, "root") == 0 ? path + strlen("root.") : path);
    }
    fclose(stream);
    json_t *result = json_string_nocheck(text);
    free(text);
    return result;
}

json_t *gem5_objects_from_json(json_t *root) {
    struct flattening flattening = {json_object(), json_pack("[[sO]]", "root", root)};
    for (size_t i = 0; i < json_array_size(flattening.waiting); i++) {
        json_t *entry = json_array_get(flattening.waiting, i), *parameters = json_object(), *value;
        const char *path = json_string_value(json_array_get(entry, 0)), *name;
        json_object_foreach(json_array_get(entry, 1), name, value) {
            json_object_set_new(parameters, name, as_text(&flattening, path, name, value));
        }
        json_object_set_new(flattening.objects, path, parameters);
    }
    json_decref(flattening.waiting);
    return flattening.objects;
}

struct object object_peek(struct gem5 *gem5, const char *path) {
    void *found = json_object_iter_at(gem5->objects, path);
    return (struct object){gem5, found ? json_object_iter_key(found) : "", json_object_iter_value(found)};
}

struct object object_at(struct gem5 *gem5, const char *path) {
    struct object object = object_peek(gem5, path);
    json_object_set_new_nocheck(gem5->used, object.path, json_null());
    return object;
}

struct object object_next(struct gem5 *gem5, const char **list, bool ports) {
    char path[PATH_BYTES_MAX + 64];
    size_t length = strcspn(*list, " \t");
    snprintf(path, sizeof path, "%.*s", (int)min_u64(length, sizeof path - 1), *list);
    *list += length + strspn(*list + length, " \t");
    if (ports && strrchr(path, '.'))
        *strrchr(path, '.') = '\0';
    return object_peek(gem5, path);
}

struct object object_child(struct object object, const char *parameter) {
    const char *list = object_text(object, parameter);
    return object_at(object.gem5, object_next(object.gem5, &list, false).path);
}

bool object_has(struct object object, const char *parameter) {
    return json_object_get(object.parameters, parameter);
}

const char *object_text(struct object object, const char *parameter) {
    return object_has(object, parameter) ? json_string_value(json_object_get(object.parameters, parameter)) : "";
}

bool object_is(struct object object, const char *parameter, const char *text) {
    return strcasecmp(object_text(object, parameter), text) == 0;
}

bool object_is_a(struct object object, const char *kind) {
    return strstr(object_text(object, "type"), kind);
}

double object_real(struct object object, const char *parameter, double absent) {
    if (!object_has(object, parameter))
        return absent;
    const char *text = object_text(object, parameter);
    char *end;
    double number = strtod(text, &end);
    if (end != text && (!*end || *end == ' ') && number >= 0 && number <= NUMBER_MAX)
        return number;
    import_fail(&object.gem5->import, "%s of %s is '%.80s', where gem5 writes a plain number; correct it", parameter,
                object.path, text);
    return absent;
}

uint64_t object_number(struct object object, const char *parameter, uint64_t absent) {
    double number = object_real(object, parameter, -1);
    return number < 0 ? absent : (uint64_t)number;
}

uint64_t object_needed(struct object object, const char *parameter) {
    if (!object_has(object, parameter))
        import_fail(&object.gem5->import, "%s has no %s; give the whole file that gem5 wrote",
                    *object.path ? object.path : "an object that is missing", parameter);
    return object_number(object, parameter, 1);
}

uint64_t object_period(struct object object) {
    double divider = 1;
    struct object domain = object_child(object, "clk_domain");
    for (int i = 0; i < DERIVED_CLOCKS_MAX && object_has(domain, "clk_divider"); i++) {
        divider *= object_real(domain, "clk_divider", 1);
        domain = object_child(domain, "clk_domain");
    }
    return (uint64_t)fmin(fmax((double)object_needed(domain, "clock") * divider, 1), NUMBER_MAX);
}

struct import_target object_target(struct object object, const char *section) {
    return (struct import_target){&object.gem5->import, object.path, section};
}

void object_rename(struct object object, const char *section, const struct renaming *rows) {
    for (; rows->parameter; rows++)
        if (object_has(object, rows->parameter))
            import_count(object_target(object, section), rows->key, object_number(object, rows->parameter, 0));
}
