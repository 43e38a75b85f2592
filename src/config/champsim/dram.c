/* ChampSim's DRAM. Until late in 2024 its timings were nanoseconds, a column was a line, and it had neither bank groups
 * nor refresh. */
#include "config/champsim/part.h"
#include "dram/spec.h"

#include <math.h>

struct memory {
    struct part part;
    double megatransfers;
    uint64_t width, burst;
};

/* In clocks of two transfers each. */
static uint64_t take_timing(const struct memory *memory, const char *member, double nanoseconds, double clocks) {
    const struct part *part = &memory->part;
    if (part->reading->dram_in_nanoseconds)
        return (uint64_t)ceil(part_take_real(part, member, nanoseconds) * memory->megatransfers / 2000 - 1e-9);
    clocks = part_take_real(part, member, clocks);
    if (clocks != floor(clocks))
        import_warn(&part->reading->import,
                    "\"%s\" of %s is %g, which ChampSim since 2024-12 takes as %g clocks, not "
                    "as nanoseconds; so does strata",
                    member, part->target.name, clocks, floor(clocks));
    return (uint64_t)clocks;
}

static void map_old_banks(const struct memory *memory) {
    const struct part *part = &memory->part;
    import_count(part->target, "bank_groups", 1);
    import_count(part->target, "banks_per_group", part_take(part, "banks", 8));
    import_count(part->target, "rows", part_take(part, "rows", 65536));
    import_count(part->target, "row_size", part_take(part, "columns", 128) * part->reading->line);
    import_text(part->target, "hash", "none");
    import_text(part->target, "refresh", "off");
    import_count(part->target, "tccd_l", memory->burst);
    import_count(part->target, "turnaround", take_timing(memory, "turn_around_time", 7.5, 0));
    json_object_del(part->members, "lines_per_column"); /* no tagged ChampSim uses it */
}

/* ChampSim cuts the interval to whole microseconds. */
static void map_refresh(const struct memory *memory, double gibibits, uint64_t row_active) {
    const struct part *part = &memory->part;
    double period = part_take_real(part, "refresh_period", 32);
    double microseconds = floor(period * 1000 / (double)max_u64(part_take(part, "refreshes_per_period", 8192), 1));
    if (microseconds < 1 || microseconds * memory->megatransfers / 2 > MAX_TIMING) {
        import_fail(&part->reading->import,
                    "\"refresh_period\" of %s is %g, which puts refreshes %g microseconds apart; "
                    "give it in milliseconds, such as 32 or 64",
                    part->target.name, period, microseconds);
        return;
    }
    import_in(part->target, "trefi", UNIT_TIME, (uint64_t)microseconds * 1000000);
    import_count(part->target, "trfc", (uint64_t)fmin(sqrt(gibibits) * (double)row_active, NUMBER_MAX));
}

static void map_new_banks(const struct memory *memory) {
    enum { COLUMNS_IN_OLD = 8 };
    const struct part *part = &memory->part;
    uint64_t groups = part_take(part, "bankgroups", 8), banks = part_take(part, "banks", 4);
    uint64_t rows = part_take(part, "bank_rows", part_take(part, "rows", 65536));
    uint64_t columns = part_take(part, "bank_columns", 1024), old_columns = part_take(part, "columns", ABSENT);
    uint64_t row_active = take_timing(memory, "tRAS", 0, 52);
    columns = old_columns == ABSENT ? columns : old_columns * COLUMNS_IN_OLD;
    import_count(part->target, "bank_groups", groups);
    import_count(part->target, "banks_per_group", banks);
    import_count(part->target, "rows", rows);
    import_count(part->target, "row_size", columns * memory->width);
    import_count(part->target, "tccd_l", memory->burst + 1);
    import_count(part->target, "turnaround", row_active);
    map_refresh(memory, (double)groups * (double)banks * (double)rows * (double)columns * 8 * 0x1p-30, row_active);
}

void champsim_map_dram(struct reading *reading) {
    struct memory memory = {
        .part = part_of(reading, json_object_get(reading->root, "physical_memory"), "physical_memory", "dram")};
    struct part *part = &memory.part;
    struct import_target dram = part->target;
    memory.megatransfers = fmax(
        part_take_real(part, "frequency", part_take_real(part, "data_rate", part_take_real(part, "rate", 3200))), 1);
    memory.width = max_u64(part_take(part, "channel_width", 8), 1);
    memory.burst = max_u64(reading->line / memory.width / 2, 1);
    uint64_t column = take_timing(&memory, "tCAS", 12.5, 24);
    import_text(dram, "standard", "ddr4-3200");
    import_in(dram, "tck", UNIT_TIME, llround(2e6 / memory.megatransfers));
    import_count(dram, "channels", part_take(part, "channels", 1));
    import_count(dram, "ranks", part_take(part, "ranks", 1));
    import_count(dram, "burst_size", reading->line);
    import_count(dram, "read_queue", part_take(part, "rq_size", 64));
    import_count(dram, "write_queue", part_take(part, "wq_size", 64));
    import_count(dram, "burst", memory.burst);
    import_count(dram, "cl", column);
    import_count(dram, "cwl", column);
    import_count(dram, "trcd", take_timing(&memory, "tRCD", 12.5, 24));
    import_count(dram, "trp", take_timing(&memory, "tRP", 12.5, 24));
    import_count(dram, "trtp", column + memory.burst);
    import_count(dram, "tccd_bank", column + memory.burst);
    import_count(dram, "drain_delay", column + memory.burst);
    if (reading->dram_in_nanoseconds)
        map_old_banks(&memory);
    else
        map_new_banks(&memory);
    part_close(part);
}
