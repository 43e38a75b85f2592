/* Refresh is never postponed. When it falls due, the banks that it covers serve no request until they have been
 * closed and refreshed, and those commands go before any other. */
#pragma once

#include "dram/channel.h"

void refresh_init(struct dram_channel *channel);
/* Freezes the banks whose refresh is due by `cycle`. */
void refresh_begin(struct dram_channel *channel, uint64_t cycle);
/* Replaces the choice with a refresh's next command, if that is legal no later. */
void refresh_choose(const struct dram_channel *channel, uint64_t earliest, struct choice *choice);
/* Issues the refresh command that covers this bank, and thaws the banks. */
void refresh_issue(struct dram_channel *channel, uint32_t bank, uint64_t cycle);
/* Counts, without visiting them, most of the refreshes of a channel that will stay idle until `cycle`. Returns whether
 * it did. */
bool refresh_skip_idle(struct dram_channel *channel, uint64_t cycle);
