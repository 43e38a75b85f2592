/* How the library reports bad input and failed work. A function that can fail takes a `struct error *` last and
 * returns false or NULL. A message reads "file:position: cause; remedy". `assert` is for our own bugs. */
#pragma once

#include "base/util.h"

struct error {
    char message[2048];
};

/* Each of these returns false, so that a caller can `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* "file:line: ..." */
bool error_at_line(struct error *error, const char *file, uint64_t line, const char *format, ...) PRINTF_LIKE(4);
/* "file: byte OFFSET: ..." */
bool error_at_byte(struct error *error, const char *file, uint64_t offset, const char *format, ...) PRINTF_LIKE(4);
/* "file: cannot ACTION: errno's text", with a remedy where errno suggests one. */
bool error_from_errno(struct error *error, const char *file, const char *action);
/* Puts "CONTEXT: " before the message that is already there. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Things the user should know that do not stop the work. A zeroed list is empty. */
struct warnings {
    char **messages;
    size_t count, capacity;
};

/* A repeated message is kept once, and only the first WARNINGS_MAX are kept. A null list drops it. */
enum { WARNINGS_MAX = 200 };
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);
void warnings_free(struct warnings *warnings);
