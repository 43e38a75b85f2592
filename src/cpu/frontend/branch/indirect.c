#include "cpu/frontend/branch/indirect.h"

#include "base/random.h"
#include "cpu/frontend/branch/predictors/parts.h"

void indirect_init(struct indirect_table *table, struct component *owner, const struct branch_config *config) {
    *table = (struct indirect_table){0};
    if (config->indirect_predictor != INDIRECT_BY_TABLE || !config->indirect_entries)
        return;
    table->entries = component_state(owner, config->indirect_entries, sizeof(struct indirect_entry));
    table->tag_mask = low_mask(config->indirect_tag_bits);
    table->history_mask = low_mask(config->indirect_history);
    table->ways = config->indirect_ways;
    table->set_bits = log2_floor(config->indirect_entries / config->indirect_ways);
    table->set_mask = low_mask(table->set_bits);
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
    return &table->entries[(hash & table->set_mask) * table->ways];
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

uint64_t indirect_predict(struct indirect_table *table, uint64_t pc, uint64_t otherwise) {
    if (!table->entries)
        return otherwise;
    table->latest.set = set_of(table, pc);
    table->latest.tag = tag_of(table, pc);
    table->latest.entry = find(table->latest.set, table->ways, table->latest.tag);
    return table->latest.entry ? table->latest.entry->target : otherwise;
}

void indirect_learn(struct indirect_table *table, uint64_t target) {
    if (!table->entries)
        return;
    struct indirect_entry *entry = table->latest.entry;
    if (!entry)
        entry = &table->latest.set[random_below(&table->state.random, table->ways)];
    *entry = (struct indirect_entry){table->latest.tag, target};
    for (unsigned age = 0; age < table->path_length; age++) {
        uint64_t older = table->state.path[age];
        table->state.path[age] = target;
        target = older;
    }
}
