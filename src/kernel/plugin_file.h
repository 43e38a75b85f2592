/* Loads a policy from a shared object and checks all that it declares. A loaded file stays until the process ends. */
#pragma once

#include "base/error.h"

#include <strata/plugin.h>

/* `fingerprint` is a non-zero digest of the file's bytes. */
const struct strata_policy *plugin_file_load(const char *path, enum strata_policy_kind kind, uint64_t *fingerprint,
                                             struct error *error);

/* Whether a policy's declaration is whole and of this version and kind. */
bool plugin_check(const struct strata_policy *policy, enum strata_policy_kind kind, struct error *error);

/* Such as "replacement policy". */
const char *policy_kind_name(uint32_t kind);
