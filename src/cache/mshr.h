/* The lines that a cache has asked for, each with the requests that wait on it in order of arrival. */
#pragma once

#include "cache/packet_queue.h"

struct mshr {
    struct packet_queue targets; /* `when` is a target's arrival */
    struct mshr_facts {
        tick_t start;
        bool exclusive;  /* it asked for the right to write */
        bool demand;     /* a demand miss opened it */
        bool prefetch;   /* this cache's prefetch opened it, and nothing has joined since */
        bool hands_over; /* an exclusive cache passes the line up without keeping it */
        bool quick;      /* quick.c opened it, and added all its targets */
    } facts;
};

/* The first `busy` places name the entries in use, so a search looks at no others. */
struct mshr_file {
    struct mshr *entries;
    struct mshr_place {
        uint64_t number;
        uint32_t entry;
    } * places;
    uint32_t size, busy;
};

void mshr_file_init(struct mshr_file *file, struct component *owner, uint32_t size);
void mshr_file_checkpoint(struct mshr_file *file, struct snapshot *snapshot);
void mshr_file_free(struct mshr_file *file);

static inline struct mshr_place *mshr_find(const struct mshr_file *file, uint64_t number) {
    for (struct mshr_place *place = file->places, *end = place + file->busy; place < end; place++)
        if (place->number == number)
            return place;
    return NULL;
}

static inline struct mshr *mshr_at(const struct mshr_file *file, const struct mshr_place *place) {
    return &file->entries[place->entry];
}

static inline struct mshr *mshr_open(struct mshr_file *file, uint64_t number, struct mshr_facts facts) {
    struct mshr_place *place = &file->places[file->busy++];
    place->number = number;
    mshr_at(file, place)->facts = facts;
    return mshr_at(file, place);
}

static inline void mshr_close(struct mshr_file *file, struct mshr_place *place) {
    struct mshr_place *last = &file->places[--file->busy];
    uint32_t entry = place->entry;
    *place = *last;
    last->entry = entry;
}
