/* The devices' side of a channel: what each command does to the banks, and when it lets the next ones issue. */
#pragma once

#include "dram/channel.h"

static inline uint32_t rank_slot(const struct dram_spec *spec, uint32_t bank) {
    return (bank >> spec->rank_shift) * RANK_SLOTS;
}

static inline uint32_t group_slot(const struct dram_spec *spec, uint32_t bank) {
    return MAX_RANKS * RANK_SLOTS + (bank >> spec->group_shift) * BANK_SLOTS;
}

static inline uint32_t bank_slot(uint32_t bank) {
    return MAX_RANKS * RANK_SLOTS + (MAX_CHANNEL_BANKS + bank) * BANK_SLOTS;
}

/* The first clock at which a command other than an all-bank refresh is legal. */
static inline uint64_t devices_ready(const struct dram_channel *channel, uint32_t bank, enum dram_command command) {
    const struct dram_spec *spec = &channel->shared->spec;
    const uint64_t *ready = channel->ready + command;
    return max_u64(ready[bank_slot(bank)], max_u64(ready[group_slot(spec, bank)], ready[rank_slot(spec, bank)]));
}

void devices_activate(struct dram_channel *channel, struct choice choice);
void devices_precharge(struct dram_channel *channel, struct choice choice);
/* A read or a write. With `closing`, the bank precharges itself as soon as it may, with no further command. */
void devices_access(struct dram_channel *channel, struct choice choice, bool closing);
/* Of the bank, its pair or its whole rank, as the configuration says. */
void devices_refresh(struct dram_channel *channel, uint32_t bank, uint64_t cycle);
/* Keeps the data bus idle for the turnaround, from `cycle` or the end of the last burst. */
void devices_turn_around(struct dram_channel *channel, uint64_t cycle);
/* Adds the time and background energy of the clocks before `cycle`. */
void devices_account(struct dram_channel *channel, uint64_t cycle);
