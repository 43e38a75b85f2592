/* A replacement policy with detailed hooks: LRU that keeps a line out until it has missed twice in a row in its set.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) bypass.c -o bypass.so
 *     strata run -s l2.replacement=./bypass.so TRACE */
#include <strata/plugin.h>

enum { BYPASSES };

static const struct strata_counter counters[] = {
    [BYPASSES] = {"bypasses", "lines", "Lines that went up without being kept"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->state = sizeof(uint64_t);    /* a count of uses */
    sizes->per_set = sizeof(uint64_t);  /* the line that was last kept out, plus one */
    sizes->per_line = sizeof(uint64_t); /* the count at the line's last use */
    return NULL;
}

static uint64_t *uses_in(const struct strata_context *context, uint32_t set) {
    return (uint64_t *)context->line_state + (size_t)set * context->ways;
}

static void use(const struct strata_context *context, const struct strata_request *request) {
    if (request->way < context->ways)
        uses_in(context, request->set)[request->way] = ++*(uint64_t *)context->state;
}

static uint32_t choose(const struct strata_context *context, const struct strata_request *request) {
    if (!request->evicts)
        return request->way;
    uint64_t *kept_out = (uint64_t *)context->set_state + request->set, line = request->address / context->line_bytes;
    if (request->may_bypass && *kept_out != line + 1) {
        *kept_out = line + 1;
        context->counters[BYPASSES]++;
        return STRATA_BYPASS;
    }
    const uint64_t *uses = uses_in(context, request->set);
    uint32_t oldest = request->way;
    for (uint32_t way = 0; way < context->ways; way++)
        if (!(request->barred_ways >> way % 64 & 1) && uses[way] < uses[oldest])
            oldest = way;
    return oldest;
}

static const struct strata_replacement second_chance = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_REPLACEMENT,
               .name = "bypass",
               .summary = "LRU that admits a line at its second miss",
               .counters = counters,
               .plan = plan},
    .choose = choose,
    .on_lookup = use,
    .on_arrival = use,
};

STRATA_PLUGIN(second_chance);
