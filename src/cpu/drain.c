#include "cpu/drain.h"

void drain_take_answer(struct core *core, const struct access *access, uint64_t cycle) {
    struct store_queue *queue = &core->store_queue;
    if (access->owner == FOR_STORE_QUEUE)
        drain_mark_written(core, store_at(core, access->number), cycle);
    else if (queue->buffered-- == core->config.store_buffer)
        queue->wake = core->window.now;
}

/* The cycle after its commit, or 0 if that was too long ago for the ROB to tell. */
static uint64_t first_drain_cycle(const struct core *core, const struct store *store) {
    return core->window.next - store->instruction <= core->mask ? commit_cycle(core, store->instruction) + 1 : 0;
}

void drain_send_miss(struct core *core, struct store *store, bool translated) {
    struct store_queue *queue = &core->store_queue;
    *access_defer(core, queue->sent - 1, core->window.now) =
        (struct access){.address = store->address,
                        .physical = queue->physical,
                        .pc = store->pc,
                        .number = queue->sent - 1,
                        .size = store->size,
                        .cause = CAUSE_STORE,
                        .owner = core->config.store_buffer ? FOR_STORE_BUFFER : FOR_STORE_QUEUE,
                        .translated = translated};
    if (core->config.store_buffer) {
        queue->buffered++;
        drain_mark_written(core, store, core->window.now + 1);
    }
}

NEVER_INLINE void drain_unleased_store(struct core *core, struct store *store, uint64_t earliest, enum attempt attempt,
                                       uint64_t physical) {
    core->store_queue.attempt = attempt;
    core->store_queue.physical = physical;
    drain_store(core, store, earliest);
}

void drain_run(struct core *core) {
    struct store_queue *queue = &core->store_queue;
    queue->awaited = UINT64_MAX;
    queue->wake = NEVER;
    while (queue->sent < queue->tail) {
        struct store *store = store_at(core, queue->sent);
        if (store->instruction >= core->window.committing) {
            queue->awaited = store->instruction;
            return;
        }
        if (!drain_store(core, store, first_drain_cycle(core, store)))
            return;
    }
}

uint64_t drain_empty_cycle(const struct core *core) {
    return core->store_queue.buffered ? NEVER : store_at(core, core->store_queue.tail - 1)->released;
}
