#include "config/champsim/part.h"

#include "base/memory.h"
#include "cache/prefetch/registry.h"
#include "cache/replace/registry.h"
#include "config/champsim/build.h"
#include "config/champsim/modules.h"
#include "config/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void part_fail(const struct part *part, const char *member, const char *wanted) {
    import_fail(&part->reading->import, "\"%s\" of %.80s is not %s; correct it", member, part->target.name, wanted);
}

static void add_missing(struct part *part, json_t *object) {
    if (object && json_object_update_missing(part->members, object) != 0)
        import_fail(&part->reading->import, "\"%.80s\" is not an object; correct it", part->target.name);
}

struct part part_of(struct reading *reading, json_t *object, const char *name, const char *section) {
    struct part part = {reading, {&reading->import, name, section}, json_object(), ""};
    add_missing(&part, object);
    return part;
}

static void add_listed(struct part *part) {
    add_missing(part, json_object_get(part->reading->named, part->identity));
    json_object_set_new_nocheck(part->reading->reached, part->identity, json_null());
}

static const char *name_in(const json_t *description) {
    return json_string_value(json_is_object(description) ? json_object_get(description, "name") : description);
}

struct part part_of_core(const struct part *core, const char *name, const char *section) {
    struct reading *reading = core->reading;
    struct part part = part_of(reading, NULL, name, section);
    json_t *own = json_object_get(core->members, name), *common = json_object_get(reading->root, name);
    const char *given = name_in(own) ? name_in(own) : name_in(common);
    if (given)
        snprintf(part.identity, sizeof part.identity, "%s", given);
    else
        snprintf(part.identity, sizeof part.identity, "%.80s_%s", core->identity, name);
    add_listed(&part);
    if (!json_is_string(own))
        add_missing(&part, own);
    if (!json_is_string(common) && (!json_is_string(own) || reading->generation == CHAMPSIM_2023_08))
        add_missing(&part, common);
    return part;
}

struct part part_named(struct reading *reading, const char *name) {
    struct part part =
        part_of(reading, strcmp(name, "LLC") == 0 ? json_object_get(reading->root, name) : NULL, name, NULL);
    snprintf(part.identity, sizeof part.identity, "%s", name);
    add_listed(&part);
    return part;
}

void part_note_unused(struct reading *reading, const char *member, const char *part) {
    if (!json_object_get(reading->unused, member))
        json_object_set_new(reading->unused, member, json_object());
    json_object_set_new(json_object_get(reading->unused, member), part, json_null());
}

void part_close(struct part *part) {
    const char *member;
    json_t *value;
    json_object_del(part->members, "name");
    json_object_foreach(part->members, member, value) {
        part_note_unused(part->reading, member, part->target.name);
    }
    json_decref(part->members);
}

double part_take_real(const struct part *part, const char *member, double absent) {
    const json_t *value = json_object_get(part->members, member);
    double number = json_is_boolean(value) ? json_is_true(value) : json_number_value(value);
    /* ChampSim pastes most values into its source, so a number in quotes works there too. */
    const char *text = json_string_value(value);
    char *end = NULL;
    number = text ? strtod(text, &end) : number;
    bool valid = (text ? end != text && !*end : json_is_number(value) || json_is_boolean(value)) && number >= 0 &&
                 number <= NUMBER_MAX;
    if (value && !valid)
        part_fail(part, member, "a number from 0 to 2^30");
    json_object_del(part->members, member);
    return valid ? number : absent;
}

uint64_t part_take(const struct part *part, const char *member, uint64_t absent) {
    double number = part_take_real(part, member, -1);
    if (number != floor(number))
        part_fail(part, member, "a whole number");
    return number < 0 ? absent : (uint64_t)number;
}

uint64_t part_take_size(const struct part *part, const char *member, uint64_t absent) {
    const char *text = json_string_value(json_object_get(part->members, member));
    if (!text)
        return part_take(part, member, absent);
    if (!units_parse(UNIT_SIZE, text, &absent, &(struct error){0}))
        part_fail(part, member, "a size");
    json_object_del(part->members, member);
    return absent;
}

void part_pass_over(const struct part *part, const char *member, uint64_t stock) {
    const json_t *value = json_object_get(part->members, member);
    if (json_is_boolean(value) ? json_is_true(value) == stock
                               : json_is_number(value) && json_number_value(value) == (double)stock)
        json_object_del(part->members, member);
}

/* A module that ChampSim does not ship, such as "tage" or "fifo", is nearer to strata's of that name than to none. */
static const char *find_namesake(enum strata_policy_kind kind, const char *name) {
    const struct strata_policy *const *registry = kind == STRATA_PREDICTOR    ? branch_predictors
                                                  : kind == STRATA_BTB        ? branch_btbs
                                                  : kind == STRATA_PREFETCHER ? prefetchers
                                                                              : replacement_policies;
    while (*registry && strcasecmp((*registry)->name, name) != 0)
        registry++;
    return *registry ? (*registry)->name : NULL;
}

/* The module's name or path, to release with free; NULL if the member is absent or faulty. */
static char *take_module(const struct part *part, const char *member) {
    const json_t *value = json_object_get(part->members, member);
    if (json_array_size(value) > 1)
        import_fail(&part->reading->import, "%.80s has several of \"%s\", and strata runs one; leave the others out",
                    part->target.name, member);
    value = json_is_array(value) ? json_array_get(value, 0) : value;
    const char *path = json_string_value(json_is_object(value) ? json_object_get(value, "path") : value);
    if (value && !path)
        part_fail(part, member, "the name of a module");
    char *trimmed = path ? text_copy(path + strspn(path, " ")) : NULL;
    for (size_t length = path ? strlen(trimmed) : 0; length && strchr("/ ", trimmed[length - 1]); length--)
        trimmed[length - 1] = '\0';
    json_object_del(part->members, member);
    return trimmed;
}

static const char *last_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* The policy that stands for a module that is not built, or NULL. */
static char *find_stand_in(const struct part *part, const char *member, enum strata_policy_kind kind,
                           const char *path) {
    struct import *import = &part->reading->import;
    const struct champsim_module *module = champsim_module_find(kind, last_name(path));
    const char *policy = module ? module->policy : find_namesake(kind, last_name(path));
    if (!policy)
        import_fail(import,
                    "the %s \"%.80s\" of %.80s is not one that strata models; to run its source, name the checkout "
                    "that holds it with --champsim-root",
                    member, path, part->target.name);
    else if (!module)
        import_warn(import, "the %s \"%.80s\" of %.80s is not one of ChampSim's, so strata's own of that name is used",
                    member, path, part->target.name);
    return policy ? text_copy(policy) : NULL;
}

static char *find_folder(const struct part *part, const char *member, enum strata_policy_kind kind, const char *path) {
    struct import *import = &part->reading->import;
    char *folder = module_find(import->list->champsim_root, part->reading->folder, kind, path);
    if (!folder)
        import_fail(import, "the %s \"%.80s\" of %.80s is no folder in %s; correct it, or copy the module there",
                    member, path, part->target.name, import->list->champsim_root);
    return folder;
}

void part_map_module(const struct part *part, const char *member, enum strata_policy_kind kind, const char *absent) {
    char *path = take_module(part, member);
    bool is_built = path && part->reading->import.list->champsim_root && !champsim_module_is_none(kind, path);
    char *value =
        is_built ? find_folder(part, member, kind, path) : find_stand_in(part, member, kind, path ? path : absent);
    if (value)
        import_text(part->target, kind == STRATA_PREDICTOR ? "predictor" : member, value);
    free(value);
    free(path);
}

void part_require_module(const struct part *part, const char *member, const char *only) {
    char *path = take_module(part, member);
    if (path && strcmp(last_name(path), only) != 0)
        import_fail(&part->reading->import, "the %s \"%.80s\" of %.80s cannot be run there; set it to \"%s\"", member,
                    path, part->target.name, only);
    free(path);
}
