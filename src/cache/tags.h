/* Which lines a cache holds, and in what order they were used.
 *
 * The oldest way of a set is an empty one if there is any, and otherwise the LRU or FIFO victim. Narrow sets, of up to
 * 16 ways, rank their ways in a vector. Wider sets use a hash table and a ring, so that no operation walks a set. A
 * first-level cache's narrow sets stamp each line with the time of its last use instead: its hits come out of order,
 * and the latest of two times needs no sorting. */
#pragma once

#include "base/ways.h"
#include "kernel/component.h"

#define NO_LINE UINT64_MAX

enum line_flag {
    LINE_WRITABLE = 1,
    LINE_DIRTY = 2,
    LINE_PREFETCHED = 4, /* and not used since */
    /* No line has these, so the probe leaves its short way whenever its rule asks for one. */
    LINE_NEVER = 8,
    LINE_NEVER_WHILE_BLOCKED = 16,
};

struct line {
    uint64_t number; /* address / line size, or NO_LINE */
    uint32_t set;
    uint16_t flags; /* enum line_flag */
    bool ever_filled : 1;
    uint8_t prefetched_for : 7; /* the core, if LINE_PREFETCHED is set */
    uint8_t way;                /* in a narrow set */
};

struct wide_links {
    uint32_t newer, older; /* a ring: the oldest is "newer" than the newest */
    uint32_t chain;        /* the next line in its bucket, plus 1 */
};

struct tags_shape {
    uint32_t sets, ways;
    uint32_t slices; /* the array sees one line in each run of this many */
    bool hashed;
    bool stamped; /* if the sets are narrow */
};

struct tags {
    struct line *lines;        /* set * ways + way */
    struct narrow_set *narrow; /* NULL if the sets are wide */
    tick_t *stamps;            /* for each slot, 0 while it is empty; NULL unless the sets are stamped */
    struct tags_shape shape;
    uint32_t way_mask;
    uint32_t set_mask, slice_shift;
    bool masked_index; /* a shift and a mask pick the set */
    unsigned bucket_shift;
    struct wide_links *links;
    uint32_t *newest;  /* for each set */
    uint32_t *buckets; /* the first line, plus 1 */
};

/* The arrays belong to `owner`. */
void tags_init(struct tags *tags, struct component *owner, struct tags_shape shape);
uint32_t tags_computed_set(const struct tags *tags, uint64_t number);
struct line *tags_wide_find(const struct tags *tags, uint64_t number);
void tags_wide_touch(struct tags *tags, const struct line *line);
void tags_wide_replace(struct tags *tags, struct line *line, uint64_t number);
void tags_remove(struct tags *tags, struct line *line);
/* `ways` has a bit for each that may be chosen, and at least one. */
struct line *tags_oldest_among(const struct tags *tags, uint32_t set, uint64_t ways);

static inline uint32_t tags_masked_set(const struct tags *tags, uint64_t number) {
    return (uint32_t)(number >> tags->slice_shift) & tags->set_mask;
}

static inline uint32_t tags_set(const struct tags *tags, uint64_t number) {
    return LIKELY(tags->masked_index) ? tags_masked_set(tags, number) : tags_computed_set(tags, number);
}

static inline struct line *tags_line(const struct tags *tags, uint32_t set, uint32_t way) {
    return &tags->lines[set * tags->shape.ways + way];
}

static inline uint32_t tags_slot(const struct tags *tags, const struct line *line) {
    return (uint32_t)(line - tags->lines);
}

static inline uint32_t tags_way(const struct tags *tags, const struct line *line) {
    return tags_slot(tags, line) - line->set * tags->shape.ways;
}

static inline size_t tags_count(const struct tags *tags) {
    return (size_t)tags->shape.sets * tags->shape.ways;
}

static ALWAYS_INLINE struct line *narrow_find(const struct tags *tags, uint32_t set, uint64_t number, unsigned *way) {
    unsigned candidates = lanes_equal(tags->narrow[set].hashes, narrow_hash(number)) & tags->way_mask;
    for (; candidates; candidates &= candidates - 1) {
        *way = (unsigned)__builtin_ctz(candidates);
        struct line *line = tags_line(tags, set, *way);
        if (LIKELY(line->number == number))
            return line;
    }
    return NULL;
}

static ALWAYS_INLINE struct line *tags_find(const struct tags *tags, uint64_t number) {
    unsigned way;
    return LIKELY(tags->narrow) ? narrow_find(tags, tags_set(tags, number), number, &way)
                                : tags_wide_find(tags, number);
}

/* Starts the host's own cache misses for a look-up that is to come. It must be inlined: GCC drops a call to a function
 * that only prefetches. */
static ALWAYS_INLINE void tags_expect(const struct tags *tags, uint64_t number) {
    enum { LINES_PER_HOST_LINE = 64 / sizeof(struct line) };
    if (!tags->narrow || !tags->masked_index)
        return;
    uint32_t set = tags_masked_set(tags, number);
    __builtin_prefetch(&tags->narrow[set]);
    for (const struct line *line = tags_line(tags, set, 0), *end = line + tags->shape.ways; line < end;
         line += LINES_PER_HOST_LINE)
        __builtin_prefetch(line);
}

/* Makes it the newest of its set. A stamped set takes the order from `stamp`, which is above 0; others ignore it. */
static ALWAYS_INLINE void tags_touch(struct tags *tags, const struct line *line, tick_t stamp) {
    if (tags->stamps)
        tags->stamps[tags_slot(tags, line)] = max_u64(tags->stamps[tags_slot(tags, line)], stamp);
    else if (LIKELY(tags->narrow))
        narrow_touch(&tags->narrow[line->set], line->way);
    else
        tags_wide_touch(tags, line);
}

static ALWAYS_INLINE struct line *tags_oldest(const struct tags *tags, uint32_t set) {
    if (tags->stamps) {
        const tick_t *stamps = &tags->stamps[set * tags->shape.ways];
        uint64_t oldest = UINT64_MAX; /* a stamp above its way */
#pragma GCC unroll 16
        for (unsigned way = 0; way < NARROW_WAYS; way++) {
            oldest = min_u64(oldest, stamps[way] * NARROW_WAYS + way);
            if (way + 1 == tags->shape.ways)
                break;
        }
        return tags_line(tags, set, oldest % NARROW_WAYS);
    }
    if (UNLIKELY(!tags->narrow))
        return &tags->lines[tags->links[tags->newest[set]].newer];
    return tags_line(tags, set, narrow_oldest(&tags->narrow[set], tags->shape.ways));
}

/* Puts a line that is absent in this way of its set, as the newest. */
static ALWAYS_INLINE void tags_replace(struct tags *tags, struct line *line, uint64_t number, uint32_t flags,
                                       tick_t stamp) {
    if (LIKELY(tags->narrow))
        tags->narrow[line->set].hashes[line->way] = narrow_hash(number);
    else
        tags_wide_replace(tags, line, number);
    line->number = number;
    line->flags = (uint16_t)flags;
    line->ever_filled = true;
    if (tags->stamps)
        tags->stamps[tags_slot(tags, line)] = stamp;
    else
        tags_touch(tags, line, stamp);
}
