#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define KIB UINT64_C(1024)
#define KILO UINT64_C(1000)

struct suffix {
    const char *name;
    uint64_t scale;
};

/* Largest first; the first spelling of each scale is the one that is printed. */
static const struct suffix counts[] = {{"", 1},           {"K", KILO},          {"M", 1000000},
                                       {"G", 1000000000}, {"T", 1000000000000}, {0}};
static const struct suffix sizes[] = {
    {"TiB", KIB << 30}, {"GiB", KIB << 20}, {"MiB", KIB << 10}, {"KiB", KIB}, {"", 1},          {"B", 1},
    {"TB", KIB << 30},  {"GB", KIB << 20},  {"MB", KIB << 10},  {"KB", KIB},  {"T", KIB << 30}, {"G", KIB << 20},
    {"M", KIB << 10},   {"K", KIB},         {"bytes", 1},       {0}};
static const struct suffix times[] = {
    {"s", 1000000000000}, {"ms", 1000000000}, {"us", 1000000}, {"ns", KILO}, {"ps", 1}, {"µs", 1000000}, {0}};
static const struct suffix frequencies[] = {{"GHz", 1000000000}, {"MHz", 1000000}, {"kHz", KILO}, {"Hz", 1}, {0}};

static const struct {
    const struct suffix *suffixes;
    const char *name, *examples, *smallest;
} kinds[] = {
    [UNIT_COUNT] = {counts, "a count", "4096, 250K or 1.5M", "number"},
    [UNIT_SIZE] = {sizes, "a size", "64, 32KiB or 2MiB", "number of bytes"},
    [UNIT_TIME] = {times, "a time", "333ps, 14.16ns or 7.8us", "number of picoseconds"},
    [UNIT_FREQUENCY] = {frequencies, "a frequency", "800MHz or 3.2GHz", "number of hertz"},
};

static const struct suffix *find_suffix(enum unit_kind kind, const char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (const struct suffix *suffix = kinds[kind].suffixes; suffix->name; suffix++)
        if (strlen(suffix->name) == length && strncasecmp(suffix->name, text, length) == 0)
            return suffix;
    return NULL;
}

bool units_parse(enum unit_kind kind, const char *text, uint64_t *value, struct error *error) {
    enum { MAX_DIGITS = 24 }; /* with the largest scale, this still fits 128 bits */
    unsigned __int128 mantissa = 0, divisor = 1;
    unsigned digits = 0;
    const char *at = text + strspn(text, " \t");
    for (bool fraction = false; isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
        } else if (++digits <= MAX_DIGITS) {
            mantissa = mantissa * 10 + (unsigned)(*at - '0');
            divisor *= fraction ? 10 : 1;
        }
    }
    const struct suffix *suffix = find_suffix(kind, at);
    bool bare_zero = !mantissa && !*at;
    if (!digits || (!suffix && !bare_zero))
        return error_set(error, "'%.80s' is not %s; write it like %s", text, kinds[kind].name, kinds[kind].examples);
    mantissa *= suffix ? suffix->scale : 1;
    if (digits > MAX_DIGITS || mantissa / divisor > UINT64_MAX)
        return error_set(error, "'%.80s' does not fit in 64 bits; use a smaller value", text);
    if (mantissa % divisor)
        return error_set(error, "'%.80s' is not a whole %s; round it", text, kinds[kind].smallest);
    *value = (uint64_t)(mantissa / divisor);
    return true;
}

struct unit_text units_format(enum unit_kind kind, uint64_t value) {
    const struct suffix *suffix = kinds[kind].suffixes;
    while (value % suffix->scale)
        suffix++;
    struct unit_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", value / suffix->scale, value ? suffix->name : "");
    return result;
}
