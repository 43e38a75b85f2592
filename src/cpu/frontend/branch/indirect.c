#include "cpu/frontend/branch/indirect.h"

#include "cpu/frontend/branch/predictors/parts.h"

#include <string.h>

void indirect_init(struct indirect_table *table, struct component *owner, const struct branch_config *config) {
    *table = (struct indirect_table){0};
    if (!config->indirect_entries)
        return;
    table->entries = component_state(owner, config->indirect_entries, sizeof(struct indirect_entry));
    table->tag_mask = low_mask(config->indirect_tag_bits);
    table->history_mask = low_mask(config->indirect_history);
    table->ways = config->indirect_ways;
    table->set_bits = log2_floor(config->indirect_entries / config->indirect_ways);
    table->pc_shift = config->pc_shift;
    table->path_length = config->indirect_path;
    table->path_step = table->path_length ? table->set_bits / table->path_length : 0;
    component_keep(owner, &table->state, sizeof table->state);
}

static struct indirect_entry *set_of(const struct indirect_table *table, uint64_t pc) {
    if (!table->set_bits)
        return table->entries;
    uint64_t hash = pc >> table->pc_shift ^ fold_bits(table->state.history & table->history_mask, table->set_bits);
    for (unsigned age = 0; age < table->path_length; age++)
        hash ^= table->state.path[age] >> (table->pc_shift + age * table->path_step);
    return &table->entries[(hash & low_mask(table->set_bits)) * table->ways];
}

static uint64_t tag_of(const struct indirect_table *table, uint64_t pc) {
    return (pc >> table->pc_shift & table->tag_mask) + 1;
}

static struct indirect_entry *find(struct indirect_entry *set, unsigned ways, uint64_t tag) {
    for (unsigned way = 0; way < ways; way++)
        if (set[way].tag == tag)
            return &set[way];
    return NULL;
}

void indirect_predict(const struct indirect_table *table, uint64_t pc, uint64_t *target) {
    if (!table->entries)
        return;
    const struct indirect_entry *entry = find(set_of(table, pc), table->ways, tag_of(table, pc));
    if (entry)
        *target = entry->target;
}

void indirect_learn(struct indirect_table *table, uint64_t pc, uint64_t target) {
    if (!table->entries)
        return;
    struct indirect_entry *set = set_of(table, pc);
    struct indirect_entry *entry = find(set, table->ways, tag_of(table, pc));
    if (!entry)
        entry = &set[random_below(&table->state.random, table->ways)];
    *entry = (struct indirect_entry){tag_of(table, pc), target};
    memmove(table->state.path + 1, table->state.path, sizeof table->state.path - sizeof *table->state.path);
    table->state.path[0] = target;
}
