#include "cpu/retire.h"

#include "kernel/probe.h"

/* Splits the empty slots before an entry's commit: until it could have committed had it run at once, the ROB was empty
 * and the front end is to blame; the rest is its own wait. */
static ALWAYS_INLINE void charge(const struct core *core, const struct rob_entry *entry, uint64_t first_empty,
                                 struct charge charges[MAX_CHARGES]) {
    const struct timing *timing = &core->timing;
    uint64_t soonest = entry->dispatched + 2 * timing->issue_delay + timing->commit_latency;
    uint64_t front_end = min_u64(max_u64(soonest * timing->commit.width, first_empty), entry->commit_slot);
    uint64_t walk_end = front_end;
    if (UNLIKELY(entry->translated))
        walk_end =
            min_u64(max_u64((entry->issued + entry->translated) * timing->commit.width, front_end), entry->commit_slot);
    charges[0] = (struct charge){front_end - first_empty, entry->front};
    charges[1] = (struct charge){walk_end - front_end, STALL_TRANSLATION};
    charges[2] = (struct charge){entry->commit_slot - walk_end, entry->back};
}

static void tell_probes(struct core *core, uint64_t end) {
    enum { GROUP = 32 };
    struct retirement group[GROUP];
    uint64_t slot = core->retire.slot, front_latency = core->timing.decode_latency + core->timing.fetch_hit_latency;
    for (uint64_t number = core->retire.cursor; number < end;) {
        size_t count = min_u64(end - number, GROUP);
        for (struct retirement *told = group; told < group + count; told++, number++) {
            const struct rob_entry *entry = rob_at(core, number);
            told->pc = entry->pc;
            told->address = entry->address;
            charge(core, entry, slot, told->charges);
            told->fetched = max_u64(entry->dispatched - entry->waited, front_latency) - front_latency;
            told->dispatched = entry->dispatched;
            told->issued = entry->issued;
            told->completed = entry->completed;
            told->committed = commit_cycle(core, number);
            told->op = entry->op;
            told->branch = entry->branch;
            told->loads = entry->loads;
            told->stores = entry->stores;
            told->mispredicted = entry->mispredicted;
            told->counted = entry->counted;
            slot = entry->commit_slot + 1;
        }
        PROBE(&core->component, retired, group, count);
    }
}

void retire_until(struct core *core, uint64_t end) {
    struct retire *retire = &core->retire;
    if (end <= retire->cursor)
        return;
    if (UNLIKELY(core->component.probes))
        tell_probes(core, end);
    uint64_t slot = retire->slot, units = 0, loads = 0, stores = 0;
    for (uint64_t number = retire->cursor; number < end; number++) {
        const struct rob_entry *entry = rob_at(core, number);
        struct charge charges[MAX_CHARGES];
        charge(core, entry, slot, charges);
        retire->slots[charges[0].stall] += charges[0].slots;
        if (UNLIKELY(charges[1].slots))
            retire->slots[charges[1].stall] += charges[1].slots;
        retire->slots[charges[2].stall] += charges[2].slots;
        retire->branches[entry->branch][entry->mispredicted]++;
        units += entry->counted;
        loads += entry->loads;
        stores += entry->stores;
        slot = entry->commit_slot + 1;
    }
    retire->slots[STALL_BASE] += end - retire->cursor;
    retire->cursor = end;
    retire->slot = slot;
    retire->units += units;
    core->stats.instructions += units;
    core->stats.loads += loads;
    core->stats.stores += stores;
}

void retire_plan(struct core *core) {
    struct retire *retire = &core->retire;
    uint64_t due = retire->planned_for = core->commit_events.due;
    /* Records that are not instructions can put the count later than this, and then it is planned again. */
    uint64_t left = min_u64(due - min_u64(due, retire->units), UINT64_MAX - retire->cursor);
    retire->milestone = retire->cursor + left - 1;
    retire->wake = retire->milestone < core->window.committing
                       ? max_u64(left ? commit_cycle(core, retire->milestone) : 0, core->window.now)
                       : NEVER;
    core_plan(core, retire->wake);
    core->window.watched = min_u64(core->store_queue.awaited, retire->wake == NEVER ? retire->milestone : UINT64_MAX);
}

void retire_fire_due(struct core *core) {
    struct retire *retire = &core->retire;
    while (retire->wake <= core->window.now) {
        retire_until(core, retire->milestone + 1);
        if (retire->units >= core->commit_events.due)
            count_queue_fire(&core->commit_events, retire->units);
        retire_plan(core);
    }
}

static void settle_branches(struct core *core) {
    uint64_t(*kinds)[2] = core->retire.branches;
    struct branch_stats *stats = &core->branch_stats;
    *stats = (struct branch_stats){
        .conditional = kinds[BRANCH_CONDITIONAL][0] + kinds[BRANCH_CONDITIONAL][1],
        .conditional_mispredictions = kinds[BRANCH_CONDITIONAL][1],
        .direct_mispredictions = kinds[BRANCH_JUMP][1] + kinds[BRANCH_CALL][1],
        .indirect_mispredictions = kinds[BRANCH_INDIRECT_JUMP][1] + kinds[BRANCH_INDIRECT_CALL][1],
        .return_mispredictions = kinds[BRANCH_RETURN][1],
    };
    for (unsigned kind = BRANCH_NONE + 1; kind < BRANCH_KIND_COUNT; kind++) {
        stats->count += kinds[kind][0] + kinds[kind][1];
        stats->mispredictions += kinds[kind][1];
    }
}

void retire_settle(struct core *core) {
    enum { SHARES_PER_CYCLE = 720720 }; /* every width up to 16 divides it */
    struct retire *retire = &core->retire;
    uint64_t end = retire->cursor, now = component_now(&core->component) / core->timing.period;
    /* While a count event is due or firing, the statistics stand at exactly its instruction. */
    while (retire->wake > now && end < core->window.committing && commit_cycle(core, end) <= now)
        end++;
    retire_until(core, end);
    core->stats.cycles = retire->slot ? rate_cycle(core->timing.commit, retire->slot - 1) : 0;
    core->cpi_stats.instructions = core->stats.instructions;
    core->cpi_stats.cycles = core->stats.cycles;
    for (unsigned stall = 0; stall < STALL_COUNT; stall++)
        core->cpi_stats.shares[stall] = retire->slots[stall] * (SHARES_PER_CYCLE / core->timing.commit.width);
    settle_branches(core);
}
