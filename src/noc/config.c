#include "noc/noc.h"

#include <inttypes.h>

const struct param noc_params[] = {
#define PARAM(...) PARAM_ROW(struct noc_config, __VA_ARGS__)
#include "noc/params.def"
#undef PARAM
    {0},
};

void noc_config_fit(struct noc_config *config, unsigned tiles) {
    tiles = max_u64(tiles, 1);
    if (!config->width && !config->height)
        while (config->width * config->width < tiles)
            config->width++;
    if (!config->width)
        config->width = divide_up(tiles, config->height);
    if (!config->height)
        config->height = divide_up(tiles, config->width);
}

bool noc_config_check(const struct noc_config *config, const char *section, struct error *error) {
    if (config->width <= NOC_MAX_SIDE && config->height <= NOC_MAX_SIDE)
        return true;
    return error_set(error,
                     "the network would be %" PRIu64 " by %" PRIu64 " nodes, and a side can have at most %d; "
                     "set %s.width and %s.height nearer a square, or both to 0",
                     config->width, config->height, NOC_MAX_SIDE, section, section);
}
