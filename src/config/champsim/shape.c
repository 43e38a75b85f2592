#include "config/champsim/shape.h"

#include <math.h>

enum { ENTRIES_MAX = 1024 };

/* A latency, a number of MSHRs or a number of ports that is 0 follows from the size. */
static const struct defaults {
    unsigned sets, ways, requests, prefetches, mshrs, latency, ports;
} all_defaults[GENERATION_COUNT][ROLE_COUNT] = {
    // clang-format off
    [CHAMPSIM_2022_01] = {
        {64, 8, 64, 32, 8, 4, 2}, {64, 12, 64, 8, 16, 5, 2}, {1024, 8, 32, 16, 32, 10, 1}, {2048, 16, 32, 32, 64, 20, 1},
        {16, 4, 16, 0, 8, 1, 2}, {16, 4, 16, 0, 8, 1, 2}, {128, 12, 32, 0, 16, 8, 1}},
    [CHAMPSIM_2023_08] = {
        {64, 8, 32, 32, 32, 4, 1}, {64, 12, 32, 32, 32, 5, 1}, {1024, 8, 32, 32, 64, 10, 1}, {2048, 16, 32, 32, 64, 20, 1},
        {16, 4, 16, 16, 8, 2, 1}, {16, 4, 16, 16, 8, 2, 1}, {128, 12, 32, 32, 16, 8, 1}},
    [CHAMPSIM_2024_12] = {
        {64, 8, 32, 32, 0, 0, 0}, {128, 12, 32, 8, 0, 0, 0}, {1024, 8, 16, 16, 0, 0, 0}, {2048, 16, 32, 32, 0, 0, 0},
        {16, 4, 16, 0, 0, 0, 0}, {16, 4, 16, 0, 8, 0, 0}, {256, 12, 16, 0, 0, 0, 0}},
    // clang-format on
};

static uint64_t take_or_log2(const struct part *part, const char *member, const char *log2_member) {
    uint64_t bits = part_take(part, log2_member, ABSENT);
    return part_take_size(part, member, bits == ABSENT ? ABSENT : UINT64_C(1) << min_u64(bits, 40));
}

/* People ask for thousands of entries to mean that a queue is never full. */
static uint64_t take_entries(const struct part *part, const char *member, uint64_t absent) {
    uint64_t entries = part_take(part, member, min_u64(absent, ENTRIES_MAX));
    if (entries > ENTRIES_MAX)
        import_warn(&part->reading->import, "\"%s\" of %.80s is cut to %d, which is the limit", member,
                    part->target.name, ENTRIES_MAX);
    return min_u64(entries, ENTRIES_MAX);
}

/* The newest generation rounds the sets up to a power of two. The others never index those beyond one. */
static void take_geometry(struct shape *shape, const struct part *part, uint64_t usual_sets, uint64_t line) {
    uint64_t size = take_or_log2(part, "size", "log2_size"), sets = take_or_log2(part, "sets", "log2_sets");
    uint64_t ways = take_or_log2(part, "ways", "log2_ways");
    shape->ways = ways == ABSENT ? shape->ways : min_u64(ways, NUMBER_MAX);
    sets = sets != ABSENT ? sets : size != ABSENT ? size / max_u64(shape->ways * line, 1) : usual_sets;
    shape->sets = round_up_to_power_of_two(min_u64(sets, NUMBER_MAX));
    if (shape->sets > max_u64(sets, 1) && part->reading->generation != CHAMPSIM_2024_12)
        shape->sets /= 2;
    if (shape->sets != sets)
        import_warn(&part->reading->import, "the %ju sets of %.80s become %ju, as they do in ChampSim", (uintmax_t)sets,
                    part->target.name, (uintmax_t)shape->sets);
}

/* The stock file's values are the first generation's defaults. */
static void pass_over_stock(const struct part *part, enum role role, const struct shape *shape) {
    const struct defaults *stock = &all_defaults[CHAMPSIM_2022_01][role];
    part_pass_over(part, "wq_size", stock->requests);
    part_pass_over(part, "prefetch_as_load", false);
    part_pass_over(part, "virtual_prefetch", false);
    part_pass_over(part, "virtual_prefetch", role == ROLE_L1I || role == ROLE_ITLB);
    part_pass_over(part, "max_fill", shape->ports);
    part_pass_over(part, "max_write", shape->ports);
}

struct shape shape_take(const struct part *part, enum role role, uint64_t copies, uint64_t line) {
    const struct defaults *usual = &all_defaults[part->reading->generation][role];
    bool newest = part->reading->generation == CHAMPSIM_2024_12;
    struct shape shape = {.ways = usual->ways};
    take_geometry(&shape, part, usual->sets * copies, line);
    uint64_t by_size = llround(pow((double)(shape.sets * shape.ways), 0.343) * 0.416);
    uint64_t latency = max_u64(part_take(part, "latency", newest ? by_size : usual->latency), 2);
    shape.fill = max_u64(part_take(part, "fill_latency", newest ? (latency + 1) / 2 : 1), 1);
    shape.look_up = max_u64(part_take(part, "hit_latency", latency - min_u64(latency, shape.fill)), 1);
    shape.ports = part_take(part, "max_read", newest ? shape.sets >> 9 : usual->ports * copies);
    shape.ports = max_u64(part_take(part, "max_tag_check", shape.ports), 1);
    const json_t *fills = json_object_get(part->members, "max_fill");
    fills = fills ? fills : json_object_get(part->members, "max_write");
    double in_flight =
        (double)(shape.sets * shape.fill) * (fills ? json_number_value(fills) : (double)shape.ports) / 16;
    double mshrs = usual->mshrs ? (double)(usual->mshrs * copies) : in_flight;
    shape.mshrs = take_entries(part, "mshr_size", (uint64_t)fmin(fmax(mshrs, 1), ENTRIES_MAX));
    copies = newest ? 1 : copies;
    shape.requests = take_entries(part, "rq_size", usual->requests * copies);
    shape.prefetches = take_entries(part, "pq_size", usual->prefetches * copies);
    pass_over_stock(part, role, &shape);
    return shape;
}
