/* A defence against RowHammer as a plugin: count each row's activates in a hashed table, and refresh its two
 * neighbours whenever a count reaches the threshold.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) hammer_guard.c -o hammer_guard.so
 *     strata run -s dram.watcher=./hammer_guard.so -s dram.watcher.threshold=64 TRACE */
#include <strata/plugin.h>

enum { THRESHOLD };
enum { ROWS };
enum { TABLE_BITS = 14, NEIGHBOURS = 2 };

static const struct strata_setting settings[] = {
    [THRESHOLD] = {"threshold", 512, 1, 1 << 20, "activates", "Of a row, before its neighbours are refreshed"},
    {0},
};

static const struct strata_counter counters[] = {
    [ROWS] = {"rows", "rows", "Neighbours refreshed"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->state = sizeof(uint32_t) << TABLE_BITS;
    return NULL;
}

static uint32_t on_activate(const struct strata_context *context, const struct strata_dram_command *command) {
    uint64_t row = (uint64_t)command->channel << 48 | (uint64_t)command->bank << 32 | command->row;
    uint32_t *count = (uint32_t *)context->state + (row * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS));
    if (++*count < context->settings[THRESHOLD])
        return 0;
    *count = 0;
    context->counters[ROWS] += NEIGHBOURS;
    return NEIGHBOURS;
}

static const struct strata_dram_watcher hammer_guard = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_DRAM_WATCHER,
               .name = "hammer_guard",
               .summary = "Refresh the neighbours of rows that are opened often",
               .settings = settings,
               .counters = counters,
               .plan = plan},
    .on_activate = on_activate,
};

STRATA_PLUGIN(hammer_guard);
