#include "base/digest.h"

#include "base/file_list.h"

#include <nettle/base16.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SAMPLE_PIECES = 16, SAMPLE_PIECE_BYTES = 4096 };

struct digester digester_start(void) {
    struct digester digester;
    sha256_init(&digester.context);
    return digester;
}

void digester_add(struct digester *digester, const char *format, ...) {
    char item[8192]; /* more than a path */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    digester_add_text(digester, item);
}

void digester_add_text(struct digester *digester, const char *text) {
    sha256_update(&digester->context, strlen(text) + 1, (const uint8_t *)text);
}

struct digest digester_finish(struct digester *digester) {
    struct digest digest = {0};
    uint8_t bytes[sizeof digest.text / 2];
    sha256_digest(&digester->context, sizeof bytes, bytes);
    base16_encode_update(digest.text, sizeof bytes, bytes);
    return digest;
}

bool digest_file(const char *path, const volatile sig_atomic_t *interrupted, struct digest *digest,
                 struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_from_errno(error, path, "open");
    struct digester digester = digester_start();
    uint8_t bytes[1 << 16];
    for (size_t count; !(interrupted && *interrupted) && (count = fread(bytes, 1, sizeof bytes, file));)
        sha256_update(&digester.context, count, bytes);
    bool done = feof(file) || (ferror(file) ? error_from_errno(error, path, "read") : error_set(error, "interrupted"));
    fclose(file);
    *digest = digester_finish(&digester);
    return done;
}

static bool digest_file_sample(const char *path, const volatile sig_atomic_t *interrupted, struct digest *digest,
                               struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size <= (off_t)SAMPLE_PIECES * SAMPLE_PIECE_BYTES)
        return digest_file(path, interrupted, digest, error);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_from_errno(error, path, "open");
    struct digester digester = digester_start();
    digester_add(&digester, "%jd", (intmax_t)status.st_size);
    uint8_t bytes[SAMPLE_PIECE_BYTES];
    for (off_t piece = 0; piece < SAMPLE_PIECES; piece++) {
        fseeko(file, (status.st_size - SAMPLE_PIECE_BYTES) * piece / (SAMPLE_PIECES - 1), SEEK_SET);
        size_t count = fread(bytes, 1, sizeof bytes, file);
        sha256_update(&digester.context, count, bytes);
    }
    bool done = !ferror(file) || error_from_errno(error, path, "read");
    fclose(file);
    *digest = digester_finish(&digester);
    return done;
}

static bool digest_files(const char *path, __typeof__(digest_file) *digest_one,
                         const volatile sig_atomic_t *interrupted, struct digest *digest, struct error *error) {
    struct file_list files;
    struct digester digester = digester_start();
    bool done = file_list_of(path, &files, error), is_folder = files.count != 1 || strcmp(files.paths[0], path) != 0;
    for (size_t i = 0; done && i < files.count; i++) {
        done = digest_one(files.paths[i], interrupted, digest, error);
        if (done && is_folder)
            digester_add(&digester, "%s %s", strrchr(files.paths[i], '/'), digest->text);
    }
    if (is_folder)
        *digest = digester_finish(&digester);
    file_list_free(&files);
    return done;
}

bool digest_path(const char *path, const volatile sig_atomic_t *interrupted, struct digest *digest,
                 struct error *error) {
    return digest_files(path, digest_file, interrupted, digest, error);
}

struct digest digest_path_sample(const char *path) {
    struct digest digest;
    struct error ignored;
    bool done = strcmp(path, "-") != 0 && digest_files(path, digest_file_sample, NULL, &digest, &ignored);
    return done ? digest : (struct digest){0};
}

uint64_t digest_number(const struct digest *digest) {
    return strtoull(digest->text + sizeof digest->text / 2, NULL, 16);
}

uint64_t digest_number_of(const char *text) {
    struct digester digester = digester_start();
    digester_add(&digester, "%s", text);
    struct digest digest = digester_finish(&digester);
    return digest_number(&digest);
}
