/* Fields of a line of text. Every line ends in CR or LF, with INPUT_PADDING bytes to spare, so nothing here needs to
 * know where the buffer ends. A function that takes `const char **at` moves it on only if it succeeds. */
#pragma once

#include "base/util.h"

#include <string.h>

typedef uint8_t scan_bytes __attribute__((vector_size(16)));
typedef uint16_t scan_pairs __attribute__((vector_size(16)));
typedef uint64_t scan_halves __attribute__((vector_size(16)));
typedef uint8_t scan_packed __attribute__((vector_size(8)));

static ALWAYS_INLINE bool scan_is_one_of(char letter, uint64_t set) {
    return (uint8_t)letter < 64 && (set >> letter & 1);
}

#define SCAN_SET(letter) (UINT64_C(1) << (letter))
#define SCAN_BLANKS (SCAN_SET(' ') | SCAN_SET('\t'))
#define SCAN_SEPARATORS (SCAN_BLANKS | SCAN_SET(',') | SCAN_SET(';') | SCAN_SET('"'))
#define SCAN_LINE_ENDS (SCAN_SET('\n') | SCAN_SET('\r'))

static ALWAYS_INLINE bool scan_is_digit(char letter) {
    return (uint8_t)(letter - '0') < 10;
}

static ALWAYS_INLINE const char *scan_past(const char *at, uint64_t set) {
    while (scan_is_one_of(*at, set))
        at++;
    return at;
}

/* At least one blank, comma, semicolon or quote. */
static ALWAYS_INLINE bool scan_separator(const char **at) {
    if (UNLIKELY(!scan_is_one_of(**at, SCAN_SEPARATORS)))
        return false;
    *at = scan_past(*at + 1, SCAN_SEPARATORS);
    return true;
}

static ALWAYS_INLINE bool scan_char(const char **at, char letter) {
    if (**at != letter)
        return false;
    ++*at;
    return true;
}

/* In either case; the one given is found faster. */
static ALWAYS_INLINE bool scan_text(const char **at, const char *text) {
    size_t length = strlen(text);
    if (memcmp(*at, text, length) != 0 && strncasecmp(*at, text, length) != 0)
        return false;
    *at += length;
    return true;
}

static ALWAYS_INLINE scan_bytes scan_load(const char *at) {
    scan_bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* The position of the first byte that is set, or 16. */
static ALWAYS_INLINE unsigned scan_first(scan_bytes mask) {
#ifdef __SSE2__
    return (unsigned)__builtin_ctz(__builtin_ia32_pmovmskb128((char __attribute__((vector_size(16))))mask) | 1 << 16);
#else
    scan_halves halves = (scan_halves)mask;
    return halves[0] ? __builtin_ctzll(halves[0]) / 8 : halves[1] ? 8 + __builtin_ctzll(halves[1]) / 8 : 16;
#endif
}

static ALWAYS_INLINE const char *scan_line_end(const char *at) {
    for (;; at += 16) {
        scan_bytes bytes = scan_load(at);
        unsigned length = scan_first((scan_bytes)((bytes == '\n') | (bytes == '\r')));
        if (length < 16)
            return at + length;
    }
}

static ALWAYS_INLINE const char *scan_next_line(const char *at) {
    at = scan_line_end(at);
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

static ALWAYS_INLINE bool scan_is_comment(const char *at) {
    return at[0] == '#' || (at[0] == '/' && at[1] == '/');
}

/* The next line, if this one holds no more than separators and a comment; otherwise NULL. */
static ALWAYS_INLINE const char *scan_finish(const char *at) {
    if (LIKELY(*at == '\n'))
        return at + 1;
    at = scan_past(at, SCAN_SEPARATORS);
    return scan_is_one_of(*at, SCAN_LINE_ENDS) || scan_is_comment(at) ? scan_next_line(at) : NULL;
}

/* Converts up to 16 hex digits at once, with no branch on their number, which it returns. */
static ALWAYS_INLINE unsigned scan_hex_digits(const char *at, uint64_t *value) {
    scan_bytes bytes = scan_load(at);
    scan_bytes is_digit = (scan_bytes)((scan_bytes)(bytes - '0') < 10);
    scan_bytes is_letter = (scan_bytes)((scan_bytes)((bytes | 0x20) - 'a') < 6);
    unsigned length = scan_first(~(is_digit | is_letter));
    scan_pairs pairs = (scan_pairs)((bytes + (is_letter & 9)) & 15);
    uint64_t packed = (uint64_t) __builtin_convertvector((pairs << 4 | pairs >> 8) & 0xff, scan_packed);
    *value = __builtin_bswap64(packed) >> (-4 * length & 63);
    return length;
}

static ALWAYS_INLINE bool scan_has_hex_prefix(const char *at) {
    uint16_t pair;
    memcpy(&pair, at, sizeof pair);
    return (pair | 0x2000) == ('0' | 'x' << 8);
}

/* With or without 0x. A 17th digit is left for the caller to trip over. */
static ALWAYS_INLINE bool scan_hex(const char **at, uint64_t *value) {
    const char *digits = *at;
    if (scan_has_hex_prefix(digits))
        digits += 2;
    uint64_t number;
    unsigned length = scan_hex_digits(digits, &number);
    if (UNLIKELY(!length))
        return false;
    *value = number;
    *at = digits + length;
    return true;
}

/* Whether a number cannot be decimal: it has 0x, a letter or a leading zero. */
static inline bool scan_shows_hex(const char *at) {
    uint64_t value;
    unsigned length = scan_hex_digits(at, &value);
    return scan_has_hex_prefix(at) || (length > 1 && *at == '0') || strspn(at, "0123456789") < length;
}

/* For numbers that are mostly short. Fails on one that does not fit. */
static ALWAYS_INLINE bool scan_count(const char **at, uint64_t *value) {
    const char *digit = *at;
    if (UNLIKELY(!scan_is_digit(*digit)))
        return false;
    for (*value = (uint64_t)(*digit++ - '0'); scan_is_digit(*digit); digit++)
        if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, *digit - '0', value))
            return false;
    *at = digit;
    return true;
}

/* The value of the first `length` decimal digits, from 1 to 8. */
static ALWAYS_INLINE uint64_t scan_eight_digits(const char *at, unsigned length) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word = (word << (64 - 8 * length) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * (10 << 8 | 1) >> 8;
    word = (word & UINT64_C(0x00ff00ff00ff00ff)) * (100 << 16 | 1) >> 16;
    return (word & UINT64_C(0x0000ffff0000ffff)) * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* As scan_count, for numbers that are mostly long. */
static ALWAYS_INLINE bool scan_decimal(const char **at, uint64_t *value) {
    unsigned length = scan_first((scan_bytes)((scan_bytes)(scan_load(*at) - '0') >= 10));
    if (UNLIKELY(length == 0 || length == 16))
        return scan_count(at, value);
    if (length <= 8)
        *value = scan_eight_digits(*at, length);
    else
        *value = scan_eight_digits(*at, length - 8) * 100000000 + scan_eight_digits(*at + length - 8, 8);
    *at += length;
    return true;
}

/* Hex after 0x, and otherwise decimal. */
static ALWAYS_INLINE bool scan_number(const char **at, uint64_t *value) {
    return scan_has_hex_prefix(*at) ? scan_hex(at, value) : scan_decimal(at, value);
}

/* The length of a run of letters and underscores, up to 16. */
static ALWAYS_INLINE unsigned scan_word_length(const char *at) {
    scan_bytes bytes = scan_load(at);
    return scan_first((scan_bytes) ~(((scan_bytes)((bytes | 0x20) - 'a') < 26) | (bytes == '_')));
}
