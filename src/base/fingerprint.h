/* Tells files apart by content: their size and CRC-32. It guards against mistakes, not against forgery. */
#pragma once

#include "base/error.h"

struct fingerprint {
    char text[32];
};

/* Of a file, or of the files directly inside a folder, in the order of their names. */
bool fingerprint_path(const char *path, struct fingerprint *fingerprint, struct error *error);
