/* Names for content: the first half of a SHA-256, in hex. */
#pragma once

#include "base/error.h"

#include <nettle/sha2.h>
#include <signal.h>

struct digest {
    char text[33];
};

struct digester {
    struct sha256_ctx context;
};

struct digester digester_start(void);
/* Each item is marked off from the next, so different lists give different digests. */
void digester_add(struct digester *digester, const char *format, ...) PRINTF_LIKE(2);
/* An item of any length; digester_add cuts one short at 8 KiB. */
void digester_add_text(struct digester *digester, const char *text);
struct digest digester_finish(struct digester *digester);

/* Of a file's bytes, as sha256sum gives it. `interrupted` may be NULL. */
bool digest_file(const char *path, const volatile sig_atomic_t *interrupted, struct digest *digest,
                 struct error *error);

/* Of a file, or of the names and bytes of a folder's files as base/file_list.h lists them. */
bool digest_path(const char *path, const volatile sig_atomic_t *interrupted, struct digest *digest,
                 struct error *error);
/* The same from each file's size and 64 KiB spread over it, first and last bytes included. It costs next to nothing and
 * tells different recordings apart, but may miss an edit. The text is empty for a pipe or what cannot be read. */
struct digest digest_path_sample(const char *path);

/* A key for base/map.h. */
uint64_t digest_number(const struct digest *digest);
uint64_t digest_number_of(const char *text);
