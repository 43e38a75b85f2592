#include "machine/cache_only_core.h"

#include "cache/upkeep.h"
#include "machine/cache_only_planner.h"

enum { SPACE_SHIFT = 48 };

static const struct stat_counter counters[] = {
#define STAT(...) STAT_ROW(struct stand_in_stats, __VA_ARGS__)
#include "machine/cache_only_stats.def"
#undef STAT
    {0},
};
const struct stat_table cache_only_stat_table = {counters, NULL, sizeof(struct stand_in_stats)};

/* Only now do the caches know what depends on them. */
static void start_up(struct component *component) {
    struct stand_in *core = (struct stand_in *)component;
    core->planner = planner_create(core);
}

static void destroy(struct component *component) {
    planner_destroy(((struct stand_in *)component)->planner);
}

static void fire(struct component *component, struct event *event) {
    (void)component, (void)event;
}

static struct entrance entrance_to(struct cache *cache) {
    struct port *port = cache ? cache_upper_port(cache, 0) : NULL;
    return (struct entrance){port, port ? log2_floor(port->line_bytes) : 0};
}

struct stand_in *stand_in_create(const struct placement *placement, const struct cache_only_setup *setup,
                                 const struct trace_info *info, unsigned number) {
    static const struct component_ops ops = {.startup = start_up, .fire = fire, .destroy = destroy};
    struct stand_in *core = component_create(placement, &ops, sizeof *core);
    core->parts = setup->cores[number];
    core->setup = setup;
    core->rules = *setup->counting;
    core->space_bits = (uint64_t)core->parts.space << SPACE_SHIFT;
    core->number = (uint8_t)number;
    if (core->rules.fetches == FETCHES_NONE || !(info->facts & TRACE_HAS_PCS))
        core->parts.fetch = NULL;
    core->fetch = entrance_to(core->parts.fetch);
    core->data = entrance_to(core->parts.data);
    component_add_stats(&core->component, "core", &cache_only_stat_table, &core->stats);
    return core;
}

static ALWAYS_INLINE uint64_t translate(struct stand_in *core, enum packet_cause cause, uint64_t address) {
    if (!core->parts.mmu)
        return address ^ core->space_bits;
    return mmu_translate_functional(core->parts.mmu, cause == CAUSE_FETCH ? MMU_FETCH : MMU_DATA, address);
}

struct access {
    struct port *port;
    uint64_t pc;
    enum packet_cause cause;
    bool untrained;
};

static struct packet packet_for(struct stand_in *core, const struct access *access, uint64_t address, uint64_t physical,
                                uint64_t size) {
    return (struct packet){.address = physical,
                           .virtual_address = address,
                           .pc = access->pc,
                           .size = (uint16_t)size,
                           .core = core->number,
                           .space = core->parts.space,
                           .kind = access->cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ,
                           .cause = (uint8_t)access->cause,
                           .flags = access->untrained ? PACKET_UNTRAINED : 0};
}

static NEVER_INLINE void send(struct stand_in *core, const struct access *access, uint64_t address, uint64_t physical,
                              uint64_t size) {
    struct packet packet = packet_for(core, access, address, physical, size);
    access->port->ops->functional(access->port, &packet);
}

void stand_in_send(struct stand_in *core, struct port *port, uint64_t address, uint64_t size, uint64_t pc,
                   enum packet_cause cause) {
    struct packet packet = packet_for(core, &(struct access){port, pc, cause, false}, address, address, size);
    port->ops->functional(port, &packet);
}

static uint64_t bytes_to_line_end(const struct port *port, uint64_t address) {
    return port->line_bytes - (address & (port->line_bytes - 1));
}

/* If any of its lines misses, all of them are looked up in the level below. */
static void access_once(struct stand_in *core, const struct access *access, uint64_t address, uint64_t size) {
    struct port *port = access->port;
    struct cache *cache = access->cause == CAUSE_FETCH ? core->parts.fetch : core->parts.data;
    uint64_t first_bytes = bytes_to_line_end(port, address), id = component_new_packet_id(&core->component);
    /* An access is no longer than a page, so it has at most two translations. */
    uint64_t last = address + size - 1, first_physical = translate(core, access->cause, address);
    uint64_t last_physical = translate(core, access->cause, last);
    bool any_missing = false;
    for (int pass = 0; pass < 2; pass++) {
        for (uint64_t offset = 0, bytes = first_bytes; offset < size; offset += bytes, bytes = port->line_bytes) {
            bool first_page = ((address + offset) ^ address) <= MAX_ACCESS_SIZE;
            uint64_t physical = first_page ? first_physical + offset : last_physical - (size - 1 - offset);
            bool present = cache_holds(cache, physical);
            if (pass == 0) {
                any_missing |= !present;
                continue;
            }
            struct packet packet = packet_for(core, access, address + offset, physical, min_u64(bytes, size - offset));
            packet.id = id;
            packet.flags |= PACKET_SPANNING;
            if (present && any_missing)
                cache_refetch(cache, &packet);
            port->ops->functional(port, &packet);
        }
    }
}

static NEVER_INLINE void access_spanning(struct stand_in *core, const struct access *access, uint64_t address,
                                         uint64_t size) {
    if (core->rules.spanning == SPANNING_ONCE && access->cause != CAUSE_PREFETCH) {
        access_once(core, access, address, size);
        return;
    }
    do {
        uint64_t bytes = min_u64(size, bytes_to_line_end(access->port, address));
        send(core, access, address, translate(core, access->cause, address), bytes);
        address += bytes;
        size -= bytes;
    } while (size && core->rules.spanning != SPANNING_FIRST);
}

static ALWAYS_INLINE void access_bytes_at(struct stand_in *core, struct access access, uint64_t address,
                                          uint64_t size) {
    if (UNLIKELY(size > bytes_to_line_end(access.port, address))) {
        access_spanning(core, &access, address, size);
        return;
    }
    uint64_t physical = translate(core, access.cause, address);
    if (access.cause == CAUSE_PREFETCH || access.untrained ||
        !stand_in_try_hit(core, access.port, physical, address, access.pc, access.cause))
        send(core, &access, address, physical, size);
}

/* Such a record acts on every cache in the machine. */
static void maintain(struct stand_in *core, enum cache_upkeep upkeep, uint64_t address, uint64_t size) {
    do {
        uint64_t bytes = min_u64(size, MAX_ACCESS_SIZE + 1 - (address & MAX_ACCESS_SIZE));
        uint64_t physical = bytes ? translate(core, CAUSE_LOAD, address) : 0;
        for (size_t i = 0; i < core->setup->cache_count; i++)
            cache_maintain(core->setup->caches[i], upkeep, physical, bytes);
        address += bytes;
        size -= bytes;
    } while (size);
}

void stand_in_run_operand(struct stand_in *core, uint64_t pc, struct operand operand, uint64_t address) {
    struct access access = {.port = core->data.port, .pc = pc, .cause = CAUSE_LOAD};
    uint64_t size = max_u64(operand.size, 1);
    if (UNLIKELY(!access.port))
        return;
    switch (operand.kind) {
    case ACCESS_STORE: access.cause = CAUSE_STORE; break;
    case ACCESS_MODIFY:
        if (core->rules.modify == MODIFY_BOTH) {
            access_bytes_at(core, access, address, size);
            access.cause = CAUSE_STORE;
        }
        break;
    case ACCESS_PREFETCH:
        if (!core->rules.software_prefetches)
            return;
        access.cause = CAUSE_PREFETCH;
        break;
    case ACCESS_CLEAN:
    case ACCESS_INVALIDATE:
        maintain(core, operand.kind == ACCESS_CLEAN ? UPKEEP_CLEAN : UPKEEP_INVALIDATE, address, operand.size);
        return;
    default: access.untrained = operand.kind == ACCESS_MISC;
    }
    access_bytes_at(core, access, address, size);
}

void stand_in_fetch(struct stand_in *core, const struct instruction *record) {
    access_bytes_at(core, (struct access){.port = core->fetch.port, .pc = record->pc, .cause = CAUSE_FETCH}, record->pc,
                    max_u64(record->length, 1));
}

const uint64_t *stand_in_run_record(struct stand_in *core, const struct instruction *record,
                                    const uint64_t *addresses) {
    core->ran_unplanned = true;
    if (LIKELY(!(record->flags & INSTRUCTION_BARE))) {
        core->stats.instructions++;
        if (core->parts.fetch)
            stand_in_fetch(core, record);
    }
    for (unsigned i = 0; i < record->operand_count; i++) {
        core->stats.loads += access_loads(record->operands[i].kind);
        core->stats.stores += access_stores(record->operands[i].kind);
        stand_in_run_operand(core, record->pc, stand_in_operand(core, record, i), addresses[i]);
    }
    return addresses + record->operand_count;
}

const uint64_t *stand_in_run_block(struct stand_in *core, const struct block *block, const uint64_t *addresses) {
    for (unsigned i = 0; i < block->length; i++)
        addresses = stand_in_run_record(core, &block->code[i], addresses);
    return addresses;
}
