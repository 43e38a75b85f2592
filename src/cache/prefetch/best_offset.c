/* Best-offset prefetching (Michaud, HPCA 2016). A table holds the lines whose prefetches have lately completed. Each
 * miss or first use tests one offset d: if its line less d is in the table, a prefetch at d would have been timely,
 * and d scores. When a phase ends the best offset takes over, or prefetching stops if even that scored badly. */
#include "base/util.h"
#include "cache/prefetch/registry.h"

#include <string.h>

enum { TABLE_SIZE, SCORE_MAX, ROUND_MAX, BAD_SCORE, MAX_OFFSET };
enum { PHASES, PHASES_OFF };
enum { MOST_OFFSETS = 52, LARGEST_OFFSET = 256 };

static const struct strata_setting settings[] = {
    [TABLE_SIZE] = {"table_size", 256, 2, 65536, "entries", "Recent requests remembered, a power of two"},
    [SCORE_MAX] = {"score_max", 31, 1, 65535, "points", "A score that ends the phase"},
    [ROUND_MAX] = {"round_max", 100, 1, 65535, "rounds", "Passes over the offsets that end the phase"},
    [BAD_SCORE] = {"bad_score", 1, 0, 65535, "points", "A best score no higher than this turns prefetching off"},
    [MAX_OFFSET] = {"max_offset", LARGEST_OFFSET, 1, LARGEST_OFFSET, "lines", "The largest offset tried"},
    {0},
};

static const struct strata_counter counters[] = {
    [PHASES] = {"phases", "phases", "Learning phases that best-offset finished"},
    [PHASES_OFF] = {"phases_off", "phases", "Those that turned prefetching off"},
    {0},
};

struct learner {
    uint16_t offsets[MOST_OFFSETS], scores[MOST_OFFSETS];
    uint32_t offset_count, tested, round;
    uint32_t offset;   /* in use; 0 while prefetching is off */
    uint64_t recent[]; /* a line plus one */
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = sizeof(struct learner) + context->settings[TABLE_SIZE] * sizeof(uint64_t);
    sizes->ignores = STRATA_IGNORES_HITS;
    return is_power_of_two(context->settings[TABLE_SIZE]) ? NULL : "table_size must be a power of two";
}

/* The offsets have no prime factor above 5, and fit in a page. */
static void init(const struct strata_context *context) {
    struct learner *learner = context->state;
    uint64_t largest = min_u64(context->settings[MAX_OFFSET], max_u64(lines_per_page(context) - 1, 1));
    for (uint32_t offset = 1; offset <= largest; offset++) {
        uint32_t rest = offset;
        for (uint32_t factor = 2; factor <= 5; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            learner->offsets[learner->offset_count++] = offset;
    }
    learner->offset = 1;
}

static uint64_t *recent_slot(const struct strata_context *context, uint64_t line) {
    uint64_t size = context->settings[TABLE_SIZE];
    return &((struct learner *)context->state)->recent[(line ^ line >> log2_floor(size)) & (size - 1)];
}

static void end_phase(const struct strata_context *context, struct learner *learner) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < learner->offset_count; i++)
        best = learner->scores[i] > learner->scores[best] ? i : best;
    learner->offset = learner->scores[best] > context->settings[BAD_SCORE] ? learner->offsets[best] : 0;
    context->counters[PHASES]++;
    context->counters[PHASES_OFF] += !learner->offset;
    memset(learner->scores, 0, sizeof learner->scores);
    learner->tested = learner->round = 0;
}

static void learn(const struct strata_context *context, struct learner *learner, uint64_t line) {
    uint64_t base = line - learner->offsets[learner->tested];
    uint16_t *score = &learner->scores[learner->tested];
    *score += in_same_page(context, base, line) && *recent_slot(context, base) == base + 1;
    if (++learner->tested == learner->offset_count) {
        learner->tested = 0;
        learner->round++;
    }
    if (*score >= context->settings[SCORE_MAX] || learner->round >= context->settings[ROUND_MAX])
        end_phase(context, learner);
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    struct learner *learner = context->state;
    if (access->hit && !access->prefetched)
        return 0;
    learn(context, learner, access->line);
    lines[0] = access->line + learner->offset;
    return learner->offset && in_same_page(context, lines[0], access->line);
}

/* While prefetching is off every fill is recorded, so that learning goes on. */
static void on_fill(const struct strata_context *context, const struct strata_access *access) {
    const struct learner *learner = context->state;
    uint64_t base = access->line - learner->offset;
    bool recorded = learner->offset ? access->prefetched : access->cause != STRATA_WRITEBACK;
    if (recorded && in_same_page(context, base, access->line))
        *recent_slot(context, base) = base + 1;
}

const struct strata_prefetcher prefetcher_best_offset = {
    .policy = {PREFETCHER_NAMED("best_offset"), .summary = "Learn the one offset whose prefetches arrive in time",
               .settings = settings, .counters = counters, .plan = plan, .init = init},
    .on_access = on_access,
    .on_fill = on_fill,
};
