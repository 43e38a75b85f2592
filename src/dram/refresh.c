#include "dram/refresh.h"

#include "dram/devices.h"
#include "dram/scheduler.h"

#include <inttypes.h>

enum { LEAST_ROUNDS_SKIPPED = 8 };

static void find_next_due(struct dram_channel *channel) {
    struct channel_state *state = &channel->state;
    state->refresh_due = CYCLE_NEVER;
    for (const struct rank *rank = state->ranks; rank < state->ranks + channel->shared->spec.ranks; rank++)
        if (!rank->refreshing)
            state->refresh_due = min_u64(state->refresh_due, rank->refresh_due);
}

void refresh_init(struct dram_channel *channel) {
    const struct dram_spec *spec = &channel->shared->spec;
    for (uint32_t index = 0; index < spec->ranks; index++) {
        struct rank *rank = &channel->state.ranks[index];
        uint64_t share = spec->refresh == DRAM_REFRESH_TOGETHER ? spec->ranks : index + 1;
        rank->refresh_due =
            spec->refresh == DRAM_REFRESH_OFF ? CYCLE_NEVER : spec->refresh_interval * share / spec->ranks;
        rank->refresh_first = index * spec->banks_per_rank;
        rank->refresh_end = rank->refresh_first + spec->banks_per_rank;
    }
    find_next_due(channel);
}

static void set_refreshing(struct dram_channel *channel, struct rank *rank, bool refreshing) {
    rank->refreshing = refreshing;
    channel->state.ranks_refreshing += refreshing ? 1 : -1;
    for (uint32_t bank = rank->refresh_first; bank < rank->refresh_end; bank += channel->shared->spec.refresh_round) {
        channel->banks[bank].frozen = refreshing;
        if (bank_in_view(channel, &channel->banks[bank])->length)
            scheduler_review_bank(channel, bank);
    }
    channel->state.stale = true;
    find_next_due(channel);
}

void refresh_begin(struct dram_channel *channel, uint64_t cycle) {
    for (struct rank *rank = channel->state.ranks; rank < channel->state.ranks + channel->shared->spec.ranks; rank++)
        if (!rank->refreshing && rank->refresh_due <= cycle)
            set_refreshing(channel, rank, true);
}

static struct choice next_command(const struct dram_channel *channel, const struct rank *rank, uint64_t earliest) {
    const struct dram_spec *spec = &channel->shared->spec;
    struct choice choice = {.cycle = CYCLE_NEVER};
    uint64_t soonest = max_u64(channel->ready[rank_slot(spec, rank->refresh_first) + DRAM_PRECHARGE], earliest);
    for (uint32_t bank = rank->refresh_first; rank->open_banks && bank < rank->refresh_end;
         bank += spec->refresh_round) {
        if (!channel->banks[bank].open)
            continue;
        uint64_t cycle = max_u64(devices_ready(channel, bank, DRAM_PRECHARGE), earliest);
        if (cycle < choice.cycle)
            choice = (struct choice){cycle, bank, NO_REQUEST, DRAM_PRECHARGE};
        if (cycle == soonest)
            break;
    }
    if (choice.cycle != CYCLE_NEVER)
        return choice;
    uint64_t ready = channel->ready[rank_slot(spec, rank->refresh_first) + DRAM_REFRESH];
    if (spec->refresh == DRAM_REFRESH_PER_BANK) {
        ready = 0;
        for (uint32_t bank = rank->refresh_first; bank < rank->refresh_end; bank += spec->refresh_round)
            ready = max_u64(ready, devices_ready(channel, bank, DRAM_ACTIVATE));
    }
    return (struct choice){max_u64(ready, earliest), rank->refresh_first, NO_REQUEST, DRAM_REFRESH};
}

void refresh_choose(const struct dram_channel *channel, uint64_t earliest, struct choice *choice) {
    for (uint32_t index = channel->shared->spec.ranks; index--;) {
        const struct rank *rank = &channel->state.ranks[index];
        if (!rank->refreshing)
            continue;
        struct choice wanted = next_command(channel, rank, earliest);
        if (wanted.cycle <= choice->cycle)
            *choice = wanted;
    }
}

void refresh_issue(struct dram_channel *channel, uint32_t bank, uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    struct rank *rank = &channel->state.ranks[bank >> spec->rank_shift];
    devices_refresh(channel, bank, cycle);
    rank->refresh_due += spec->refresh_interval;
    set_refreshing(channel, rank, false);
    uint32_t within = spec->refresh_round - 1;
    rank->refresh_first = (bank & ~within) | ((bank + 1) & within);
}

/* With every bank closed, each round of refreshes is like the last. The final round is left to be visited, because
 * it sets the times that the next request will meet. */
bool refresh_skip_idle(struct dram_channel *channel, uint64_t cycle) {
    struct dram_shared *shared = channel->shared;
    struct channel_state *state = &channel->state;
    uint64_t commands = shared->spec.refresh_round;
    uint64_t round = commands * shared->spec.refresh_interval, rounds = (cycle - state->refresh_due) / round;
    if (rounds < LEAST_ROUNDS_SKIPPED + 2 || state->ranks_refreshing)
        return false;
    for (uint32_t rank = 0; rank < shared->spec.ranks; rank++)
        if (state->ranks[rank].open_banks)
            return false;
    rounds -= 2;
    for (uint32_t rank = 0; rank < shared->spec.ranks; rank++)
        state->ranks[rank].refresh_due += rounds * round;
    find_next_due(channel);
    uint64_t skipped = rounds * commands * shared->spec.ranks;
    shared->stats.refreshes += skipped;
    shared->energy.command_energy_fj += skipped * shared->spec.command_energy[DRAM_REFRESH];
    DEBUG_LOG(shared->component, DEBUG_DRAM, "channel %u is idle: %" PRIu64 " refreshes are not shown", channel->index,
              skipped);
    return true;
}
