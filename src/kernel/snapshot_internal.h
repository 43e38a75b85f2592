/* The cursor behind kernel/snapshot.h. */
#pragma once

#include "kernel/snapshot.h"

struct snapshot {
    unsigned char *bytes;
    size_t position;
    size_t size; /* saving: the room so far */
    bool restoring, failed;
    struct error failure;
};
