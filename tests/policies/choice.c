#include "cache/prefetch/registry.h"
#include "cache/replace/registry.h"
#include "policies/harness.h"
#include "policy/plugin_file.h"

#include <string.h>

#define EXPECT_ERROR(call, words)                                                                                      \
    do {                                                                                                               \
        struct error error = {""};                                                                                     \
        cr_expect(!(call) && strstr(error.message, words), "%s", error.message);                                       \
    } while (0)

Test(choice, an_unknown_name_lists_the_known_ones) {
    struct policy_choice choice;
    EXPECT_ERROR(policy_choose(&choice, replacement_policies, STRATA_REPLACEMENT, "none", &error), "lru, fifo");
    EXPECT_ERROR(policy_choose(&choice, prefetchers, STRATA_PREFETCHER, "/no/such.so", &error), "/no/such.so");
}

Test(choice, settings_print_as_they_are_typed_and_are_checked) {
    struct policy_choice choice;
    struct policy_params params;
    struct error failure;
    cr_assert(policy_choose(&choice, prefetchers, STRATA_PREFETCHER, "IP-Stride", &failure));
    const struct param *rows = policy_params(&params, choice.policy), *sets = param_find(rows, "sets");
    cr_expect_str_eq(param_format(param_find(rows, "stores"), &choice).text, "on");
    EXPECT_ERROR(param_set(sets, &choice, "l2.prefetcher.sets", "0", &error), "between 1 and 65536 sets");
    cr_assert(param_set(sets, &choice, "sets", "3", &failure));
    EXPECT_ERROR(policy_check(&choice, &(struct strata_context){0}, &error), "power of two");
}

Test(choice, built_in_policies_pass_the_checks_of_a_plugin) {
    struct error error;
    for (const struct strata_policy *const *policy = replacement_policies; *policy; policy++)
        if (*policy != &replacement_lru.policy && *policy != &replacement_fifo.policy) /* they have no hooks */
            cr_expect(plugin_check(*policy, STRATA_REPLACEMENT, &error), "%s", error.message);
    for (const struct strata_policy *const *policy = prefetchers; *policy; policy++)
        cr_expect(plugin_check(*policy, STRATA_PREFETCHER, &error), "%s", error.message);
}

Test(choice, a_faulty_declaration_is_refused) {
    struct strata_replacement faulty = replacement_srrip;
    EXPECT_ERROR(plugin_check(&faulty.policy, STRATA_PREFETCHER, &error), "it is a replacement policy");
    faulty.policy.counters = (const struct strata_counter[]){{"Bad,name", "", ""}, {0}};
    EXPECT_ERROR(plugin_check(&faulty.policy, STRATA_REPLACEMENT, &error), "'Bad,name'");
    faulty.policy.settings = (const struct strata_setting[]){{"depth", 9, 0, 8, "", ""}, {0}};
    EXPECT_ERROR(plugin_check(&faulty.policy, STRATA_REPLACEMENT, &error), "within its range");
    faulty.victim = NULL;
    EXPECT_ERROR(plugin_check(&faulty.policy, STRATA_REPLACEMENT, &error), "no victim hook");
    faulty.policy.version++;
    EXPECT_ERROR(plugin_check(&faulty.policy, STRATA_REPLACEMENT, &error), "rebuild it");
}
