/* Which input lanes of a queue's routers have their turn in each of the next cycles. A lane that holds a flit is here
 * exactly once, unless it sleeps until a credit comes or a channel is freed. */
#pragma once

#include "noc/router.h"

enum { ALARM_CYCLES = 64 };

struct turn {
    struct node *node;
    uint32_t input;
    uint32_t claim; /* in the arbitration under way; the greatest wins */
};

struct turn_list {
    struct turn *first, *end; /* with room for every lane, and one more */
};

struct agenda {
    uint64_t cycles; /* a bit for each in which a list may be filled */
    struct turn_list lists[ALARM_CYCLES][NEEDS];
};

static inline bool agenda_has(const struct agenda *agenda, uint64_t cycle) {
    return agenda->cycles >> cycle % ALARM_CYCLES & 1;
}

/* With no branch, since the host cannot predict `wanted`. The cycle must be less than ALARM_CYCLES ahead. */
static inline void agenda_add_if(struct agenda *agenda, bool wanted, enum lane_need need, struct turn turn,
                                 uint64_t cycle) {
    struct turn_list *list = &agenda->lists[cycle % ALARM_CYCLES][need];
    *list->end = turn;
    list->end += wanted;
    agenda->cycles |= (uint64_t)wanted << cycle % ALARM_CYCLES;
}

static inline void agenda_add(struct agenda *agenda, enum lane_need need, struct turn turn, uint64_t cycle) {
    agenda_add_if(agenda, true, need, turn, cycle);
}
