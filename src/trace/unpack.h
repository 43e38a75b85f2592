/* Decompression, for input.c: libarchive, fed by zlib's gzread or by another input. */
#pragma once

#include "trace/input.h"

struct unpacker;

/* These read the first bytes. `name` must outlive the result. The descriptor is taken over, even on failure. */
struct unpacker *unpacker_from_descriptor(const char *name, int descriptor, struct error *error);
struct unpacker *unpacker_from_input(struct input *outer, uint64_t size, struct error *error);
void unpacker_close(struct unpacker *unpacker);

/* Gives fewer than `size` bytes only at the end. On failure, *taken counts the bytes before the fault. */
bool unpacker_read(struct unpacker *unpacker, uint8_t *buffer, size_t size, size_t *taken, struct error *error);
bool unpacker_is_packed(const struct unpacker *unpacker);
/* Whether the compressed data carries a checksum. */
bool unpacker_has_checksum(const struct unpacker *unpacker);
/* How far past a byte it must unpack to find any damage to that byte; 0 if it must go to the end. */
uint64_t unpacker_reach(const struct unpacker *unpacker);
/* How many bytes of the file have been used. */
uint64_t unpacker_position(const struct unpacker *unpacker);
