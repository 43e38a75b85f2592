#include "cpu/functional/accesses.h"

static bool never_hits(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                       enum packet_cause cause, unsigned core) {
    (void)port, (void)address, (void)virtual_address, (void)pc, (void)cause, (void)core;
    return false;
}

struct entrance functional_entrance(struct port *port) {
    if (!port)
        return (struct entrance){0};
    uint32_t line_bytes = port->line_bytes ? port->line_bytes : LINE_WITHOUT_CACHE;
    return (struct entrance){port, port->ops->try_hit_untimed ? port->ops->try_hit_untimed : never_hits, line_bytes,
                             log2_floor(line_bytes)};
}

struct access {
    const struct entrance *to;
    uint64_t pc;
    enum packet_cause cause;
    bool untrained;
};

static struct packet packet_for(struct functional *walker, const struct access *access, uint64_t address,
                                uint64_t physical, uint64_t size) {
    return (struct packet){.address = physical,
                           .virtual_address = address,
                           .pc = access->pc,
                           .size = (uint16_t)size,
                           .core = walker->setup.core,
                           .space = walker->setup.space,
                           .kind = access->cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ,
                           .cause = (uint8_t)access->cause,
                           .flags = access->untrained ? PACKET_UNTRAINED : 0};
}

static NEVER_INLINE void send(struct functional *walker, const struct access *access, uint64_t address,
                              uint64_t physical, uint64_t size) {
    struct packet packet = packet_for(walker, access, address, physical, size);
    access->to->port->ops->functional(access->to->port, &packet);
}

void functional_send(struct functional *walker, const struct entrance *to, uint64_t address, uint64_t physical,
                     uint64_t size, uint64_t pc, enum packet_cause cause) {
    struct packet packet = packet_for(walker, &(struct access){to, pc, cause, false}, address, physical, size);
    to->port->ops->functional(to->port, &packet);
}

/* If any of its lines misses, all of them are looked up in the level below. */
static void access_once(struct functional *walker, const struct access *access, uint64_t address, uint64_t size) {
    struct port *port = access->to->port;
    uint64_t first_bytes = bytes_to_line_end(access->to, address), id = component_new_packet_id(walker->setup.owner);
    /* An access is no longer than a page, so it has at most two translations. */
    uint64_t last = address + size - 1, first_physical = functional_translate(walker, access->cause, address);
    uint64_t last_physical = functional_translate(walker, access->cause, last);
    bool any_missing = false;
    for (int pass = 0; pass < 2; pass++) {
        for (uint64_t offset = 0, bytes = first_bytes; offset < size; offset += bytes, bytes = port->line_bytes) {
            bool first_page = ((address + offset) ^ address) <= MAX_ACCESS_SIZE;
            uint64_t physical = first_page ? first_physical + offset : last_physical - (size - 1 - offset);
            bool present = port->ops->holds(port, physical);
            if (pass == 0) {
                any_missing |= !present;
                continue;
            }
            struct packet packet =
                packet_for(walker, access, address + offset, physical, min_u64(bytes, size - offset));
            packet.id = id;
            packet.flags |= PACKET_SPANNING;
            if (present && any_missing)
                port->ops->refetch(port, &packet);
            port->ops->functional(port, &packet);
        }
    }
}

static NEVER_INLINE void access_spanning(struct functional *walker, const struct access *access, uint64_t address,
                                         uint64_t size) {
    if (walker->setup.rules.spanning == SPANNING_ONCE && access->cause != CAUSE_PREFETCH) {
        access_once(walker, access, address, size);
        return;
    }
    do {
        uint64_t bytes = min_u64(size, bytes_to_line_end(access->to, address));
        send(walker, access, address, functional_translate(walker, access->cause, address), bytes);
        address += bytes;
        size -= bytes;
    } while (size && walker->setup.rules.spanning != SPANNING_FIRST);
}

static ALWAYS_INLINE void access_bytes_at(struct functional *walker, struct access access, uint64_t address,
                                          uint64_t size) {
    if (UNLIKELY(size > bytes_to_line_end(access.to, address))) {
        access_spanning(walker, &access, address, size);
        return;
    }
    uint64_t physical = functional_translate(walker, access.cause, address);
    if (access.cause == CAUSE_PREFETCH || access.untrained ||
        !functional_try_hit(walker, access.to, address, physical, access.pc, access.cause))
        send(walker, &access, address, physical, size);
}

/* Such a record acts on every cache in the machine. */
static void maintain(struct functional *walker, enum cache_upkeep upkeep, uint64_t address, uint64_t size) {
    do {
        uint64_t bytes = min_u64(size, MAX_ACCESS_SIZE + 1 - (address & MAX_ACCESS_SIZE));
        uint64_t physical = bytes ? functional_translate(walker, CAUSE_LOAD, address) : 0;
        for (size_t i = 0; i < walker->setup.cache_count; i++)
            walker->setup.caches[i]->ops->maintain(walker->setup.caches[i], upkeep, physical, bytes);
        address += bytes;
        size -= bytes;
    } while (size);
}

void functional_run_operand(struct functional *walker, uint64_t pc, struct operand operand, uint64_t address) {
    struct access access = {.to = &walker->data, .pc = pc, .cause = CAUSE_LOAD};
    uint64_t size = max_u64(operand.size, 1);
    if (UNLIKELY(!access.to->port))
        return;
    switch (operand.kind) {
    case ACCESS_STORE: access.cause = CAUSE_STORE; break;
    case ACCESS_MODIFY:
        if (walker->setup.rules.modify == MODIFY_BOTH) {
            access_bytes_at(walker, access, address, size);
            access.cause = CAUSE_STORE;
        }
        break;
    case ACCESS_PREFETCH:
        if (!walker->setup.rules.software_prefetches)
            return;
        access.cause = CAUSE_PREFETCH;
        break;
    case ACCESS_CLEAN:
    case ACCESS_INVALIDATE:
        maintain(walker, operand.kind == ACCESS_CLEAN ? UPKEEP_CLEAN : UPKEEP_INVALIDATE, address, operand.size);
        return;
    default: access.untrained = operand.kind == ACCESS_MISC;
    }
    access_bytes_at(walker, access, address, size);
}

void functional_fetch(struct functional *walker, uint64_t address, uint64_t size) {
    access_bytes_at(walker, (struct access){.to = &walker->fetch, .pc = address, .cause = CAUSE_FETCH}, address, size);
}
