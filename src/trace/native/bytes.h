/* Numbers into and out of byte strings. A number takes seven bits a byte, lowest first; a difference is first folded
 * so that small ones of either sign are small numbers. */
#pragma once

#include "base/memory.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-size fields are copied as they are");

/* A zeroed one is empty. */
struct bytes {
    uint8_t *data;
    size_t size, capacity;
};

/* Where the next `count` bytes may be written. */
static inline uint8_t *bytes_room(struct bytes *bytes, size_t count) {
    if (UNLIKELY(bytes->capacity - bytes->size <= count))
        bytes->data = reserve(bytes->data, &bytes->capacity, bytes->size + count + 1, 1);
    return bytes->data + bytes->size;
}

static inline void put_bytes(struct bytes *bytes, const void *data, size_t count) {
    if (count)
        memcpy(bytes_room(bytes, count), data, count);
    bytes->size += count;
}

static inline void put_byte(struct bytes *bytes, uint8_t byte) {
    put_bytes(bytes, &byte, 1);
}

static inline void put_number(struct bytes *bytes, uint64_t number) {
    for (; number > 127; number >>= 7)
        put_byte(bytes, number | 128);
    put_byte(bytes, number);
}

static inline uint64_t fold_sign(uint64_t difference) {
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unfold_sign(uint64_t number) {
    return number >> 1 ^ (0 - (number & 1));
}

static inline void put_difference(struct bytes *bytes, uint64_t difference) {
    put_number(bytes, fold_sign(difference));
}

/* A read past the end or out of range gives 0 and sets `failed`, so callers check once, afterwards. */
struct cursor {
    const uint8_t *next, *end;
    bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->next);
}

static inline bool cursor_finished(const struct cursor *cursor) {
    return !cursor->failed && cursor->next == cursor->end;
}

static inline unsigned cursor_fail(struct cursor *cursor) {
    cursor->failed = true;
    return 0;
}

static inline uint8_t take_byte(struct cursor *cursor) {
    return LIKELY(cursor->next < cursor->end) ? *cursor->next++ : cursor_fail(cursor);
}

/* Leaves `data` alone on failure. */
static inline void take_bytes(struct cursor *cursor, void *data, size_t count) {
    if (count > cursor_left(cursor)) {
        cursor_fail(cursor);
    } else if (count) {
        memcpy(data, cursor->next, count);
        cursor->next += count;
    }
}

static inline uint64_t take_number(struct cursor *cursor) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(cursor);
        number |= (uint64_t)(byte & 127) << shift;
        if (LIKELY(byte < 128))
            return number;
    }
    return cursor_fail(cursor);
}

static inline uint64_t take_at_most(struct cursor *cursor, uint64_t most) {
    uint64_t number = take_number(cursor);
    return LIKELY(number <= most) ? number : cursor_fail(cursor);
}

static inline uint64_t take_difference(struct cursor *cursor) {
    return unfold_sign(take_number(cursor));
}
