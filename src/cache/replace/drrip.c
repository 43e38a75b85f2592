/* Dynamic RRIP. A few sets always insert as SRRIP does, and a few bimodally: distant, but for one line in every so
 * many, which keeps part of a working set too large for the cache. The rest follow whichever misses less. */
#include "base/util.h"
#include "cache/replace/rrip.h"

enum { LEADER_SETS = RRIP_BITS + 1, SELECTOR_BITS, THROTTLE };
enum { STATIC_FILLS, BIMODAL_FILLS };
enum role { FOLLOWS, LEADS_STATIC, LEADS_BIMODAL };
enum { LEAST_SETS_FOR_EACH_PAIR = 8 };

static const struct strata_setting settings[] = {
    [RRIP_BITS] = RRIP_BITS_SETTING,
    [LEADER_SETS] = {"leader_sets", 32, 1, 65536, "sets", "Sets given to each rival, up to an eighth of the cache's"},
    [SELECTOR_BITS] = {"selector_bits", 10, 1, 30, "bits", "Width of the counter that compares the rivals' misses"},
    [THROTTLE] = {"throttle", 32, 1, 65536, "fills", "One bimodal fill in this many is predicted long, not distant"},
    {0},
};

static const struct strata_counter counters[] = {
    [STATIC_FILLS] = {"static_fills", "fills", "Fills that DRRIP made as SRRIP would"},
    [BIMODAL_FILLS] = {"bimodal_fills", "fills", "Fills that DRRIP made bimodally"},
    {0},
};

struct duel {
    int32_t selector; /* above 0, SRRIP has missed more */
    uint32_t bimodal_fills;
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    *sizes = (struct strata_sizes){.state = sizeof(struct duel), .per_set = 1, .per_line = 1};
    return NULL;
}

/* One pair of leaders in each stretch of sets, at a place that shifts from stretch to stretch. */
static void init(const struct strata_context *context) {
    uint8_t *roles = context->set_state;
    uint32_t pairs = max_u64(min_u64(context->settings[LEADER_SETS], context->sets / LEAST_SETS_FOR_EACH_PAIR), 1);
    uint32_t stretch = context->sets / pairs;
    for (uint32_t pair = 0; pair < pairs && stretch > 1; pair++) {
        roles[pair * stretch + pair % stretch] = LEADS_STATIC;
        roles[pair * stretch + (pair + stretch / 2) % stretch] = LEADS_BIMODAL;
    }
}

static void on_hit(const struct strata_context *context, const struct strata_access *access) {
    if (rrip_is_use(access))
        *(uint8_t *)rrip_line(context, access, 1) = 0;
}

static void on_fill(const struct strata_context *context, const struct strata_access *access) {
    struct duel *duel = context->state;
    enum role role = ((const uint8_t *)context->set_state)[access->set];
    int32_t bound = 1 << (context->settings[SELECTOR_BITS] - 1);
    if (rrip_is_use(access) && !access->hit) { /* an exclusive cache is filled by lines that hit, too */
        duel->selector += role == LEADS_STATIC && duel->selector < bound;
        duel->selector -= role == LEADS_BIMODAL && duel->selector > 1 - bound;
    }
    bool bimodal = role == FOLLOWS ? duel->selector > 0 : role == LEADS_BIMODAL;
    if (bimodal)
        duel->bimodal_fills = (duel->bimodal_fills + 1) % context->settings[THROTTLE];
    context->counters[bimodal ? BIMODAL_FILLS : STATIC_FILLS]++;
    *(uint8_t *)rrip_line(context, access, 1) =
        bimodal && duel->bimodal_fills ? rrip_distant(context) : rrip_long(context);
}

const struct strata_replacement replacement_drrip = {
    .policy = {REPLACEMENT_NAMED("drrip"), .summary = "Duel SRRIP against bimodal insertion; resists thrashing too",
               .settings = settings, .counters = counters, .plan = plan, .init = init},
    .victim = rrip_victim,
    .on_hit = on_hit,
    .on_fill = on_fill,
};
