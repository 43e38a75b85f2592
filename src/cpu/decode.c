#include "cpu/decode.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    CACHED_UOPS = 1 << 17,           /* when they run out, all are dropped */
    CACHED_IDS = 1 << 22,            /* blocks with larger ids are decoded each time */
    SCRATCH_UOPS = MAX_BLOCK_LENGTH, /* the first ones, for blocks that are not kept */
};

struct class_timing {
    enum lane lane;
    uint64_t latency;
    bool divides, serial;
};

static struct class_timing timing_of(const struct core_config *config, enum op_class op) {
    switch (op) {
    case OP_MULTIPLY: return (struct class_timing){LANE_MULTIPLY, .latency = config->multiply_latency};
    case OP_DIVIDE: return (struct class_timing){LANE_MULTIPLY, config->divide_latency, .divides = true};
    case OP_FP_ADD: return (struct class_timing){LANE_FP_ADD, .latency = config->fp_add_latency};
    case OP_VECTOR: return (struct class_timing){LANE_FP_ADD, .latency = config->vector_latency};
    case OP_FP_MULTIPLY: return (struct class_timing){LANE_FP_MULTIPLY, .latency = config->fp_multiply_latency};
    case OP_FP_MULTIPLY_ADD: return (struct class_timing){LANE_FP_MULTIPLY, .latency = config->fp_multiply_add_latency};
    case OP_FP_MISC: return (struct class_timing){LANE_FP_MULTIPLY, .latency = config->fp_misc_latency};
    case OP_FP_DIVIDE: return (struct class_timing){LANE_FP_MULTIPLY, config->fp_divide_latency, .divides = true};
    case OP_FP_SQRT: return (struct class_timing){LANE_FP_MULTIPLY, config->fp_sqrt_latency, .divides = true};
    case OP_FENCE: return (struct class_timing){LANE_ALU, config->fence_latency, .serial = true};
    case OP_ATOMIC: return (struct class_timing){LANE_ALU, config->atomic_latency, .serial = true};
    case OP_CSR: return (struct class_timing){LANE_ALU, config->csr_latency, .serial = true};
    case OP_SYSCALL: return (struct class_timing){LANE_ALU, config->syscall_latency, .serial = true};
    default: return (struct class_timing){LANE_ALU, .latency = config->alu_latency};
    }
}

/* Pushes, pops, calls, returns and constant steps; anything else may move it by an amount that decode cannot know. */
static bool steps_stack_pointer(const struct trace_info *info, const struct instruction *code) {
    if (code->branch || code->operand_count)
        return true;
    for (unsigned i = 0; i < code->source_count; i++) {
        uint8_t source = code->sources[i];
        if (source != info->stack_pointer && source != info->flags_register && source != info->pc_register)
            return false;
    }
    return true;
}

static enum pool_kind pool_of(const struct core *core, uint8_t number) {
    const struct trace_info *info = &core->setup.source->info;
    bool is_fp = number >= info->first_fp_register && number <= info->last_fp_register;
    return is_fp && core->config.fp_registers ? POOL_FP : POOL_INT;
}

static bool all_seen(const struct core *core, const uint8_t *registers, unsigned count) {
    bool seen = true;
    for (unsigned i = 0; i < count; i++)
        seen &= core->registers_seen[registers[i]];
    return seen;
}

static void note_registers(struct core *core, const uint8_t *registers, unsigned most) {
    for (unsigned i = 0; i < most && registers[i]; i++) {
        enum pool_kind pool = pool_of(core, registers[i]);
        if (!core->registers_seen[registers[i]] && core->window.sizes.counts[pool] > MAX_DESTINATIONS) {
            core->window.sizes.counts[pool]--;
            core->window.used.counts[pool]++;
        }
        core->registers_seen[registers[i]] = true;
    }
}

void decode_note_registers(struct core *core, struct uop *uop) {
    note_registers(core, uop->sources, MAX_SOURCES);
    note_registers(core, uop->destinations, MAX_DESTINATIONS);
    uop->notes.marks &= ~MARK_NEW_REGISTERS;
}

static unsigned decode_destinations(const struct core *core, const struct instruction *code, struct uop *uop) {
    const struct trace_info *info = &core->setup.source->info;
    unsigned count = 0;
    for (unsigned i = 0; i < code->destination_count; i++) {
        uint8_t number = code->destinations[i];
        if (number == info->stack_pointer && core->timing.folds_stack && steps_stack_pointer(info, code))
            continue;
        uop->destinations[count++] = number;
        uop->takes.counts[pool_of(core, number)]++;
        if (uop->tally.loads && code->op == OP_MOVE && code->address_source_count && code->destination_count > 1 &&
            number == code->sources[0])
            uop->updated_base = number;
    }
    return count;
}

static void decode_operands(const struct core *core, const struct instruction *code, struct uop *uop) {
    for (unsigned i = 0; i < code->operand_count; i++) {
        uop->tally.loads += access_loads(code->operands[i].kind);
        uop->tally.stores += access_stores(code->operands[i].kind);
    }
    uop->size = (uint16_t)max_u64(code->operands[0].size, 1);
    bool waits_for_stores = code->op == OP_ATOMIC || core->timing.blocking;
    uop->store_entries = waits_for_stores ? 0 : uop->tally.stores;
    /* Whatever is not just a queued store makes an access when it issues. */
    for (unsigned i = 0; i < code->operand_count; i++)
        uop->takes.counts[POOL_LOAD] |= code->operands[i].kind != ACCESS_STORE || waits_for_stores;
}

static enum shape shape_of(const struct instruction *code, const struct uop *uop, unsigned destinations) {
    if (code->source_count > QUICK_SOURCES || destinations > QUICK_DESTINATIONS || code->operand_count > 1 ||
        uop->updated_base || uop->address_sources < code->source_count)
        return SHAPE_GENERAL;
    if (!code->operand_count)
        return SHAPE_COMPUTE;
    if (code->operands[0].kind == ACCESS_LOAD)
        return SHAPE_LOAD;
    return uop_loads(uop) ? SHAPE_GENERAL : SHAPE_STORE;
}

static void decode(const struct core *core, const struct instruction *code, struct uop *uop) {
    const struct core_config *config = &core->config;
    unsigned facts = core->setup.source->info.facts;
    *uop = (struct uop){
        .pc = code->pc,
        .takes.counts[POOL_ROB] = 1,
        .notes = {.front = STALL_FETCH, .branch = code->branch, .operand_count = code->operand_count, .op = code->op},
        .length = code->length ? code->length : 1,
        .stated_length = code->length,
    };
    uop->tally.counted = !(code->flags & INSTRUCTION_BARE) || !(facts & TRACE_HAS_INSTRUCTIONS);
    uop->tally.branches = code->branch != BRANCH_NONE;
    uop->tally.conditional = code->branch == BRANCH_CONDITIONAL;
    memcpy(uop->sources, code->sources, sizeof uop->sources);
    decode_operands(core, code, uop);
    unsigned destinations = decode_destinations(core, code, uop);

    struct class_timing class = timing_of(config, code->op);
    bool only_moves = code->operand_count && (code->op == OP_MOVE || !(facts & TRACE_HAS_CLASSES));
    bool computes_after_load = uop->tally.loads && !only_moves && !class.serial && code->address_source_count;
    uop->address_sources = computes_after_load ? code->address_source_count : code->source_count;
    uop->latency =
        (uint16_t)((only_moves ? !uop_loads(uop) : class.latency) + (destinations ? config->bypass_latency : 0));
    uop->needs = LANE(LANE_ISSUE) + (only_moves ? 0 : LANE(class.lane)) + (uop_loads(uop) ? LANE(LANE_LOAD) : 0) +
                 (uop->store_entries ? LANE(LANE_STORE) : 0) +
                 (uop_loads(uop) && config->loads_hold_issue_queue ? 0 : LEAVES_QUEUE);
    uop->notes.shape = shape_of(code, uop, destinations);
    uop->notes.back = uop_loads(uop) ? STALL_LEVEL : STALL_DEPENDENCE;
    if (core->timing.blocking) {
        uop->latency = 0;
        uop->needs = LEAVES_QUEUE;
        uop->notes.marks = MARK_HOLDS_FETCH;
    } else if (class.serial) {
        uop->notes.shape = SHAPE_SERIAL;
    } else if (class.divides && !config->pipelined_divide) {
        uop->notes.shape = SHAPE_GENERAL;
    }
    if (uop->notes.shape >= SHAPE_GENERAL && uop->notes.operand_count)
        uop->notes.marks |= MARK_LISTS_OPERANDS;
    if (!config->architectural_registers &&
        !(all_seen(core, uop->sources, code->source_count) && all_seen(core, uop->destinations, destinations)))
        uop->notes.marks |= MARK_NEW_REGISTERS;
}

static void decode_all(const struct core *core, const struct block *block, struct uop *uops) {
    const struct timing *timing = &core->timing;
    uint64_t finest = timing->line_mask & timing->block_mask & timing->window_mask, previous = 0;
    bool has_fetches = !block_is_bare(block) && (core->setup.source->info.facts & TRACE_HAS_PCS);
    for (unsigned i = 0; i < block->length; i++) {
        struct uop *uop = &uops[i];
        decode(core, &block->code[i], uop);
        uint64_t last = uop->pc + uop->length - 1;
        if (has_fetches && (!i || (uop->pc ^ previous) > finest || (last ^ previous) > finest || timing->blocking))
            uop->notes.marks |= MARK_ENTERS_WINDOW | ((uop->pc ^ last) > timing->block_mask ? MARK_STRADDLES : 0);
        previous = last;
    }
}

void decode_detach(struct core *core, struct entry *first, size_t count) {
    for (struct entry *entry = first; entry < first + count; entry++) {
        struct uop *own = &core->own_uops[entry - core->entries];
        if (entry->uop)
            *own = *entry->uop;
        entry->uop = own;
    }
}

/* A blocking core predicts nothing. */
static struct branch_site site_of(const struct core *core, const struct uop *uop) {
    return branch_unit_site(core->branch_unit, uop->pc, core->timing.blocking ? BRANCH_NONE : uop->notes.branch);
}

struct uop *decode_new_block(struct core *core, const struct block *block) {
    struct uop_cache *cache = &core->uop_cache;
    if (!cache->uops) {
        cache->memory = allocate(CACHED_UOPS + 1, sizeof *cache->uops);
        cache->uops = (struct uop *)(cache->memory + -(uintptr_t)cache->memory % sizeof *cache->uops);
        cache->used = SCRATCH_UOPS;
    }
    size_t start = 0;
    if (block->id && block->id < CACHED_IDS) {
        size_t known = cache->id_capacity;
        cache->blocks = reserve(cache->blocks, &cache->id_capacity, block->id + 1, sizeof *cache->blocks);
        if (cache->used + block->length > CACHED_UOPS) {
            decode_detach(core, core->entries, core->mask + 1);
            cache->used = SCRATCH_UOPS;
            known = 0;
        }
        memset(cache->blocks + known, 0, (cache->id_capacity - known) * sizeof *cache->blocks);
        start = cache->used;
        cache->used += block->length;
    }
    struct uop *uops = &cache->uops[start];
    decode_all(core, block, uops);
    if (start)
        cache->blocks[block->id] =
            (struct cached_block){uops, site_of(core, &uops[block->length - 1]), tally_of(uops, block->length)};
    return uops;
}

void uop_cache_free(struct uop_cache *cache) {
    free(cache->memory);
    free(cache->blocks);
}
