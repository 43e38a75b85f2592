#include "cpu/backend/backend.h"
#include "cpu/backend/issue.h"
#include "kernel/probe.h"

#include <inttypes.h>

static void join(struct memory *memory, struct access_list *list, uint32_t index) {
    memory->accesses[index].next = 0;
    *(list->first ? &memory->accesses[list->last].next : &list->first) = index;
    list->last = index;
}

static void set_timer(struct backend *backend, uint32_t index, uint64_t cycle) {
    timers_add(&backend->timers, (struct timer){cycle, (uint32_t)backend->memory.accesses[index].uop, index});
}

static bool is_optional(enum access_owner owner) {
    return owner != FOR_UOP && owner != FOR_STORE;
}

struct access *memory_open(struct backend *backend, uint64_t cycle, enum access_owner owner, uint64_t uop) {
    struct memory *memory = &backend->memory;
    if (is_optional(owner) && !memory->spare)
        return NULL;
    uint32_t index = memory->free;
    assert(index && "the pool covers every entry of the load and store queues");
    memory->free = memory->accesses[index].next;
    memory->in_use++;
    memory->spare -= is_optional(owner);
    memory->last_slow = backend->rob.tail;
    memory->accesses[index].uop = uop;
    set_timer(backend, index, cycle);
    return &memory->accesses[index];
}

static void release(struct memory *memory, uint32_t index) {
    memory->spare += is_optional(memory->accesses[index].owner);
    memory->accesses[index].next = memory->free;
    memory->free = index;
    memory->in_use--;
}

static unsigned bytes_in_line(const struct memory *memory, const struct access *access) {
    return (unsigned)min_u64(access->size, memory->line_mask + 1 - (access->address & memory->line_mask));
}

/* The access's present line has its data in `cycle`. If it has another line, that one starts in `next_start`. */
static void finish_line(struct backend *backend, uint32_t index, uint64_t cycle, uint64_t next_start) {
    struct access *access = &backend->memory.accesses[index];
    unsigned bytes = bytes_in_line(&backend->memory, access);
    if (UNLIKELY(bytes < access->size)) {
        access->address += bytes;
        access->size -= bytes;
        access->physical = UNTRANSLATED;
        access->has_data = false;
        set_timer(backend, index, next_start);
        return;
    }
    if (UNLIKELY(backend->memory.in_use == backend->memory.limit))
        backend->memory.room_from = cycle;
    if (access->owner == FOR_UOP)
        issue_take_data(backend, access->uop, cycle, access->level);
    else if (access->owner == FOR_STORE)
        drain_take_answer(backend, access->detail, cycle);
    else if (access->owner == FOR_STRAY)
        staged_take_stray_data(backend, cycle);
    else if (access->owner == FOR_POLL)
        backend->waiting.is_reading = false;
    else
        speculation_take_data(backend, access->uop, access->detail, cycle);
    release(&backend->memory, index);
}

static bool send(struct backend *backend, struct port *port, enum packet_kind kind, uint32_t index) {
    struct access *access = &backend->memory.accesses[index];
    if (port_is_blocked(port, CHANNEL_REQUEST))
        return false;
    access->cycle = backend->now;
    struct packet packet = backend_packet(backend, kind, access->cause, access->address, access->physical, access->pc);
    packet.tag = index;
    packet.size = (uint16_t)bytes_in_line(&backend->memory, access);
    DEBUG_LOG(backend->component, DEBUG_CORE, "%#" PRIx64 " asks the %s for %#" PRIx64, access->pc,
              kind == PACKET_TRANSLATE ? "MMU" : "cache", access->address);
    return port_send(port, &packet);
}

/* Drops a wrong-path load whose branch has resolved. */
static bool is_squashed(struct backend *backend, uint32_t index) {
    const struct access *access = &backend->memory.accesses[index];
    if (LIKELY(access->owner != FOR_WRONG_PATH) || speculation_is_running(backend, access->uop))
        return false;
    release(&backend->memory, index);
    return true;
}

/* These two return false if the access must wait for the port. It may hit, but not send, before those that wait. */

static bool try_cache(struct backend *backend, uint32_t index, bool first_in_line) {
    struct memory *memory = &backend->memory;
    const struct access *access = &memory->accesses[index];
    if (UNLIKELY(access->owner == FOR_PREFETCH)) { /* only a hint: dropped rather than kept waiting */
        send(backend, &memory->cache_port, PACKET_READ, index);
        release(memory, index);
        return true;
    }
    if (backend_probe(backend, &memory->cache_port, access->physical, access->address, access->pc, access->cause,
                      backend->now)) {
        finish_line(backend, index, backend->now + memory->hit_latency, backend->now + 1);
        return true;
    }
    return first_in_line &&
           send(backend, &memory->cache_port, access->cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ, index);
}

static bool try_mmu(struct backend *backend, uint32_t index, bool first_in_line) {
    struct memory *memory = &backend->memory;
    struct access *access = &memory->accesses[index];
    if (access->physical == UNTRANSLATED && !mmu_try(backend->mmu, MMU_DATA, access->address, &access->physical))
        return first_in_line && send(backend, &memory->mmu_port, PACKET_TRANSLATE, index);
    if (!try_cache(backend, index, !memory->waiting_for_cache.first))
        join(memory, &memory->waiting_for_cache, index);
    return true;
}

void memory_advance(struct backend *backend, uint32_t index) {
    struct memory *memory = &backend->memory;
    const struct access *access = &memory->accesses[index];
    if (access->has_data)
        finish_line(backend, index, access->cycle, access->cycle + 1);
    else if (!is_squashed(backend, index) && !try_mmu(backend, index, !memory->waiting_for_mmu.first))
        join(memory, &memory->waiting_for_mmu, index);
}

static ALWAYS_INLINE void retry_list(struct backend *backend, struct access_list *list, const struct port *port,
                                     bool (*attempt)(struct backend *, uint32_t, bool)) {
    while (UNLIKELY(list->first && !port_is_blocked(port, CHANNEL_REQUEST))) {
        uint32_t next = backend->memory.accesses[list->first].next;
        if (!is_squashed(backend, list->first) && !attempt(backend, list->first, true))
            return;
        list->first = next;
    }
}

void memory_run(struct backend *backend) {
    struct memory *memory = &backend->memory;
    retry_list(backend, &memory->waiting_for_cache, &memory->cache_port, try_cache);
    retry_list(backend, &memory->waiting_for_mmu, &memory->mmu_port, try_mmu);
    while (memory->answered.first) {
        uint32_t index = memory->answered.first;
        const struct access *access = &memory->accesses[index];
        memory->answered.first = access->next;
        /* Data only gives a time, which may be known early. A translation leads to a packet, which may not. */
        if (access->cycle <= backend->now + (access->has_data ? HIT_LEAD : 0))
            memory_advance(backend, index);
        else
            set_timer(backend, index, access->cycle);
    }
}

static NEVER_INLINE void report_wait(const struct backend *backend, const struct access *access, bool translates,
                                     const struct packet *answer, uint64_t cycle) {
    const char *stage = translates ? "translate" : access->cause == CAUSE_STORE ? "store" : "load";
    PROBE(backend->component, spent, backend->component, answer, stage, 0, access->cycle * backend->period,
          cycle * backend->period);
}

static void receive_at(struct port *port, const struct packet *answer, tick_t when) {
    struct backend *backend = backend_of(port->owner);
    struct memory *memory = &backend->memory;
    bool translates = port == &memory->mmu_port;
    if (answer->cause == CAUSE_PREFETCH && !translates)
        return;
    struct access *access = &memory->accesses[answer->tag];
    uint64_t cycle = component_cycle_at(port->owner, when);
    if (UNLIKELY(port->owner->probes))
        report_wait(backend, access, translates, answer, cycle);
    access->cycle = cycle;
    if (!translates) {
        access->has_data = true;
        access->level = (uint8_t)max_u64(access->level, answer->level);
    } else {
        access->physical = answer->address;
        if (access->owner == FOR_UOP) {
            rob_entry(&backend->rob, access->uop)->missed_tlb = true;
            wakeup_waiter(&backend->wakeup, access->uop)->translated = cycle;
        }
    }
    if (!memory->answered.first)
        backend_wake(backend);
    join(memory, &memory->answered, answer->tag);
}

static bool receive(struct port *port, const struct packet *packet) {
    if (packet_channel(packet) == CHANNEL_RESPONSE)
        receive_at(port, packet, component_now(port->owner));
    return true;
}

static void retry(struct port *port, enum channel channel) {
    (void)channel;
    backend_wake(backend_of(port->owner));
}

static void lose_line(struct port *port, uint64_t address) {
    waiting_lose_line(backend_of(port->owner), address);
}

uint64_t memory_init(struct memory *memory, struct component *core, const struct core_config *config) {
    static const struct port_ops ops = {
        .receive = receive, .receive_at = receive_at, .retry = retry, .lose_line = lose_line};
    /* Squashed loads stay until they are answered, so they get room beyond one wrong path's. */
    memory->spare = (uint32_t)(2 * config->load_queue);
    uint64_t count = config->load_queue + config->store_queue + config->store_buffer + memory->spare;
    memory->accesses = component_state(core, count + 1, sizeof *memory->accesses);
    for (; memory->free < count; memory->free++)
        memory->accesses[memory->free + 1].next = memory->free;
    memory->limit = config->pending_accesses ? (uint32_t)config->pending_accesses : UINT32_MAX;
    KEEP_STATE(core, memory, accesses);
    port_init(&memory->cache_port, core, &ops, 0);
    port_init(&memory->mmu_port, core, &ops, 0);
    return count;
}
