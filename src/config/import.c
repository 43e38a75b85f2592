#include "config/import.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool import_start(struct import *import, struct assignments *list, const struct machine_text *file, const char *preset,
                  struct error *error) {
    *import = (struct import){.list = list, .file = file->name, .error = error};
    import->failed = !assignments_load(list, preset, file, error);
    import->base_end = list->count;
    return !import->failed;
}

void import_fail(struct import *import, const char *format, ...) {
    char message[sizeof import->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!import->failed)
        error_set(import->error, "%s: %s", import->file, message);
    import->failed = true;
}

void import_warn(struct import *import, const char *format, ...) {
    char message[sizeof import->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    warnings_add(&import->list->warnings, "%s: %s", import->file, message);
}

void import_text(struct import_target target, const char *key, const char *value) {
    char *full_key = text_format("%s%s.%s", target.section, target.import->core_suffix, key);
    char *origin = text_format("%s: %.100s", target.import->file, target.name);
    assignments_add(target.import->list, full_key, value, origin, NULL);
    free(origin);
    free(full_key);
}

void import_in(struct import_target target, const char *key, enum unit_kind unit, uint64_t value) {
    import_text(target, key, units_format(unit, value).text);
}

void import_count(struct import_target target, const char *key, uint64_t value) {
    import_in(target, key, UNIT_COUNT, value);
}

void import_switch(struct import_target target, const char *key, bool on) {
    import_text(target, key, on ? "on" : "off");
}

/* The last value that the assignments from `start` to `end` give to a key; NULL if there is none. */
static const char *value_between(const struct assignments *list, size_t start, size_t end, const char *key) {
    while (end-- > start)
        if (strcmp(list->items[end].key, key) == 0)
            return list->items[end].value;
    return NULL;
}

void import_shifted(struct import_target target, const char *key, uint64_t value, uint64_t usual) {
    char *full_key = text_format("%s.%s", target.section, key);
    const char *text = value_between(target.import->list, 0, target.import->base_end, full_key);
    uint64_t fitted = text ? strtoull(text, NULL, 10) : usual;
    import_count(target, key, max_u64(fitted + value, usual) - usual);
    free(full_key);
}

/* So that a later -s reaches every core that the file did not set apart. The settings of a policy that a core has
 * chosen for itself all stay, since it inherits none. */
static void keep_differences(struct import *import, size_t common_start, size_t common_end, size_t start) {
    struct assignments *list = import->list;
    size_t kept = start;
    for (size_t i = start; i < list->count; i++) {
        struct assignment *item = &list->items[i];
        int section = (int)strcspn(item->key, ".");
        const char *name = item->key + section + strlen(import->core_suffix);
        char *common_key = text_format("%.*s%s", section, item->key, name);
        char *policy_key = text_format("%.*s", (int)(strrchr(name, '.') - item->key), item->key);
        const char *common = value_between(list, common_start, common_end, common_key);
        if (!common || strcmp(common, item->value) != 0 || value_between(list, start, kept, policy_key))
            list->items[kept++] = *item;
        else
            assignment_free(item);
        free(policy_key);
        free(common_key);
    }
    list->count = kept;
}

void import_cores(struct import *import, unsigned cores, void (*describe)(void *context, unsigned core),
                  void *context) {
    size_t common_start = import->list->count;
    describe(context, 0);
    size_t common_end = import->list->count;
    for (unsigned core = 1; core < cores && !import->failed; core++) {
        size_t start = import->list->count;
        snprintf(import->core_suffix, sizeof import->core_suffix, ".%hu", (unsigned short)core);
        describe(context, core);
        keep_differences(import, common_start, common_end, start);
    }
    *import->core_suffix = '\0';
}

struct name_list import_names(json_t *names) {
    enum { NAME_BYTES = 60 };
    struct name_list list = {""};
    const char *name;
    json_t *value;
    json_object_foreach(names, name, value) {
        size_t used = strlen(list.text);
        bool full = used + NAME_BYTES + sizeof ", , and more" > sizeof list.text;
        snprintf(list.text + used, sizeof list.text - used, "%s%.*s", used ? ", " : "", NAME_BYTES,
                 full ? "and more" : name);
        if (full)
            break;
    }
    return list;
}
