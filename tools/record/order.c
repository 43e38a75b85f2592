#include "record/order.h"

/* Atomics on a byte work on the aligned word around it, so the word is what is released. */
static uint64_t word_of(uint64_t address) {
    return address / 4;
}

static uint64_t pair_of(uint32_t waiter, uint32_t signaller) {
    return (uint64_t)waiter * TRACE_MAX_THREADS + signaller;
}

struct sync_point order_signal(struct order *order, uint32_t thread, struct marker *marker) {
    *marker = (struct marker){.kind = MARKER_SIGNAL, .thread = thread, .value = ++order->signals[thread]};
    return order_latest(order, thread);
}

struct sync_point order_latest(const struct order *order, uint32_t thread) {
    return (struct sync_point){thread, order->signals[thread]};
}

bool order_is_after(struct order *order, uint32_t thread, struct sync_point point) {
    if (point.thread == thread || !point.count)
        return true;
    const uint64_t *awaited = map_find(&order->awaited, pair_of(thread, point.thread));
    return awaited && *awaited >= point.count;
}

bool order_wait(struct order *order, uint32_t thread, struct sync_point point, struct marker *marker) {
    if (order_is_after(order, thread, point))
        return false;
    *map_at(&order->awaited, pair_of(thread, point.thread)) = point.count;
    *marker = (struct marker){.kind = MARKER_WAIT, .thread = point.thread, .value = point.count};
    return true;
}

bool order_reap(struct order *order, uint32_t thread, struct sync_point end, struct marker *marker) {
    bool waits = order_wait(order, thread, end, marker);
    for (uint32_t other = 0; end.count == order->signals[end.thread] && other < TRACE_MAX_THREADS; other++) {
        const uint64_t *awaited = order->signals[other] ? map_find(&order->awaited, pair_of(end.thread, other)) : NULL;
        if (awaited)
            order_wait(order, thread, (struct sync_point){other, *awaited}, &(struct marker){0});
    }
    return waits;
}

void order_release(struct order *order, uint64_t address, struct sync_point point) {
    *map_at(&order->releases, word_of(address)) = point.count * TRACE_MAX_THREADS + point.thread;
}

struct sync_point order_last_release(struct order *order, uint64_t address) {
    const uint64_t *packed = map_find(&order->releases, word_of(address));
    return packed ? (struct sync_point){*packed % TRACE_MAX_THREADS, *packed / TRACE_MAX_THREADS}
                  : (struct sync_point){0};
}

void order_note_spin(struct order *order, uint64_t address) {
    *map_at(&order->polled, word_of(address)) = true;
}

bool order_is_polled(struct order *order, uint64_t address) {
    return map_find(&order->polled, word_of(address));
}

uint32_t order_free_number(struct order *order, uint32_t parent, uint32_t count,
                           bool (*has_ended)(const void *context, uint32_t thread), const void *context) {
    uint32_t number = count;
    for (uint32_t i = 0; i < count; i++) {
        if (!has_ended(context, i))
            continue;
        if (order_is_after(order, parent, order_latest(order, i)))
            return i;
        if (number == TRACE_MAX_THREADS)
            number = i;
    }
    return number;
}

void order_free(struct order *order) {
    map_free(&order->releases);
    map_free(&order->polled);
    map_free(&order->awaited);
}
