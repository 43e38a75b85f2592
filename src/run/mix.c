#include "run/mix.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static double core_stat(const struct run_result *result, size_t core, const char *name) {
    char key[64];
    snprintf(key, sizeof key, "core.%zu.%s", core, name);
    const struct stat_value *stat = stat_list_find(&result->stats, key);
    return stat ? stat->value : NAN;
}

static double core_frequency(const struct run_result *result, size_t core) {
    char key[64];
    snprintf(key, sizeof key, "core.%zu.frequency", core);
    const struct setting *own = settings_find(&result->settings, key);
    const struct setting *setting = own ? own : settings_find(&result->settings, "core.frequency");
    return setting ? (double)setting->number : NAN;
}

struct mix mix_of(const struct run_result *result) {
    if (result->input_count < 2 || isnan(core_stat(result, result->input_count - 1, "cycles")))
        return (struct mix){0};
    struct mix mix = {allocate(result->input_count, sizeof *mix.programs), result->input_count};
    for (size_t core = 0; core < mix.count; core++)
        mix.programs[core] =
            (struct mix_program){core_stat(result, core, "cycles") / core_frequency(result, core),
                                 core_stat(result, core, "ipc") / core_stat(result, core, "ipc_alone")};
    return mix;
}

/* By time and not by IPC, so that a change of clock or of a program's work counts. */
double mix_weighted_speedup(const struct mix *mix, const struct mix *baseline) {
    if (!mix->count || mix->count != baseline->count)
        return NAN;
    double sum = 0;
    for (size_t i = 0; i < mix->count; i++)
        sum += baseline->programs[i].share * (baseline->programs[i].seconds / mix->programs[i].seconds);
    return sum;
}

double mix_speedup(const struct mix *mix, const struct mix *baseline) {
    return mix_weighted_speedup(mix, baseline) / mix_weighted_speedup(baseline, baseline);
}
