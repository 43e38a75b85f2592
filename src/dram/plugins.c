#include "dram/plugins.h"

#include "dram/devices.h"
#include "policy/policy.h"

#include <inttypes.h>

enum { MOST_OFFERS = 3 * MAX_CHANNEL_BANKS };

struct dram_plugins {
    const struct strata_dram_picker *picker;
    const struct strata_dram_watcher *watcher;
    struct strata_context picker_context, watcher_context;
    struct strata_dram_command offers[MOST_OFFERS];
    const struct strata_dram_command *pointers[MOST_OFFERS]; /* so that a command can grow */
};

void plugins_start(struct dram_shared *shared, const struct policy_choice *picker,
                   const struct policy_choice *watcher) {
    if (!picker->policy && !watcher->policy)
        return;
    struct dram_plugins *plugins = shared->plugins = component_allocate(shared->component, 1, sizeof *plugins);
    plugins->picker = (const struct strata_dram_picker *)policy_start(&plugins->picker_context, picker,
                                                                      shared->component, "dram.picker");
    plugins->watcher = (const struct strata_dram_watcher *)policy_start(&plugins->watcher_context, watcher,
                                                                        shared->component, "dram.watcher");
    if (plugins->picker && plugins->picker->pick)
        shared->spec.scheduler = DRAM_BY_PLUGIN;
    for (size_t i = 0; i < MOST_OFFERS; i++)
        plugins->pointers[i] = &plugins->offers[i];
}

static struct strata_dram_command describe(const struct dram_channel *channel, struct choice choice) {
    static const uint8_t verbs[] = {[DRAM_ACTIVATE] = STRATA_ACTIVATE,
                                    [DRAM_PRECHARGE] = STRATA_PRECHARGE,
                                    [DRAM_READ] = STRATA_READ,
                                    [DRAM_WRITE] = STRATA_WRITE};
    const struct request *request = &channel->requests[choice.request];
    return (struct strata_dram_command){.size = sizeof(struct strata_dram_command),
                                        .channel = channel->index,
                                        .bank = choice.bank,
                                        .row = request->row,
                                        .clock = choice.cycle,
                                        .arrival = request->arrival,
                                        .verb = verbs[choice.command],
                                        .core = channel->packets[choice.request].core};
}

static struct choice choice_of(const struct dram_channel *channel, uint32_t index, uint64_t earliest) {
    const struct candidate *offer = &channel->candidates[index];
    return (struct choice){max_u64(earliest, devices_ready(channel, offer->bank, offer->command)), offer->bank,
                           offer->request, offer->command};
}

void plugins_pick(const struct dram_channel *channel, uint64_t earliest, struct choice *choice) {
    struct dram_plugins *plugins = channel->shared->plugins;
    uint32_t count = channel->state.candidate_count;
    for (uint32_t i = 0; i < count; i++)
        plugins->offers[i] = describe(channel, choice_of(channel, i, earliest));
    uint32_t picked = plugins->picker->pick(&plugins->picker_context, plugins->pointers, count);
    if (picked >= count) {
        struct error error;
        error_set(&error, "dram.picker: %s picked offer %" PRIu32 " of %" PRIu32 "; a pick must be below the count",
                  plugins->picker->policy.name, picked, count);
        component_fail(channel->shared->component, &error);
    }
    *choice = choice_of(channel, picked < count ? picked : 0, earliest);
}

void plugins_see_command(struct dram_channel *channel, struct choice choice) {
    const struct dram_plugins *plugins = channel->shared->plugins;
    struct strata_dram_command command = describe(channel, choice);
    if (plugins->picker && plugins->picker->on_issue)
        plugins->picker->on_issue(&plugins->picker_context, &command);
    if (choice.command != DRAM_ACTIVATE || !plugins->watcher || !plugins->watcher->on_activate)
        return;
    const uint32_t *clocks = channel->shared->spec.clocks;
    uint64_t rows = plugins->watcher->on_activate(&plugins->watcher_context, &command);
    uint64_t row_cycle = max_u64(clocks[DRAM_trc], (uint64_t)clocks[DRAM_tras] + clocks[DRAM_trp]);
    /* The refreshes come first, as far as time goes, and then the row opens. */
    uint64_t opens = choice.cycle + min_u64(rows * row_cycle, MAX_TIMING),
             *ready = &channel->ready[bank_slot(choice.bank)];
    if (!rows)
        return;
    ready[DRAM_READ] = max_u64(ready[DRAM_READ], opens + clocks[DRAM_trcd]);
    ready[DRAM_WRITE] = max_u64(ready[DRAM_WRITE], opens + clocks[DRAM_trcd]);
    ready[DRAM_PRECHARGE] = max_u64(ready[DRAM_PRECHARGE], opens + clocks[DRAM_tras]);
}
