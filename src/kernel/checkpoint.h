/* A whole simulation as bytes. The bytes do not depend on the number of partitions. */
#pragma once

#include "kernel/simulation.h"

enum { CHECKPOINT_VERSION = 1, CHECKPOINT_MAX_LABEL = 16 << 20 };

/* Between runs. `label` is the caller's own, such as the traces and the configuration. The caller checks the stream
 * for write errors. */
void checkpoint_save(struct simulation *simulation, const void *label, size_t label_bytes, FILE *stream);

struct checkpoint {
    const char *path;
    char *label; /* followed by a zero byte */
    size_t label_bytes;
    tick_t now;
    uint64_t layout; /* a fingerprint of the components and the sizes of their state */
    unsigned char *state;
    size_t state_bytes;
};

/* Reads a file and verifies its version and checksums. `path` names it in errors and must outlive the checkpoint. */
bool checkpoint_read(struct checkpoint *checkpoint, FILE *stream, const char *path, struct error *error);
void checkpoint_free(struct checkpoint *checkpoint);

/* Calls every component's init, as simulation_start does, and then restores in place of startup. Fails if the state
 * is laid out differently; after a failure the simulation can only be destroyed. */
bool checkpoint_restore(const struct checkpoint *checkpoint, struct simulation *simulation, struct error *error);
