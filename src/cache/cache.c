/* A cache's life cycle: how it is built from its settings, saved, shown and freed. */
#include "base/memory.h"
#include "cache/internal.h"
#include "cache/replace/lru.h"
#include "kernel/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct port_ops upper_ops = {
    .receive = cache_receive_from_above,
    .retry = cache_retry,
    .try_hit = cache_try_hit,
    .functional = cache_functional_from_above,
};

static const struct port_ops lower_ops = {
    .receive = cache_receive_from_below,
    .retry = cache_retry,
    .functional = cache_functional_from_below,
};

struct cache *cache_above(const struct cache *cache, unsigned port) {
    const struct port *peer = cache->uppers[port].peer;
    return peer && peer->ops == &lower_ops ? cache_of(peer->owner) : NULL;
}

const char *packet_kind_name(const struct packet *packet) {
    static const char *const names[PACKET_KIND_COUNT] = {
        [PACKET_READ] = "read",
        [PACKET_WRITE] = "write",
        [PACKET_READ_EXCLUSIVE] = "exclusive read",
        [PACKET_WRITEBACK] = "write-back",
        [PACKET_EVICT] = "eviction",
        [PACKET_TRANSLATE] = "translation",
        [PACKET_INVALIDATE] = "invalidation",
        [PACKET_DOWNGRADE] = "downgrade",
        [PACKET_DATA] = "data",
        [PACKET_SNOOP_ACK] = "snoop answer",
        [PACKET_UNBLOCK] = "unblock",
        [PACKET_EVICT_ACK] = "eviction answer",
    };
    return names[packet->kind];
}

/* Tells the caches above what they depend on below them. */
static void bind_above(const struct cache *cache, struct cache *agent) {
    for (unsigned port = 0; port < cache->upper_count; port++) {
        struct cache *above = cache_above(cache, port);
        if (!above)
            continue;
        above->needs_grants = true;
        above->quick = false;
        if (agent)
            above->agent = agent;
        bind_above(above, agent);
    }
}

static void init(struct component *component) {
    struct cache *cache = cache_of(component);
    cache->grants_leases =
        cache->leases && cache->refreshes[CAUSE_FETCH] && cache->refreshes[CAUSE_LOAD] && !component_may_log(component);
    cache->quick = cache_can_be_quick(cache);
    if (cache->lower.peer && cache->lower.peer->ops == &upper_ops)
        cache->below = cache_of(cache->lower.peer->owner);
    if (cache->under_directory || (cache->config.inclusion == INCLUSION_INCLUSIVE && !cache->directory))
        bind_above(cache, cache->under_directory ? cache : NULL);
}

static void settle(struct component *component) {
    struct cache *cache = cache_of(component);
    const uint64_t *requests = cache->state.requests, *missed = cache->state.missed;
    struct cache_stats *stats = &cache->stats;
    cache_follow_trail(cache);
    stats->fetches = requests[CAUSE_FETCH];
    stats->reads = requests[CAUSE_LOAD];
    stats->writes = requests[CAUSE_STORE];
    if (cache->leases) {
        stats->fetches += cache->leases->hits[CAUSE_FETCH];
        stats->reads += cache->leases->hits[CAUSE_LOAD];
        stats->writes += cache->leases->hits[CAUSE_STORE];
    }
    stats->walk_accesses = requests[CAUSE_WALK];
    stats->prefetch_reads = requests[CAUSE_PREFETCH];
    stats->fetch_misses = missed[CAUSE_FETCH];
    stats->read_misses = missed[CAUSE_LOAD];
    stats->write_misses = missed[CAUSE_STORE];
    stats->walk_misses = missed[CAUSE_WALK];
    stats->prefetch_read_misses = missed[CAUSE_PREFETCH];
    stats->wrong_path_accesses = requests[CAUSE_WRONG_FETCH] + requests[CAUSE_WRONG_LOAD];
    stats->wrong_path_misses = missed[CAUSE_WRONG_FETCH] + missed[CAUSE_WRONG_LOAD];
    if (cache->config.counts_wrong_path) {
        stats->fetches += requests[CAUSE_WRONG_FETCH];
        stats->reads += requests[CAUSE_WRONG_LOAD];
        stats->fetch_misses += missed[CAUSE_WRONG_FETCH];
        stats->read_misses += missed[CAUSE_WRONG_LOAD];
    }
    stats->accesses = stats->fetches + stats->reads + stats->writes;
    stats->misses = stats->fetch_misses + stats->read_misses + stats->write_misses;
    stats->hits = stats->accesses - stats->merges - stats->misses;
    stats->access_cycles = stats->hits * cache->config.latency + cache->state.waited_cycles;
}

static bool busy(const struct component *component) {
    const struct cache *cache = (const struct cache *)component;
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        if (cache->queues[queue].count)
            return true;
    return cache->mshrs.busy || cache->state.writes_waiting ||
           (cache->directory && directory_is_busy(cache->directory));
}

static void dump(const struct component *component, FILE *stream) {
    static const char *const queue_names[QUEUE_COUNT] = {"answers", "requests", "arrivals", "snoops", "snoop answers"};
    const struct cache *cache = (const struct cache *)component;
    fprintf(stream,
            "  %" PRIu32 " of %" PRIu32 " MSHRs, %" PRIu32 " of %" PRIu64 " write buffers, %" PRIu32
            " prefetches waiting\n",
            cache->mshrs.busy, cache->mshrs.size, cache->state.writes_waiting, cache->config.write_buffers,
            cache->prefetches.count);
    for (uint32_t i = 0; i < cache->mshrs.busy; i++) {
        const struct mshr_place *place = &cache->mshrs.places[i];
        const struct mshr *mshr = mshr_at(&cache->mshrs, place);
        fprintf(stream, "  MSHR %" PRIu32 ": 0x%" PRIx64 " since tick %" PRIu64 ", %" PRIu32 " requests\n",
                place->entry, place->number << cache->line_shift, mshr->facts.start, mshr->targets.count);
    }
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
        for (uint32_t i = 0; i < cache->queues[queue].count; i++) {
            const struct queued_packet *item = packet_queue_at(&cache->queues[queue], i);
            fprintf(stream, "  %s%s: %s 0x%" PRIx64 " at tick %" PRIu64 "\n", queue_names[queue],
                    cache->state.stalled & 1U << queue ? " (stalled)" : "", packet_kind_name(&item->packet),
                    item->packet.address, item->when);
        }
    }
    if (cache->directory)
        directory_dump(cache->directory, stream);
}

static void checkpoint(struct component *component, struct snapshot *snapshot) {
    struct cache *cache = cache_of(component);
    mshr_file_checkpoint(&cache->mshrs, snapshot);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        packet_queue_checkpoint(&cache->queues[queue], snapshot);
    packet_queue_checkpoint(&cache->prefetches, snapshot);
    snapshot_map(snapshot, &cache->departing);
    snapshot_map(snapshot, &cache->contested);
    snapshot_map(snapshot, &cache->classifier.seen);
    snapshot_map(snapshot, &cache->classifier.shadow.places);
    snapshot_map(snapshot, &cache->optimum.last_use);
    if (cache->directory)
        directory_checkpoint(cache->directory, snapshot);
}

static void destroy(struct component *component) {
    struct cache *cache = cache_of(component);
    mshr_file_free(&cache->mshrs);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        packet_queue_free(&cache->queues[queue]);
    packet_queue_free(&cache->prefetches);
    map_free(&cache->departing);
    map_free(&cache->contested);
    map_free(&cache->classifier.seen);
    map_free(&cache->classifier.shadow.places);
    map_free(&cache->optimum.last_use);
    if (cache->directory)
        directory_destroy(cache->directory);
}

static const struct component_ops cache_ops = {
    .fire = cache_fire,
    .init = init,
    .settle = settle,
    .busy = busy,
    .dump = dump,
    .checkpoint = checkpoint,
    .destroy = destroy,
};

static void set_up_leases(struct cache *cache) {
    struct component *component = &cache->component;
    struct leases *leases = cache->leases = component_allocate(component, 1, sizeof *leases);
    cache->held_until = component_state(component, tags_count(&cache->tags), sizeof *cache->held_until);
    leases->line_shift = cache->line_shift;
    leases->bookings.ports = (uint32_t)cache->config.ports;
    leases->bookings.shift = log2_floor(component->period);
    component_keep(component, &leases->suspended, sizeof leases->suspended);
    component_keep(component, &leases->plain_key_step, sizeof leases->plain_key_step);
    component_keep(component, leases->hits, sizeof leases->hits);
    if (cache->config.ports)
        component_keep(component, leases->bookings.ring, sizeof leases->bookings.ring);
}

static void set_up_timing(struct cache *cache, const struct cache_setup *setup) {
    struct component *component = &cache->component;
    const struct cache_config *config = &cache->config;
    cache->latency = config->latency * component->period;
    cache->miss_latency = config->miss_latency * component->period;
    cache->fill_latency = config->fill_latency * component->period;
    /* A link wider than a line moves several in a cycle. */
    cache->line_transfer = config->link_overhead * component->period +
                           (config->link_width ? config->line * component->period / config->link_width : 0);
    cache->prefetch_mshrs = (uint32_t)divide_up(config->mshrs * config->prefetch_mshr_share, 100);
    if (setup->level == 0)
        set_up_leases(cache);
    mshr_file_init(&cache->mshrs, component, (uint32_t)config->mshrs);
    for (unsigned kind = 0; kind < CACHE_EVENT_COUNT; kind++)
        event_init(&cache->events[kind], component, (uint16_t)kind, PRIORITY_DEFAULT);
}

static void set_up_ports(struct cache *cache, const struct cache_setup *setup) {
    cache->upper_count = setup->upper_ports;
    cache->uppers = component_allocate(&cache->component, setup->upper_ports + 1, sizeof *cache->uppers);
    for (unsigned index = 0; index < setup->upper_ports; index++) {
        port_init(&cache->uppers[index], &cache->component, &upper_ops, index);
        cache->uppers[index].line_bytes = (uint32_t)cache->config.line;
        cache->uppers[index].hit_latency = cache->latency;
        cache->uppers[index].leases = cache->leases;
    }
    port_init(&cache->lower, &cache->component, &lower_ops, 0);
    cache->route = setup->route;
    cache->request_flags = setup->place >= CACHE_FIRST_SHARED ? PACKET_FROM_SHARED : 0;
    cache->above_cache = setup->below;
    cache->above_exclusive = setup->below && setup->below->inclusion == INCLUSION_EXCLUSIVE;
}

static void start_policy(struct cache *cache, const struct cache_setup *setup, struct strata_context *context,
                         const struct policy_choice *choice, const char *key) {
    char *group = text_format("%s.%s", cache->component.name, key);
    *context = cache_policy_geometry(setup);
    policy_start(context, choice, &cache->component, group);
    free(group);
}

static void set_up_policies(struct cache *cache, const struct cache_setup *setup) {
    const struct cache_config *config = &cache->config;
    const struct strata_policy *replacement = config->replacement.policy;
    bool fifo = replacement == &replacement_fifo.policy;
    if (replacement && replacement != &replacement_lru.policy && !fifo) {
        cache->replacement = (const struct strata_replacement *)replacement;
        start_policy(cache, setup, &cache->replacement_context, &config->replacement, "replacement");
    }
    if (config->prefetcher.policy) {
        cache->prefetcher = (const struct strata_prefetcher *)config->prefetcher.policy;
        start_policy(cache, setup, &cache->prefetcher_context, &config->prefetcher, "prefetcher");
    }
    struct strata_context lru = {.settings = config->replacement.settings};
    for (unsigned cause = 0; cause < CAUSE_COUNT; cause++)
        cache->refreshes[cause] =
            !fifo && (replacement != &replacement_lru.policy || lru_promotes(&lru, apparent_cause(cause)));
    if (config->classify)
        classifier_init(&cache->classifier, &cache->component, (uint32_t)tags_count(&cache->tags), fifo);
    if (config->optimal)
        optimum_init(&cache->optimum, &cache->component, cache->tags.shape);
    cache->watched = config->classify || config->optimal;
    bool plain = cache->tags.narrow && cache->tags.masked_index && !cache->replacement && !cache->prefetcher &&
                 !config->optimal && !config->perfect && config->write_policy != WRITE_THROUGH;
    cache->plain = plain && !config->classify;
    cache->plain_but_for_classes = plain;
    if (cache->leases) {
        cache->leases->stores_refresh = cache->refreshes[CAUSE_STORE];
        cache->leases->keeps_trail = config->classify;
        leases_review(cache->leases);
    }
}

static void set_up_coherence(struct cache *cache, const struct cache_setup *setup) {
    cache->coherent = setup->coherent;
    cache->under_directory = cache->needs_grants = cache_is_under_directory(setup);
    cache->agent = cache->under_directory ? cache : NULL;
    if (setup->place == CACHE_FIRST_SHARED && setup->level &&
        (setup->coherent || cache->config.inclusion == INCLUSION_INCLUSIVE))
        cache->directory = directory_create(cache);
    if (setup->coherent && setup->place < CACHE_FIRST_SHARED)
        component_add_stats(&cache->component, cache->component.name, &sharing_stat_table, &cache->sharing);
}

struct cache *cache_create(const struct placement *placement, const struct cache_setup *setup) {
    struct cache *cache = component_create(placement, &cache_ops, sizeof *cache);
    struct component *component = &cache->component;
    const struct cache_config *config = setup->config;
    cache->config = *config;
    cache->level = setup->level;
    cache->line_shift = log2_floor(config->line);
    cache->page_shift = log2_floor(max_u64(setup->page_bytes ? setup->page_bytes : DEFAULT_PAGE_BYTES, config->line)) -
                        cache->line_shift;
    tags_init(&cache->tags, component,
              (struct tags_shape){.sets = cache_policy_geometry(setup).sets,
                                  .ways = (uint32_t)config->ways,
                                  .slices = setup->slices ? setup->slices : 1,
                                  .hashed = config->index == INDEX_HASHED});
    component_keep(component, &cache->state, sizeof cache->state);
    component_keep(component, &cache->blocked, sizeof cache->blocked);
    component_add_stats(component, component->name, &cache_stat_table, &cache->stats);
    set_up_timing(cache, setup);
    set_up_ports(cache, setup);
    set_up_policies(cache, setup);
    set_up_coherence(cache, setup);
    return cache;
}

struct component *cache_component(struct cache *cache) {
    return &cache->component;
}

struct port *cache_upper_port(struct cache *cache, unsigned index) {
    return &cache->uppers[index];
}

struct port *cache_lower_port(struct cache *cache) {
    return &cache->lower;
}

void cache_start_measuring(struct cache *cache) {
    struct cache_stats *stats = &cache->stats;
    uint64_t resident = stats->prefetches - cache->state.prefetches_carried - stats->prefetches_dropped -
                        stats->prefetches_redundant - stats->prefetches_timely - stats->prefetches_late -
                        stats->prefetches_unused;
    stats->prefetches += resident;
    cache->state.prefetches_carried += resident;
}

double cache_filled_share(const struct cache *cache) {
    if (cache->config.perfect)
        return 1;
    size_t lines = tags_count(&cache->tags), filled = 0;
    for (size_t slot = 0; slot < lines; slot++)
        filled += cache->tags.lines[slot].ever_filled;
    return (double)filled / (double)lines;
}
