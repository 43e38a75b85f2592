#include "cpu/retire.h"

#include "cpu/charges.h"
#include "kernel/probe.h"

enum { GROUP_SPAN = 512 };

static void describe_to(const struct probe *probe, const struct core *core, uint64_t end) {
    enum { GROUP = 32 };
    struct retirement group[GROUP];
    uint64_t slot = core->retire.slot, front_latency = core->timing.decode_latency + core->timing.fetch_hit_latency;
    for (uint64_t number = core->retire.cursor; number < end;) {
        size_t count = min_u64(end - number, GROUP);
        for (struct retirement *told = group; told < group + count; told++, number++) {
            const struct entry *entry = entry_at(core, number);
            const struct uop *uop = entry->uop;
            told->pc = uop->pc;
            told->address = uop->notes.operand_count ? entry->address : 0;
            charge(core, entry, &slot, entry->notes.marks, told->charges);
            told->fetched = max_u64(entry->ready, front_latency) - front_latency;
            told->dispatched = entry->dispatched;
            told->issued = entry->issued;
            told->completed = entry->completed;
            told->committed = commit_cycle(core, number);
            told->op = uop->notes.op;
            told->branch = uop->notes.branch;
            told->loads = uop->tally.loads;
            told->stores = uop->tally.stores;
            told->slots = 1;
            told->mispredicted = entry->notes.marks & MARK_MISPREDICTED;
            told->counted = uop->tally.counted;
        }
        probe->retired(probe->context, group, count);
    }
}

static void tell_probes(const struct core *core, uint64_t end) {
    for (const struct probe *probe = core->component.probes; probe; probe = probe->next) {
        if (probe->retiring)
            probe->retiring(probe->context, core, end);
        if (probe->retired)
            describe_to(probe, core, end);
    }
}

/* At most GROUP_SPAN entries that lie side by side. Only those that follow empty slots have any to charge. */
static void count_entries(struct core *core, const struct entry *first, uint64_t count) {
    struct retire *retire = &core->retire;
    const struct entry *leaders[GROUP_SPAN + 1], *end = first + count;
    size_t leader_count = 0;
    uint64_t slot = retire->slot;
#pragma GCC unroll 4
    for (const struct entry *entry = first; entry != end; entry++) {
        leaders[leader_count] = entry;
        leader_count += entry->commit_slot > slot;
        slot = entry->commit_slot + 1;
    }
    for (size_t i = 0; i < leader_count; i++) {
        const struct entry *entry = leaders[i];
        struct charge charges[MAX_CHARGES];
        uint64_t empty = entry == first ? retire->slot : entry[-1].commit_slot + 1;
        if (LIKELY(!(entry->notes.marks & (MARK_MISSED_TLB | MARK_HELD_BACK)))) {
            charge(core, entry, &empty, 0, charges);
        } else {
            charge(core, entry, &empty, entry->notes.marks, charges);
            retire->slots[charges[1].stall] += charges[1].slots;
        }
        retire->slots[charges[0].stall] += charges[0].slots;
        retire->slots[charges[2].stall] += charges[2].slots;
    }
    retire->slots[STALL_BASE] += count;
    retire->cursor += count;
    retire->slot = slot;
}

void retire_until(struct core *core, uint64_t end) {
    const uint64_t *cursor = &core->retire.cursor;
    if (UNLIKELY(core->component.probes))
        tell_probes(core, end);
    while (*cursor < end)
        count_entries(core, entry_at(core, *cursor), min_u64(side_by_side(core, *cursor, end), GROUP_SPAN));
}

/* What the reader has counted, less what is still in the ring. */
static const struct totals *retired_totals(struct core *core) {
    struct retire *retire = &core->retire;
    if (retire->totalled == retire->cursor)
        return &retire->totals;
    struct totals totals = core->reader.totals;
    for (uint64_t number = retire->cursor; number < core->reader.tail; number++) {
        const struct entry *entry = entry_at(core, number);
        totals_add(&totals, entry->uop->tally, -1);
        totals.mispredicted[entry->notes.branch] -= !!(entry->notes.marks & MARK_MISPREDICTED);
    }
    retire->totalled = retire->cursor;
    retire->totals = totals;
    return &retire->totals;
}

static uint64_t retired_units(struct core *core) {
    return core->retire.warmed + retired_totals(core)->counted;
}

void retire_plan(struct core *core) {
    struct retire *retire = &core->retire;
    uint64_t due = retire->planned_for = core->commit_events.due;
    /* Records that are not instructions can put the count later than this, and then it is planned again. */
    uint64_t left = min_u64(due - min_u64(due, retired_units(core)), UINT64_MAX - retire->cursor);
    retire->milestone = retire->cursor + left - 1;
    retire->wake = retire->milestone < core->window.committing
                       ? max_u64(left ? commit_cycle(core, retire->milestone) : 0, core->window.now)
                       : NEVER;
    core_plan(core, retire->wake);
    core->window.watched = min_u64(core->store_queue.awaited, retire->wake == NEVER ? retire->milestone : UINT64_MAX);
}

void retire_fire_due(struct core *core) {
    struct retire *retire = &core->retire;
    while (UNLIKELY(retire->wake <= core->window.now)) {
        retire_until(core, retire->milestone + 1);
        uint64_t units = retired_units(core);
        if (units >= core->commit_events.due)
            count_queue_fire(&core->commit_events, units);
        retire_plan(core);
    }
}

static void settle_branches(struct branch_stats *stats, const struct totals *totals) {
    const uint64_t *wrong = totals->mispredicted;
    stats->count = totals->branches;
    stats->conditional = totals->conditional;
    stats->conditional_mispredictions = wrong[BRANCH_CONDITIONAL];
    stats->direct_mispredictions = wrong[BRANCH_JUMP] + wrong[BRANCH_CALL];
    stats->indirect_mispredictions = wrong[BRANCH_INDIRECT_JUMP] + wrong[BRANCH_INDIRECT_CALL];
    stats->return_mispredictions = wrong[BRANCH_RETURN];
    stats->mispredictions = 0;
    for (unsigned kind = 0; kind < BRANCH_KIND_COUNT; kind++)
        stats->mispredictions += wrong[kind];
}

void retire_settle(struct core *core) {
    struct retire *retire = &core->retire;
    uint64_t end = retire->cursor, now = component_now(&core->component) / core->timing.period;
    /* While a count event is due or firing, the statistics stand at exactly its instruction. */
    while (retire->wake > now && end < core->window.committing && commit_cycle(core, end) <= now)
        end++;
    retire_until(core, end);
    const struct totals *totals = retired_totals(core);
    core->stats.instructions = totals->counted;
    core->stats.loads = totals->loads;
    core->stats.stores = totals->stores;
    core->stats.cycles = retire->slot ? (retire->slot - 1) / core->timing.commit.width : 0;
    core->cpi_stats.instructions = core->stats.instructions;
    core->cpi_stats.cycles = core->stats.cycles;
    for (unsigned stall = 0; stall < STALL_COUNT; stall++)
        core->cpi_stats.shares[stall] = retire->slots[stall] * (SHARES_PER_CYCLE / core->timing.commit.width);
    settle_branches(&core->branch_stats, totals);
}
