/* A DRAM scheduler as a plugin: one core's commands come first, then those that are legal soonest, then the oldest.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) favourite.c -o favourite.so
 *     strata run -s dram.picker=./favourite.so -s dram.picker.core=1 TRACE TRACE */
#include <strata/plugin.h>

enum { CORE };

static const struct strata_setting settings[] = {
    [CORE] = {"core", 0, 0, 63, "core", "Whose commands come first"},
    {0},
};

static bool comes_before(const struct strata_dram_command *first, const struct strata_dram_command *second,
                         uint64_t core) {
    if ((first->core == core) != (second->core == core))
        return first->core == core;
    return first->clock != second->clock ? first->clock < second->clock : first->arrival < second->arrival;
}

static uint32_t pick(const struct strata_context *context, const struct strata_dram_command *const *offers,
                     uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        if (comes_before(offers[i], offers[best], context->settings[CORE]))
            best = i;
    return best;
}

static const struct strata_dram_picker favourite = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_DRAM_PICKER,
               .name = "favourite",
               .summary = "Serve one core first",
               .settings = settings},
    .pick = pick,
};

STRATA_PLUGIN(favourite);
