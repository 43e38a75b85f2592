#include "cpu/backend/backend.h"

void waiting_block(struct backend *backend) {
    struct waiting *waiting = &backend->waiting;
    const struct rob *rob = &backend->rob;
    const struct uop *last = rob_uop(rob, rob->tail - 1);
    waiting->fell_asleep = rob_is_unused(rob) || last->op == OP_SYSCALL;
    if (!waiting->wants_line || waiting->is_reading)
        return;
    struct access poll = {.address = waiting->polled,
                          .physical = UNTRANSLATED,
                          .pc = last->pc,
                          .uop = rob->tail,
                          .size = 1,
                          .cause = CAUSE_LOAD,
                          .owner = FOR_POLL};
    waiting->is_reading = memory_defer(backend, backend->now, &poll);
    waiting->wants_line = !waiting->is_reading;
    backend->stats.polls += waiting->is_reading;
}

uint64_t waiting_pass(struct backend *backend, struct marker marker) {
    struct waiting *waiting = &backend->waiting;
    uint64_t delay = waiting->fell_asleep ? backend->config.wake_latency - NEWS_LATENCY : 0;
    backend->stats.wake_ups += waiting->fell_asleep;
    waiting->fell_asleep = false;
    waiting->polled = marker.kind == MARKER_POLL ? marker.value : 0;
    waiting->wants_line = waiting->polled;
    return backend->now + delay;
}

void waiting_lose_line(struct backend *backend, uint64_t physical) {
    uint64_t polled;
    if (backend->waiting.polled && mmu_peek(backend->mmu, backend->waiting.polled, &polled) &&
        (polled ^ physical) <= backend->memory.line_mask) {
        backend->waiting.wants_line = true;
        backend_wake(backend);
    }
}
