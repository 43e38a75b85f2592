/* The back end's invariants, which debug builds assert after each run of the stages, and its state for the watchdog. */
#include "cpu/backend/backend.h"

#include <inttypes.h>

static void check_order(const struct backend *backend) {
    const struct rob *rob = &backend->rob;
    const struct fetch *fetch = &backend->fetch;
    const struct stream *stream = &backend->frontend->stream;
    const struct lsq *lsq = &backend->lsq;
    assert(rob->account.freed <= rob->head && backend->accounts.cursor <= rob->head && rob->head <= rob->tail);
    assert(rob->tail <= fetch->uop_cursor && fetch->uop_cursor <= stream->uop_tail);
    assert(fetch->oldest <= backend->dispatch.bundle && backend->dispatch.bundle <= fetch->cursor);
    assert(fetch->cursor <= stream->bundle_tail);
    assert(lsq->released <= lsq->sent && lsq->sent <= lsq->tail);

    /* No ring has been written over. */
    assert(stream->uop_tail - min_u64(backend->accounts.cursor, rob->account.freed) <= rob->mask + 1);
    assert(stream->bundle_tail - fetch->oldest <= fetch->mask);
    assert(lsq->tail - lsq->released <= lsq->size);
    assert(backend->ports.latest < max_u64(backend->ports.swept, backend->now) + BOOKING_RING);

    /* Nothing that could go on has been left behind. */
    assert(!backend->wakeup.woken_count && backend->due >= backend->now);
    assert(rob->head == rob->tail || rob_entry(rob, rob->head)->result & UNRESOLVED);
    assert(backend->ports.vacancies >= 0 && (uint64_t)backend->ports.vacancies <= backend->config.issue_queue);
}

/* The pools hold what the micro-ops in them took, and each micro-op's stages come in order. */
static void check_window(const struct backend *backend) {
    const struct rob *rob = &backend->rob;
    union pools used = rob->account.used;
    for (uint64_t number = rob->account.freed; number < rob->tail; number++) {
        const struct rob_entry *entry = rob_entry(rob, number);
        used.word -= rob_uop(rob, number)->takes.word;
        assert(entry->fetched <= entry->dispatched && entry->dispatched + backend->issue_delay <= entry->issued);
        assert(entry->result & UNRESOLVED ? entry->result == (UNRESOLVED | number) : entry->issued <= entry->result);
        assert(number >= rob->head || rob_commit_cycle(rob, number) >= entry->result + rob->commit_latency);
    }
    for (unsigned pool = 0; pool < POOL_COUNT; pool++)
        assert(used.counts[pool] == INT16_MAX - rob->sizes.counts[pool]);
    for (unsigned number = 0; number < NO_DESTINATION; number++) {
        uint64_t ready = backend->scoreboard.ready[number];
        assert(!(ready & UNRESOLVED) || rob_entry(rob, ready)->result == ready);
    }
}

void backend_check(const struct backend *backend) {
    enum { WINDOW_CHECK_INTERVAL = 509 }; /* in cycles, since that check takes long */
    check_order(backend);
    if (backend->now % WINDOW_CHECK_INTERVAL == 0)
        check_window(backend);
}

void backend_dump(const struct backend *backend, FILE *stream) {
    const struct rob *rob = &backend->rob;
    const struct fetch *fetch = &backend->fetch;
    const char *waits = fetch->redirected    ? "waits for a branch"
                        : fetch->translating ? "waits for a translation"
                        : fetch->misses      ? "waits for a line"
                                             : "is running";
    fprintf(stream, "  cycle %" PRIu64 ": fetch %s, with %" PRIu64 " queued and %u misses\n", backend->now, waits,
            fetch->uop_cursor - rob->tail, fetch->misses);
    fprintf(stream, "  %" PRIu64 " micro-ops and %" PRIu64 " stores are unfinished; %u accesses are under way\n",
            rob->tail - rob->head, backend->lsq.tail - backend->lsq.released, backend->memory.in_use);
    const struct uop *oldest = rob_uop(rob, rob->head);
    if (rob->head < rob->tail)
        fprintf(stream, "  the oldest is at %#" PRIx64 ", with address %#" PRIx64 "\n", oldest->pc,
                oldest->kind != UOP_COMPUTE ? oldest->address : 0);
    const struct bundle *next = frontend_bundle(backend->frontend, backend->dispatch.bundle);
    if (backend->dispatch.bundle < fetch->cursor && next->marks & BUNDLE_IS_MARKER && next->marker.kind == MARKER_WAIT)
        fprintf(stream, "  waits for thread %" PRIu32 " to pass point %" PRIu64 "\n", next->marker.thread,
                next->marker.value);
}
