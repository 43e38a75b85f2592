/* Committed stores go to the cache in order. A store is translated as it drains. */
#pragma once

#include "cpu/access.h"
#include "cpu/issue.h"

/* Sends committed stores to the cache, as far as it can now. */
void drain_run(struct core *core);
void drain_take_answer(struct core *core, const struct access *access, uint64_t cycle);
/* When every store so far is written; NEVER if that is not known yet. */
uint64_t drain_empty_cycle(const struct core *core);
void drain_send_miss(struct core *core, struct store *store, bool translated);
/* Goes on from a failed attempt of drain_new_store. */
void drain_unleased_store(struct core *core, struct store *store, uint64_t earliest, enum attempt attempt,
                          uint64_t physical);

static ALWAYS_INLINE void drain_mark_written(struct core *core, struct store *store, uint64_t cycle) {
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

static inline bool buffer_is_full(const struct core *core) {
    return core->config.store_buffer && core->store_queue.buffered == core->config.store_buffer;
}

/* Returns false if the store must wait, having said until when. */
static ALWAYS_INLINE bool drain_store(struct core *core, struct store *store, uint64_t earliest) {
    struct store_queue *queue = &core->store_queue;
    uint64_t now = core->window.now;
    uint64_t slot = slot_from(&core->timing.drain, queue->slot, max_u64(earliest, now));
    uint64_t cycle = slot_cycle(&core->timing.drain, slot);
    enum attempt attempt = access_attempt(core, queue->attempt, store->address, &queue->physical, store->pc,
                                          CAUSE_STORE, store->size, cycle);
    if (attempt != ATTEMPT_HIT && (cycle > now || buffer_is_full(core))) {
        queue->attempt = attempt;
        /* Coming back somewhat early lets one visit drain many hits. */
        queue->wake = cycle > now + LOOKAHEAD ? cycle - LOOKAHEAD / 4 : cycle > now ? cycle : NEVER;
        core_plan_in_stretch(core, queue->wake);
        return false;
    }
    queue->attempt = ATTEMPT_UNTRANSLATED;
    queue->slot = slot + 1;
    queue->sent++;
    if (LIKELY(attempt == ATTEMPT_HIT))
        drain_mark_written(core, store, cycle + core->timing.data_hit_latency);
    else
        drain_send_miss(core, store, attempt == ATTEMPT_TRANSLATED);
    return true;
}

/* The same for the newest store, as it is dispatched, if all before it are sent. Nothing waits for it yet. */
static ALWAYS_INLINE void drain_new_store(struct core *core, struct store *store, uint64_t earliest) {
    struct store_queue *queue = &core->store_queue;
    uint64_t slot = slot_from(&core->timing.drain, queue->slot, earliest);
    uint64_t cycle = slot_cycle(&core->timing.drain, slot), physical = 0;
    enum attempt attempt =
        access_attempt_leased(core, store->address, &physical, CAUSE_STORE, store->size, cycle, core->window.now);
    if (UNLIKELY(attempt != ATTEMPT_HIT)) {
        drain_unleased_store(core, store, earliest, attempt, physical);
        return;
    }
    queue->slot = slot + 1;
    store->written = cycle + core->timing.data_hit_latency;
    if (LIKELY(queue->released == queue->sent++)) {
        store->released = queue->last_release = max_u64(store->written, queue->last_release);
        queue->released++;
    }
}
