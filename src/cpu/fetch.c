#include "cpu/fetch.h"

#include "cpu/reader.h"
#include "cpu/retire.h"
#include "kernel/probe.h"

#include <inttypes.h>

enum {
    NOT_AWAITED = INT32_MAX, /* a tag; the others are places in the ring */
    WRONG_PATH_INSTRUCTION_BYTES = 4,
    MARKS_THAT_REDIRECT = MARK_FIXED_AT_DECODE | MARK_HOLDS_FETCH,
    PREFETCHES_PER_LINE = 2, /* while fetch hits; the predictor gains one line on it each time */
};

static bool wait_until(struct core *core, uint64_t cycle) {
    core->fetch.wake = cycle;
    core_plan(core, cycle);
    return fetch_wait_for(core, FETCH_FOR_CYCLE);
}

static bool send(struct core *core, enum core_port port, enum packet_kind kind, enum packet_cause cause,
                 uint64_t address, uint64_t physical, uint32_t tag) {
    struct packet packet = core_packet(core, kind, cause, tag);
    packet.address = physical;
    packet.virtual_address = packet.pc = address;
    packet.size = 1;
    return !port_is_blocked(&core->ports[port], CHANNEL_REQUEST) && port_send(&core->ports[port], &packet);
}

static ALWAYS_INLINE bool hits(struct core *core, uint64_t physical, uint64_t address, uint64_t cycle) {
    tick_t when = cycle * core->timing.period;
    return lease_hit(core->fetch_leases, physical, CAUSE_FETCH, when) ||
           core->fetch_hits(core->ports[PORT_FETCH].peer, physical, address, address, CAUSE_FETCH, when);
}

static uint64_t last_byte(const struct uop *uop) {
    return uop->pc + uop->length - 1;
}

/* Asks for the lines that lie ahead on the predicted path, which ends at a misprediction. */
static void prefetch_ahead(struct core *core, unsigned most) {
    struct fetch *fetch = &core->fetch;
    uint64_t end = min_u64(core->reader.tail, fetch->cursor + 1 + core->config.fetch_prefetch);
    fetch->prefetched = max_u64(fetch->prefetched, fetch->cursor + 1);
    for (; most && fetch->prefetched < end; fetch->prefetched++) {
        if (entry_at(core, fetch->prefetched - 1)->notes.marks & MARKS_THAT_REDIRECT)
            return;
        const struct entry *entry = entry_at(core, fetch->prefetched);
        const struct uop *uop = entry->uop;
        uint64_t physical;
        if (entry->notes.marks & (MARK_NEEDS_LINE | MARK_NEEDS_NEXT_LINE) &&
            mmu_try(core->mmu, MMU_FETCH, last_byte(uop), &physical)) {
            send(core, PORT_FETCH, PACKET_READ, CAUSE_PREFETCH, last_byte(uop), physical, NOT_AWAITED);
            most--;
        }
    }
}

/* Returns whether the line has been asked for or found; if not, fetch is waiting. */
static bool read_line(struct core *core, struct entry *entry, uint64_t address, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    uint64_t now = core->window.now;
    if (cycle > now + (core->config.fetch_prefetch ? 0 : LOOKAHEAD))
        return wait_until(core, cycle);
    fetch->translated = fetch->translated || mmu_try(core->mmu, MMU_FETCH, address, &fetch->physical);
    bool hit = fetch->translated && hits(core, fetch->physical, address, cycle);
    if (UNLIKELY(!hit)) {
        if (cycle > now)
            return wait_until(core, cycle);
        entry->notes.front = STALL_FETCH;
        if (!fetch->translated) {
            bool asked = send(core, PORT_FETCH_MMU, PACKET_TRANSLATE, CAUSE_FETCH, address, address, 0);
            return fetch_wait_for(core, asked ? FETCH_FOR_TRANSLATION : FETCH_FOR_RETRY);
        }
        if (!send(core, PORT_FETCH, PACKET_READ, CAUSE_FETCH, address, fetch->physical,
                  (uint32_t)(entry - core->entries)))
            return fetch_wait_for(core, FETCH_FOR_RETRY);
        DEBUG_LOG(&core->component, DEBUG_CORE, "fetch of %#" PRIx64 " misses", address);
        fetch->misses++;
        core->lines_asked[entry - core->entries] = now;
        entry->ready |= NEVER;
    }
    fetch->translated = false;
    if (UNLIKELY(core->config.fetch_prefetch))
        prefetch_ahead(core, hit ? PREFETCHES_PER_LINE : UINT32_MAX);
    return true;
}

/* The wrong path is followed as far as the line after the branch's. Any further, it has likely met a taken branch. */
static void fall_through(struct core *core, const struct uop *branch) {
    struct fetch *fetch = &core->fetch;
    uint64_t address = (last_byte(branch) | core->timing.line_mask) + 1;
    uint64_t between = (address - last_byte(branch) - 1) / WRONG_PATH_INSTRUCTION_BYTES;
    if (fetch->stray_cycle != NEVER || !mmu_try(core->mmu, MMU_FETCH, address, &fetch->stray_physical))
        return;
    uint64_t width = core->timing.fetch_width;
    fetch->stray_address = address;
    fetch->stray_cycle = fetch->slot / FETCH_PLACES + (fetch->slot % FETCH_PLACES + between + width - 1) / width;
    if (fetch->stray_cycle <= core->window.now + LOOKAHEAD &&
        hits(core, fetch->stray_physical, address, fetch->stray_cycle))
        fetch->stray_cycle = NEVER;
    core_plan(core, fetch->stray_cycle);
}

static void redirect_at_decode(struct core *core, const struct entry *entry) {
    if (core->fetch.misses) {
        core->fetch.penalty = core->config.decode_redirect_penalty;
        fetch_wait_for(core, FETCH_FOR_ALL_LINES);
    } else {
        fetch_resume(core, entry->ready - core->timing.decode_latency + core->config.decode_redirect_penalty);
    }
}

/* Marks are cleared as they are dealt with, so that this can start again after a wait. */
void fetch_marked(struct core *core, struct entry *entry) {
    struct fetch *fetch = &core->fetch;
    const struct uop *uop = entry->uop;
    uint16_t *marks = &entry->notes.marks;
    fetch->slot = fetch_slot_now(core, entry);
    uint64_t cycle = fetch->slot / FETCH_PLACES;

    if (*marks & MARK_NEEDS_LINE) {
        if (!read_line(core, entry, uop->pc, cycle))
            return;
        *marks &= ~MARK_NEEDS_LINE;
    }
    if (UNLIKELY(*marks & (MARK_STRADDLES | MARK_NEEDS_NEXT_LINE))) {
        if (entry->ready >= NEVER && *marks & MARK_NEEDS_NEXT_LINE) {
            fetch_wait_for(core, FETCH_FOR_ALL_LINES);
            return;
        }
        if (*marks & MARK_STRADDLES)
            fetch->slot = ++cycle * FETCH_PLACES;
        *marks &= ~MARK_STRADDLES;
        if (*marks & MARK_NEEDS_NEXT_LINE && !read_line(core, entry, last_byte(uop), cycle))
            return;
    }

    entry->ready += cycle;
    fetch->slot++;
    fetch->cursor++;
    if (*marks & MARK_FALLS_THROUGH && !fetch->misses)
        fall_through(core, uop);
    if (*marks & MARK_HOLDS_FETCH)
        fetch_wait_for(core, FETCH_FOR_BRANCH);
    else if (UNLIKELY(*marks & MARK_FIXED_AT_DECODE))
        redirect_at_decode(core, entry);
    else if (UNLIKELY(fetch->misses >= core->config.fetch_misses))
        fetch_wait_for(core, FETCH_FOR_A_LINE);
}

static NEVER_INLINE void refill(struct core *core) {
    struct fetch *fetch = &core->fetch;
    reader_fill(core);
    retire_notice_new_count(core); /* a source may set one when it finds its own end */
    bool stopped_short = core->reader.tail < core->window.next + core->timing.read_ahead;
    fetch->refill_at = core->reader.tail - (stopped_short ? 0 : core->config.fetch_prefetch);
    if (fetch->cursor == core->reader.tail)
        fetch_wait_for(core, FETCH_FOR_READER);
}

/* What read_line would do, if the line is leased. Otherwise it leaves the rest to read_line. */
static ALWAYS_INLINE bool read_leased_line(struct core *core, const struct entry *entry, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    uint64_t physical;
    if (cycle > core->window.now + LOOKAHEAD || !mmu_try_shortcut(core->mmu, MMU_FETCH, entry->uop->pc, &physical))
        return false;
    if (LIKELY(lease_hit(core->fetch_leases, physical, CAUSE_FETCH, cycle * core->timing.period)))
        return true;
    fetch->physical = physical;
    fetch->translated = true;
    return false;
}

/* The entries from the cursor on that need only a slot and perhaps a hit, and then the one that needs more. */
static void fetch_usual(struct core *core, uint64_t end) {
    struct fetch *fetch = &core->fetch;
    struct entry *first = entry_at(core, fetch->cursor), *entry = first;
    const struct entry *last = first + side_by_side(core, fetch->cursor, end);
    bool may_hit = !fetch->translated && !core->config.fetch_prefetch && fetch->misses < core->config.fetch_misses;
    unsigned unusual = MARKS_FOR_FETCH & ~(MARK_NEW_GROUP | (may_hit ? MARK_NEEDS_LINE : 0));
    uint64_t slot = max_u64(fetch->slot, core->window.now * FETCH_PLACES);
    do {
        uint64_t own = fetch_slot(core, entry, slot);
        if (UNLIKELY(!fetch_is_plain(entry)) &&
            (entry->notes.marks & unusual || !read_leased_line(core, entry, own / FETCH_PLACES)))
            break;
        entry->ready += own / FETCH_PLACES;
        slot = own + 1;
    } while (++entry < last);
    fetch->slot = slot;
    fetch->cursor += (uint64_t)(entry - first);
    if (entry < last)
        fetch_marked(core, entry);
}

/* While fetch runs, its queue is full, and each dispatch makes room for one more. */
static void plan_dispatch(struct core *core) {
    const struct fetch *fetch = &core->fetch;
    struct window *window = &core->window;
    uint64_t end = fetch->cursor;
    if (fetch->reach)
        end = min_u64(max_u64(fetch->refill_at, end), (end | core->mask) + 1) - fetch->reach + 1;
    window->run_end = window->next + side_by_side(core, window->next, min_u64(end, window->next_marker));
    window->fetch_lead = fetch->reach ? entry_at(core, fetch->cursor) - entry_at(core, window->next) : 0;
}

void fetch_run(struct core *core) {
    struct fetch *fetch = &core->fetch;
    while (fetch_has_room(core)) {
        if (fetch->cursor >= fetch->refill_at)
            refill(core);
        else
            fetch_usual(core, min_u64(fetch->refill_at, core->window.next + fetch->reach));
    }
    plan_dispatch(core);
}

void fetch_serve(struct core *core) {
    struct fetch *fetch = &core->fetch;
    if (UNLIKELY(fetch->stray_cycle <= core->window.now)) {
        send(core, PORT_FETCH, PACKET_READ, CAUSE_FETCH, fetch->stray_address, fetch->stray_physical, NOT_AWAITED);
        fetch->stray_cycle = NEVER;
    }
    if (fetch->wake <= core->window.now)
        fetch_resume(core, core->window.now);
    fetch_run(core);
    core_plan(core, min_u64(fetch->wake, fetch->stray_cycle));
}

/* Resumes in the core's own step, since that may send packets. */
static void resume_at(struct core *core, uint64_t cycle) {
    core->fetch.wait = FETCH_FOR_CYCLE;
    core->fetch.wake = cycle;
}

static void take_line(struct core *core, uint64_t place, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    struct entry *entry = entry_at(core, place);
    bool awaits_next_line = fetch->wait == FETCH_FOR_ALL_LINES && entry->notes.marks & MARK_NEEDS_NEXT_LINE &&
                            entry == entry_at(core, fetch->cursor);
    entry->ready = awaits_next_line ? entry->ready - NEVER : cycle + core->timing.decode_latency;
    fetch->misses--;
    if (fetch->wait == FETCH_FOR_A_LINE || (fetch->wait == FETCH_FOR_ALL_LINES && !fetch->misses)) {
        resume_at(core, cycle + fetch->penalty);
        fetch->penalty = 0;
    }
}

static bool receive(struct port *port, const struct packet *packet) {
    struct core *core = (struct core *)port->owner;
    if (packet_channel(packet) != CHANNEL_RESPONSE || packet->tag == NOT_AWAITED)
        return true;
    uint64_t cycle = core_wake(core);
    if (port->index == PORT_FETCH) {
        PROBE(port->owner, spent, port->owner, packet, "fetch", 0, core->lines_asked[packet->tag] * core->timing.period,
              cycle * core->timing.period);
        take_line(core, packet->tag, cycle);
    } else {
        core->fetch.physical = packet->address;
        core->fetch.translated = true;
        resume_at(core, cycle);
    }
    return true;
}

static void retry(struct port *port, enum channel channel) {
    struct core *core = (struct core *)port->owner;
    if (channel == CHANNEL_REQUEST && core->fetch.wait == FETCH_FOR_RETRY)
        resume_at(core, core_wake(core));
}

const struct port_ops fetch_port_ops = {.receive = receive, .retry = retry};
