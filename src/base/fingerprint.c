#include "base/fingerprint.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

struct digest {
    uint64_t size;
    unsigned long crc;
};

static bool add_file(struct digest *digest, const char *path, struct error *error) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return error_from_errno(error, path, "open it");
    unsigned char piece[1 << 16];
    for (size_t size; (size = fread(piece, 1, sizeof piece, stream)); digest->size += size)
        digest->crc = crc32_z(digest->crc, piece, size);
    bool done = !ferror(stream) || error_from_errno(error, path, "read it");
    fclose(stream);
    return done;
}

static int by_name(const struct dirent **first, const struct dirent **second) {
    return strcmp((*first)->d_name, (*second)->d_name);
}

bool fingerprint_path(const char *path, struct fingerprint *fingerprint, struct error *error) {
    struct digest digest = {0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, by_name);
    bool done =
        count >= 0 || (errno == ENOTDIR ? add_file(&digest, path, error) : error_from_errno(error, path, "open it"));
    for (int i = 0; i < count; i++) {
        char *inner = text_format("%s/%s", path, entries[i]->d_name);
        struct stat status;
        if (done && stat(inner, &status) == 0 && S_ISREG(status.st_mode))
            done = add_file(&digest, inner, error);
        free(inner);
        free(entries[i]);
    }
    free(entries);
    snprintf(fingerprint->text, sizeof fingerprint->text, "%ju-%08lx", (uintmax_t)digest.size, digest.crc);
    return done;
}
