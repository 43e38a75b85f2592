#include "cpu/frontend/branch/ittage.h"

#include "cpu/frontend/branch/counter.h"

enum { MOST_CONFIDENT = 3, MOST_PREFERENCE = 7 };

struct ittage *ittage_create(struct component *owner, const struct branch_config *config) {
    struct ittage *ittage = component_allocate(owner, 1, sizeof *ittage);
    size_t slots = (config->ittage_tables << config->ittage_index_bits) + 1;
    ittage->entries = component_state(owner, slots, sizeof *ittage->entries);
    ittage->targets = component_state(owner, slots, sizeof *ittage->targets);
    tagged_init(&ittage->state.tables,
                (struct tagged_shape){config->ittage_tables, config->ittage_index_bits, config->ittage_tag_bits,
                                      config->ittage_min_history, config->ittage_max_history});
    component_keep(owner, &ittage->state, sizeof ittage->state);
    return ittage;
}

uint64_t ittage_predict(struct ittage *ittage, uint64_t pc, uint64_t last_target) {
    uint64_t untagged = ittage->state.tables.first_untagged;
    struct tagged_lookup lookup = ittage->lookup = tagged_look_up(&ittage->state.tables, ittage->entries, pc, untagged);
    ittage->targets[untagged] = last_target;
    bool doubted = !ittage->entries[lookup.provider].counter && ittage->state.prefer_alternate >= 0;
    return ittage->predicted = ittage->targets[doubted ? lookup.alternate : lookup.provider];
}

static void train_provider(struct ittage *ittage, bool right, uint64_t target) {
    union tagged_entry *provider = &ittage->entries[ittage->lookup.provider];
    if (right != (ittage->targets[ittage->lookup.alternate] == target)) {
        counter_step(&provider->useful, right, MOST_USEFUL);
        if (!provider->counter)
            signed_step(&ittage->state.prefer_alternate, !right, MOST_PREFERENCE);
    }
    if (!provider->counter)
        ittage->targets[ittage->lookup.provider] = target;
    provider->counter = (int8_t)stepped_within(provider->counter, right, 0, MOST_CONFIDENT);
}

void ittage_learn(struct ittage *ittage, uint64_t target) {
    struct tagged_tables *tables = &ittage->state.tables;
    bool right = ittage->targets[ittage->lookup.provider] == target;
    if (is_tagged(tables, ittage->lookup.provider))
        train_provider(ittage, right, target);
    if (!right && ittage->predicted != target) {
        const union tagged_entry *entry =
            tagged_allocate(tables, ittage->entries, &ittage->lookup, &ittage->state.random);
        if (entry)
            ittage->targets[entry - ittage->entries] = target;
    }
    tagged_count_branch(tables, ittage->entries);
}
