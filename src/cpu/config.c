#include "cpu/config.h"

#include "cpu/port_table.h"
#include "trace/record.h"

#include <inttypes.h>

const struct param core_params[] = {
#define PARAM(...) PARAM_ROW(struct core_config, __VA_ARGS__)
#include "cpu/params.def"
#undef PARAM
    {0},
};

static bool check_power_of_two(const char *section, const char *key, uint64_t value, struct error *error) {
    return !value || is_power_of_two(value) ||
           error_set(error, "%s.%s is %" PRIu64 ", which is not a power of two; use %" PRIu64 " or %" PRIu64, section,
                     key, value, round_up_to_power_of_two(value) / 2, round_up_to_power_of_two(value));
}

static bool check_registers(const char *section, const char *key, uint64_t count, const struct core_config *config,
                            struct error *error) {
    uint64_t least = config->architectural_registers + MAX_DESTINATIONS;
    return !count || count >= least ||
           error_set(error,
                     "%s.%s is %" PRIu64 ", which leaves too few to rename one instruction; set it to %" PRIu64
                     " or more, or lower %s.architectural_registers",
                     section, key, count, least, section);
}

bool core_config_check(const struct core_config *config, const char *section, struct error *error) {
    struct port_table table;
    return port_table_build(&table, config, section, error) &&
           check_power_of_two(section, "string_width", config->string_width, error) &&
           check_power_of_two(section, "fetch_block", config->fetch_block, error) &&
           check_power_of_two(section, "decoded_cache_sets", config->decoded_cache_sets, error) &&
           check_power_of_two(section, "decoded_cache_window", config->decoded_cache_window, error) &&
           check_power_of_two(section, "store_sets", config->store_sets, error) &&
           check_registers(section, "int_registers", config->int_registers, config, error) &&
           check_registers(section, "fp_registers", config->fp_registers, config, error);
}

void core_config_apply_kind(struct core_config *config) {
    if (config->kind == CORE_STAGED) /* it has no issue queue */
        config->loads_hold_issue_queue = false;
    if (config->kind != CORE_BLOCKING)
        return;
    uint64_t frequency = config->frequency, fetch_block = config->fetch_block, wake_latency = config->wake_latency;
    param_set_defaults(core_params, config);
    config->kind = CORE_BLOCKING;
    config->frequency = frequency;
    config->fetch_block = fetch_block;
    config->wake_latency = wake_latency;
    config->fetch_width = config->dispatch_width = config->commit_width = 1;
    config->decode_latency = config->mispredict_penalty = config->commit_latency = config->release_latency = 0;
    config->load_latency = config->string_width = 0;
    config->splitting = SPLIT_NONE;
    config->fusion = FUSE_NONE;
}
