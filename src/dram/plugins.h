/* A controller's picker and watcher. A row that the watcher has refreshed only holds its bank: it takes no command, no
 * place among the rank's activates and no energy. */
#pragma once

#include "dram/channel.h"

struct policy_choice;

void plugins_start(struct dram_shared *shared, const struct policy_choice *picker, const struct policy_choice *watcher);
/* There must be a candidate. */
void plugins_pick(const struct dram_channel *channel, uint64_t earliest, struct choice *choice);
/* Just before a request's command issues. */
void plugins_see_command(struct dram_channel *channel, struct choice choice);
