/* The lines that a cache has asked for, each with the requests that wait on it in order of arrival. */
#pragma once

#include "cache/packet_queue.h"
#include "cache/tags.h"

struct mshr {
    struct mshr_state {
        uint64_t number; /* of its line; NO_LINE while it is free */
        tick_t start;
        uint16_t next;   /* in its bucket or among the free, plus 1 */
        bool exclusive;  /* it asked for the right to write */
        bool demand;     /* a demand miss opened it */
        bool prefetch;   /* this cache's prefetch opened it, and nothing has joined since */
        bool hands_over; /* an exclusive cache passes the line up without keeping it */
    } state;
    struct packet_queue targets; /* `when` is a target's arrival; none is ever popped, so they lie side by side */
};

enum { MSHR_BUCKETS = 256 };

/* A hash table, so that a search does not grow with the number of misses in flight. */
struct mshr_file {
    struct mshr *entries; /* counted from 1 */
    uint32_t size;
    struct {
        uint32_t busy;
        uint16_t first_free;
        uint16_t buckets[MSHR_BUCKETS];
    } state;
};

void mshr_file_init(struct mshr_file *file, struct component *owner, uint32_t size);
void mshr_file_checkpoint(struct mshr_file *file, struct snapshot *snapshot);
void mshr_file_free(struct mshr_file *file);

static inline bool mshr_file_is_full(const struct mshr_file *file) {
    return !file->state.first_free;
}

static inline unsigned mshr_bucket(uint64_t number) {
    return (uint8_t)narrow_hash(number);
}

static inline struct mshr *mshr_find(const struct mshr_file *file, uint64_t number) {
    for (unsigned link = file->state.buckets[mshr_bucket(number)]; link; link = file->entries[link].state.next)
        if (file->entries[link].state.number == number)
            return &file->entries[link];
    return NULL;
}

static inline struct mshr *mshr_open(struct mshr_file *file, uint64_t number, tick_t start) {
    DEBUG_ASSERT(!mshr_file_is_full(file) && !mshr_find(file, number));
    uint16_t link = file->state.first_free, *bucket = &file->state.buckets[mshr_bucket(number)];
    struct mshr *mshr = &file->entries[link];
    file->state.first_free = mshr->state.next;
    file->state.busy++;
    mshr->state = (struct mshr_state){.number = number, .start = start, .next = *bucket};
    *bucket = link;
    return mshr;
}

static inline void mshr_close(struct mshr_file *file, struct mshr *mshr) {
    DEBUG_ASSERT(!mshr->targets.count);
    uint16_t *link = &file->state.buckets[mshr_bucket(mshr->state.number)];
    while (&file->entries[*link] != mshr)
        link = &file->entries[*link].state.next;
    uint16_t own = *link;
    *link = mshr->state.next;
    mshr->state.next = file->state.first_free;
    mshr->state.number = NO_LINE;
    file->state.first_free = own;
    file->state.busy--;
}
