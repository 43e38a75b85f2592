#include "cpu/backend/rob.h"

void rob_init(struct rob *rob, struct component *core, const struct core_config *config, const struct uop *uops,
              uint64_t places, uint64_t span) {
    /* Numbering starts past a ring of zeroed entries, which read as committed long ago. */
    *rob = (struct rob){.tail = places,
                        .head = places,
                        .account.freed = places,
                        .entries = component_state(core, places, sizeof *rob->entries),
                        .uops = uops,
                        .mask = places - 1,
                        .uop_mask = places - 1,
                        .span = span,
                        .commit = rate_of(config->commit_width),
                        .commit_latency = config->commit_latency,
                        .release_latency = config->release_latency};
    uint16_t *sizes = rob->sizes.counts;
    sizes[POOL_ROB] = (uint16_t)config->rob;
    sizes[POOL_INT] = (uint16_t)(config->int_registers - config->architectural_registers);
    sizes[POOL_FP] = (uint16_t)(config->fp_registers ? config->fp_registers - config->architectural_registers : 0);
    sizes[POOL_LOAD] = (uint16_t)config->load_queue;
    for (unsigned pool = 0; pool < POOL_COUNT; pool++)
        rob->account.used.counts[pool] = INT16_MAX - sizes[pool];
    KEEP_STATE(core, rob, entries);
}

void rob_reserve_named(struct rob *rob, const uint16_t counts[POOL_COUNT]) {
    for (unsigned pool = POOL_INT; pool <= POOL_FP; pool++) {
        for (; rob->named[pool] < counts[pool] && rob->sizes.counts[pool] > MAX_DESTINATIONS; rob->named[pool]++) {
            rob->sizes.counts[pool]--;
            rob->account.used.counts[pool]++;
        }
    }
}

void rob_commit(struct rob *rob) {
    const struct rate rate = rob->commit;
    uint64_t slot = rob->commit_slot, latency = rob->commit_latency;
    while (rob->head < rob->tail && !(rob_entry(rob, rob->head)->result & UNRESOLVED)) {
        struct rob_entry *first = rob_entry(rob, rob->head), *entry = first;
        const struct rob_entry *end = first + rob_side_by_side(rob, rob->head, rob->tail);
        const struct uop *uop = rob_uop(rob, rob->head);
        do {
            entry->commit_slot = slot = slot_from(&rate, slot, entry->result + latency);
            slot += uop++->slots;
        } while (++entry < end && !(entry->result & UNRESOLVED));
        rob->head += (uint64_t)(entry - first);
    }
    rob->commit_slot = slot;
}
