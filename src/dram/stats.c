#include "dram/stats.h"

#include <math.h>

static double percentile(const uint64_t *histogram, double share) {
    double total = 0, below = 0;
    for (size_t i = 0; i < DRAM_LATENCY_BUCKETS; i++)
        total += (double)histogram[i];
    size_t bucket = 0;
    while ((below += (double)histogram[bucket]) < share * total)
        bucket++;
    return (double)dram_bucket_latency(bucket);
}

static double clock_picoseconds(const struct dram_stats *stats) {
    return ratio(stats->channel_picoseconds, stats->channel_cycles);
}

static double mean_latency(const struct dram_stats *stats) {
    return ratio(stats->read_queueing_total + stats->read_service_total, stats->served_reads);
}

/* name, value, unit, meaning */
#define PERCENTILES(F, name, what)                                                                                     \
    F(name##_p50_cycles, percentile(stats->name##_histogram, 0.5), "DRAM clocks", "The median " what)                  \
    F(name##_p90_cycles, percentile(stats->name##_histogram, 0.9), "DRAM clocks", "The 90th percentile of " what)      \
    F(name##_p99_cycles, percentile(stats->name##_histogram, 0.99), "DRAM clocks", "The 99th percentile of " what)

#define FORMULAS(F)                                                                                                    \
    F(cycles, round(ratio(span->seconds * 1e12, clock_picoseconds(stats))), "DRAM clocks", "Time passed")              \
    F(row_hit_rate, ratio(stats->row_hits, stats->served_reads + stats->served_writes), "ratio",                       \
      "Row hits over served requests")                                                                                 \
    F(bandwidth_gbs, ratio(stats->bytes, span->seconds) / 1e9, "GB/s", "Bytes moved over the time passed")             \
    F(bus_utilisation, ratio(stats->bus_cycles, stats->channel_cycles), "ratio",                                       \
      "Share of the time that a data bus carried a burst")                                                             \
    F(read_latency_cycles, mean_latency(stats), "DRAM clocks", "The mean from acceptance to the end of the burst")     \
    F(read_latency_ns, mean_latency(stats) * clock_picoseconds(stats) / 1e3, "ns",                                     \
      "The mean from acceptance to the end of the burst")                                                              \
    F(read_queueing_cycles, ratio(stats->read_queueing_total, stats->served_reads), "DRAM clocks",                     \
      "The mean from acceptance to a read's first command")                                                            \
    F(read_service_cycles, ratio(stats->read_service_total, stats->served_reads), "DRAM clocks",                       \
      "The mean from a read's first command to the end of its burst")                                                  \
    PERCENTILES(F, read_latency, "read latency")                                                                       \
    PERCENTILES(F, read_queueing, "queueing time")                                                                     \
    PERCENTILES(F, read_service, "service time")

#define DEFINE_FORMULA(name, value, ...)                                                                               \
    static double name(const void *counters, const struct stat_span *span) {                                           \
        const struct dram_stats *stats = counters;                                                                     \
        (void)span;                                                                                                    \
        return value;                                                                                                  \
    }
#define FORMULA_ROW(name, value, ...) {#name, name, __VA_ARGS__},

FORMULAS(DEFINE_FORMULA)

static const struct stat_formula formulas[] = {FORMULAS(FORMULA_ROW){0}};

static const struct stat_counter counter_rows[] = {
#define STAT(...) STAT_ROW(struct dram_stats, __VA_ARGS__)
#define STAT_ARRAY(...) STAT_ARRAY_ROW(struct dram_stats, __VA_ARGS__)
#include "dram/stats.def"
    {0},
};

const struct stat_table dram_stat_table = {counter_rows, formulas, sizeof(struct dram_stats)};

static double energy_uj(const void *counters, const struct stat_span *span) {
    const struct dram_energy *energy = counters;
    (void)span;
    return ((double)energy->command_energy_fj + (double)energy->background_energy_fj) / 1e9;
}

static double power_w(const void *counters, const struct stat_span *span) {
    return ratio(energy_uj(counters, span) / 1e6, span->seconds);
}

static const struct stat_counter energy_rows[] = {
    {"command_energy_fj", offsetof(struct dram_energy, command_energy_fj), 1, "fJ",
     "Energy of activates, reads, writes and refreshes, above the background"},
    {"background_energy_fj", offsetof(struct dram_energy, background_energy_fj), 1, "fJ",
     "Standby energy of every rank, higher while it has a row open"},
    {0},
};

static const struct stat_formula energy_formulas[] = {
    {"energy_uj", energy_uj, "uJ", "All the energy that the devices used"},
    {"power_w", power_w, "W", "That energy over the time passed"},
    {0},
};

const struct stat_table dram_energy_table = {energy_rows, energy_formulas, sizeof(struct dram_energy)};
