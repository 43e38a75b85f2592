#include "base/digest.h"

#include <nettle/base16.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    sha256_update(&digester->context, strlen(item) + 1, (const uint8_t *)item);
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

uint64_t digest_number(const struct digest *digest) {
    return strtoull(digest->text + sizeof digest->text / 2, NULL, 16);
}

uint64_t digest_number_of(const char *text) {
    struct digester digester = digester_start();
    digester_add(&digester, "%s", text);
    struct digest digest = digester_finish(&digester);
    return digest_number(&digest);
}
