/* gem5's memory. Since 20.1 a controller and its DRAM are two objects; before, they were one. */
#include "config/gem5/objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void map_geometry(struct object dram, uint64_t channels) {
    struct import_target target = object_target(dram, "dram");
    double chips = (double)object_needed(dram, "devices_per_rank"),
           banks = (double)object_needed(dram, "banks_per_rank");
    double ranks = (double)object_needed(dram, "ranks_per_channel"),
           groups = fmax(object_real(dram, "bank_groups_per_rank", 0), 1);
    double row_size = fmin((double)object_needed(dram, "device_rowbuffer_size") * chips, UINT32_MAX);
    double burst_size =
        (double)object_needed(dram, "device_bus_width") * (double)object_needed(dram, "burst_length") * chips / 8;
    /* gem5 gives a bank as many rows as the range of addresses needs, whatever the devices hold. */
    const char *range_end = strchr(object_text(dram, "range"), ':');
    double range = range_end ? (double)strtoull(range_end + 1, NULL, 10) / (double)channels : 0;
    double capacity = fmax((double)object_needed(dram, "device_size") * chips * ranks, range);
    import_count(target, is_power_of_two(channels) ? "channels" : "controllers", channels);
    import_count(target, "ranks", (uint64_t)ranks);
    import_count(target, "bank_groups", (uint64_t)groups);
    import_count(target, "banks_per_group", (uint64_t)fmax(banks / groups, 1));
    import_count(target, "rows",
                 round_up_to_power_of_two((uint64_t)fmin(capacity / fmax(row_size * banks * ranks, 1), 0x1p24)));
    import_count(target, "row_size", (uint64_t)row_size);
    import_count(target, "burst_size", (uint64_t)fmin(burst_size, UINT32_MAX));
    import_text(target, "mapping",
                object_is(dram, "addr_mapping", "RoRaBaChCo")   ? "row-rank-bank-group-channel-column"
                : object_is(dram, "addr_mapping", "RoCoRaBaCh") ? "row-column-rank-bank-group-channel"
                                                                : "row-rank-bank-group-column-channel");
}

static void map_timings(struct object dram) {
    /* The second parameter stands in where the first is 0 or is newer than the file. */
    static const char *const rows[][3] = {{"tck", "tCK"},
                                          {"burst", "tBURST"},
                                          {"cl", "tCL"},
                                          {"cwl", "tCWL", "tCL"},
                                          {"trcd", "tRCD"},
                                          {"trcd_write", "tRCD_WR", "tRCD"},
                                          {"trp", "tRP"},
                                          {"tras", "tRAS"},
                                          {"trtp", "tRTP"},
                                          {"twr", "tWR"},
                                          {"tccd_s", "tBURST"},
                                          {"tccd_l", "tCCD_L"},
                                          {"tccd_l_write", "tCCD_L_WR", "tCCD_L"},
                                          {"trrd_s", "tRRD"},
                                          {"trrd_l", "tRRD_L", "tRRD"},
                                          {"twtr_s", "tWTR"},
                                          {"twtr_l", "tWTR_L", "tWTR"},
                                          {"trtw", "tRTW"},
                                          {"trtrs", "tCS"},
                                          {"trfc", "tRFC"},
                                          {"trefi", "tREFI"}};
    struct import_target target = object_target(dram, "dram");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t time = object_number(dram, rows[i][1], 0);
        import_in(target, rows[i][0], UNIT_TIME, !time && rows[i][2] ? object_number(dram, rows[i][2], 0) : time);
    }
    uint64_t activates = object_number(dram, "activation_limit", 0);
    import_in(target, "tfaw", UNIT_TIME, activates ? object_number(dram, "tXAW", 0) * 4 / activates : 0);
}

static void map_currents(struct object dram) {
    static const char *const names[] = {"VDD", "IDD0", "IDD2N", "IDD3N", "IDD4R", "IDD4W", "IDD5"};
    char text[256] = "";
    bool known = object_real(dram, "VDD2", 0) == 0; /* a second supply is not modelled */
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        double value = object_real(dram, names[i], 0) * 1000 * (i ? object_real(dram, "devices_per_rank", 1) : 1);
        known &= value >= 1;
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%.0f", i ? "/" : "", value);
    }
    import_text(object_target(dram, "dram"), "currents", known ? text : "none");
}

static void map_controller(struct object controller, struct object dram) {
    static const struct renaming queues[] = {{"read_buffer_size", "read_queue"},
                                             {"write_buffer_size", "write_queue"},
                                             {"max_accesses_per_row", "row_access_limit"},
                                             {0}};
    static const struct renaming drains[] = {{"write_high_thresh_perc", "drain_start"},
                                             {"write_low_thresh_perc", "drain_idle_start"},
                                             {"min_writes_per_switch", "drain_min_writes"},
                                             {0}};
    struct import_target target = object_target(controller, "dram");
    object_rename(dram, "dram", queues);
    object_rename(controller, "dram", drains);
    double batch = 100 * object_real(controller, "min_writes_per_switch", 16) /
                   fmax(object_real(dram, "write_buffer_size", 64), 1);
    import_count(target, "drain_idle_stop",
                 (uint64_t)fmax(object_real(controller, "write_low_thresh_perc", 50) - batch, 0));
    import_count(target, "drain_min_reads", object_number(controller, "min_reads_per_switch", 0));
    import_in(target, "frontend_latency", UNIT_TIME, object_number(controller, "static_frontend_latency", 0));
    import_in(target, "backend_latency", UNIT_TIME, object_number(controller, "static_backend_latency", 0));
    import_text(target, "scheduler", object_is(controller, "mem_sched_policy", "fcfs") ? "fcfs" : "booking");
    import_text(target, "page_policy",
                object_is(dram, "page_policy", "close")            ? "closed"
                : object_is(dram, "page_policy", "close_adaptive") ? "adaptive"
                                                                   : "open");
    if (object_is(dram, "enable_dram_powerdown", "true"))
        import_warn(&dram.gem5->import, "the power-down of DRAM is not modelled");
}

/* A fixed latency and a bandwidth are a DRAM whose rows cost nothing. */
static void map_simple_memory(struct object memory) {
    enum { BURST_CLOCKS = 8, LEAST_CLOCK = 10 };
    static const char *const free_of_cost[] = {
        "cl",     "cwl",    "trcd", "trp",    "tras",   "trtp", "twr",   "tccd_s",          "tccd_l",
        "trrd_s", "trrd_l", "tfaw", "twtr_s", "twtr_l", "trtw", "trtrs", "row_access_limit"};
    struct import_target target = object_target(memory, "dram");
    uint64_t line = min_u64(memory.gem5->line, UINT16_MAX), latency = object_needed(memory, "latency");
    uint64_t clock = max_u64(llround(object_real(memory, "bandwidth", 0) * (double)line / BURST_CLOCKS), LEAST_CLOCK);
    for (size_t i = 0; i < COUNT_OF(free_of_cost); i++)
        import_count(target, free_of_cost[i], 0);
    import_in(target, "tck", UNIT_TIME, clock);
    import_count(target, "burst", BURST_CLOCKS);
    import_count(target, "burst_size", line);
    import_text(target, "refresh", "off");
    import_text(target, "currents", "none");
    import_in(target, "frontend_latency", UNIT_TIME, 0);
    import_in(target, "backend_latency", UNIT_TIME, latency - min_u64(latency, (BURST_CLOCKS + 1) * clock));
}

void gem5_map_memory(struct gem5 *gem5) {
    struct object dram = object_peek(gem5, ""), controller = dram, simple = dram;
    uint64_t channels = 0;
    const char *path;
    json_t *parameters;
    json_object_foreach(gem5->objects, path, parameters) {
        struct object object = {gem5, path, parameters};
        if (object_has(object, "tRAS") && object_has(object, "tCK") && !channels++)
            dram = object;
        if (object_has(object, "mem_sched_policy") && !controller.parameters)
            controller = object;
        if (object_has(object, "tRAS") || object_has(object, "mem_sched_policy"))
            object_at(gem5, path);
        /* A board's boot memory is a SimpleMemory too, which gem5 does not report to the program. */
        if (object_is(object, "type", "SimpleMemory") && !object_is(object, "conf_table_reported", "false") &&
            !simple.parameters)
            simple = object;
    }
    import_text((struct import_target){&gem5->import, "the memory", "dram"}, "standard", "ddr4-2400");
    if (channels) {
        map_geometry(dram, channels);
        map_timings(dram);
        map_currents(dram);
        map_controller(controller, dram);
    } else if (simple.parameters) {
        map_simple_memory(object_at(gem5, simple.path));
    } else {
        import_warn(&gem5->import, "its memory is of no kind that strata reads, so it has one channel of DDR4-2400");
    }
}
