/* The tables behind the core's statistics. */
#include "cpu/retire.h"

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
    const char *name = core->cpi_table.level_names[stall - STALL_LEVEL];
    return *name ? name : NULL;
}

void retire_add_stats(struct core *core) {
    static const struct stat_counter no_counters[] = {{0}};
    struct cpi_table *cpi = &core->cpi_table;
    for (unsigned level = 0; level < MAX_CACHE_LEVELS && core->setup.level_names[level]; level++)
        snprintf(cpi->level_names[level], sizeof cpi->level_names[level], "%s", core->setup.level_names[level]);
    struct stat_formula *formula = cpi->formulas;
    for (unsigned stall = 0; stall < STALL_COUNT; stall++) {
        if (core_stall_name(core, stall)) {
            *formula = cpi_formulas[stall];
            formula++->name = core_stall_name(core, stall);
        }
    }
    cpi->table = (struct stat_table){no_counters, cpi->formulas, sizeof core->cpi_stats};
    component_add_stats(&core->component, "core", &core_table, &core->stats);
    component_add_stats(&core->component, "cpi", &cpi->table, &core->cpi_stats);
    component_add_stats(&core->component, "branch", &branch_table, &core->branch_stats);
}
