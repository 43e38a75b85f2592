/* Chooses a channel's next command; it changes no bank and no queue. Each bank puts forward at most three candidates,
 * which are kept in one dense array, so a choice looks at busy banks and never at whole queues. */
#pragma once

#include "dram/channel.h"

/* Call it whenever a bank's row, its own timing or the requests in view of it have changed. */
void scheduler_review_bank(struct dram_channel *channel, uint32_t bank);

/* The command that is legal soonest, from `earliest` on; its cycle is CYCLE_NEVER if no bank wants one. */
void scheduler_choose(const struct dram_channel *channel, uint64_t earliest, struct choice *choice);
