/* Fields of a line of text. Every line ends in CR or LF, with INPUT_PADDING bytes to spare, so nothing here needs to
 * know where the buffer ends. A function that takes `const char **at` moves it on only if it succeeds. */
#pragma once

#include "base/util.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t scan_bytes __attribute__((vector_size(16)));
typedef uint16_t scan_pairs __attribute__((vector_size(16)));
typedef uint64_t scan_halves __attribute__((vector_size(16)));
typedef uint8_t scan_packed __attribute__((vector_size(8)));

/* A condition that is the same on every line. As a branch it is predicted; as arithmetic it would delay the next field.
 */
#define SCAN_STEADY(condition) __builtin_expect_with_probability(condition, 1, 0.999)

enum scan_set {
    SCAN_SPACE = 1 << 0,
    SCAN_TAB = 1 << 1,
    SCAN_COMMA = 1 << 2,
    SCAN_SEMICOLON = 1 << 3,
    SCAN_QUOTE = 1 << 4,
    SCAN_LINE_ENDS = 1 << 5,
    SCAN_BLANKS = SCAN_SPACE | SCAN_TAB,
    SCAN_SEPARATORS = SCAN_BLANKS | SCAN_COMMA | SCAN_SEMICOLON | SCAN_QUOTE,
};

static ALWAYS_INLINE unsigned scan_set_of(char letter) {
    static const uint8_t sets[256] = {
        [' '] = SCAN_SPACE, ['\t'] = SCAN_TAB,       [','] = SCAN_COMMA,      [';'] = SCAN_SEMICOLON,
        ['"'] = SCAN_QUOTE, ['\n'] = SCAN_LINE_ENDS, ['\r'] = SCAN_LINE_ENDS,
    };
    return sets[(uint8_t)letter];
}

static ALWAYS_INLINE bool scan_is_one_of(char letter, unsigned set) {
    return scan_set_of(letter) & set;
}

static ALWAYS_INLINE bool scan_is_digit(char letter) {
    return (uint8_t)(letter - '0') < 10;
}

static ALWAYS_INLINE const char *scan_past(const char *at, unsigned set) {
    while (UNLIKELY(scan_is_one_of(*at, set)))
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

/* The top bit of each byte. */
static ALWAYS_INLINE uint32_t scan_bits(scan_bytes mask) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)mask);
#else
    scan_halves halves = ((scan_halves)mask & UINT64_C(0x8080808080808080)) * UINT64_C(0x0002040810204081) >> 56;
    return (uint32_t)(halves[0] | halves[1] << 8);
#endif
}

/* How many bytes at the start are set, up to 16. */
static ALWAYS_INLINE unsigned scan_run(scan_bytes mask) {
    return (unsigned)__builtin_ctz(~scan_bits(mask));
}

static ALWAYS_INLINE uint32_t scan_line_end_bits(const char *at) {
    scan_bytes bytes = scan_load(at);
    return scan_bits((scan_bytes)((bytes == '\n') | (bytes == '\r')));
}

static ALWAYS_INLINE const char *scan_line_end(const char *at) {
    for (;; at += 32) {
        uint32_t ends = scan_line_end_bits(at) | scan_line_end_bits(at + 16) << 16;
        if (LIKELY(ends))
            return at + __builtin_ctz(ends);
    }
}

static ALWAYS_INLINE const char *scan_next_line(const char *at) {
    at = scan_line_end(at);
    if (at[0] == '\r' && at[1] == '\n')
        return at + 2;
    return at + 1;
}

/* The same for text in which every CR is followed by LF. */
static ALWAYS_INLINE const char *scan_past_line_feed(const char *at) {
    for (;; at += 32) {
        uint32_t feeds =
            scan_bits((scan_bytes)(scan_load(at) == '\n')) | scan_bits((scan_bytes)(scan_load(at + 16) == '\n')) << 16;
        if (LIKELY(feeds))
            return at + 1 + __builtin_ctz(feeds);
    }
}

static ALWAYS_INLINE bool scan_is_comment(const char *at) {
    return at[0] == '#' || (at[0] == '/' && at[1] == '/');
}

/* Whether the rest of the line is no more than separators and a comment. */
static ALWAYS_INLINE bool scan_is_done(const char *at) {
    if (LIKELY(scan_is_one_of(*at, SCAN_LINE_ENDS)))
        return true;
    at = scan_past(at, SCAN_SEPARATORS);
    return scan_is_one_of(*at, SCAN_LINE_ENDS) || scan_is_comment(at);
}

/* Converts up to 16 hex digits at once, with no branch on their number, which it returns. */
static ALWAYS_INLINE unsigned scan_hex_digits(const char *at, uint64_t *value) {
    scan_bytes bytes = scan_load(at);
    scan_bytes is_digit = (scan_bytes)((scan_bytes)(bytes - '0') < 10);
    scan_bytes is_letter = (scan_bytes)((scan_bytes)((bytes | 0x20) - 'a') < 6);
    unsigned length = scan_run(is_digit | is_letter);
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
    if (SCAN_STEADY(scan_has_hex_prefix(digits)))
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

/* Of sixteen digits, the first in the lowest byte of `high`. */
static ALWAYS_INLINE uint64_t scan_digits(uint64_t high, uint64_t low) {
    scan_pairs pairs = ((scan_pairs)(scan_halves){high, low} & 0x0f0f) * (10 << 8 | 1) >> 8;
#ifdef __SSE2__
    __m128i fours = _mm_madd_epi16((__m128i)pairs, _mm_set1_epi32(1 << 16 | 100));
    uint64_t eights = (uint64_t)_mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000))[0];
    return (eights & UINT32_MAX) * 100000000 + (eights >> 32);
#else
    scan_halves fours = (scan_halves)pairs * (100 << 16 | 1) >> 16 & UINT64_C(0x0000ffff0000ffff);
    scan_halves eights = fours * (UINT64_C(10000) << 32 | 1) >> 32;
    return eights[0] * 100000000 + eights[1];
#endif
}

static ALWAYS_INLINE uint64_t scan_load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* As scan_count, for numbers that are mostly long. */
static ALWAYS_INLINE bool scan_decimal(const char **at, uint64_t *value) {
    uint64_t word = scan_load_word(*at);
    unsigned length = scan_run((scan_bytes)((scan_bytes)(scan_load(*at) - '0') < 10));
    if (length - 1 < 8)
        *value = scan_digits(0, word << (64 - 8 * length));
    else if (LIKELY(length - 9 < 7))
        *value = scan_digits(word << (128 - 8 * length), scan_load_word(*at + length - 8));
    else
        return scan_count(at, value);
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
    return scan_run((scan_bytes)(((scan_bytes)((bytes | 0x20) - 'a') < 26) | (bytes == '_')));
}
