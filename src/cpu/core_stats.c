/* The tables behind the core's statistics. */
#include "cpu/internal.h"

static double ipc(const void *counters, const struct stat_span *span) {
    const struct core_stats *stats = counters;
    (void)span;
    return ratio((double)stats->instructions, (double)stats->cycles);
}

static const struct stat_table core_table = {
    (const struct stat_counter[]){
#define STAT(...) STAT_ROW(struct core_stats, __VA_ARGS__)
#include "cpu/stats.def"
#undef STAT
        {0}},
    (const struct stat_formula[]){{"ipc", ipc, "instructions per cycle", "instructions / cycles"}, {0}},
    sizeof(struct core_stats),
};

static double branch_mpki(const void *counters, const struct stat_span *span) {
    return ratio(1000.0 * (double)((const struct branch_stats *)counters)->mispredictions, span->instructions);
}

static const struct stat_table branch_table = {
    (const struct stat_counter[]){
#define STAT(...) STAT_ROW(struct branch_stats, __VA_ARGS__)
#include "cpu/branch_stats.def"
#undef STAT
        {0}},
    (const struct stat_formula[]){{"mpki", branch_mpki, "per 1000 instructions", "Mispredictions of every kind"}, {0}},
    sizeof(struct branch_stats),
};

/* A region begins and ends within a cycle, so its slots are scaled to its whole cycles and the stack sums exactly. */
static double cpi_of(const struct cpi_stats *stats, unsigned stall) {
    double total = 0;
    for (unsigned other = 0; other < STALL_COUNT; other++)
        total += (double)stats->shares[other];
    return ratio((double)stats->shares[stall], total) * ratio((double)stats->cycles, (double)stats->instructions);
}

#define CPI_FORMULA(name, stall)                                                                                       \
    static double cpi_##name(const void *counters, const struct stat_span *span) {                                     \
        (void)span;                                                                                                    \
        return cpi_of(counters, stall);                                                                                \
    }
#define STALL(name, NAME, meaning) CPI_FORMULA(name, STALL_##NAME)
#include "cpu/stalls.def"
#undef STALL
CPI_FORMULA(level_0, STALL_LEVEL)
CPI_FORMULA(level_1, STALL_LEVEL + 1)
CPI_FORMULA(level_2, STALL_LEVEL + 2)
CPI_FORMULA(level_3, STALL_LEVEL + 3)
CPI_FORMULA(level_4, STALL_LEVEL + 4)
CPI_FORMULA(level_5, STALL_LEVEL + 5)
CPI_FORMULA(dram, STALL_LEVEL + LEVEL_MEMORY)
CPI_FORMULA(remote, STALL_LEVEL + LEVEL_REMOTE)

static const char cpi_unit[] = "cycles per instruction";

static const struct stat_formula cpi_formulas[] = {
#define STALL(name, NAME, meaning) {#name, cpi_##name, cpi_unit, meaning},
#include "cpu/stalls.def"
#undef STALL
#define LEVEL(function)                                                                                                \
    { NULL, function, cpi_unit, "Waiting for a load that this cache served" }
    LEVEL(cpi_level_0),
    LEVEL(cpi_level_1),
    LEVEL(cpi_level_2),
    LEVEL(cpi_level_3),
    LEVEL(cpi_level_4),
    LEVEL(cpi_level_5),
    {"dram", cpi_dram, cpi_unit, "Waiting for a load that DRAM served"},
    {"remote", cpi_remote, cpi_unit, "Waiting for a load that another core's cache served"},
};
_Static_assert(COUNT_OF(cpi_formulas) == STALL_COUNT, "a formula for each cause");

const char *core_stall_name(const struct core *core, enum stall stall) {
    if (cpi_formulas[stall].name)
        return cpi_formulas[stall].name;
    const char *name = core->reports.level_names[stall - STALL_LEVEL];
    return *name ? name : NULL;
}

void core_add_stats(struct core *core) {
    static const struct stat_counter no_counters[] = {{0}};
    struct core_reports *reports = &core->reports;
    for (unsigned level = 0; level < MAX_CACHE_LEVELS && core->setup.level_names[level]; level++)
        snprintf(reports->level_names[level], sizeof reports->level_names[level], "%s", core->setup.level_names[level]);
    struct stat_formula *formula = reports->cpi_formulas;
    for (unsigned stall = 0; stall < STALL_COUNT; stall++) {
        if (core_stall_name(core, stall)) {
            *formula = cpi_formulas[stall];
            formula++->name = core_stall_name(core, stall);
        }
    }
    reports->cpi_table = (struct stat_table){no_counters, reports->cpi_formulas, sizeof reports->cpi};
    component_add_stats(&core->component, "core", &core_table, &core->backend.stats);
    component_add_stats(&core->component, "cpi", &reports->cpi_table, &reports->cpi);
    component_add_stats(&core->component, "branch", &branch_table, &reports->branches);
}

static void settle_branches(struct branch_stats *stats, const struct accounts *accounts) {
    uint64_t counts[BRANCH_KIND_COUNT] = {0}, wrong[BRANCH_KIND_COUNT] = {0};
    *stats = (struct branch_stats){0};
    for (unsigned tally = TALLY_BRANCH; tally < TALLY_COUNT; tally++) {
        uint64_t count = accounts->tallies[tally], mispredicted = tally & TALLY_MISPREDICTED ? count : 0;
        counts[tally_branch(tally)] += count;
        wrong[tally_branch(tally)] += mispredicted;
        stats->count += count;
        stats->mispredictions += mispredicted;
    }
    stats->conditional = counts[BRANCH_CONDITIONAL];
    stats->conditional_mispredictions = wrong[BRANCH_CONDITIONAL];
    stats->direct_mispredictions = wrong[BRANCH_JUMP] + wrong[BRANCH_CALL];
    stats->indirect_mispredictions = wrong[BRANCH_INDIRECT_JUMP] + wrong[BRANCH_INDIRECT_CALL];
    stats->return_mispredictions = wrong[BRANCH_RETURN];
}

void core_settle_stats(struct core *core) {
    struct backend *backend = &core->backend;
    const struct accounts *accounts = &backend->accounts;
    struct core_stats *stats = &backend->stats;
    struct cpi_stats *cpi = &core->reports.cpi;
    accounts_settle(backend);
    cpi->instructions = stats->instructions = accounts_total(accounts, TALLY_INSTRUCTION);
    cpi->cycles = stats->cycles = slot_cycle(&backend->rob.commit, accounts->last_slot);
    stats->loads = accounts_total(accounts, TALLY_LOAD);
    stats->stores = accounts_total(accounts, TALLY_STORE);
    stats->slots = accounts->next_slot;
    uint64_t shares_per_slot = SHARES_PER_CYCLE / backend->rob.commit.width;
    for (unsigned stall = 0; stall < STALL_COUNT; stall++) {
        stats->slots -= accounts->empty_slots[stall];
        cpi->shares[stall] = accounts->empty_slots[stall] * shares_per_slot;
    }
    cpi->shares[STALL_BASE] = stats->slots * shares_per_slot;
    settle_branches(&core->reports.branches, accounts);
}
