/* Signature-based hit prediction, SHiP-PC (Wu and others, MICRO 2011), over SRRIP. A counter for each signature rises
 * when one of its lines hits and falls when one leaves unused. Lines of a signature at zero are inserted distant. */
#include "base/random.h"
#include "base/util.h"
#include "cache/replace/rrip.h"

#include <string.h>

enum { SIGNATURE_BITS = RRIP_BITS + 1, COUNTER_BITS };
enum { DISTANT_FILLS };

static const struct strata_setting settings[] = {
    [RRIP_BITS] = RRIP_BITS_SETTING,
    [SIGNATURE_BITS] = {"signature_bits", 14, 1, 16, "bits", "Width of the hash of the PC that picks a counter"},
    [COUNTER_BITS] = {"counter_bits", 3, 1, 8, "bits", "Width of each counter"},
    {0},
};

static const struct strata_counter counters[] = {
    [DISTANT_FILLS] = {"distant_fills", "fills", "Lines that SHiP expected never to hit"},
    {0},
};

struct line {
    uint8_t prediction;
    bool reused;
    uint16_t signature;
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = (size_t)1 << context->settings[SIGNATURE_BITS];
    sizes->per_line = sizeof(struct line);
    return NULL;
}

/* An unseen signature is given the benefit of the doubt. */
static void init(const struct strata_context *context) {
    memset(context->state, 1, (size_t)1 << context->settings[SIGNATURE_BITS]);
}

/* Write-backs have no PC and share a signature; an instruction's prefetches have their own. */
static uint16_t signature_of(const struct strata_context *context, const struct strata_access *access) {
    uint64_t key = rrip_is_use(access) ? access->pc * 2 + (access->cause == STRATA_PREFETCH) : UINT64_MAX;
    return mix64(key ^ (uint64_t)access->core << 56) & low_mask(context->settings[SIGNATURE_BITS]);
}

static uint32_t victim(const struct strata_context *context, const struct strata_access *access) {
    return rrip_age(context, access->set, sizeof(struct line));
}

static void on_hit(const struct strata_context *context, const struct strata_access *access) {
    if (!rrip_is_use(access))
        return;
    struct line *line = rrip_line(context, access, sizeof *line);
    uint8_t *counter = (uint8_t *)context->state + line->signature;
    *counter += *counter < low_mask(context->settings[COUNTER_BITS]);
    line->reused = true;
    line->prediction = 0;
}

static void on_evict(const struct strata_context *context, const struct strata_access *access) {
    const struct line *line = rrip_line(context, access, sizeof *line);
    uint8_t *counter = (uint8_t *)context->state + line->signature;
    *counter -= !line->reused && *counter;
}

static void on_fill(const struct strata_context *context, const struct strata_access *access) {
    uint16_t signature = signature_of(context, access);
    bool dead = !((const uint8_t *)context->state)[signature];
    context->counters[DISTANT_FILLS] += dead;
    *(struct line *)rrip_line(context, access, sizeof(struct line)) =
        (struct line){.prediction = dead ? rrip_distant(context) : rrip_long(context), .signature = signature};
}

const struct strata_replacement replacement_ship = {
    .policy = {REPLACEMENT_NAMED("ship"), .summary = "Learn which instructions bring in lines that never hit",
               .settings = settings, .counters = counters, .plan = plan, .init = init},
    .victim = victim,
    .on_hit = on_hit,
    .on_fill = on_fill,
    .on_evict = on_evict,
};
