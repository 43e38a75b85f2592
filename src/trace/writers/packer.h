/* An output file, compressed as the ending of its name says: .gz, .xz, .zst or .bz2. Each has a checksum. */
#pragma once

#include "base/output.h"

struct packer {
    struct output output;
    struct archive *archive;
    struct ZSTD_CCtx_s *zstd; /* in place of the archive */
};

/* The length of the name's compression ending, or 0. */
size_t packer_ending_length(const char *path);

/* Close the packer whether or not this succeeds. */
bool packer_open(struct packer *packer, const char *path, enum output_kind kind, struct error *error);
bool packer_write(struct packer *packer, const void *bytes, size_t size, struct error *error);
bool packer_commit(struct packer *packer, struct error *error);
/* Removes the file unless it was committed. */
void packer_close(struct packer *packer);
