/* Seeded random hierarchies with tiny caches and queues, under random traffic to a few lines.
 * STRATA_CACHE_SEEDS=N runs N machines in place of the quick few. */
#include "base/memory.h"
#include "cache/prefetch/registry.h"
#include "cache/replace/registry.h"
#include "cache/tiles.h"
#include "cache/upkeep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

enum { QUICK_SEEDS = 250, LINES = 24, LINE = 64, WARM_ACCESSES = 150, TIMED_ACCESSES = 500, PATIENCE = 100000 };

struct tester {
    struct tiles *tiles;
    uint64_t seed, random;
    unsigned sent[MAX_CORES][2], accesses;
    bool disturbed;                      /* it does things that must change no result */
    tick_t last_store[MAX_CORES][LINES]; /* plus 1 */
};

/* Criterion's own assertions are too slow for these loops. */
#define REQUIRE(tester, condition)                                                                                     \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            simulation_dump((tester)->tiles->simulation, stderr);                                                      \
            cr_assert_fail("seed %" PRIu64 ": " #condition, (tester)->seed);                                           \
        }                                                                                                              \
    } while (0)

static bool one_in(uint64_t *random, uint64_t odds) {
    return random_below(random, odds) == 0;
}

static uint64_t few(uint64_t *random) {
    return 1 + (one_in(random, 2) ? 0 : random_below(random, 4));
}

static void choose_policy(struct policy_choice *choice, const struct strata_policy *const *registry,
                          const struct cache_config *config, uint64_t *random) {
    size_t count = 1;
    while (registry[count])
        count++;
    const struct strata_policy *policy = registry[random_below(random, count)];
    struct error error;
    policy_choose(choice, registry, policy->kind, policy->name, &error);
    struct strata_context geometry = cache_policy_geometry(&(struct cache_setup){.config = config});
    if (!policy_check(choice, &geometry, &error))
        choice->policy = NULL;
}

static struct cache_config random_config(unsigned level, uint64_t *random) {
    struct cache_config config = config_from("");
    config.ways = one_in(random, 12) ? 17 : few(random);
    config.size = config.ways * few(random) * LINE;
    config.index = one_in(random, 4);
    config.latency = few(random) * few(random);
    config.miss_latency = few(random);
    config.fill_latency = few(random) * few(random);
    config.merge_latency = few(random) - 1;
    config.ports = few(random) - 1;
    config.queue = few(random);
    config.link_width = 16 * (few(random) - 1);
    config.link_overhead = few(random) - 1;
    config.mshrs = few(random);
    config.mshr_targets = few(random);
    config.write_buffers = few(random);
    config.blocking = one_in(random, 3);
    config.inclusion = level ? random_below(random, 3) : INCLUSION_NEITHER;
    config.write_policy = one_in(random, 5) ? WRITE_THROUGH : WRITE_BACK;
    config.write_allocate = !one_in(random, 5);
    config.full_writes_fetch = one_in(random, 2);
    config.evict_first = one_in(random, 5);
    config.eviction_notices = one_in(random, 3);
    config.dirty_moves_up = one_in(random, 3);
    config.prefetch_queue = few(random) - 1;
    config.prefetch_mshr_share = 25 * few(random);
    config.prefetch_throttle = one_in(random, 2);
    config.directory_transactions = few(random) * few(random);
    config.classify = one_in(random, 3);
    config.optimal = one_in(random, 6);
    config.perfect = one_in(random, 40);
    if (one_in(random, 2))
        choose_policy(&config.replacement, replacement_policies, &config, random);
    if (one_in(random, 3))
        choose_policy(&config.prefetcher, prefetchers, &config, random);
    return config;
}

static struct tiles_plan random_plan(uint64_t seed, uint64_t *random) {
    struct tiles_plan plan = {.seed = seed, .fabric = seed % FABRIC_COUNT, .coherent = !one_in(random, 5)};
    plan.cores = seed % 61 == 1 ? MAX_CORES : 1 + (unsigned)random_below(random, 5);
    plan.private_levels = 1 + (unsigned)random_below(random, MAX_PRIVATE);
    plan.slices = plan.fabric == FABRIC_WIRES ? 1 : (unsigned)few(random);
    for (unsigned level = 0; level <= plan.private_levels; level++)
        plan.levels[level] = random_config(level, random);
    return plan;
}

static uint64_t address_of(const struct tester *tester, unsigned core, uint64_t line) {
    return (tester->tiles->plan.coherent ? 0 : (uint64_t)core << 32) + line * LINE;
}

static bool hits(struct port *port, const struct packet *packet, tick_t when) {
    return port->ops->try_hit(port, packet->address, packet->address, packet->pc, packet->cause, when);
}

static bool hits_untimed(struct port *port, const struct packet *packet) {
    return port->ops->try_hit_untimed(port, packet->address, packet->address, packet->pc, packet->cause, packet->core);
}

/* Reads the statistics, and spoils the hints. */
static void disturb(const struct tiles *tiles) {
    for (unsigned i = 0; i < tiles->cache_count; i++) {
        stats_of(tiles->caches[i]);
        for (unsigned line = 0; tiles->caches[i]->front && line < LINES; line++)
            tiles->caches[i]->front->hints[line] = 0;
    }
}

static void access_at_random(struct tester *tester, bool timed) {
    uint64_t *random = &tester->random;
    unsigned core = (unsigned)random_below(random, tester->tiles->plan.cores);
    uint64_t line = random_below(random, 1 + random_below(random, LINES)), choice = random_below(random, 10);
    uint64_t address = address_of(tester, core, line);
    struct packet packet = choice < 4 ? store_of(address) : choice < 9 ? load_of(address) : prefetch_of(address);
    bool fetch = choice == 8;
    packet.cause = fetch ? CAUSE_FETCH : packet.cause;
    packet.core = (uint8_t)core;
    packet.pc = 4 * random_below(random, 3);
    packet.size = one_in(random, 8) ? LINE : 8;
    struct mock *mock = fetch ? tester->tiles->cores[core].fetch : tester->tiles->cores[core].data;
    tick_t now = simulation_now(tester->tiles->simulation);
    if (packet.cause == CAUSE_STORE)
        tester->last_store[tester->tiles->plan.coherent ? 0 : core][line] = now + 1;
    bool demand = packet.cause != CAUSE_PREFETCH;
    tester->accesses += demand;
    if (!timed) {
        if (!demand || tester->disturbed || !hits_untimed(mock->port.peer, &packet))
            do_now(mock, packet);
    } else if (!demand || !hits(mock->port.peer, &packet, now + random_below(random, 30) * CYCLE)) {
        tester->sent[core][fetch] += demand;
        mock_send(mock, now, packet);
    }
}

static struct cache *home_of(const struct tiles *tiles, uint64_t number) {
    return tiles->slices[line_home(number, tiles->plan.slices)];
}

/* The strongest state in this cache or any above it. */
static enum line_state state_within(const struct cache *cache, uint64_t number) {
    const struct line *line = tags_find(&cache->tags, number);
    enum line_state state = !line ? LINE_INVALID : line->flags & LINE_WRITABLE ? LINE_EXCLUSIVE : LINE_SHARED;
    for (unsigned port = 0; port < cache->upper_count; port++)
        if (cache_above(cache, port))
            state = max_u64(state, state_within(cache_above(cache, port), number));
    return state;
}

static bool has_perfect_level(const struct tiles_plan *plan) {
    bool any = false;
    for (unsigned level = 0; level <= plan->private_levels; level++)
        any |= plan->levels[level].perfect;
    return any;
}

/* A perfect cache makes lines up, so only progress and the sums are asked of a machine that has one. */
static void check_line(struct tester *tester, uint64_t number, bool quiet) {
    const struct tiles *tiles = tester->tiles;
    struct cache *home = home_of(tiles, number);
    if (!home->directory || has_perfect_level(&tiles->plan))
        return;
    unsigned holders = 0, writers = 0;
    for (const struct agent *agent = tiles->agents; agent != tiles->agents + tiles->agent_count; agent++) {
        enum line_state state = state_within(agent->cache, number);
        if (!state && !quiet)
            continue;
        enum line_state listed = directory_state(home->directory, number, agent->port, agent->endpoint);
        holders += state != LINE_INVALID;
        writers += state == LINE_EXCLUSIVE;
        REQUIRE(tester, listed >= state);
        REQUIRE(tester, state || !listed);
    }
    REQUIRE(tester, !writers || holders == 1);
    REQUIRE(tester, !(quiet && holders && home->config.inclusion == INCLUSION_INCLUSIVE) || holds(home, number * LINE));
}

static void check_inclusion(struct tester *tester, uint64_t number) {
    const struct tiles *tiles = tester->tiles;
    for (unsigned i = 0; i < tiles->cache_count && !has_perfect_level(&tiles->plan); i++) {
        struct cache *cache = tiles->caches[i];
        const struct line *line = tags_find(&cache->tags, number);
        REQUIRE(tester, !line || !(line->flags & LINE_DIRTY) || (line->flags & LINE_WRITABLE));
        if (cache->config.inclusion == INCLUSION_INCLUSIVE && !cache->directory)
            REQUIRE(tester, line || !state_within(cache, number));
    }
}

static void check_lines(struct tester *tester, bool quiet) {
    const struct tiles_plan *plan = &tester->tiles->plan;
    for (unsigned i = 0; i < (quiet ? LINES : 3); i++) {
        uint64_t line = quiet ? i : random_below(&tester->random, LINES / 2);
        uint64_t number = address_of(tester, (unsigned)random_below(&tester->random, plan->cores), line) / LINE;
        check_line(tester, number, quiet);
        check_inclusion(tester, number);
    }
}

static void check_sums(struct tester *tester) {
    const struct tiles *tiles = tester->tiles;
    uint64_t accesses = 0;
    for (unsigned i = 0; i < tiles->cache_count; i++) {
        struct cache *cache = tiles->caches[i];
        const struct cache_stats *stats = stats_of(cache);
        const struct class_stats *classes = &cache->classifier.stats;
        uint64_t resident = cache->prefetches.count;
        for (size_t slot = 0; slot < tags_count(&cache->tags); slot++)
            resident += !!(cache->tags.lines[slot].flags & LINE_PREFETCHED);
        REQUIRE(tester, stats->prefetches == resident + stats->prefetches_dropped + stats->prefetches_redundant +
                                                 stats->prefetches_timely + stats->prefetches_late +
                                                 stats->prefetches_unused);
        REQUIRE(tester, stats->hits <= stats->accesses);
        REQUIRE(tester, !cache->config.classify ||
                            stats->misses == classes->compulsory_misses + classes->capacity_misses +
                                                 classes->conflict_misses + cache->sharing.coherence_misses);
        accesses += cache->level ? 0 : stats->accesses;
    }
    REQUIRE(tester, accesses == tester->accesses);
    for (unsigned core = 0; core < tiles->plan.cores; core++) {
        REQUIRE(tester, tiles->cores[core].data->received.count == tester->sent[core][0]);
        REQUIRE(tester, tiles->cores[core].fetch->received.count == tester->sent[core][1]);
    }
}

static bool written_since(const struct packet_log *log, uint64_t number, tick_t when) {
    for (size_t i = 0; i < log->count; i++)
        if (log->items[i].packet.kind == PACKET_WRITEBACK && log->items[i].packet.address / LINE == number &&
            log->items[i].when >= when)
            return true;
    return false;
}

/* Once every cache is cleaned, memory has seen each line written after its last store. */
static void check_no_store_is_lost(struct tester *tester) {
    struct tiles *tiles = tester->tiles;
    for (unsigned pass = 0; pass <= MAX_PRIVATE; pass++)
        for (unsigned i = 0; i < tiles->cache_count; i++)
            cache_maintain(cache_upper_port(tiles->caches[i], 0), UPKEEP_CLEAN, 0, 0);
    for (unsigned core = 0; core < tiles->plan.cores && !has_perfect_level(&tiles->plan); core++) {
        for (unsigned line = 0; line < LINES; line++) {
            uint64_t number = address_of(tester, core, line) / LINE;
            const struct mock *memory = tiles->memories[line_home(number, tiles->plan.slices)];
            tick_t stored = tester->last_store[core][line];
            REQUIRE(tester, !stored || written_since(&memory->received, number, stored - 1) ||
                                written_since(&memory->functional, number, stored - 1));
        }
    }
}

static void run_until(struct tester *tester, tick_t limit) {
    struct error error;
    REQUIRE(tester, simulation_run(tester->tiles->simulation, limit, &error) != STOP_FAILED);
}

static uint64_t digest_log(uint64_t digest, const struct packet_log *log) {
    for (size_t i = 0; i < log->count; i++) {
        const struct packet *packet = &log->items[i].packet;
        const uint64_t facts[] = {log->items[i].when, packet->address, packet->tag,   packet->size, packet->data_bytes,
                                  packet->kind,       packet->level,   packet->state, packet->flags};
        digest = crc32(digest, (const Bytef *)facts, sizeof facts);
    }
    return digest;
}

static uint64_t digest_of(const struct tiles *tiles) {
    uint64_t digest = 0;
    for (unsigned i = 0; i < tiles->cache_count; i++)
        digest = crc32(digest, (const Bytef *)stats_of(tiles->caches[i]), sizeof(struct cache_stats));
    for (unsigned slice = 0; slice < tiles->plan.slices; slice++)
        digest = digest_log(digest, &tiles->memories[slice]->received);
    for (unsigned core = 0; core < tiles->plan.cores; core++)
        digest = digest_log(digest, &tiles->cores[core].data->received);
    return digest;
}

/* Returns a digest of the caches' counts, and of what reached memory and the cores, and when. */
static uint64_t test_machine(uint64_t seed, bool disturbed) {
    struct tester *tester = allocate(1, sizeof *tester);
    tester->disturbed = disturbed;
    tester->seed = tester->random = seed;
    struct tiles_plan plan = random_plan(seed, &tester->random);
    /* A perfect first level makes no events, so the clock stands still and the hit log would fill. */
    for (unsigned level = 0; level <= plan.private_levels; level++)
        plan.levels[level].classify ^= disturbed && !plan.levels[level].perfect;
    struct tiles *tiles = tester->tiles = tiles_create(&plan);
    simulation_set_watchdog(tiles->simulation, PATIENCE * CYCLE, NULL);
    for (unsigned i = 0; i < plan.slices; i++) {
        tiles->memories[i]->capacity = (unsigned)few(&tester->random);
        tiles->memories[i]->latency = few(&tester->random) * few(&tester->random) * CYCLE;
    }
    for (unsigned i = 0; i < WARM_ACCESSES; i++) {
        access_at_random(tester, false);
        check_lines(tester, i + 1 == WARM_ACCESSES);
    }
    uint64_t pace = 2 + random_below(&tester->random, 60);
    for (unsigned i = 0; i < TIMED_ACCESSES; i++) {
        run_until(tester, simulation_now(tiles->simulation) + (1 + random_below(&tester->random, pace)) * CYCLE);
        check_lines(tester, false);
        access_at_random(tester, true);
        if (disturbed && plan.cores < MAX_CORES)
            disturb(tiles);
    }
    while (simulation_is_busy(tiles->simulation)) {
        run_until(tester, simulation_now(tiles->simulation) + 100 * CYCLE);
        check_lines(tester, false);
    }
    run_until(tester, TICK_NEVER);
    REQUIRE(tester, !simulation_is_busy(tiles->simulation));
    check_lines(tester, true);
    check_sums(tester);
    check_no_store_is_lost(tester);
    uint64_t digest = digest_of(tiles);
    tiles_destroy(tiles);
    free(tester);
    return digest;
}

static uint64_t seed_count(void) {
    const char *wanted = getenv("STRATA_CACHE_SEEDS");
    return wanted ? strtoull(wanted, NULL, 10) : QUICK_SEEDS;
}

/* The second run of each machine classifies misses where the first does not, sends its untimed hits as packets, and
 * is disturbed after every timed access. */
Test(random, invariants_hold_and_needless_work_changes_nothing) {
    for (uint64_t seed = 0; seed < seed_count(); seed++)
        cr_assert_eq(test_machine(seed, false), test_machine(seed, true), "seed %" PRIu64, seed);
}
