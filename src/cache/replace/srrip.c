/* Static RRIP: a new line is predicted a long interval, so a scan leaves the lines that have hit alone. */
#include "cache/replace/rrip.h"

enum { FREQUENCY_PRIORITY = RRIP_BITS + 1, WRITEBACK_HITS };

static const struct strata_setting settings[] = {
    [RRIP_BITS] = RRIP_BITS_SETTING,
    [FREQUENCY_PRIORITY] = {"frequency_priority", 0, 0, 1, STRATA_SWITCH,
                            "A hit lowers the prediction by one instead of clearing it"},
    [WRITEBACK_HITS] = {"writeback_hits", 0, 0, 1, STRATA_SWITCH, "Whether a write-back that hits counts as a use"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->per_line = 1;
    return NULL;
}

uint32_t rrip_victim(const struct strata_context *context, const struct strata_access *access) {
    return rrip_age(context, access->set, 1);
}

static void on_hit(const struct strata_context *context, const struct strata_access *access) {
    uint8_t *prediction = rrip_line(context, access, 1);
    if (*prediction && (rrip_is_use(access) || context->settings[WRITEBACK_HITS]))
        *prediction = context->settings[FREQUENCY_PRIORITY] ? *prediction - 1 : 0;
}

static void on_fill(const struct strata_context *context, const struct strata_access *access) {
    *(uint8_t *)rrip_line(context, access, 1) = rrip_long(context);
}

const struct strata_replacement replacement_srrip = {
    .policy = {REPLACEMENT_NAMED("srrip"), .summary = "Evict a line that has not hit lately; resists scans",
               .settings = settings, .plan = plan},
    .victim = rrip_victim,
    .on_hit = on_hit,
    .on_fill = on_fill,
};
