/* A whole simulation as bytes. They can be restored under any number of partitions. */
#pragma once

#include "kernel/simulation.h"

enum { CHECKPOINT_VERSION = 1, CHECKPOINT_MAX_LABEL = 16 << 20 };

/* Between runs. `label` is the caller's own, such as the traces and the configuration. Fails if a write does,
 * or a limit is passed. */
bool checkpoint_save(struct simulation *simulation, const void *label, size_t label_bytes, FILE *stream);

struct checkpoint {
    const char *path;
    char *label; /* followed by a zero byte */
    size_t label_bytes;
    tick_t now;
    uint64_t layout; /* a fingerprint of the components and the sizes of their state */
    unsigned char *state;
    size_t state_bytes;
};

/* Between runs: a checkpoint in memory, with no label. */
void checkpoint_take(struct checkpoint *checkpoint, struct simulation *simulation);
/* What `layout` must be for a restore to work, once init has run. */
uint64_t checkpoint_layout(const struct simulation *simulation);

/* Reads a file and verifies its version and checksums. `path` names it in errors and must outlive the checkpoint. */
bool checkpoint_read(struct checkpoint *checkpoint, FILE *stream, const char *path, struct error *error);
void checkpoint_free(struct checkpoint *checkpoint);

/* Calls every component's init, as simulation_start does, and then restores in place of startup. Fails if the state
 * is laid out differently; after a failure the simulation can only be destroyed. */
bool checkpoint_restore(const struct checkpoint *checkpoint, struct simulation *simulation, struct error *error);
