/* A BTB as a plugin: one direct-mapped table of last targets, for every kind of branch, with no return stack.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) btb.c -o btb.so
 *     strata run -s branch.btb=./btb.so -s branch.btb.entries=256 TRACE */
#include <strata/plugin.h>

enum { ENTRIES };

static const struct strata_setting settings[] = {
    [ENTRIES] = {"entries", 1024, 1, 1 << 20, "entries", "Branches that it holds"},
    {0},
};

struct entry {
    uint64_t pc;
    struct strata_target target;
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = context->settings[ENTRIES] * sizeof(struct entry);
    return NULL;
}

static struct entry *entry_of(const struct strata_context *context, uint64_t pc) {
    return (struct entry *)context->state + pc / 2 % context->settings[ENTRIES];
}

static struct strata_target predict(const struct strata_context *context, uint64_t pc, uint8_t kind) {
    (void)kind;
    const struct entry *entry = entry_of(context, pc);
    return entry->pc == pc ? entry->target : (struct strata_target){0};
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    if (branch->taken)
        *entry_of(context, branch->pc) =
            (struct entry){branch->pc, {branch->target, branch->kind != STRATA_CONDITIONAL}};
}

static const struct strata_btb last_target = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_BTB,
               .name = "last_target",
               .summary = "Each branch goes where it last went",
               .settings = settings,
               .plan = plan},
    .predict = predict,
    .update = update,
};

STRATA_PLUGIN(last_target);
