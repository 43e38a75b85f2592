#include "cache/way_masks.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char separators[] = ", ;\t";

static bool parse(const struct cache_config *config, struct way_masks *masks, struct error *error) {
    const char *text = strcasecmp(config->way_masks, "none") == 0 ? "" : config->way_masks;
    uint64_t all = config->ways < 64 ? low_mask((unsigned)config->ways) : UINT64_MAX;
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        if (config->ways > 64 || masks->count == MAX_WAY_MASKS)
            return error_set(error, "masks serve up to 64 ways and %d cores; set it to none", MAX_WAY_MASKS);
        int length = (int)strcspn(text, separators);
        char *end;
        errno = 0;
        uint64_t mask = strtoull(text, &end, 16);
        if (!isxdigit((unsigned char)*text) || end != text + length || errno || !mask || (mask & ~all))
            return error_set(error,
                             "'%.*s' is no mask of %" PRIu64 " ways; write it in hexadecimal, from 0x1 to 0x%" PRIx64,
                             length, text, config->ways, all);
        masks->barred[masks->count++] = all & ~mask;
        text = end;
    }
    return true;
}

bool way_masks_check(const struct cache_config *config, const char *section, struct error *error) {
    struct way_masks masks = {0};
    const struct strata_replacement *policy = (const struct strata_replacement *)config->replacement.policy;
    if (!parse(config, &masks, error))
        return error_prefix(error, "%s.way_masks", section);
    return !masks.count || !policy || !policy->victim || policy->choose ||
           error_set(error,
                     "%s.way_masks is set, but %s chooses among all the ways; set %s.replacement to lru, fifo or a "
                     "plugin with a choose hook",
                     section, policy->policy.name, section);
}

struct way_masks way_masks_of(const struct cache_config *config) {
    struct way_masks masks = {0};
    parse(config, &masks, &(struct error){0});
    return masks;
}
