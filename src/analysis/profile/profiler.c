/* Watches a run's cores and caches, and tallies what they report by PC. */
#include "analysis/profile/tally.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct core_watch {
    struct probe probe;
    struct tally *tally;
    uint64_t *cycles; /* of its input */
    uint64_t shares_per_slot, last_commit;
    uint32_t site, mispredicted_site;
    uint8_t branch; /* of the last instruction */
    bool counting, follows_calls;
    struct call_stack stack;
};

struct cache_watch {
    struct probe probe;
    struct profiler *profiler;
    unsigned cache;
};

struct profiler {
    struct run_observer observer;
    struct profile *profile;
    bool with_call_paths, optional;
    struct tally tallies[MACHINE_MAX_CORES];
    uint64_t cycles[MACHINE_MAX_CORES];
    size_t input_count;
    struct core_watch cores[MACHINE_MAX_CORES];
    struct cache_watch *caches;
};

static uint32_t site_of(struct tally *tally, uint64_t pc) {
    uint64_t *index = map_find(&tally->site_of_pc, pc);
    if (index)
        return (uint32_t)*index;
    const struct symbol *symbol = tally->symbols ? symbols_find(&tally->symbols->functions, pc) : NULL;
    *map_insert(&tally->site_of_pc, pc) = tally->site_count;
    APPEND(tally->sites, tally->site_count, tally->site_capacity) =
        (struct site){.pc = pc, .function = symbol ? symbol->start : FUNCTION_UNKNOWN};
    return (uint32_t)tally->site_count - 1;
}

static struct costs *object_of(struct tally *tally, uint64_t key) {
    uint64_t *place = map_at(&tally->object_of_key, key);
    if (!*place) {
        APPEND(tally->objects, tally->object_count, tally->object_capacity) = (struct costs){0};
        *place = tally->object_count;
    }
    return &tally->objects[*place - 1];
}

static struct costs *object_at(struct tally *tally, uint64_t address) {
    const struct symbol *symbol = tally->symbols ? symbols_find(&tally->symbols->objects, address) : NULL;
    return object_of(tally,
                     symbol ? OBJECT_SYMBOLS + (uint64_t)(symbol - tally->symbols->objects.items) : OBJECT_OTHER);
}

/* Code that no symbol covers belongs to the function that was last called, which is known by that address. */
static NEVER_INLINE void change_function(struct core_watch *watch, struct site *site) {
    struct tally *tally = watch->tally;
    const struct site *last = &tally->sites[watch->site];
    bool called = watch->branch == BRANCH_CALL || watch->branch == BRANCH_INDIRECT_CALL;
    if (site->function == FUNCTION_UNKNOWN) {
        bool returned = watch->branch == BRANCH_RETURN;
        uint32_t node = !returned            ? watch->stack.node
                        : watch->stack.depth ? watch->stack.frames[watch->stack.depth - 1]
                                             : 0;
        uint64_t function = tally->nodes[node].function;
        bool named = tally->symbols && symbols_find(&tally->symbols->functions, function);
        site->function = called || !node || named ? site->pc : function;
    }
    if (watch->follows_calls && (watch->branch >= BRANCH_CALL || site->function != last->function))
        call_stack_follow(&watch->stack, tally, watch->branch, last->pc, site->function);
}

static ALWAYS_INLINE struct site *next_site(struct core_watch *watch, const struct retirement *retired) {
    struct tally *tally = watch->tally;
    uint32_t index = tally->sites[watch->site].follower;
    if (UNLIKELY(tally->sites[index].pc != retired->pc || !index)) {
        index = site_of(tally, retired->pc);
        tally->sites[watch->site].follower = index;
    }
    struct site *site = &tally->sites[index];
    if (UNLIKELY(site->function == FUNCTION_UNKNOWN ||
                 (watch->follows_calls &&
                  (watch->branch >= BRANCH_CALL || site->function != tally->sites[watch->site].function))))
        change_function(watch, site);
    watch->site = index;
    watch->branch = retired->branch;
    return site;
}

static NEVER_INLINE void charge_data(struct core_watch *watch, const struct retirement *retired) {
    struct costs *costs = object_at(watch->tally, retired->address);
    for (unsigned i = 1; i < MAX_CHARGES; i++)
        costs->of[COST_STALLS + retired->charges[i].stall] += retired->charges[i].slots * watch->shares_per_slot;
}

static ALWAYS_INLINE void charge_site(struct core_watch *watch, struct site *site, const struct retirement *retired) {
    const struct charge *front = &retired->charges[0], *walk = &retired->charges[1], *back = &retired->charges[2];
    uint64_t *costs = site->costs.of, weight = watch->shares_per_slot;
    costs[COST_INSTRUCTIONS] += retired->counted;
    costs[COST_LOADS] += retired->loads;
    costs[COST_STORES] += retired->stores;
    costs[COST_LOAD_CYCLES] += retired->loads * (retired->completed - retired->issued);
    costs[COST_STALLS + STALL_BASE] += weight;
    costs[COST_STALLS + back->stall] += back->slots * weight;
    struct site *blamed = front->stall == STALL_BRANCH ? &watch->tally->sites[watch->mispredicted_site] : site;
    blamed->costs.of[COST_STALLS + front->stall] += front->slots * weight;
    if (UNLIKELY(back->stall > STALL_LEVEL || walk->slots)) {
        costs[COST_STALLS + walk->stall] += walk->slots * weight;
        charge_data(watch, retired);
    }
    if (UNLIKELY(retired->mispredicted))
        costs[COST_MISPREDICTIONS]++;
    if (watch->follows_calls) {
        struct call_node *node = &watch->tally->nodes[watch->stack.node];
        node->instructions++;
        node->shares += (1 + front->slots + walk->slots + back->slots) * weight;
    }
}

static void take_retired(void *context, const struct retirement *retirements, size_t count) {
    struct core_watch *watch = context;
    for (const struct retirement *retired = retirements; retired < retirements + count; retired++) {
        struct site *site = next_site(watch, retired);
        if (watch->counting)
            charge_site(watch, site, retired);
        watch->mispredicted_site = retired->mispredicted ? watch->site : watch->mispredicted_site;
    }
    *watch->cycles += watch->counting ? retirements[count - 1].committed - watch->last_commit : 0;
    watch->last_commit = retirements[count - 1].committed;
}

static void count_miss(struct costs *costs, unsigned cache, enum miss_class kind) {
    costs->of[cost_of_misses(cache, MISS_UNCLASSIFIED)]++;
    costs->of[cost_of_misses(cache, kind)] += kind != MISS_UNCLASSIFIED;
}

static void take_miss(void *context, const struct component *cache, const struct packet *packet, enum miss_class kind) {
    const struct cache_watch *watch = context;
    struct core_watch *core = &watch->profiler->cores[packet->core];
    (void)cache;
    if (!core->counting)
        return;
    uint32_t site = site_of(core->tally, packet->pc);
    count_miss(&core->tally->sites[site].costs, watch->cache, kind);
    count_miss(packet->cause == CAUSE_FETCH ? object_of(core->tally, OBJECT_CODE)
                                            : object_at(core->tally, packet->virtual_address),
               watch->cache, kind);
}

static void name_costs(struct profile *profile, const struct machine *machine) {
    static const char *const plain[] = {"instructions", "loads", "stores", "load_cycles", "mispredictions"};
    static const char *const classes[MISS_CLASS_COUNT] = {"", ".compulsory", ".capacity", ".conflict", ".coherence"};
    const struct hierarchy *hierarchy = &machine->plan->hierarchy;
    for (unsigned cost = 0; cost < COST_STALLS; cost++)
        profile->cost_names[cost] = text_copy(plain[cost]);
    profile->cost_names[COST_CYCLES] = text_copy("cycles");
    for (unsigned stall = 0; stall < STALL_COUNT; stall++)
        if (core_stall_name(machine->cores[0], stall))
            profile->cost_names[COST_STALLS + stall] =
                text_format("cycles.%s", core_stall_name(machine->cores[0], stall));
    profile->cache_count = hierarchy->count;
    for (unsigned cache = 0; cache < hierarchy->count; cache++)
        for (unsigned kind = 0; kind < MISS_CLASS_COUNT; kind++)
            profile->cost_names[cost_of_misses(cache, kind)] =
                text_format("%s.misses%s", hierarchy->names[cache], classes[kind]);
}

static bool start_tally(struct tally *tally, struct trace_source *source, struct error *error) {
    if (source->ops->symbols && !source->ops->symbols(source, &tally->symbols, error))
        return false;
    if (tally->symbols && !tally->symbols->functions.count)
        tally->symbols = NULL;
    /* The first site stands before the first instruction, and the first node above the first function. */
    APPEND(tally->sites, tally->site_count, tally->site_capacity) = (struct site){.function = FUNCTION_UNKNOWN};
    APPEND(tally->nodes, tally->node_count, tally->node_capacity) = (struct call_node){.function = FUNCTION_UNKNOWN};
    return true;
}

static void watch_caches(struct profiler *profiler, const struct machine *machine) {
    profiler->caches = allocate(machine->cache_count, sizeof *profiler->caches);
    for (size_t i = 0; i < machine->cache_count; i++) {
        struct cache_watch *watch = &profiler->caches[i];
        *watch = (struct cache_watch){.probe = {.context = watch, .missed = take_miss}, .profiler = profiler};
        while (strcmp(machine->plan->hierarchy.names[watch->cache], cache_component(machine->caches[i])->name) != 0)
            watch->cache++;
        probe_attach(cache_component(machine->caches[i]), &watch->probe);
    }
}

static bool attach(void *context, const struct machine *machine, struct error *error) {
    struct profiler *profiler = context;
    if (!machine->cores[0])
        return profiler->optional ||
               error_set(error,
                         "a profile needs a core; use a machine with one, and a trace that caches have not filtered");
    for (unsigned core = 0; core < machine->core_count; core++) {
        unsigned input = machine->inputs[core];
        struct tally *tally = &profiler->tallies[input];
        if (!tally->sites && !start_tally(tally, machine->sources[core], error))
            return false;
        profiler->input_count = max_u64(profiler->input_count, input + 1);
        struct core_watch *watch = &profiler->cores[core];
        *watch = (struct core_watch){.probe = {.context = watch, .retired = take_retired},
                                     .tally = tally,
                                     .cycles = &profiler->cycles[input],
                                     .shares_per_slot = SHARES_PER_CYCLE / core_commit_width(machine->cores[core]),
                                     .follows_calls = profiler->with_call_paths || !tally->symbols};
        probe_attach(core_component(machine->cores[core]), &watch->probe);
    }
    watch_caches(profiler, machine);
    name_costs(profiler->profile, machine);
    return true;
}

static void region_begins(void *context, unsigned core) {
    ((struct profiler *)context)->cores[core].counting = true;
}

static void region_ends(void *context, unsigned core) {
    ((struct profiler *)context)->cores[core].counting = false;
}

static bool finish(void *context, const struct machine *machine, struct error *error) {
    struct profiler *profiler = context;
    (void)machine, (void)error;
    profile_assemble(profiler->profile, profiler->tallies, profiler->cycles, profiler->input_count,
                     profiler->with_call_paths);
    return true;
}

void profile_prepare_machine(struct machine_config *config) {
    struct hierarchy hierarchy = machine_config_plan(config)->hierarchy;
    for (unsigned cache = 0; cache < hierarchy.count; cache++) {
        char *key = text_format("%s.classify", hierarchy.names[cache]);
        machine_config_set(config, key, "on");
        free(key);
    }
}

struct profiler *profiler_create(struct profile *profile, unsigned flags) {
    struct profiler *profiler = allocate(1, sizeof *profiler);
    profiler->observer = (struct run_observer){.needs_symbols = true,
                                               .context = profiler,
                                               .attach = attach,
                                               .region_begins = region_begins,
                                               .region_ends = region_ends,
                                               .finish = finish};
    profiler->profile = profile;
    profiler->with_call_paths = flags & PROFILE_CALL_PATHS;
    profiler->optional = flags & PROFILE_IF_POSSIBLE;
    return profiler;
}

struct run_observer *profiler_observer(struct profiler *profiler) {
    return &profiler->observer;
}

void profiler_destroy(struct profiler *profiler) {
    if (!profiler)
        return;
    for (unsigned i = 0; i < MACHINE_MAX_CORES; i++) {
        struct tally *tally = &profiler->tallies[i];
        free(tally->sites);
        free(tally->objects);
        free(tally->nodes);
        map_free(&tally->site_of_pc);
        map_free(&tally->object_of_key);
        map_free(&tally->node_of_call);
        free(profiler->cores[i].stack.frames);
    }
    free(profiler->caches);
    free(profiler);
}
