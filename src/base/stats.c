#include "base/stats.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void add(struct stat_list *list, const char *prefix, const char *name, struct stat_value value) {
    value.name = text_format("%s%s%s", prefix, *prefix ? "." : "", name);
    APPEND(list->values, list->count, list->capacity) = value;
}

static struct stat_value whole(uint64_t count) {
    return (struct stat_value){.whole = true, .count = count, .value = (double)count};
}

void stat_list_add_count(struct stat_list *list, const char *name, uint64_t count) {
    add(list, "", name, whole(count));
}

void stat_list_add_real(struct stat_list *list, const char *name, double value) {
    add(list, "", name, (struct stat_value){.value = value});
}

void stat_list_add_table(struct stat_list *list, const char *prefix, const struct stat_table *table,
                         const void *counters, const struct stat_span *span) {
    for (const struct stat_counter *counter = table->counters; counter && counter->name; counter++)
        if (counter->length == 1)
            add(list, prefix, counter->name, whole(((const uint64_t *)counters)[counter->offset / sizeof(uint64_t)]));
    for (const struct stat_formula *formula = table->formulas; formula && formula->name; formula++)
        add(list, prefix, formula->name, (struct stat_value){.value = formula->value(counters, span)});
}

const struct stat_value *stat_list_find(const struct stat_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->values[i].name, name) == 0)
            return &list->values[i];
    return NULL;
}

void stat_list_free(struct stat_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->values[i].name);
    free(list->values);
    *list = (struct stat_list){0};
}
