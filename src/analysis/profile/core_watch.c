/* Charges a core's commit records to their sites, and follows its calls. An instruction may have several records, one
 * for each micro-op, and any of them may be its branch. */
#include "analysis/profile/tally.h"

static bool is_call(enum branch_kind branch) {
    return branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL;
}

/* Code that no symbol covers belongs to the function that was last called, which is known by that address. */
static void adopt_site(struct core_watch *watch, uint32_t site) {
    struct program_tally *tally = watch->tally;
    uint64_t around = tally->functions[tally_has_functions(tally) ? watch->last_site : watch->latest[watch->depth]];
    bool begins =
        is_call(watch->branch) || around == FUNCTION_UNKNOWN || symbols_find(&tally->symbols.functions, around);
    tally->functions[site] = begins ? tally->sites[site].pc : around;
}

/* Control has reached `site`, through the watch's branch if it has one. */
static void arrive(struct core_watch *watch, uint32_t site) {
    struct program_tally *tally = watch->tally;
    watch->depth += is_call(watch->branch) - (watch->branch == BRANCH_RETURN);
    if (tally->functions[site] == FUNCTION_UNKNOWN)
        adopt_site(watch, site);
    uint64_t function = tally->functions[site];
    if (watch->follows_calls && (watch->branch >= BRANCH_CALL || function != tally->functions[watch->last_site]))
        call_stack_follow(&watch->stack, tally, watch->branch, tally->sites[watch->last_site].pc, function);
    watch->latest[watch->depth] = watch->last_site = site;
    watch->branch = BRANCH_NONE;
}

static void charge(struct core_watch *watch, uint32_t site, const struct retirement *record, struct charge charge) {
    struct program_tally *tally = watch->tally;
    uint64_t shares = charge.slots * watch->shares_per_slot;
    if (charge.stall == STALL_BRANCH && watch->last_mispredicted)
        site = watch->last_mispredicted;
    tally->costs[site].of[COST_STALLS + charge.stall] += shares;
    if (charge.stall > STALL_LEVEL || charge.stall == STALL_TRANSLATION || charge.stall == STALL_STORE_BUFFER)
        tally_object_at(tally, record->address)->of[COST_STALLS + charge.stall] += shares;
}

static void count(struct core_watch *watch, uint32_t site, const struct retirement *record) {
    uint64_t *costs = watch->tally->costs[site].of, slots = record->slots;
    costs[COST_INSTRUCTIONS] += record->counted;
    costs[COST_LOADS] += record->loads;
    costs[COST_STORES] += record->stores;
    costs[COST_LOAD_CYCLES] += record->loads * (record->completed - record->issued);
    costs[COST_MISPREDICTIONS] += record->mispredicted;
    costs[COST_STALLS + STALL_BASE] += slots * watch->shares_per_slot;
    for (unsigned i = 0; i < MAX_CHARGES; i++) {
        if (record->charges[i].slots)
            charge(watch, site, record, record->charges[i]);
        slots += record->charges[i].slots;
    }
    struct call_node *node = &watch->tally->nodes[watch->stack.node];
    node->instructions += record->counted;
    node->shares += slots * watch->shares_per_slot;
}

void core_watch_retired(void *context, const struct retirement *records, size_t record_count) {
    struct core_watch *watch = context;
    for (const struct retirement *record = records; record < records + record_count; record++) {
        uint32_t site = tally_site(watch->tally, record->pc);
        /* A branch takes effect after its instruction's last record. It may lead back to the same instruction. */
        if (site != watch->last_site || record->branch)
            arrive(watch, site);
        if (watch->counting) {
            count(watch, site, record);
            *watch->cycles += record->committed - watch->last_commit;
        }
        watch->last_commit = record->committed;
        if (record->branch)
            watch->branch = record->branch;
        if (record->mispredicted)
            watch->last_mispredicted = site;
    }
}
