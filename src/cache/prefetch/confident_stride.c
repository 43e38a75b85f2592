/* A stride table whose entries have a saturating count of confidence, by the rules of gem5's StridePrefetcher. A
 * trusted entry survives a few odd strides, and meanwhile prefetches along those. It learns only from data misses and
 * from the first uses of prefetched lines, and a new instruction replaces any of its set. */
#include "base/random.h"
#include "base/util.h"
#include "cache/prefetch/registry.h"

enum { SETS, WAYS, DEGREE, THRESHOLD, CEILING };

static const struct strata_setting settings[] = {
    [SETS] = {"sets", 16, 1, 65536, "sets", "Sets in the table of instructions, a power of two"},
    [WAYS] = {"ways", 4, 1, 64, "ways", "Instructions in each set"},
    [DEGREE] = {"degree", 4, 1, STRATA_MAX_PREFETCHES, "lines", "Strides fetched ahead"},
    [THRESHOLD] = {"threshold", 4, 1, 255, "", "The confidence at which an entry starts, and from which it is trusted"},
    [CEILING] = {"ceiling", 7, 1, 255, "", "The most confidence that an entry can gain"},
    {0},
};

struct tracker {
    uint64_t tag; /* the PC plus one; 0 when free */
    uint64_t line;
    int64_t stride;
    uint64_t confidence;
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = context->settings[SETS] * context->settings[WAYS] * sizeof(struct tracker);
    sizes->ignores = STRATA_IGNORES_HITS;
    if (context->settings[THRESHOLD] > context->settings[CEILING])
        return "threshold must be no higher than ceiling";
    return is_power_of_two(context->settings[SETS]) ? NULL : "sets must be a power of two";
}

/* Returns NULL, having made an entry, for an instruction that had none. */
static struct tracker *find_tracker(const struct strata_context *context, const struct strata_access *access) {
    uint64_t sets = context->settings[SETS], ways = context->settings[WAYS], key = access->pc >> 1, way = 0;
    struct tracker *set = (struct tracker *)context->state + ((key ^ key >> log2_floor(sets)) & (sets - 1)) * ways;
    for (; way < ways && set[way].tag; way++)
        if (set[way].tag == access->pc + 1)
            return &set[way];
    set[way < ways ? way : random_below(context->random, ways)] =
        (struct tracker){.tag = access->pc + 1, .line = access->line, .confidence = context->settings[THRESHOLD]};
    return NULL;
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    if ((access->hit && !access->prefetched) || access->cause == STRATA_FETCH)
        return 0;
    struct tracker *tracker = find_tracker(context, access);
    if (!tracker)
        return 0;
    int64_t stride = (int64_t)(access->line - tracker->line);
    tracker->line = access->line;
    if (stride && stride == tracker->stride)
        tracker->confidence += tracker->confidence < context->settings[CEILING];
    else
        tracker->confidence -= tracker->confidence > 0;
    if (tracker->confidence < context->settings[THRESHOLD]) {
        tracker->stride = stride;
        return 0;
    }
    uint32_t count = 0;
    stride += !stride;
    for (uint64_t line = access->line + stride;
         count < context->settings[DEGREE] && in_same_page(context, line, access->line); line += stride)
        lines[count++] = line;
    return count;
}

const struct strata_prefetcher prefetcher_confident_stride = {
    .policy = {PREFETCHER_NAMED("confident_stride"), .summary = "Follow the strides of misses, while confidence lasts",
               .settings = settings, .plan = plan},
    .on_access = on_access,
};
