#include "policies/harness.h"

#include "base/memory.h"
#include "cache/prefetch/registry.h"
#include "cache/replace/registry.h"
#include "support/mock.h"

#include <stdlib.h>

struct harness *harness_create(enum strata_policy_kind kind, const char *policy, uint32_t sets, uint32_t ways) {
    struct harness *harness = allocate(1, sizeof *harness);
    char word[64], value[64];
    int length;
    struct error error;
    cr_assert_eq(sscanf(policy, "%63s%n", word, &length), 1);
    cr_assert(policy_choose(&harness->choice, kind == STRATA_PREFETCHER ? prefetchers : replacement_policies, kind,
                            word, &error),
              "%s", error.message);
    struct policy_params params;
    const struct param *rows = policy_params(&params, harness->choice.policy);
    for (policy += length; sscanf(policy, " %63[^=]=%63s%n", word, value, &length) == 2; policy += length)
        cr_assert(param_set(param_find(rows, word), &harness->choice, word, value, &error), "%s", error.message);
    harness->context = (struct strata_context){.sets = sets, .ways = ways, .line_bytes = 64, .page_bytes = 4096};
    cr_assert(policy_check(&harness->choice, &harness->context, &error), "%s", error.message);
    harness->simulation = mock_simulation();
    policy_start(&harness->context, &harness->choice, &mock_requester(harness->simulation)->component, "cache");
    harness->tags = allocate((size_t)sets * ways, sizeof *harness->tags);
    return harness;
}

void harness_destroy(struct harness *harness) {
    simulation_destroy(harness->simulation);
    free(harness->tags);
    free(harness);
}

bool harness_access(struct harness *harness, uint64_t line, uint64_t pc, enum strata_cause cause) {
    const struct strata_replacement *policy = (const struct strata_replacement *)harness->choice.policy;
    const struct strata_context *context = &harness->context;
    struct strata_access access = {.line = line, .pc = pc, .set = line % context->sets, .cause = cause};
    uint64_t *tags = harness->tags + (size_t)access.set * context->ways;
    while (access.way < context->ways && tags[access.way] && tags[access.way] != line + 1)
        access.way++;
    access.hit = access.way < context->ways && tags[access.way];
    if (access.way == context->ways) {
        access.way = policy->victim(context, &access);
        if (access.way >= context->ways)
            cr_assert_fail("%s chose way %u of %u", policy->policy.name, access.way, context->ways);
        if (policy->on_evict)
            policy->on_evict(context, &access);
    }
    tags[access.way] = line + 1;
    if (access.hit ? policy->on_hit : policy->on_fill)
        (access.hit ? policy->on_hit : policy->on_fill)(context, &access);
    return access.hit;
}

const char *harness_outcomes(const char *policy, uint32_t ways, const char *letters) {
    static char outcomes[128];
    struct harness *harness = harness_create(STRATA_REPLACEMENT, policy, 1, ways);
    size_t i = 0;
    for (; letters[i]; i++)
        outcomes[i] = harness_access(harness, letters[i], 0, STRATA_LOAD) ? 'H' : 'm';
    outcomes[i] = 0;
    harness_destroy(harness);
    return outcomes;
}

const char *harness_prefetch(struct harness *harness, struct strata_access access) {
    static char offsets[512];
    const struct strata_prefetcher *prefetcher = (const struct strata_prefetcher *)harness->choice.policy;
    harness->count = prefetcher->on_access(&harness->context, &access, harness->lines);
    offsets[0] = 0;
    for (uint32_t i = 0, length = 0; i < harness->count; i++)
        length += sprintf(offsets + length, "%s%d", i ? " " : "", (int)(harness->lines[i] - access.line));
    return offsets;
}
