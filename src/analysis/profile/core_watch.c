/* Charges a core's commits to their sites. It runs for every instruction, so it reads the core's own entries, and takes
 * them in short passes that hardly branch. */
#include "analysis/profile/tally.h"
#include "cpu/charges.h"

enum { GROUP = 256 };

/* Entries that lie side by side. */
struct group {
    const struct core *core;
    const struct entry *entries;
    size_t count;
    uint64_t first_slot;
    uint32_t sites[1 + GROUP];   /* that of the instruction before, then theirs */
    uint16_t leaders[GROUP + 1]; /* those that follow empty slots */
    size_t leader_count;
};

/* The first slot after that of the instruction before. */
static uint64_t first_empty_slot(const struct group *group, size_t i) {
    return i ? group->entries[i - 1].commit_slot + 1 : group->first_slot;
}

static bool is_call(enum branch_kind branch) {
    return branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL;
}

static enum branch_kind branch_before(const struct core_watch *watch, const struct group *group, size_t i) {
    return i ? group->entries[i - 1].uop->notes.branch : watch->last_branch;
}

/* Code that no symbol covers belongs to the function that was last called, which is known by that address. */
static void prepare_site(struct core_watch *watch, const struct group *group, size_t i) {
    struct program_tally *tally = watch->tally;
    uint64_t pc = group->entries[i].uop->pc;
    uint32_t site = tally->hints[hint_of(pc)] = tally_site(tally, pc);
    if (tally->functions[site] == FUNCTION_UNKNOWN) {
        uint64_t around = tally->functions[tally_has_functions(tally) ? group->sites[i] : watch->latest[watch->depth]];
        bool begins = is_call(branch_before(watch, group, i)) || around == FUNCTION_UNKNOWN ||
                      symbols_find(&tally->symbols.functions, around);
        tally->functions[site] = begins ? pc : around;
    }
    if ((int64_t)tally->sites[site].runs < 0)
        tally_flush(tally, site);
}

/* Goes on from entry `i` until one has no hint, or its site is full. It makes no call, so all stays in registers. */
static ALWAYS_INLINE size_t count_runs(struct core_watch *watch, struct group *group, size_t i, bool counting,
                                       bool tracks_depth) {
    static const int8_t deepens[BRANCH_KIND_COUNT] = {
        [BRANCH_CALL] = 1, [BRANCH_INDIRECT_CALL] = 1, [BRANCH_RETURN] = -1};
    const uint32_t *hints = watch->tally->hints;
    struct site *sites = watch->tally->sites;
    uint16_t *leader = group->leaders + group->leader_count;
    uint8_t depth = watch->depth;
    size_t count = group->count;
    uint64_t slot = first_empty_slot(group, i);
    for (const struct entry *entry = group->entries + i; i < count; i++, entry++) {
        const struct uop *uop = entry->uop;
        uint32_t index = hints[hint_of(uop->pc)];
        struct site *site = &sites[index];
        if (UNLIKELY(site->pc != uop->pc || (int64_t)site->runs < 0))
            break;
        group->sites[1 + i] = index;
        if (tracks_depth) {
            watch->latest[depth] = index;
            depth += deepens[uop->notes.branch];
        }
        if (!counting)
            continue;
        site->counts += uop->tally.word;
        site->runs += ONE_RUN + entry->completed - entry->issued;
        if (UNLIKELY(entry->notes.marks & MARK_MISPREDICTED))
            site->mispredictions++;
        *leader = (uint16_t)i;
        leader += entry->commit_slot > slot;
        slot = entry->commit_slot + 1;
    }
    watch->depth = depth;
    group->leader_count = (size_t)(leader - group->leaders);
    return i;
}

static NEVER_INLINE size_t count_some_runs(struct core_watch *watch, struct group *group, size_t i) {
    if (!watch->counting)
        return count_runs(watch, group, i, false, true);
    if (tally_has_functions(watch->tally))
        return count_runs(watch, group, i, true, false);
    return count_runs(watch, group, i, true, true);
}

static uint64_t shares_per_slot(const struct group *group) {
    return SHARES_PER_CYCLE / group->core->timing.commit.width;
}

static NEVER_INLINE void charge_fully(struct program_tally *tally, const struct group *group, size_t i) {
    const struct entry *entry = &group->entries[i];
    struct charge charges[MAX_CHARGES];
    charge(group->core, entry, &(uint64_t){first_empty_slot(group, i)}, entry->notes.marks, charges);
    for (const struct charge *one = charges; one < charges + MAX_CHARGES; one++) {
        if (!one->slots)
            continue;
        uint64_t shares = one->slots * shares_per_slot(group);
        tally->costs[group->sites[i + (one->stall != STALL_BRANCH)]].of[COST_STALLS + one->stall] += shares;
        if (one->stall > STALL_LEVEL || one->stall == STALL_TRANSLATION || one->stall == STALL_STORE_BUFFER)
            tally_object_at(tally, entry->address)->of[COST_STALLS + one->stall] += shares;
    }
}

static void charge_empty_slots(struct program_tally *tally, const struct group *group) {
    static const uint16_t room[QUICK_COLUMNS] = {0,          UINT16_MAX, UINT16_MAX, UINT16_MAX,
                                                 UINT16_MAX, UINT16_MAX, UINT16_MAX};
    unsigned unusual = group->core->timing.commit.width == tally->width ? 0 : MARK_MISSED_TLB;
    for (const uint16_t *leader = group->leaders; leader < group->leaders + group->leader_count; leader++) {
        const struct entry *entry = &group->entries[*leader];
        struct charge charges[MAX_CHARGES];
        charge(group->core, entry, &(uint64_t){first_empty_slot(group, *leader)}, 0, charges);
        uint16_t *slots = tally->sites[group->sites[1 + *leader]].slots;
        unsigned front = quick_columns[charges[0].stall], back = quick_columns[charges[2].stall];
        uint64_t front_sum = slots[front] + charges[0].slots, back_sum = slots[back] + charges[2].slots;
        if (UNLIKELY(((entry->notes.marks | unusual) & (MARK_MISSED_TLB | MARK_HELD_BACK)) || front_sum > room[front] ||
                     back_sum > room[back])) {
            charge_fully(tally, group, *leader);
        } else {
            slots[front] += (uint16_t)charges[0].slots;
            slots[back] += (uint16_t)charges[2].slots;
        }
    }
}

/* A site counts a run as one slot of the tally's width, so a thread on a core of another width adds the difference. */
static void correct_used_slots(struct program_tally *tally, const struct group *group) {
    for (size_t i = 0; i < group->count; i++)
        tally->costs[group->sites[1 + i]].of[COST_STALLS + STALL_BASE] +=
            shares_per_slot(group) - SHARES_PER_CYCLE / tally->width;
}

static void charge_node(struct core_watch *watch, const struct group *group, size_t from, size_t to) {
    struct call_node *node = &watch->tally->nodes[watch->stack.node];
    if (!watch->counting)
        return;
    node->instructions += to - from;
    node->shares += (first_empty_slot(group, to) - first_empty_slot(group, from)) * shares_per_slot(group);
}

static void follow_calls(struct core_watch *watch, const struct group *group) {
    struct program_tally *tally = watch->tally;
    enum branch_kind branch = watch->last_branch;
    uint64_t function = tally->functions[group->sites[0]];
    size_t from = 0;
    for (size_t i = 0; i < group->count; branch = group->entries[i++].uop->notes.branch) {
        if (LIKELY(branch < BRANCH_CALL && tally->functions[group->sites[1 + i]] == function))
            continue;
        charge_node(watch, group, from, i);
        from = i;
        function = tally->functions[group->sites[1 + i]];
        call_stack_follow(&watch->stack, tally, branch, tally->sites[group->sites[i]].pc, function);
    }
    charge_node(watch, group, from, group->count);
}

static void take_group(struct core_watch *watch, struct group *group) {
    struct program_tally *tally = watch->tally;
    const struct entry *last = &group->entries[group->count - 1];
    group->sites[0] = watch->last_site;
    group->leader_count = 0;
    for (size_t i = 0; (i = count_some_runs(watch, group, i)) < group->count;)
        prepare_site(watch, group, i);
    charge_empty_slots(tally, group);
    if (UNLIKELY(watch->counting && group->core->timing.commit.width != tally->width))
        correct_used_slots(tally, group);
    if (watch->follows_calls)
        follow_calls(watch, group);
    uint64_t last_commit = slot_cycle(&group->core->timing.commit, last->commit_slot);
    *watch->cycles += watch->counting ? last_commit - watch->last_commit : 0;
    watch->last_commit = last_commit;
    watch->last_site = group->sites[group->count];
    watch->last_branch = last->uop->notes.branch;
}

void core_watch_retiring(void *watch, const struct core *core, uint64_t end) {
    struct group group;
    group.core = core;
    group.first_slot = core->retire.slot;
    for (uint64_t number = core->retire.cursor; number < end; number += group.count) {
        group.entries = entry_at(core, number);
        group.count = min_u64(min_u64(end, (number | core->mask) + 1) - number, GROUP);
        take_group(watch, &group);
        group.first_slot = first_empty_slot(&group, group.count);
    }
}
