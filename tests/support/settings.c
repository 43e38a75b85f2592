#include "support/settings.h"

#include "base/memory.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

void settings_apply(const struct param *table, void *config, const char *prefix, const char *list) {
    char *copy = text_copy(list), *rest = copy;
    for (char *value; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");
        if (!value || strncmp(key, prefix, strlen(prefix)) != 0 || strchr(key + strlen(prefix), '.'))
            continue;
        const struct param *row = param_find(table, key + strlen(prefix));
        struct error error;
        cr_assert(row, "no setting %s", key);
        cr_assert(param_set(row, config, key, value, &error), "%s", error.message);
    }
    free(copy);
}

uint64_t counter_named(struct simulation *simulation, const char *name) {
    size_t count;
    const struct stat_group *groups = simulation_stat_groups(simulation, &count);
    struct stat_list list = {0};
    for (const struct stat_group *group = groups; group < groups + count; group++) {
        if (group->owner->ops->settle)
            group->owner->ops->settle(group->owner);
        stat_list_add_table(&list, group->name, group->table, group->counters, &(struct stat_span){0});
    }
    const struct stat_value *value = stat_list_find(&list, name);
    cr_assert(value, "no statistic %s", name);
    uint64_t result = value->count;
    stat_list_free(&list);
    return result;
}
