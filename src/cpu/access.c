#include "cpu/access.h"

#include "cpu/drain.h"
#include "kernel/probe.h"

#include <inttypes.h>

enum { AGE_BITS = 14 };

static void agenda_add(struct core *core, uint64_t cycle, uint64_t age, struct agenda_item item) {
    item.key = cycle << AGE_BITS | (age & low_mask(AGE_BITS));
    size_t at = core->window.agenda_count++;
    for (; at && core->agenda[(at - 1) / 2].key > item.key; at = (at - 1) / 2)
        core->agenda[at] = core->agenda[(at - 1) / 2];
    core->agenda[at] = item;
}

static struct agenda_item agenda_take(struct core *core) {
    struct agenda_item *heap = core->agenda, first = heap[0], moved = heap[--core->window.agenda_count];
    size_t at = 0, count = core->window.agenda_count;
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += heap[child + 1].key < heap[child].key; /* past the end lies `moved` itself */
        if (heap[child].key >= moved.key)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return first;
}

static uint64_t next_in_heap(const struct core *core) {
    return core->window.agenda_count ? core->agenda[0].key >> AGE_BITS : NEVER;
}

uint64_t agenda_next(const struct core *core) {
    return min_u64(next_in_heap(core), core->window.answered_in);
}

void agenda_add_instruction(struct core *core, uint64_t number, uint64_t cycle) {
    agenda_add(core, cycle, number, (struct agenda_item){.place = (uint32_t)(number & core->mask)});
    core_plan(core, cycle);
}

static void agenda_add_access(struct core *core, uint32_t index, uint64_t cycle) {
    agenda_add(core, cycle, core->accesses[index].number, (struct agenda_item){.access = index});
}

struct access *access_defer(struct core *core, uint64_t number, uint64_t cycle) {
    uint32_t index = core->window.free_access;
    assert(index && "the pool covers every queue entry");
    core->window.free_access = core->accesses[index].next;
    core->window.accesses++;
    agenda_add(core, cycle, number, (struct agenda_item){.access = index});
    core_plan_in_stretch(core, cycle);
    return &core->accesses[index];
}

/* The access has all its data in `cycle`. */
static ALWAYS_INLINE void finish(struct core *core, uint32_t index, uint64_t cycle) {
    struct access *access = &core->accesses[index];
    if (access->owner == FOR_INSTRUCTION)
        issue_take_data(core, access->number, cycle, access->level);
    else
        drain_take_answer(core, access, cycle);
    access->next = core->window.free_access;
    core->window.free_access = index;
    core->window.accesses--;
}

/* The access's present line has its data in `cycle`. */
static void finish_line(struct core *core, uint32_t index, uint64_t cycle) {
    struct access *access = &core->accesses[index];
    unsigned bytes = bytes_in_line(core, access);
    if (bytes < access->size) {
        access->address += bytes;
        access->size -= bytes;
        access->translated = access->answered = false;
        agenda_add_access(core, index, core->window.now + 1);
        core_plan(core, core->window.now + 1);
        return;
    }
    finish(core, index, cycle);
}

static bool send(struct core *core, enum core_port port, enum packet_kind kind, uint32_t index) {
    struct access *access = &core->accesses[index];
    if (port_is_blocked(&core->ports[port], CHANNEL_REQUEST))
        return false;
    access->sent = core->window.now;
    struct packet packet = core_packet(core, kind, access->cause, index);
    packet.address = access->physical;
    packet.virtual_address = access->address;
    packet.pc = access->pc;
    packet.size = (uint16_t)bytes_in_line(core, access);
    DEBUG_LOG(&core->component, DEBUG_CORE, "%#" PRIx64 " asks the %s for %#" PRIx64, access->pc,
              port == PORT_DATA ? "cache" : "MMU", access->address);
    return port_send(&core->ports[port], &packet);
}

static void join(struct core *core, struct access_list *list, uint32_t index) {
    core->accesses[index].next = 0;
    *(list->first ? &core->accesses[list->last].next : &list->first) = index;
    list->last = index;
}

/* Returns false if the access must wait for the port; it may not pass those that already do. */
static bool try_cache(struct core *core, uint32_t index, bool first_in_line) {
    const struct access *access = &core->accesses[index];
    uint64_t now = core->window.now;
    if (access_ask_for_hit(core, access->physical, access->address, access->pc, access->cause, now)) {
        finish_line(core, index, now + core->timing.data_hit_latency);
        return true;
    }
    return first_in_line && send(core, PORT_DATA, access->cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ, index);
}

static void go_to_cache(struct core *core, uint32_t index) {
    if (!try_cache(core, index, !core->window.waiting_for_cache.first))
        join(core, &core->window.waiting_for_cache, index);
}

static bool translate(struct core *core, struct access *access) {
    return access->translated = access->translated || mmu_try(core->mmu, MMU_DATA, access->address, &access->physical);
}

static bool try_mmu(struct core *core, uint32_t index, bool first_in_line) {
    if (!translate(core, &core->accesses[index]))
        return first_in_line && send(core, PORT_DATA_MMU, PACKET_TRANSLATE, index);
    go_to_cache(core, index);
    return true;
}

static void advance(struct core *core, uint32_t index) {
    struct access *access = &core->accesses[index];
    if (access->answered) {
        finish_line(core, index, core->window.now);
    } else if (UNLIKELY(access->cause == CAUSE_PREFETCH)) { /* only a hint: dropped rather than kept waiting */
        if (translate(core, access))
            send(core, PORT_DATA, PACKET_READ, index);
        finish_line(core, index, core->window.now + 1);
    } else if (!try_mmu(core, index, !core->window.waiting_for_mmu.first)) {
        join(core, &core->window.waiting_for_mmu, index);
    }
}

static ALWAYS_INLINE void retry_list(struct core *core, struct access_list *list, enum core_port port,
                                     bool (*attempt)(struct core *, uint32_t, bool)) {
    while (UNLIKELY(list->first && !port_is_blocked(&core->ports[port], CHANNEL_REQUEST))) {
        uint32_t next = core->accesses[list->first].next;
        if (!attempt(core, list->first, true))
            return;
        list->first = next;
    }
}

static void finish_answered(struct core *core) {
    struct window *window = &core->window;
    for (uint32_t index = window->answered, next; index; index = next) {
        next = core->accesses[index].next;
        finish(core, index, window->now);
    }
    window->answered = 0;
    window->answered_in = NEVER;
}

void agenda_run(struct core *core) {
    retry_list(core, &core->window.waiting_for_cache, PORT_DATA, try_cache);
    retry_list(core, &core->window.waiting_for_mmu, PORT_DATA_MMU, try_mmu);
    if (core->window.answered_in <= core->window.now)
        finish_answered(core);
    while (next_in_heap(core) <= core->window.now) {
        struct agenda_item item = agenda_take(core);
        if (LIKELY(item.access))
            advance(core, item.access);
        else
            issue_wake(core, item.place);
    }
}

static NEVER_INLINE void report_wait(struct core *core, const struct port *port, const struct packet *answer,
                                     tick_t when) {
    const struct access *access = &core->accesses[answer->tag];
    const char *stage = port->index == PORT_DATA_MMU ? "translate" : access->cause == CAUSE_STORE ? "store" : "load";
    PROBE(port->owner, spent, port->owner, answer, stage, 0, access->sent * core->timing.period,
          component_cycle_at(port->owner, when) * core->timing.period);
}

static NEVER_INLINE void take_translation(struct core *core, const struct packet *answer, tick_t when) {
    struct access *access = &core->accesses[answer->tag];
    uint64_t cycle = core_wake_at(core, when);
    access->translated = true;
    access->physical = answer->address;
    if (access->owner == FOR_INSTRUCTION) {
        parked_at(core, access->number)->translated = cycle;
        entry_at(core, access->number)->notes.marks |= MARK_MISSED_TLB;
    }
    agenda_add_access(core, answer->tag, cycle);
}

static NEVER_INLINE void take_first_data(struct core *core, uint32_t index, bool finishes, tick_t when) {
    struct window *window = &core->window;
    uint64_t cycle = core_wake_at(core, when);
    if (finishes && !window->answered) {
        core->accesses[index].next = 0;
        window->answered = index;
        window->answered_in = cycle;
    } else {
        core->accesses[index].answered = true;
        agenda_add_access(core, index, cycle);
    }
}

/* A line's answers come together and may be finished in any order, so most need no place in the heap. */
static ALWAYS_INLINE void take_data(struct core *core, const struct packet *answer, tick_t when) {
    struct window *window = &core->window;
    struct access *access = &core->accesses[answer->tag];
    bool finishes = answer->size == access->size;
    access->level = (uint8_t)max_u64(access->level, answer->level);
    if (finishes && window->answered && window->answered_in * core->timing.period == when) {
        access->next = window->answered;
        window->answered = answer->tag;
    } else {
        take_first_data(core, answer->tag, finishes, when);
    }
}

static void receive_at(struct port *port, const struct packet *packet, tick_t when) {
    struct core *core = (struct core *)port->owner;
    if (packet->cause == CAUSE_PREFETCH)
        return;
    if (UNLIKELY(core->component.probes))
        report_wait(core, port, packet, when);
    if (port->index == PORT_DATA)
        take_data(core, packet, when);
    else
        take_translation(core, packet, when);
}

static bool receive(struct port *port, const struct packet *packet) {
    if (packet_channel(packet) == CHANNEL_RESPONSE)
        receive_at(port, packet, component_now(port->owner));
    return true;
}

static void retry(struct port *port, enum channel channel) {
    (void)channel;
    core_wake((struct core *)port->owner);
}

const struct port_ops data_port_ops = {.receive = receive, .receive_at = receive_at, .retry = retry};
