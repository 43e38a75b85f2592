/* Reads the lists of cache names in [machine]. */
#include "config/sections.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool add_name(struct hierarchy *hierarchy, const char *text, size_t length, struct error *error) {
    if (hierarchy_level(hierarchy, hierarchy->count) == MAX_CACHE_LEVELS)
        return error_set(error, "there are too many levels; use at most %d in all", MAX_CACHE_LEVELS);
    char *name = hierarchy->names[hierarchy->count];
    bool valid = length < CACHE_NAME_MAX && isalpha((unsigned char)*text);
    for (size_t i = 0; valid && i < length; i++) {
        name[i] = (char)tolower((unsigned char)text[i]);
        valid = isalnum((unsigned char)text[i]) || text[i] == '_';
    }
    if (!valid)
        return error_set(error, "'%.*s' cannot name a cache; use a letter and then up to %d letters, digits and _",
                         (int)min_u64(length, 80), text, CACHE_NAME_MAX - 2);
    bool taken = section_name_is_taken(name);
    for (unsigned i = 0; i < hierarchy->count; i++)
        taken |= strcmp(hierarchy->names[i], name) == 0;
    hierarchy->count++;
    return !taken || error_set(error, "the name '%s' is taken; give the cache another", name);
}

static bool add_names(struct hierarchy *hierarchy, const char *list, bool may_split, struct error *error) {
    if (strcasecmp(list, "none") == 0)
        return true;
    for (list += strspn(list, ", \t"); *list; list += strspn(list, ", \t")) {
        if (*list == '+') {
            if (!may_split || hierarchy->count != 1)
                return error_set(error, "only the first private level can be split; write it like l1i+l1d, l2");
            hierarchy->split = true;
            list += 1 + strspn(list + 1, " \t");
        }
        size_t length = strcspn(list, "+, \t");
        if (!add_name(hierarchy, list, length, error))
            return false;
        list += length;
    }
    return true;
}

bool hierarchy_parse(struct hierarchy *hierarchy, const struct machine_section *machine, struct error *error) {
    *hierarchy = (struct hierarchy){0};
    if (!add_names(hierarchy, machine->private_caches, true, error))
        return error_prefix(error, "machine.private_caches");
    hierarchy->private_count = hierarchy->count;
    return add_names(hierarchy, machine->shared_caches, false, error) || error_prefix(error, "machine.shared_caches");
}
