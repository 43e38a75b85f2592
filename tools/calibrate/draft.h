/* A machine that is being adjusted. It is valid at all times. */
#pragma once

#include "config/config.h"

struct draft {
    struct machine_config *config; /* checked */
    struct settings settings;
};

/* Takes over a checked configuration. */
struct draft draft_of(struct machine_config *config);
struct draft draft_copy(const struct draft *draft);
void draft_free(struct draft *draft);

/* In bytes, picoseconds or hertz where it has a unit; 0 if the machine has no such setting. */
uint64_t draft_number(const struct draft *draft, const char *key);

/* These change nothing and return false if the machine would not be valid. */
bool draft_set(struct draft *draft, const char *key, uint64_t number);
/* `key` is a cache's size or a TLB's entries. It gets the nearest value with a power of two of sets and about `ways`
 * ways, or about as many as now if that is 0. */
bool draft_set_capacity(struct draft *draft, const char *key, double capacity, uint64_t ways);
