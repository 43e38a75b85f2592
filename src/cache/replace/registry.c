#include "cache/replace/registry.h"

const struct strata_policy *const replacement_policies[] = {
#define REPLACEMENT(name) &replacement_##name.policy,
#include "cache/replace/policies.def"
#undef REPLACEMENT
    NULL,
};
