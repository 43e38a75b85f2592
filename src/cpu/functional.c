/* The untimed walker: it passes the front end's micro-ops through the TLBs and caches in program order, with no clock.
 * Reading them trains the predictors and the decoded-instruction cache, as it does for a timed run. */
#include "cpu/internal.h"

static void touch(struct backend *backend, enum packet_cause cause, uint64_t pc, uint64_t address, unsigned size) {
    bool fetches = cause == CAUSE_FETCH;
    struct port *cache = (fetches ? &backend->fetch.cache_port : &backend->memory.cache_port)->peer;
    uint64_t physical = mmu_translate_functional(backend->mmu, fetches ? MMU_FETCH : MMU_DATA, address);
    struct packet packet =
        backend_packet(backend, cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ, cause, address, physical, pc);
    packet.size = (uint16_t)size;
    cache->ops->functional(cache, &packet);
}

static void walk_access(struct backend *backend, const struct uop *uop) {
    uint64_t line_mask = backend->memory.line_mask;
    for (uint64_t address = uop->address, left = uop->size; left;) {
        uint64_t bytes = min_u64(left, line_mask + 1 - (address & line_mask));
        touch(backend, uop->kind == UOP_LOAD ? CAUSE_LOAD : CAUSE_STORE, uop->pc, address, (unsigned)bytes);
        address += bytes;
        left -= bytes;
    }
}

static void walk_bundles(struct core *core) {
    struct backend *backend = &core->backend;
    const struct frontend *frontend = &core->frontend;
    uint64_t number = backend->rob.tail;
    for (uint64_t place = backend->fetch.cursor; place < frontend->stream.bundle_tail; place++) {
        const struct bundle *bundle = frontend_bundle(frontend, place);
        if (bundle->marks & BUNDLE_IS_MARKER)
            sync_pass_at_once(&core->component, bundle->marker);
        if (bundle->marks & BUNDLE_READS_LINE)
            touch(backend, CAUSE_FETCH, bundle->address, bundle->address, 1);
        for (; number < bundle->end; number++) {
            const struct uop *uop = frontend_uop(frontend, number);
            if (uop->kind != UOP_COMPUTE && uop->kind != UOP_PREFETCH)
                walk_access(backend, uop);
        }
    }
}

bool core_warm(struct core *core, uint64_t count, struct error *error) {
    struct backend *backend = &core->backend;
    uint64_t first_uop = backend->rob.tail, first_bundle = backend->fetch.cursor;
    assert(core->frontend.stream.uop_tail == first_uop && "the timed core has read nothing ahead");
    for (bool ended = false; count && !ended;) {
        uint64_t before = count;
        if (!frontend_read_exactly(&core->frontend, &count, first_uop + backend->read_ahead - MAX_STEP_UOPS,
                                   first_bundle + backend->fetch.mask - MAX_STEP_BUNDLES - 1, &ended, error))
            return false;
        walk_bundles(core);
        frontend_discard(&core->frontend, first_uop, first_bundle);
        backend->accounts.warmed += before - count;
    }
    return true;
}
