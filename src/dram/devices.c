#include "dram/devices.h"

#include <inttypes.h>

static NEVER_INLINE void log_command(const struct dram_channel *channel, const char *name, uint32_t bank,
                                     uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    uint32_t in_rank = bank & (spec->banks_per_rank - 1);
    component_log(channel->shared->component, "cycle %" PRIu64 " channel %u %s rank %u group %u bank %u row %u", cycle,
                  channel->index, name, bank >> spec->rank_shift, in_rank >> spec->group_shift,
                  in_rank & (uint32_t)low_mask(spec->group_shift), channel->banks[bank].row);
}

static ALWAYS_INLINE void note(const struct dram_channel *channel, struct choice choice, const char *name) {
    COUNTERS_OF(channel, energy, choice.request)->command_energy_fj +=
        channel->shared->spec.command_energy[choice.command];
    if (UNLIKELY(channel->shared->component->debug_flags & 1U << DEBUG_DRAM))
        log_command(channel, name, choice.bank, choice.cycle);
}

static ALWAYS_INLINE void hold(uint64_t *ready, uint64_t until) {
    *ready = max_u64(*ready, until);
}

static ALWAYS_INLINE void apply_gaps(struct dram_channel *channel, uint32_t bank, enum dram_command command,
                                     uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    const uint32_t own[] = {
        [SAME_BANK] = bank_slot(bank), [SAME_GROUP] = group_slot(spec, bank), [SAME_RANK] = rank_slot(spec, bank)};
    for (const struct dram_hold *at = spec->holds[command], *end = at + spec->hold_counts[command]; at < end; at++)
        hold(&channel->ready[own[at->scope] ^ at->flip], cycle + at->clocks);
}

static struct rank *rank_of(struct dram_channel *channel, uint32_t bank) {
    return &channel->state.ranks[bank >> channel->shared->spec.rank_shift];
}

static void apply_activate_gaps(struct dram_channel *channel, uint32_t bank, uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    struct rank *rank = rank_of(channel, bank);
    apply_gaps(channel, bank, DRAM_ACTIVATE, cycle);
    rank->activates[rank->activate_count++ % ACTIVATES_IN_WINDOW] = cycle + spec->clocks[DRAM_tfaw];
    hold(&channel->ready[rank_slot(spec, bank) + DRAM_ACTIVATE],
         rank->activates[rank->activate_count % ACTIVATES_IN_WINDOW]);
}

/* Booked commands do not come in the order of time, and one that comes late counts as at the latest. */
static void account_open_time(struct dram_channel *channel, struct rank *rank, uint64_t cycle) {
    cycle = max_u64(cycle, rank->open_since);
    if (rank->open_banks)
        channel->shared->energy.background_energy_fj += (cycle - rank->open_since) * channel->shared->spec.open_energy;
    rank->open_since = cycle;
}

void devices_activate(struct dram_channel *channel, struct choice choice) {
    struct bank *opened = &channel->banks[choice.bank];
    struct rank *rank = rank_of(channel, choice.bank);
    account_open_time(channel, rank, choice.cycle);
    rank->open_banks++;
    opened->open = true;
    opened->used = false;
    opened->row = channel->requests[choice.request].row;
    opened->accesses = 0;
    apply_activate_gaps(channel, choice.bank, choice.cycle);
    COUNTERS_OF(channel, stats, choice.request)->activates++;
    note(channel, choice, "ACT");
}

static void close_row(struct dram_channel *channel, struct choice choice) {
    struct rank *rank = rank_of(channel, choice.bank);
    account_open_time(channel, rank, choice.cycle);
    rank->open_banks--;
    channel->banks[choice.bank].open = false;
    COUNTERS_OF(channel, stats, choice.request)->precharges++;
}

void devices_precharge(struct dram_channel *channel, struct choice choice) {
    close_row(channel, choice);
    apply_gaps(channel, choice.bank, DRAM_PRECHARGE, choice.cycle);
    note(channel, choice, "PRE");
}

void devices_access(struct dram_channel *channel, struct choice choice, bool closing) {
    static const char *const names[2][2] = {{"RD", "RDA"}, {"WR", "WRA"}};
    const struct dram_spec *spec = &channel->shared->spec;
    apply_gaps(channel, choice.bank, choice.command, choice.cycle);
    channel->state.bus_free =
        choice.cycle + spec->clocks[choice.command == DRAM_READ ? DRAM_cl : DRAM_cwl] + spec->clocks[DRAM_burst];
    COUNTERS_OF(channel, stats, choice.request)->bytes += spec->burst_size;
    channel->shared->stats.bus_cycles += spec->clocks[DRAM_burst];
    if (closing) {
        uint64_t *ready = channel->ready + bank_slot(choice.bank),
                 closed = ready[DRAM_PRECHARGE] + spec->clocks[DRAM_trp];
        close_row(channel, choice);
        hold(&ready[DRAM_ACTIVATE], closed);
        hold(&channel->ready[rank_slot(spec, choice.bank) + DRAM_REFRESH], closed);
    }
    note(channel, choice, names[choice.command == DRAM_WRITE][closing]);
}

/* To the other banks, a per-bank refresh looks like an activate, and holds them for trrefd too. */
void devices_refresh(struct dram_channel *channel, uint32_t bank, uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    bool one_bank = spec->refresh == DRAM_REFRESH_PER_BANK;
    if (one_bank) {
        apply_activate_gaps(channel, bank, cycle);
        hold(&channel->ready[rank_slot(spec, bank) + DRAM_ACTIVATE], cycle + spec->clocks[DRAM_trrefd]);
        for (uint32_t each = bank; each < rank_of(channel, bank)->refresh_end; each += spec->refresh_round)
            hold(&channel->ready[bank_slot(each) + DRAM_ACTIVATE], cycle + spec->clocks[DRAM_trfc_bank]);
    } else {
        apply_gaps(channel, bank, DRAM_REFRESH, cycle);
    }
    channel->shared->stats.refreshes++;
    note(channel, (struct choice){cycle, bank, NO_REQUEST, DRAM_REFRESH}, one_bank ? "REFB" : "REF");
}

void devices_turn_around(struct dram_channel *channel, uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    if (!spec->clocks[DRAM_turnaround])
        return;
    uint64_t data = max_u64(cycle, channel->state.bus_free) + spec->clocks[DRAM_turnaround];
    for (uint32_t rank = 0; rank < spec->ranks; rank++) {
        hold(&channel->ready[rank * RANK_SLOTS + DRAM_READ], data - min_u64(data, spec->clocks[DRAM_cl]));
        hold(&channel->ready[rank * RANK_SLOTS + DRAM_WRITE], data - min_u64(data, spec->clocks[DRAM_cwl]));
    }
}

void devices_account(struct dram_channel *channel, uint64_t cycle) {
    struct dram_shared *shared = channel->shared;
    uint64_t passed = cycle - channel->state.accounted;
    channel->state.accounted = cycle;
    shared->stats.channel_cycles += passed;
    shared->energy.background_energy_fj += passed * shared->spec.ranks * shared->spec.background_energy;
    for (uint32_t rank = 0; rank < shared->spec.ranks; rank++)
        account_open_time(channel, &channel->state.ranks[rank], cycle);
}
