/* Charges a core's commit records to their sites, and follows its calls. An instruction may have several records, one
 * for each micro-op, and any of them may be its branch. */
#include "analysis/profile/tally.h"

static bool is_call(enum branch_kind branch) {
    return branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL;
}

/* Code that no symbol covers belongs to the function that was last called, which is known by that address. */
static NEVER_INLINE void adopt_site(const struct core_watch *watch, struct site *site) {
    const struct program_tally *tally = watch->tally;
    uint64_t around =
        tally->sites[tally_has_functions(tally) ? watch->last_site : watch->latest[watch->depth]].function;
    bool begins =
        is_call(watch->branch) || around == FUNCTION_UNKNOWN || symbols_find(&tally->symbols.functions, around);
    site->function = begins ? site->pc : around;
}

/* Control has reached the site, through the watch's branch if it has one. */
static void arrive(struct core_watch *watch, uint32_t place) {
    struct site *site = &watch->tally->sites[place], *last = &watch->tally->sites[watch->last_site];
    if (UNLIKELY(watch->branch >= BRANCH_CALL))
        watch->depth += is_call(watch->branch) - (watch->branch == BRANCH_RETURN);
    if (UNLIKELY(site->function == FUNCTION_UNKNOWN))
        adopt_site(watch, site);
    if (watch->follows_calls && (watch->branch >= BRANCH_CALL || site->function != last->function))
        call_stack_follow(&watch->stack, watch->tally, watch->branch, last->pc, site->function);
    watch->latest[watch->depth] = watch->last_site = place;
    watch->branch = BRANCH_NONE;
}

static NEVER_INLINE void charge_to_lists(const struct core_watch *watch, struct site *site, uint64_t address,
                                         struct charge charge) {
    struct program_tally *tally = watch->tally;
    uint64_t shares = charge.slots * watch->shares_per_slot;
    if (charge.stall == STALL_BRANCH && watch->last_mispredicted)
        site = &tally->sites[watch->last_mispredicted];
    cost_list_add(&tally->lists, &site->costs, COST_STALLS + charge.stall, shares);
    if (charge.stall > STALL_LEVEL || charge.stall == STALL_TRANSLATION || charge.stall == STALL_STORE_BUFFER)
        cost_list_add(&tally->lists, &tally_object_at(tally, address)->costs, COST_STALLS + charge.stall, shares);
}

/* The columns count slots of one width, so a thread on a core of another width does not use them. */
static ALWAYS_INLINE void charge_slots(const struct core_watch *watch, struct site *site, uint64_t address,
                                       struct charge charge) {
    static const uint8_t columns[STALL_COUNT] = {
        [STALL_BASE] = COLUMN_BASE,   [STALL_FETCH] = COLUMN_FETCH,           [STALL_DISPATCH] = COLUMN_DISPATCH,
        [STALL_UNITS] = COLUMN_UNITS, [STALL_DEPENDENCE] = COLUMN_DEPENDENCE, [STALL_LEVEL] = COLUMN_FIRST_LEVEL};
    if (LIKELY(columns[charge.stall] && watch->shares_per_slot == watch->tally->shares_per_slot))
        tally_add(watch->tally, site, columns[charge.stall], charge.slots);
    else
        charge_to_lists(watch, site, address, charge);
}

static void count(const struct core_watch *watch, struct site *site, const struct retirement *record) {
    struct program_tally *tally = watch->tally;
    tally_add(tally, site, COLUMN_INSTRUCTIONS, record->counted);
    if (record->loads | record->stores) {
        tally_add(tally, site, COLUMN_LOADS, record->loads);
        tally_add(tally, site, COLUMN_STORES, record->stores);
        tally_add(tally, site, COLUMN_LOAD_CYCLES, record->loads * (record->completed - record->issued));
    }
    if (UNLIKELY(record->mispredicted))
        cost_list_add(&tally->lists, &site->costs, COST_MISPREDICTIONS, 1);
    charge_slots(watch, site, record->address, (struct charge){record->slots, STALL_BASE});
    uint64_t empty_slots = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < MAX_CHARGES; i++)
        empty_slots += record->charges[i].slots;
    for (unsigned i = 0; empty_slots && i < MAX_CHARGES; i++)
        if (record->charges[i].slots)
            charge_slots(watch, site, record->address, record->charges[i]);
    if (watch->follows_calls) {
        struct call_node *node = &tally->nodes[watch->stack.node];
        node->instructions += record->counted;
        node->shares += (record->slots + empty_slots) * watch->shares_per_slot;
    }
}

void core_watch_retired(void *context, const struct retirement *records, size_t record_count) {
    struct core_watch *watch = context;
    if (!record_count)
        return;
    for (const struct retirement *record = records; record < records + record_count; record++) {
        uint32_t site = tally_site(watch->tally, record->pc);
        /* A branch takes effect after its instruction's last record. It may lead back to the same instruction. */
        if (site != watch->last_site || record->branch)
            arrive(watch, site);
        if (watch->counting)
            count(watch, &watch->tally->sites[site], record);
        watch->branch |= record->branch;
        if (UNLIKELY(record->mispredicted))
            watch->last_mispredicted = site;
    }
    uint64_t last_commit = records[record_count - 1].committed;
    watch->tally->cycles += watch->counting ? last_commit - watch->last_commit : 0;
    watch->last_commit = last_commit;
}
