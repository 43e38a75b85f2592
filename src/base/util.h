/* Compiler hints and integer helpers. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define INLINES_ALL __attribute__((flatten)) /* for a hot loop that calls into other files */
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* An assertion on a hot path. The release flavour only checks that it compiles. */
#ifdef NO_DEBUG_ASSERTS
#define DEBUG_ASSERT(condition) ((void)sizeof(!(condition)))
#else
#define DEBUG_ASSERT(condition) assert(condition)
#endif

/* The same, and the release flavour lets the compiler rely on it. */
#ifdef NO_DEBUG_ASSERTS
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#else
#define ASSUME(condition) assert(condition)
#endif

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return (value + divisor - 1) / divisor;
}

/* `reciprocal` is UINT64_MAX / divisor. Exact while the dividend is below it. */
static inline uint64_t divide_by_reciprocal(uint64_t dividend, uint64_t reciprocal) {
    return (uint64_t)((unsigned __int128)(dividend + 1) * reciprocal >> 64);
}

static inline bool is_power_of_two(uint64_t value) {
    return value && !(value & (value - 1));
}

/* The value must not be zero. */
static inline unsigned log2_floor(uint64_t value) {
    return 63 - (unsigned)__builtin_clzll(value);
}

static inline uint64_t round_up_to_power_of_two(uint64_t value) {
    return value <= 1 ? 1 : UINT64_C(2) << log2_floor(value - 1);
}

static inline uint64_t low_mask(unsigned bits) {
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

/* Zero when there is nothing to divide by, so that an idle part reports 0 and never NaN. */
static inline double ratio(double numerator, double denominator) {
    return denominator != 0 ? numerator / denominator : 0;
}
