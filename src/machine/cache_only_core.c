#include "machine/cache_only_core.h"

#include "base/memory.h"
#include "cache/functional.h"

#include <stdlib.h>
#include <string.h>

/* In the order of the words in counting.def. */
enum { SPANNING_EACH, SPANNING_ONCE, SPANNING_FIRST };
enum { MODIFY_BOTH, MODIFY_READ };
enum { FETCHES_INSTRUCTION, FETCHES_NONE };

enum { SPACE_SHIFT = 48 };

struct stand_in_stats {
#define STAT STAT_FIELD
#include "machine/cache_only_stats.def"
#undef STAT
};

static const struct stat_counter counters[] = {
#define STAT(...) STAT_ROW(struct stand_in_stats, __VA_ARGS__)
#include "machine/cache_only_stats.def"
#undef STAT
    {0},
};
const struct stat_table cache_only_stat_table = {counters, NULL, sizeof(struct stand_in_stats)};

/* What is the same in each execution of a block. While its lines are in the instruction cache, its fetches are one
 * look-up for each line. */
struct block_plan {
    uint64_t first_line;
    uint32_t first_step;
    uint16_t lines, fetches, loads, stores;
    enum __attribute__((packed)) { PLAN_UNMADE, PLAN_MADE, PLAN_IMPOSSIBLE } state;
};

/* One operand of a planned block. */
struct step {
    uint16_t last_offset; /* of its last byte from its first, as far as the counting rules look */
    uint8_t cause;        /* CAUSE_LOAD or CAUSE_STORE; CAUSE_COUNT if it is neither or both */
    uint8_t record, operand;
};

struct stand_in {
    struct component component;
    struct cache_only_core parts;
    const struct cache_only_setup *setup;
    struct counting_config rules;
    uint64_t space_bits;
    uint8_t number;
    uint64_t last_fetched_line;
    struct block_plan *plans; /* by block id */
    struct step *steps;
    size_t plan_capacity, step_count, step_capacity;
    struct stand_in_stats stats;
};

static void destroy(struct component *component) {
    struct stand_in *core = (struct stand_in *)component;
    free(core->plans);
    free(core->steps);
}

static void fire(struct component *component, struct event *event) {
    (void)component, (void)event;
}

struct stand_in *stand_in_create(const struct placement *placement, const struct cache_only_setup *setup,
                                 const struct trace_info *info, unsigned number) {
    static const struct component_ops ops = {.fire = fire, .destroy = destroy};
    struct stand_in *core = component_create(placement, &ops, sizeof *core);
    core->parts = setup->cores[number];
    core->setup = setup;
    core->rules = *setup->counting;
    core->space_bits = (uint64_t)core->parts.space << SPACE_SHIFT;
    core->number = (uint8_t)number;
    core->last_fetched_line = NO_LINE;
    if (core->rules.fetches == FETCHES_NONE || !(info->facts & TRACE_HAS_PCS))
        core->parts.fetch = NULL;
    component_add_stats(&core->component, "core", &cache_only_stat_table, &core->stats);
    return core;
}

static ALWAYS_INLINE uint64_t translate(struct stand_in *core, enum packet_cause cause, uint64_t address) {
    if (!core->parts.mmu)
        return address ^ core->space_bits;
    return mmu_translate_functional(core->parts.mmu, cause == CAUSE_FETCH ? MMU_FETCH : MMU_DATA, address);
}

struct access {
    struct cache *cache;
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
                           .cause = (uint8_t)access->cause};
}

static NEVER_INLINE void send(struct stand_in *core, const struct access *access, uint64_t address, uint64_t physical,
                              uint64_t size) {
    struct packet packet = packet_for(core, access, address, physical, size);
    if (UNLIKELY(access->untrained))
        cache_access_untrained(access->cache, &packet);
    else
        cache_access_now(access->cache, &packet);
}

static uint64_t bytes_to_line_end(const struct cache *cache, uint64_t address) {
    return cache->config.line - (address & (cache->config.line - 1));
}

/* If any of its lines misses, all of them are looked up in the level below. */
static void access_once(struct stand_in *core, const struct access *access, uint64_t address, uint64_t size) {
    struct cache *cache = access->cache;
    uint64_t first_bytes = bytes_to_line_end(cache, address), id = component_new_packet_id(&core->component);
    /* An access is no longer than a page, so it has at most two translations. */
    uint64_t last = address + size - 1, first_physical = translate(core, access->cause, address);
    uint64_t last_physical = translate(core, access->cause, last);
    bool any_missing = false;
    for (int pass = 0; pass < 2; pass++) {
        for (uint64_t offset = 0, bytes = first_bytes; offset < size; offset += bytes, bytes = cache->config.line) {
            bool first_page = ((address + offset) ^ address) <= MAX_ACCESS_SIZE;
            uint64_t physical = first_page ? first_physical + offset : last_physical - (size - 1 - offset);
            bool present = cache->config.perfect || tags_find(&cache->tags, physical >> cache->line_shift);
            if (pass == 0) {
                any_missing |= !present;
                continue;
            }
            struct packet packet = packet_for(core, access, address + offset, physical, min_u64(bytes, size - offset));
            packet.id = id;
            packet.flags = PACKET_SPANNING;
            if (present && any_missing)
                cache_refetch(cache, &packet);
            cache_access_now(cache, &packet);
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
        uint64_t bytes = min_u64(size, bytes_to_line_end(access->cache, address));
        send(core, access, address, translate(core, access->cause, address), bytes);
        address += bytes;
        size -= bytes;
    } while (size && core->rules.spanning != SPANNING_FIRST);
}

static ALWAYS_INLINE void access_bytes_at(struct stand_in *core, struct access access, uint64_t address,
                                          uint64_t size) {
    struct cache *cache = access.cache;
    if (UNLIKELY(size > bytes_to_line_end(cache, address))) {
        access_spanning(core, &access, address, size);
        return;
    }
    uint64_t physical = translate(core, access.cause, address);
    if (access.cause == CAUSE_PREFETCH || !cache_quick_hit(cache, physical >> cache->line_shift, access.cause))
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
    core->last_fetched_line = NO_LINE;
}

static void run_operand(struct stand_in *core, uint64_t pc, struct operand operand, uint64_t address) {
    struct access access = {.cache = core->parts.data, .pc = pc, .cause = CAUSE_LOAD};
    uint64_t size = max_u64(operand.size, 1);
    if (UNLIKELY(!access.cache))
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

const uint64_t *stand_in_run_record(struct stand_in *core, const struct instruction *record,
                                    const uint64_t *addresses) {
    if (LIKELY(!(record->flags & INSTRUCTION_BARE))) {
        core->stats.instructions++;
        core->last_fetched_line = NO_LINE;
        if (core->parts.fetch)
            access_bytes_at(core, (struct access){.cache = core->parts.fetch, .pc = record->pc, .cause = CAUSE_FETCH},
                            record->pc, max_u64(record->length, 1));
    }
    for (unsigned i = 0; i < record->operand_count; i++) {
        core->stats.loads += access_loads(record->operands[i].kind);
        core->stats.stores += access_stores(record->operands[i].kind);
        run_operand(core, record->pc, record->operands[i], addresses[i]);
    }
    return addresses + record->operand_count;
}

static uint64_t last_offset(const struct stand_in *core, unsigned size) {
    return size && core->rules.spanning != SPANNING_FIRST ? size - 1 : 0;
}

/* Its lines must ascend with no gap, for one look-up of each to leave them in the order that its fetches would. */
static bool plan_fetches(const struct stand_in *core, const struct block *block, struct block_plan *plan) {
    unsigned shift = core->parts.fetch->line_shift;
    uint64_t line = plan->first_line = (block->code->pc ^ core->space_bits) >> shift;
    for (unsigned i = 0; i < block->length; i++) {
        uint64_t pc = block->code[i].pc;
        uint64_t first = (pc ^ core->space_bits) >> shift;
        uint64_t last = ((pc + last_offset(core, block->code[i].length)) ^ core->space_bits) >> shift;
        if (first - line > 1 || last - first > UINT8_MAX)
            return false;
        plan->fetches += 1 + (core->rules.spanning == SPANNING_EACH ? last - first : 0);
        line = last;
    }
    plan->lines = (uint16_t)(line - plan->first_line + 1);
    return true;
}

static bool plan_steps(struct stand_in *core, const struct block *block, struct block_plan *plan) {
    plan->first_step = (uint32_t)core->step_count;
    for (unsigned i = 0; i < block->length; i++) {
        for (unsigned j = 0; j < block->code[i].operand_count; j++) {
            struct operand operand = block->code[i].operands[j];
            if (operand.kind == ACCESS_CLEAN || operand.kind == ACCESS_INVALIDATE)
                return false;
            bool reads =
                operand.kind == ACCESS_LOAD || (operand.kind == ACCESS_MODIFY && core->rules.modify == MODIFY_READ);
            plan->loads += access_loads(operand.kind);
            plan->stores += access_stores(operand.kind);
            APPEND(core->steps, core->step_count, core->step_capacity) = (struct step){
                .last_offset = (uint16_t)last_offset(core, operand.size),
                .cause = reads                          ? CAUSE_LOAD
                         : operand.kind == ACCESS_STORE ? CAUSE_STORE
                                                        : CAUSE_COUNT,
                .record = (uint8_t)i,
                .operand = (uint8_t)j,
            };
        }
    }
    return core->step_count <= UINT32_MAX;
}

static NEVER_INLINE const struct block_plan *make_plan(struct stand_in *core, const struct block *block) {
    size_t old_capacity = core->plan_capacity;
    core->plans = reserve(core->plans, &core->plan_capacity, (size_t)block->id + 1, sizeof *core->plans);
    memset(core->plans + old_capacity, 0, (core->plan_capacity - old_capacity) * sizeof *core->plans);
    struct block_plan *plan = &core->plans[block->id];
    bool made = block->id && !block_is_bare(block) && (!core->parts.fetch || plan_fetches(core, block, plan)) &&
                plan_steps(core, block, plan);
    plan->state = made ? PLAN_MADE : PLAN_IMPOSSIBLE;
    return plan;
}

/* Touching a line again changes nothing, so after a failure the block can still be run record by record. */
static ALWAYS_INLINE bool fetch_planned(struct stand_in *core, const struct block_plan *plan) {
    struct cache *cache = core->parts.fetch;
    for (uint64_t line = plan->first_line; line != plan->first_line + plan->lines; line++) {
        if (line == core->last_fetched_line)
            continue;
        if (UNLIKELY(!cache_quick_touch(cache, line)))
            return false;
        core->last_fetched_line = line;
    }
    if (cache)
        cache->state.requests[CAUSE_FETCH] += plan->fetches;
    return true;
}

static ALWAYS_INLINE void run_planned(struct stand_in *core, const struct block *block, const struct block_plan *plan,
                                      const uint64_t *addresses) {
    struct cache *cache = core->parts.data;
    core->stats.instructions += block->length;
    core->stats.loads += plan->loads;
    core->stats.stores += plan->stores;
    for (unsigned i = 0; i < block->address_count; i++) {
        struct step step = core->steps[plan->first_step + i];
        uint64_t address = addresses[i] ^ core->space_bits, number = address >> cache->line_shift;
        if (UNLIKELY(number != (address + step.last_offset) >> cache->line_shift || step.cause == CAUSE_COUNT ||
                     !cache_quick_hit(cache, number, step.cause))) {
            const struct instruction *record = &block->code[step.record];
            run_operand(core, record->pc, record->operands[step.operand], addresses[i]);
        }
    }
}

/* Plans need an instruction cache that nothing but its own fetches can change. */
static bool can_plan(const struct stand_in *core) {
    const struct cache *fetch = core->parts.fetch, *data = core->parts.data;
    return !core->parts.mmu && data &&
           (!fetch || (fetch != data && fetch->plain && !fetch->needs_grants && !fetch->request_flags));
}

const uint64_t *stand_in_run_blocks(struct stand_in *core, const struct block *blocks, size_t count,
                                    const uint64_t *addresses) {
    bool plans = can_plan(core);
    for (const struct block *block = blocks; block != blocks + count; block++) {
        if (LIKELY(plans)) {
            const struct block_plan *plan =
                LIKELY(block->id < core->plan_capacity && core->plans[block->id].state != PLAN_UNMADE)
                    ? &core->plans[block->id]
                    : make_plan(core, block);
            if (LIKELY(plan->state == PLAN_MADE && fetch_planned(core, plan))) {
                run_planned(core, block, plan, addresses);
                addresses += block->address_count;
                continue;
            }
        }
        for (unsigned i = 0; i < block->length; i++)
            addresses = stand_in_run_record(core, &block->code[i], addresses);
    }
    return addresses;
}
