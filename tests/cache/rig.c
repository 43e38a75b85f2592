#include "cache/rig.h"

#include "base/memory.h"
#include "cache/prefetch/registry.h"
#include "cache/replace/registry.h"

#include <stdlib.h>
#include <string.h>

static bool set_key(struct cache_config *config, char *key, const char *value, struct error *error) {
    bool prefetcher = strncmp(key, "prefetcher", strlen("prefetcher")) == 0;
    if (!prefetcher && strncmp(key, "replacement", strlen("replacement")) != 0)
        return param_set(param_find(cache_params, key), config, key, value, error);
    struct policy_choice *choice = prefetcher ? &config->prefetcher : &config->replacement;
    const char *dot = strchr(key, '.');
    if (!dot)
        return policy_choose(choice, prefetcher ? prefetchers : replacement_policies,
                             prefetcher ? STRATA_PREFETCHER : STRATA_REPLACEMENT, value, error);
    struct policy_params params;
    return param_set(param_find(policy_params(&params, choice->policy), dot + 1), choice, key, value, error);
}

struct cache_config config_from(const char *settings) {
    struct cache_config config = {0};
    param_set_defaults(cache_params, &config);
    char *text = text_copy(settings), *rest = NULL;
    for (char *key = strtok_r(text, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(key, '=');
        *value++ = 0;
        struct error error;
        cr_assert(set_key(&config, key, value, &error), "%s", error.message);
    }
    free(text);
    return config;
}

struct cache *cache_from(struct simulation *simulation, const char *name, int instance, struct cache_setup setup) {
    struct error error;
    cr_assert(cache_setup_check(&setup, name, "below", &error), "%s", error.message);
    struct placement placement = mock_placement(simulation, name);
    placement.instance = instance;
    return cache_create(&placement, &setup);
}

const struct cache_stats *stats_of(struct cache *cache) {
    cache->component.ops->settle(&cache->component);
    return &cache->stats;
}

double reported(struct cache *cache, const char *name) {
    struct stat_list list = {0};
    size_t count;
    const struct stat_group *groups = simulation_stat_groups(cache->component.simulation, &count);
    stats_of(cache);
    for (size_t i = 0; i < count; i++)
        if (groups[i].owner == &cache->component)
            stat_list_add_table(&list, "", groups[i].table, groups[i].counters, &(struct stat_span){1000, 1e-6});
    const struct stat_value *found = stat_list_find(&list, name);
    cr_assert_not_null(found, "%s", name);
    double value = found->value;
    stat_list_free(&list);
    return value;
}

bool holds(struct cache *cache, uint64_t address) {
    return tags_find(&cache->tags, address >> cache->line_shift);
}

struct column column_create(const char *const *levels) {
    static const char *const names[COLUMN_MAX] = {"l1", "l2", "l3"};
    struct column column = {.simulation = mock_simulation()};
    column.core = mock_requester(column.simulation);
    column.memory = mock_memory(column.simulation, MEMORY_CYCLES * CYCLE);
    struct port *above = &column.core->port;
    for (unsigned level = 0; level < COLUMN_MAX && levels[level]; level++) {
        struct cache_config config = config_from(levels[level]);
        struct cache_config below = config_from(levels[level + 1] ? levels[level + 1] : "");
        struct cache_setup setup = {
            .config = &config, .below = levels[level + 1] ? &below : NULL, .level = level, .upper_ports = 1};
        column.levels[level] = cache_from(column.simulation, names[level], NO_INSTANCE, setup);
        port_connect(above, cache_upper_port(column.levels[level], 0));
        above = cache_lower_port(column.levels[level]);
    }
    port_connect(above, &column.memory->port);
    simulation_start(column.simulation);
    return column;
}

struct packet load_of(uint64_t address) {
    return (struct packet){
        .kind = PACKET_READ, .cause = CAUSE_LOAD, .address = address, .virtual_address = address, .size = 8};
}

struct packet store_of(uint64_t address) {
    struct packet packet = load_of(address);
    packet.kind = PACKET_WRITE;
    packet.cause = CAUSE_STORE;
    return packet;
}

struct packet prefetch_of(uint64_t address) {
    struct packet packet = load_of(address);
    packet.cause = CAUSE_PREFETCH;
    return packet;
}

uint64_t time_alone(struct mock *core, struct packet packet) {
    uint64_t start = component_cycle(&core->component) + 1;
    size_t before = core->received.count;
    mock_send(core, start * CYCLE, packet);
    mock_resume(core->component.simulation);
    return core->received.count == before ? 0 : cycle_received(core, before) - start;
}

unsigned do_now(struct mock *core, struct packet packet) {
    core->port.peer->ops->functional(core->port.peer, &packet);
    return packet.level;
}

uint64_t cycle_received(const struct mock *mock, size_t index) {
    cr_assert_lt(index, mock->received.count);
    return divide_up(mock->received.items[index].when, CYCLE);
}

size_t count_kind(const struct packet_log *log, enum packet_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < log->count; i++)
        count += log->items[i].packet.kind == kind;
    return count;
}
