/* A table of each instruction's last line and stride (Fu, Patel and Janssens, MICRO 1992). Once a stride has repeated,
 * the next lines along it are fetched. A new instruction replaces the least recently used of its set. */
#include "base/util.h"
#include "cache/prefetch/registry.h"

enum { SETS, WAYS, DEGREE, CONFIRMATIONS, PC_SHIFT, REPEAT_RESETS, STORES };

static const struct strata_setting settings[] = {
    [SETS] = {"sets", 256, 1, 65536, "sets", "Sets in the table of instructions, a power of two"},
    [WAYS] = {"ways", 4, 1, 64, "ways", "Instructions in each set"},
    [DEGREE] = {"degree", 3, 1, STRATA_MAX_PREFETCHES, "lines", "Strides fetched ahead"},
    [CONFIRMATIONS] = {"confirmations", 1, 0, 15, "repeats", "Times a stride must repeat before it is trusted"},
    [PC_SHIFT] = {"pc_shift", 1, 0, 16, "bits", "Low bits of the PC that the table ignores"},
    [REPEAT_RESETS] = {"repeat_resets", 0, 0, 1, STRATA_SWITCH, "A second access to the same line forgets the stride"},
    [STORES] = {"stores", 1, 0, 1, STRATA_SWITCH, "Learn from stores as well as loads"},
    {0},
};

struct tracker {
    uint64_t tag; /* the shifted PC plus one; 0 when free */
    uint64_t line;
    int64_t stride;
    uint64_t repeats;
    uint64_t used; /* on the table's clock */
};

struct table {
    uint64_t clock;
    struct tracker trackers[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = sizeof(struct table) + context->settings[SETS] * context->settings[WAYS] * sizeof(struct tracker);
    sizes->ignores = (context->settings[STORES] ? 0 : STRATA_IGNORES_STORES) |
                     (context->settings[REPEAT_RESETS] ? STRATA_IGNORES_LATER_REPEATS : STRATA_IGNORES_REPEATS);
    return is_power_of_two(context->settings[SETS]) ? NULL : "sets must be a power of two";
}

static struct tracker *find_tracker(const struct strata_context *context, const struct strata_access *access) {
    struct table *table = context->state;
    uint64_t key = access->pc >> context->settings[PC_SHIFT], ways = context->settings[WAYS];
    struct tracker *set = &table->trackers[(key & (context->settings[SETS] - 1)) * ways], *end = set + ways;
    struct tracker *tracker = set;
    while (tracker->tag != key + 1) {
        if (++tracker < end)
            continue;
        for (tracker = set++; set < end; set++)
            tracker = set->used < tracker->used ? set : tracker;
        *tracker = (struct tracker){.tag = key + 1, .line = access->line};
    }
    tracker->used = ++table->clock;
    return tracker;
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    struct tracker *tracker = find_tracker(context, access);
    int64_t stride = (int64_t)(access->line - tracker->line);
    if (!stride) {
        tracker->stride = context->settings[REPEAT_RESETS] ? 0 : tracker->stride;
        return 0;
    }
    tracker->repeats = stride == tracker->stride ? tracker->repeats + 1 : 0;
    tracker->stride = stride;
    tracker->line = access->line;
    if (tracker->repeats < context->settings[CONFIRMATIONS])
        return 0;
    uint32_t count = 0;
    for (uint64_t line = access->line + stride;
         count < context->settings[DEGREE] && in_same_page(context, line, access->line); line += stride)
        lines[count++] = line;
    return count;
}

const struct strata_prefetcher prefetcher_ip_stride = {
    .policy = {PREFETCHER_NAMED("ip_stride"), .summary = "Follow each instruction's own stride", .settings = settings,
               .plan = plan},
    .on_access = on_access,
};
