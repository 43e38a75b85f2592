/* A DRAMsim3 device file, as the baseline machine with that memory behind DRAMsim3's controller. A key is removed as it
 * is used, and one that is absent has DRAMsim3's default. */
#include "base/memory.h"
#include "config/import.h"
#include "config/ini_lines.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_MAX = 1 << 24, LINE_BYTES = 64, WORD_BYTES = 40 };

struct device {
    struct import import;
    struct import_target dram;
    json_t *sections;
    const struct protocol *protocol;
    uint64_t groups, banks, chips; /* `banks` counts a whole channel's, and `chips` a rank's */
};

static const struct protocol {
    const char *name, *standard; /* the standard gives only the rules of the command bus */
    unsigned beats;              /* in a clock */
    bool graphics, stacked;
} protocols[] = {
    {"ddr3", "ddr3-1600", 2, false, false},   {"ddr4", "ddr4-3200", 2, false, false},
    {"lpddr", "ddr3-1600", 2, false, false},  {"lpddr3", "ddr3-1600", 2, false, false},
    {"lpddr4", "ddr4-3200", 2, false, false}, {"gddr5", "ddr4-3200", 4, true, false},
    {"gddr5x", "ddr4-3200", 8, true, false},  {"gddr6", "ddr4-3200", 16, true, false},
    {"hbm", "hbm2-2000", 2, false, true},     {"hbm2", "hbm2-2000", 2, false, true},
};

struct word {
    char text[WORD_BYTES];
};

/* DRAMsim3's own files put a comment straight after a value. */
static struct word take_word(struct device *device, const char *section, const char *key, const char *absent) {
    json_t *keys = json_object_get(device->sections, section);
    const char *text = json_string_value(json_object_get(keys, key));
    struct word word;
    text = text && *text ? text : absent;
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(text, ";# \t"), text);
    json_object_del(keys, key);
    return word;
}

static double take_real(struct device *device, const char *section, const char *key, double absent) {
    struct word word = take_word(device, section, key, "");
    if (!*word.text)
        return absent;
    char *end;
    double number = strtod(word.text, &end);
    if (end != word.text && !*end && number >= 0 && number <= NUMBER_MAX)
        return number;
    import_fail(&device->import, "%s of [%s] is '%s', which is not a number from 0 to 2^24; correct it", key, section,
                word.text);
    return absent;
}

static uint64_t take(struct device *device, const char *section, const char *key, unsigned absent) {
    double number = take_real(device, section, key, absent);
    if (number != floor(number))
        import_warn(&device->import, "%s of [%s] is %g, which becomes %g, as it does in DRAMsim3", key, section, number,
                    floor(number));
    return (uint64_t)number;
}

/* The position of a key's word among `words`, the first of which is its default. */
static size_t take_choice(struct device *device, const char *section, const char *key, const char *const *words) {
    struct word word = take_word(device, section, key, words[0]);
    for (size_t i = 0; words[i]; i++)
        if (strcmp(words[i], word.text) == 0)
            return i;
    import_fail(&device->import, "%s of [%s] is '%s', which DRAMsim3 does not know; write one such as %s", key, section,
                word.text, words[0]);
    return 0;
}

static bool take_unless_off(struct device *device, const char *section, const char *key) {
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", "1", "0", NULL};
    return take_choice(device, section, key, words) % 2 == 0;
}

static void map_protocol(struct device *device) {
    struct word name = take_word(device, "dram_structure", "protocol", "ddr3");
    device->protocol = protocols;
    while (device->protocol < protocols + COUNT_OF(protocols) - 1 && strcmp(device->protocol->name, name.text) != 0)
        device->protocol++;
    if (strcmp(device->protocol->name, name.text) != 0)
        import_fail(&device->import, "DRAMsim3's protocol '%s' is not modelled; use a DDR, LPDDR, GDDR or HBM device",
                    name.text);
    bool one_bus = !take_unless_off(device, "dram_structure", "hbm_dual_cmd");
    import_text(device->dram, "standard", one_bus ? "ddr4-3200" : device->protocol->standard);
}

static void map_geometry(struct device *device) {
    const struct protocol *protocol = device->protocol;
    uint64_t groups = take(device, "dram_structure", "bankgroups", 2);
    uint64_t banks = groups * take(device, "dram_structure", "banks_per_group", 2);
    uint64_t rows = take(device, "dram_structure", "rows", 1 << 16), bus = take(device, "system", "bus_width", 64);
    uint64_t beats = take(device, "dram_structure", "bl", 8);
    uint64_t columns = take(device, "dram_structure", "columns", 1 << 10);
    double row_size = (double)(columns * bus) / 8 * (protocol->graphics ? (double)beats : protocol->stacked ? 2 : 1);
    double rank_mebibytes = fmax(row_size * (double)rows * (double)banks * 0x1p-20, 1);
    uint64_t ranks = max_u64((uint64_t)((double)take(device, "system", "channel_size", 1024) / rank_mebibytes), 1);
    device->groups = take_unless_off(device, "dram_structure", "bankgroup_enable") ? max_u64(groups, 1) : 1;
    device->banks = banks * ranks;
    device->chips = bus / max_u64(take(device, "dram_structure", "device_width", 8), 1);
    import_count(device->dram, "channels", take(device, "system", "channels", 1));
    import_count(device->dram, "ranks", ranks);
    import_count(device->dram, "bank_groups", device->groups);
    import_count(device->dram, "banks_per_group", banks / device->groups);
    import_count(device->dram, "rows", rows);
    import_count(device->dram, "row_size", (uint64_t)fmin(row_size, 0x1p60));
    import_count(device->dram, "burst_size", bus / 8 * beats);
    import_count(device->dram, "burst", beats / protocol->beats);
    if (!banks || !rows || row_size < 1 || bus < 8)
        import_fail(&device->import, "a figure of [dram_structure] or bus_width is 0; correct it");
    if (bus / 8 * beats < LINE_BYTES)
        import_warn(&device->import, "a burst is %ju bytes, so a request takes several here and one in DRAMsim3",
                    (uintmax_t)(bus / 8 * beats));
}

static void map_addresses(struct device *device) {
    static const char *const fields[][2] = {{"ch", "channel"}, {"ra", "rank"}, {"bg", "group"},
                                            {"ba", "bank"},    {"ro", "row"},  {"co", "column"}};
    struct word word = take_word(device, "system", "address_mapping", "chrobabgraco");
    char mapping[8 * COUNT_OF(fields)] = "";
    size_t found = 0;
    for (const char *at = word.text; strlen(word.text) == 2 * COUNT_OF(fields) && *at; at += 2)
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (strncmp(at, fields[i][0], 2) == 0)
                snprintf(mapping + strlen(mapping), sizeof mapping - strlen(mapping), "%s%s", found++ ? "-" : "",
                         fields[i][1]);
    if (found != COUNT_OF(fields))
        import_fail(&device->import, "address_mapping is '%s'; give six fields of two letters, as in rochrababgco",
                    word.text);
    import_text(device->dram, "mapping", mapping);
}

static void map_timings(struct device *device) {
    static const struct {
        const char *key;
        unsigned absent;
    } plain[] = {{"trp", 10}, {"tras", 24}, {"twr", 10}, {"trfc", 74}, {"trefi", 7800}};
    static const struct {
        const char *short_key, *long_key;
        unsigned short_absent, long_absent;
    } pairs[] = {{"tccd_s", "tccd_l", 4, 6}, {"trrd_s", "trrd_l", 4, 4}, {"twtr_s", "twtr_l", 5, 5}};
    struct import_target dram = device->dram;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        import_count(dram, plain[i].key, take(device, "timing", plain[i].key, plain[i].absent));
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        uint64_t across = take(device, "timing", pairs[i].short_key, pairs[i].short_absent);
        uint64_t within = take(device, "timing", pairs[i].long_key, pairs[i].long_absent);
        import_count(dram, pairs[i].short_key, across);
        import_count(dram, pairs[i].long_key, device->groups > 1 ? within : across);
    }
    uint64_t added = take(device, "timing", "al", 0), rank_switch = take(device, "timing", "trtrs", 2);
    import_in(dram, "tck", UNIT_TIME, max_u64(llround(take_real(device, "timing", "tck", 1) * 1000), 1));
    import_count(dram, "cl", added + take(device, "timing", "cl", 12));
    import_count(dram, "cwl", added + take(device, "timing", "cwl", 12));
    import_count(dram, "trtp", added + take(device, "timing", "trtp", 5));
    /* GDDR's window of 32 activates allows the same rate as a window of four that is an eighth as long. */
    uint64_t long_window = device->protocol->graphics ? take(device, "timing", "t32aw", 330) : 0;
    import_count(dram, "tfaw", max_u64(take(device, "timing", "tfaw", 50), divide_up(long_window, 8)));
    import_count(dram, "trtrs", rank_switch);
    import_count(dram, "trtw", rank_switch);
    if (device->protocol->graphics || device->protocol->stacked) {
        import_count(dram, "trcd", take(device, "timing", "trcdrd", 24));
        import_count(dram, "trcd_write", take(device, "timing", "trcdwr", 20));
    } else {
        import_count(dram, "trcd", max_u64(take(device, "timing", "trcd", 10), added) - added);
    }
}

static void map_controller(struct device *device) {
    enum { IDLE_DRAIN_WRITES = 8 };
    static const char *const refreshes[] = {"rank_level_staggered", "rank_level_simultaneous", "bank_level_staggered",
                                            NULL};
    static const char *const own_refreshes[] = {"staggered", "together", "per-bank"};
    static const char *const pages[] = {"open_page", "close_page", NULL}, *const queues[] = {"per_bank", "per_rank",
                                                                                             NULL};
    struct import_target dram = device->dram;
    uint64_t queue = take(device, "system", "trans_queue_size", 32);
    import_count(dram, "read_queue", queue);
    import_count(dram, "write_queue", queue);
    import_count(dram, "drain_idle_start",
                 min_u64(divide_up(100 * (uint64_t)IDLE_DRAIN_WRITES, max_u64(queue, 1)), 99));
    import_count(dram, "bank_queue", take(device, "system", "cmd_queue_size", 16));
    import_text(dram, "page_policy", take_choice(device, "system", "row_buf_policy", pages) ? "closed" : "open");
    if (take_choice(device, "system", "queue_structure", queues))
        import_warn(&device->import, "a command queue for each rank is not modelled, so each bank has one");
    size_t refresh = take_choice(device, "system", "refresh_policy", refreshes);
    uint64_t bank_time = take(device, "timing", "trfcb", 20), bank_interval = take(device, "timing", "trefib", 1950);
    import_text(dram, "refresh", own_refreshes[refresh]);
    if (strcmp(own_refreshes[refresh], "per-bank") == 0) {
        import_count(dram, "trfc_bank", bank_time);
        import_count(dram, "trefi", bank_interval * device->banks);
    }
}

static void map_currents(struct device *device) {
    static const struct {
        const char *key;
        double absent;
    } currents[] = {{"idd0", 48}, {"idd2n", 34}, {"idd3n", 43}, {"idd4r", 135}, {"idd4w", 123}, {"idd5ab", 250}};
    char text[160];
    snprintf(text, sizeof text, "%.0f", take_real(device, "power", "vdd", 1.2) * 1000);
    for (size_t i = 0; i < COUNT_OF(currents); i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "/%.0f",
                 fmax(take_real(device, "power", currents[i].key, currents[i].absent) * (double)device->chips, 1));
    import_text(device->dram, "currents", text);
}

/* Power-down, self-refresh and the finer refresh rates do nothing in DRAMsim3 either, unless it is told to use them. */
static void warn_of_unused(struct device *device) {
    static const char *const sections[] = {"dram_structure", "timing", "system"};
    static const char *const idle[] = {"num_dies", "tcke",           "tckesr",        "tcksre", "txs",
                                       "txp",      "trfc2",          "trfc4",         "twr2",   "trpre",
                                       "twpre",    "sref_threshold", "write_buf_size"};
    json_t *unused = json_object(), *value;
    const char *key;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        json_object_foreach(json_object_get(device->sections, sections[i]), key, value) {
            if (strcmp(json_string_value(value), "false") != 0)
                json_object_set_nocheck(unused, key, value);
        }
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        json_object_del(unused, idle[i]);
    if (json_object_size(unused))
        import_warn(&device->import, "these keys of the DRAMsim3 file were passed over: %s", import_names(unused).text);
    json_decref(unused);
}

static bool add_controller(struct assignments *list, const struct machine_text *file, struct error *error) {
    struct assignments preset = {0};
    bool done = assignments_load(&preset, "dramsim3-ddr4", file, error);
    for (size_t i = 0; i < preset.count; i++)
        if (strncmp(preset.items[i].key, "dram.", strlen("dram.")) == 0)
            assignments_add(list, preset.items[i].key, preset.items[i].value, preset.items[i].origin, NULL);
    assignments_free(&preset);
    return done;
}

bool assignments_from_dramsim3(struct assignments *list, const struct machine_text *file, struct error *error) {
    struct device device = {.sections = ini_lines_as_json(file, true, error)};
    bool started = device.sections && import_start(&device.import, list, file, "baseline", error) &&
                   add_controller(list, file, error);
    if (started) {
        device.dram = (struct import_target){&device.import, "the DRAMsim3 device", "dram"};
        map_protocol(&device);
        map_geometry(&device);
        map_addresses(&device);
        map_timings(&device);
        map_controller(&device);
        map_currents(&device);
        warn_of_unused(&device);
    }
    json_decref(device.sections);
    return started && !device.import.failed;
}
