/* A memory controller and its channels. Reads are answered from LEVEL_MEMORY with the line exclusive. A store is
 * acknowledged on entry and a write-back is not answered. Other packets are dropped. */
#pragma once

#include "dram/config.h"
#include "dram/stats.h"
#include "kernel/port.h"

struct dram;

/* `line_bytes` is the line of the level above, a power of two. An error names the keys at fault. */
bool dram_check(const struct dram_config *config, uint32_t line_bytes, struct error *error);

/* One of config->controllers, which must be sent only the lines whose line_home it is. The configuration must have
 * passed dram_check, and is not kept. The placement's frequency is ignored: the part has its own clock. */
struct dram *dram_create(const struct placement *placement, const struct dram_config *config, uint32_t line_bytes);

struct policy_choice;
/* Right after dram_create. Either choice may be of no policy. */
void dram_attach(struct dram *dram, const struct policy_choice *picker, const struct policy_choice *watcher);

/* Its owner is the controller's component. */
struct port *dram_port(struct dram *dram);
unsigned dram_channel_count(const struct dram *dram);
/* How long the requests accepted so far, from a machine of so many cores, occupy the data bus of an average channel. */
tick_t dram_bus_time(const struct dram *dram, unsigned cores);

/* From now on no write is held back to wait for others. Call it when the input has ended, so that the run drains. */
void dram_flush(struct dram *dram);
