#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Formats the caller's variable arguments into a character array. */
#define FORMAT_INTO(buffer, format)                                                                                    \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        vsnprintf(buffer, sizeof(buffer), format, arguments);                                                          \
        va_end(arguments);                                                                                             \
    } while (0)

bool error_set(struct error *error, const char *format, ...) {
    struct error fresh; /* an argument may be the old message */
    FORMAT_INTO(fresh.message, format);
    *error = fresh;
    return false;
}

bool error_at_line(struct error *error, const char *file, uint64_t line, const char *format, ...) {
    struct error cause;
    FORMAT_INTO(cause.message, format);
    return error_set(error, "%s:%" PRIu64 ": %s", file, line, cause.message);
}

bool error_at_byte(struct error *error, const char *file, uint64_t offset, const char *format, ...) {
    struct error cause;
    FORMAT_INTO(cause.message, format);
    return error_set(error, "%s: byte %" PRIu64 ": %s", file, offset, cause.message);
}

static const char *remedy_for(int code) {
    switch (code) {
    case ENOENT:
    case ENOTDIR: return "; check the path";
    case EACCES:
    case EPERM:
    case EROFS: return "; check its permissions and its folder's";
    case EISDIR: return "; name a file";
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return "; free some space or write elsewhere";
    default: return "";
    }
}

bool error_from_errno(struct error *error, const char *file, const char *action) {
    return error_set(error, "%s: cannot %s: %m%s", file, action, remedy_for(errno));
}

bool error_prefix(struct error *error, const char *format, ...) {
    struct error context;
    FORMAT_INTO(context.message, format);
    return error_set(error, "%s: %s", context.message, error->message);
}

void warnings_add(struct warnings *warnings, const char *format, ...) {
    if (!warnings || warnings->count == WARNINGS_MAX)
        return;
    struct error warning;
    FORMAT_INTO(warning.message, format);
    for (size_t i = 0; i < warnings->count; i++)
        if (strcmp(warnings->messages[i], warning.message) == 0)
            return;
    APPEND(warnings->messages, warnings->count, warnings->capacity) = text_copy(warning.message);
}

void warnings_free(struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->messages[i]);
    free(warnings->messages);
    *warnings = (struct warnings){0};
}
