/* gem5's classic caches, found by following each CPU's ports. A crossbar's delays go to the cache above it. */
#include "config/gem5/objects.h"
#include "config/plan.h"

#include <math.h>
#include <string.h>

enum { HOPS_MAX = 32 };

/* What lies between a cache and the next. Times are picoseconds. */
struct link {
    double request, response, header, per_byte;
};

struct path {
    struct level {
        struct object cache;
        struct link below;
        uint64_t banks; /* caches side by side, each for its own addresses */
    } levels[MAX_CACHE_LEVELS];
    unsigned count;
};

static bool is_cache(struct object object) {
    return object_has(object, "mem_side") && object_has(object, "size");
}

static const char *ports_below(struct object object) {
    static const char *const names[] = {"mem_side", "mem_side_ports", "mem_side_port", "master"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (object_has(object, names[i]))
            return object_text(object, names[i]);
    return "";
}

/* A cache if there is one, or else something that may lead to one. A bridge leads only to devices. */
static struct object next_on_path(struct gem5 *gem5, const char *ports, uint64_t *caches) {
    struct object next = object_peek(gem5, "");
    for (*caches = 0; *ports;) {
        struct object peer = object_next(gem5, &ports, true);
        if (is_cache(peer) ? !(*caches)++
                           : !next.parameters && (object_is_a(peer, "XBar") || object_is_a(peer, "Monitor")))
            next = peer;
    }
    return object_at(gem5, next.path);
}

static void add_crossbar(struct link *link, struct object crossbar) {
    double period = (double)object_period(crossbar);
    link->request +=
        period * (object_real(crossbar, "frontend_latency", 0) + object_real(crossbar, "forward_latency", 0) +
                  object_real(object_child(crossbar, "snoop_filter"), "lookup_latency", 0));
    link->response += period * object_real(crossbar, "response_latency", 0);
    link->header = fmax(link->header, period * object_real(crossbar, "header_latency", 1));
    link->per_byte = fmax(link->per_byte, period / fmax((double)object_needed(crossbar, "width"), 1));
}

static struct path follow(struct gem5 *gem5, unsigned core, const char *port) {
    struct path path = {0};
    const char *ports = object_text(object_at(gem5, gem5->cores[core].wired), port);
    for (int hop = 0; *ports && hop < HOPS_MAX; hop++) {
        uint64_t banks;
        struct object next = next_on_path(gem5, ports, &banks);
        if (is_cache(next) && path.count == MAX_CACHE_LEVELS)
            import_fail(&gem5->import, "over %d caches follow one another, which is the limit", MAX_CACHE_LEVELS);
        else if (is_cache(next))
            path.levels[path.count++] = (struct level){.cache = next, .banks = banks};
        else if (path.count && object_is_a(next, "XBar"))
            add_crossbar(&path.levels[path.count - 1].below, next);
        ports = ports_below(next);
    }
    return path;
}

static bool is_same(const struct path *first, const struct path *second, unsigned level) {
    return level < first->count && level < second->count &&
           first->levels[level].cache.parameters == second->levels[level].cache.parameters;
}

static bool is_split(struct gem5 *gem5, unsigned core) {
    struct path data = follow(gem5, core, "dcache_port"), code = follow(gem5, core, "icache_port");
    if (data.count != code.count || (data.count > 1 && !is_same(&data, &code, 1)))
        import_fail(&gem5->import,
                    "instructions and data of %s pass through different levels of caches, which is not "
                    "modelled; describe it in a machine file that extends gem5-o3",
                    gem5->cores[core].wired);
    return data.count && !is_same(&data, &code, 0);
}

static const char *section_of(unsigned level, bool split) {
    static const char *const sections[MAX_CACHE_LEVELS] = {"l1", "l2", "llc", "l4", "l5", "l6"};
    return !level && split ? "l1d" : sections[level];
}

void gem5_map_hierarchy(struct gem5 *gem5) {
    struct path first = follow(gem5, 0, "dcache_port"), last = follow(gem5, gem5->core_count - 1, "dcache_port");
    bool split = is_split(gem5, 0);
    char lists[2][64] = {"", ""};
    gem5->levels = first.count;
    for (unsigned level = 0; level < first.count; level++) {
        bool shared = gem5->core_count > 1 && is_same(&first, &last, level);
        char *list = lists[shared];
        snprintf(list + strlen(list), sizeof lists[0] - strlen(list), "%s%s",
                 *list             ? ", "
                 : !level && split ? "l1i+"
                                   : "",
                 section_of(level, split));
        gem5->private_levels += !shared;
    }
    struct import_target machine = {&gem5->import, "the system", "machine"};
    import_text(machine, "private_caches", *lists[0] ? lists[0] : "none");
    import_text(machine, "shared_caches", *lists[1] ? lists[1] : "none");
}

static uint64_t cycles_in(double picoseconds, uint64_t period) {
    return (uint64_t)fmin(ceil(picoseconds / (double)period - 0.01) + 0.5, UINT32_MAX);
}

/* Before 2016 a cache had one latency for tags and data. `period` is that of the clock which it has in strata. */
static void map_timing(const struct level *level, struct import_target target, uint64_t period) {
    struct object cache = level->cache;
    double own = (double)object_period(cache);
    double tag = (double)object_needed(cache, object_has(cache, "hit_latency") ? "hit_latency" : "tag_latency") * own;
    double data = object_real(cache, "data_latency", 0) * own;
    double response = (double)object_needed(cache, "response_latency") * own;
    double hit = object_is(cache, "sequential_access", "true") ? tag + data : fmax(tag, data);
    import_count(target, "latency", max_u64(cycles_in(hit, period), 1));
    import_count(target, "miss_latency", max_u64(cycles_in(tag + level->below.request, period), 1));
    import_count(target, "fill_latency", max_u64(cycles_in(response + level->below.response, period), 1));
    import_count(target, "link_overhead", cycles_in(level->below.header, period));
    import_count(target, "link_width",
                 level->below.per_byte > 0 ? llround(fmin(fmax((double)period / level->below.per_byte, 1), 4096)) : 0);
}

static void map_cache(struct gem5 *gem5, const struct path *path, unsigned index, const char *section,
                      uint64_t period) {
    const struct level *level = &path->levels[index];
    struct object cache = level->cache, tags = object_child(cache, "tags");
    struct import_target target = object_target(cache, section);
    uint64_t size = object_needed(cache, "size") * level->banks;
    bool exclusive = index && object_is(cache, "clusivity", "mostly_excl");
    import_in(target, "size", UNIT_SIZE, size);
    import_count(target, "ways",
                 object_is(tags, "type", "FALRU") ? size / max_u64(gem5->line, 1) : object_needed(cache, "assoc"));
    import_count(target, "line", gem5->line);
    import_count(target, "mshrs", object_needed(cache, "mshrs") * level->banks);
    object_rename(
        cache, section,
        (const struct renaming[]){{"tgts_per_mshr", "mshr_targets"}, {"write_buffers", "write_buffers"}, {0}});
    import_text(target, "inclusion", exclusive ? "exclusive" : "neither");
    import_text(target, "blocking", "all");
    import_switch(target, "eviction_notices", index + 1 < path->count);
    import_switch(target, "dirty_moves_up", index && !exclusive);
    map_timing(level, target, period);
    gem5_map_policies(cache, section);
    if (level->banks > 1)
        import_warn(&gem5->import, "%ju caches side by side are read as one, %s", (uintmax_t)level->banks, section);
}

void gem5_map_private_caches(struct gem5 *gem5, unsigned index) {
    struct path data = follow(gem5, index, "dcache_port"), code = follow(gem5, index, "icache_port");
    struct path before = follow(gem5, index - (index > 0), "dcache_port");
    uint64_t period = object_period(object_peek(gem5, gem5->cores[index].timed));
    bool split = is_split(gem5, index), alike = data.count == gem5->levels && split == is_split(gem5, 0);
    for (unsigned level = 0; index && level < data.count; level++)
        alike &= is_same(&data, &before, level) == (level >= gem5->private_levels);
    if (!alike)
        import_fail(&gem5->import,
                    "%s has other levels of caches than the CPU before it, or shares one with only some "
                    "CPUs, which is not modelled; describe it in a machine file that extends gem5-o3",
                    gem5->cores[index].wired);
    if (gem5->import.failed)
        return;
    if (split)
        map_cache(gem5, &code, 0, "l1i", period);
    for (unsigned level = 0; level < gem5->private_levels; level++)
        map_cache(gem5, &data, level, section_of(level, split), period);
}

void gem5_map_shared_caches(struct gem5 *gem5) {
    struct path path = follow(gem5, 0, "dcache_port");
    uint64_t period = object_period(object_peek(gem5, gem5->cores[0].timed));
    for (unsigned level = gem5->private_levels; level < path.count; level++)
        map_cache(gem5, &path, level, section_of(level, false), period);
}
