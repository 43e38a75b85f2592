#include "cpu/backend/ports.h"

void ports_init(struct ports *ports, struct component *core, const struct port_table *table, uint64_t issue_queue) {
    ports->table = *table;
    ports->vacancies = (int64_t)issue_queue;
    for (unsigned cycle = 0; cycle < BOOKING_RING; cycle++)
        ports->ring[cycle] = table->empty_cycle;
    KEEP_STATE(core, ports, table);
}

/* Empties words that lie side by side, and returns how many micro-ops left the issue queue in them. */
static uint64_t clear_words(uint64_t *words, uint64_t count, uint64_t empty_cycle) {
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    pair left = {0}, empty = {empty_cycle, empty_cycle};
    if (count % 2) {
        left[0] = *words >> LEAVING_SHIFT;
        *words++ = empty_cycle;
    }
#pragma GCC unroll 4
    for (pair *two = (pair *)words, *end = two + count / 2; two < end; two++) {
        left += *two >> LEAVING_SHIFT;
        *two = empty;
    }
    return left[0] + left[1];
}

NEVER_INLINE void ports_sweep(struct ports *ports, uint64_t now) {
    for (uint64_t cycle = ports->swept, end = min_u64(now, ports->latest + 1); cycle < end;) {
        uint64_t count = min_u64(end - cycle, BOOKING_RING - cycle % BOOKING_RING);
        ports->vacancies += (int64_t)clear_words(&ports->ring[cycle % BOOKING_RING], count, ports->table.empty_cycle);
        cycle += count;
    }
    ports->swept = now;
    ports->collected = max_u64(ports->collected, now);
}

void ports_collect(struct ports *ports, uint64_t cycle) {
    uint64_t left = 0;
    for (uint64_t at = ports->collected, last = min_u64(cycle, ports->latest); at <= last; at++) {
        uint64_t *word = &ports->ring[at % BOOKING_RING];
        left += *word >> LEAVING_SHIFT;
        *word &= LEAVES_QUEUE - 1;
    }
    ports->vacancies += (int64_t)left;
    ports->collected = max_u64(ports->collected, cycle + 1);
}

uint64_t ports_await_vacancy(struct ports *ports, uint64_t now, uint64_t cycle, uint64_t limit) {
    if (ports->swept < now)
        ports_sweep(ports, now);
    if (ports->vacancies <= 0)
        ports_collect(ports, cycle);
    if (ports->vacancies > 0)
        return cycle;
    do
        cycle++;
    while (cycle <= ports->latest && ports->ring[cycle % BOOKING_RING] < LEAVES_QUEUE);
    if (cycle > ports->latest)
        return NEVER;
    if (cycle < limit) {
        ports->collected = cycle;
        ports_collect(ports, cycle);
    }
    return cycle;
}

NEVER_INLINE uint64_t ports_book_long(struct ports *ports, const struct demand *demand, uint64_t ready,
                                      uint64_t limit) {
    for (uint64_t free_cycles = 0; free_cycles < demand->occupancy;) {
        if (ready >= limit)
            return ready;
        if (ports_fit(ports, ready + free_cycles, free_cycles ? demand->later_cycles : demand->first_cycle)) {
            free_cycles++;
        } else {
            ready += free_cycles + 1;
            free_cycles = 0;
        }
    }
    for (uint64_t i = 0; i < demand->occupancy; i++)
        ports_take(ports, ready + i, i ? demand->later_cycles : demand->first_cycle);
    return ready;
}
