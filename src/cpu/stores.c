#include "cpu/stores.h"

#include "cpu/access.h"
#include "cpu/issue.h"

#include <string.h>

void store_sets_forget(struct core *core) {
    if (core->store_queue.sets_in_use)
        memset(core->set_of_pc, 0, core->config.store_sets * sizeof *core->set_of_pc);
    core->store_queue.sets_in_use = false;
    core->store_queue.set_age = 0;
}

/* Chrysos and Emer's rules: both join the set that either has, the lower numbered if both have one. */
void store_sets_learn(struct core *core, uint64_t load_pc, uint64_t store_pc) {
    uint16_t *load = store_set_of(core, load_pc), *store = store_set_of(core, store_pc);
    uint16_t set = (uint16_t)(*load && *store ? min_u64(*load, *store) : max_u64(*load, *store));
    *load = *store = set ? set : (uint16_t)(load - core->set_of_pc + 1);
    core->store_queue.sets_in_use = true;
}

static ALWAYS_INLINE void mark_written(struct core *core, struct store *store, uint64_t cycle) {
    struct store_queue *queue = &core->store_queue;
    store->written = cycle;
    if (UNLIKELY(store->waiters))
        issue_wake_waiters(core, store->waiters, cycle);
    if (store != store_at(core, queue->released))
        return;
    do
        store->released = queue->last_release = max_u64(store->written, queue->last_release);
    while (++queue->released < queue->sent && (store = store_at(core, queue->released))->written != NEVER);
}

void stores_take_answer(struct core *core, const struct access *access, uint64_t cycle) {
    struct store_queue *queue = &core->store_queue;
    if (access->owner == FOR_STORE_QUEUE)
        mark_written(core, store_at(core, access->number), cycle);
    else if (queue->buffered-- == core->config.store_buffer)
        queue->wake = core->window.now;
}

/* The cycle after its commit, or 0 if that was too long ago for the ROB to tell. */
static uint64_t first_drain_cycle(const struct core *core, const struct store *store) {
    return core->window.next - store->instruction <= core->mask ? commit_cycle(core, store->instruction) + 1 : 0;
}

static NEVER_INLINE void send_miss(struct core *core, struct store *store, bool translated) {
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
        mark_written(core, store, core->window.now + 1);
    }
}

static bool buffer_is_full(const struct core *core) {
    return core->config.store_buffer && core->store_queue.buffered == core->config.store_buffer;
}

/* Returns false if the store must wait, having said until when. */
static ALWAYS_INLINE bool send_store(struct core *core, struct store *store) {
    struct store_queue *queue = &core->store_queue;
    uint64_t now = core->window.now;
    uint64_t slot = slot_from(queue->slot, max_u64(first_drain_cycle(core, store), now));
    uint64_t cycle = slot_cycle(slot);
    enum attempt attempt = access_attempt(core, queue->attempt, store->address, &queue->physical, store->pc,
                                          CAUSE_STORE, store->size, cycle);
    if (attempt != ATTEMPT_HIT && (cycle > now || buffer_is_full(core))) {
        queue->attempt = attempt;
        /* Coming back somewhat early lets one visit drain many hits. */
        queue->wake = cycle > now + LOOKAHEAD ? cycle - LOOKAHEAD / 4 : cycle > now ? cycle : NEVER;
        return false;
    }
    queue->attempt = ATTEMPT_UNTRANSLATED;
    queue->slot = slot_after(&core->timing.drain, slot);
    queue->sent++;
    if (LIKELY(attempt == ATTEMPT_HIT))
        mark_written(core, store, cycle + core->timing.data_hit_latency);
    else
        send_miss(core, store, attempt == ATTEMPT_TRANSLATED);
    return true;
}

void stores_drain(struct core *core) {
    struct store_queue *queue = &core->store_queue;
    queue->awaited = UINT64_MAX;
    queue->wake = NEVER;
    while (queue->sent < queue->tail) {
        struct store *store = store_at(core, queue->sent);
        if (store->instruction >= core->window.committing) {
            queue->awaited = store->instruction;
            return;
        }
        if (!send_store(core, store)) {
            core_plan(core, queue->wake);
            return;
        }
    }
}

uint64_t stores_empty_cycle(const struct core *core) {
    return core->store_queue.buffered ? NEVER : store_at(core, core->store_queue.tail - 1)->released;
}
