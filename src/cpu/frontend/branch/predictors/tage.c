/* TAGE (Seznec and Michaud, JILP 2006) with L-TAGE's loop predictor (Seznec, JILP 2007) and a statistical corrector
 * (Seznec, MICRO 2011). The matching table with the longest history predicts; the corrector may reverse a prediction
 * that has often been wrong in like circumstances; a loop with a steady trip count overrides both. */
#include "cpu/frontend/branch/predictors/corrector.h"
#include "cpu/frontend/branch/predictors/loops.h"
#include "cpu/frontend/branch/predictors/parts.h"
#include "cpu/frontend/branch/tagged.h"

enum { TABLES, INDEX_BITS, TAG_BITS, BASE_BITS, MIN_HISTORY, MAX_HISTORY, LOOP, CORRECTOR, PC_SHIFT };
enum { ALLOCATIONS, LOOP_OVERRIDES, CORRECTIONS };

/* The tops of signed counters, which say yes from 0 up. */
enum { MOST_TAGGED = 3, MOST_BASE = 1, MOST_PREFERENCE = 7 };

static const struct strata_setting settings[] = {
    [TABLES] = {"tables", 12, 1, MAX_TAGGED_TABLES, "tables", "Tagged tables"},
    [INDEX_BITS] = {"index_bits", 11, 2, 20, "bits", "Each tagged table has 2 to this power of entries"},
    [TAG_BITS] = {"tag_bits", 11, 2, 16, "bits", "Width of each tag"},
    [BASE_BITS] = {"base_bits", 14, 1, 24, "bits", "The untagged table has 2 to this power of counters"},
    [MIN_HISTORY] = {"min_history", 4, 1, LONG_HISTORY_MAX, "branches", "History of the first tagged table"},
    [MAX_HISTORY] = {"max_history", 640, 1, LONG_HISTORY_MAX, "branches", "History of the last"},
    [LOOP] = {"loop", 1, 0, 1, STRATA_SWITCH, "Whether there is a loop predictor"},
    [CORRECTOR] = {"corrector", 1, 0, 1, STRATA_SWITCH, "Whether there is a statistical corrector"},
    [PC_SHIFT] = SETTING_PC_SHIFT,
    {0},
};

static const struct strata_counter counters[] = {
    [ALLOCATIONS] = {"allocations", "entries", "Tagged entries allocated after a wrong prediction"},
    [LOOP_OVERRIDES] = {"loop_overrides", "branches", "Predictions that the loop predictor reversed"},
    [CORRECTIONS] = {"corrections", "branches", "Predictions that the statistical corrector reversed"},
    {0},
};

/* A vote is a counter centred on 0: an odd number. */
struct tage {
    uint64_t base_mask;
    unsigned pc_shift;
    bool has_loops, has_corrector;
    int8_t prefer_alternate; /* to a new entry */
    struct {
        struct tagged_lookup lookup;
        int provider_vote;
        bool tage_says, corrected_says;
    } latest;
    struct loop_predictor loops;
    struct corrector corrector;
    struct tagged_tables tables;
    union tagged_entry entries[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    const uint64_t *setting = context->settings;
    if (setting[MIN_HISTORY] > setting[MAX_HISTORY])
        return "its min_history must not exceed its max_history";
    size_t slots = (setting[TABLES] << setting[INDEX_BITS]) + ((size_t)1 << setting[BASE_BITS]);
    sizes->state = sizeof(struct tage) + slots * sizeof(union tagged_entry);
    return NULL;
}

static void init(const struct strata_context *context) {
    struct tage *state = context->state;
    const uint64_t *setting = context->settings;
    state->base_mask = low_mask(setting[BASE_BITS]);
    state->pc_shift = setting[PC_SHIFT];
    state->has_loops = setting[LOOP];
    state->has_corrector = setting[CORRECTOR];
    loops_init(&state->loops);
    corrector_init(&state->corrector);
    tagged_init(&state->tables, (struct tagged_shape){setting[TABLES], setting[INDEX_BITS], setting[TAG_BITS],
                                                      setting[MIN_HISTORY], setting[MAX_HISTORY]});
}

static bool provider_is_new(const struct tage *state) {
    return is_tagged(&state->tables, state->latest.lookup.provider) && abs(state->latest.provider_vote) == 1;
}

static int vote_of(const struct tage *state, uint64_t slot) {
    return 2 * state->entries[slot].counter + 1;
}

static ALWAYS_INLINE int tage_vote(struct tage *state, uint64_t address) {
    uint64_t untagged = state->tables.first_untagged + (address & state->base_mask);
    struct tagged_lookup lookup = state->latest.lookup =
        tagged_look_up(&state->tables, state->entries, address, untagged);
    int vote = state->latest.provider_vote = vote_of(state, lookup.provider);
    return provider_is_new(state) && state->prefer_alternate >= 0 ? vote_of(state, lookup.alternate) : vote;
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct tage *state = context->state;
    uint64_t address = pc >> state->pc_shift;
    int vote = tage_vote(state, address);
    bool tage_says = state->latest.tage_says = vote > 0;
    bool corrected_says = state->latest.corrected_says =
        state->has_corrector ? corrector_predict(&state->corrector, address, vote) : tage_says;
    if (UNLIKELY(corrected_says != tage_says))
        context->counters[CORRECTIONS]++;
    bool says = state->has_loops ? loops_predict(&state->loops, address, corrected_says) : corrected_says;
    if (UNLIKELY(says != corrected_says))
        context->counters[LOOP_OVERRIDES]++;
    return says;
}

static ALWAYS_INLINE void train_counter(struct tage *state, uint64_t slot, bool taken) {
    if (is_tagged(&state->tables, slot))
        signed_step(&state->entries[slot].counter, taken, MOST_TAGGED);
    else
        signed_step(&state->entries[slot].counter, taken, MOST_BASE);
}

/* The history holds every branch's address and outcome. */
static ALWAYS_INLINE void note_branch(struct tage *state, uint64_t address, bool taken) {
    tagged_note_branch(&state->tables, 2 * address + taken);
}

/* What every conditional branch teaches. */
static NEVER_INLINE void learn(struct tage *state, uint64_t address, bool taken) {
    note_branch(state, address, taken);
    corrector_note_outcome(&state->corrector, address, taken);
    loops_follow(&state->loops, state->latest.corrected_says, taken);
    const struct tagged_lookup *lookup = &state->latest.lookup;
    if (is_tagged(&state->tables, lookup->provider)) {
        uint8_t *useful = &state->entries[lookup->provider].useful;
        bool disputed = (state->latest.provider_vote ^ vote_of(state, lookup->alternate)) < 0;
        bool right = (state->latest.provider_vote > 0) == taken;
        if (UNLIKELY(provider_is_new(state))) {
            if (!*useful)
                train_counter(state, lookup->alternate, taken);
            if (disputed)
                signed_step(&state->prefer_alternate, !right, MOST_PREFERENCE);
        }
        if (disputed)
            counter_step(useful, right, MOST_USEFUL);
    }
    train_counter(state, lookup->provider, taken);
    tagged_count_branch(&state->tables, state->entries);
}

static bool corrector_needs_training(const struct tage *state, bool taken) {
    return state->has_corrector && !corrector_is_content(&state->corrector, taken);
}

/* TAGE was wrong, or the corrector was wrong or unsure. */
static NEVER_INLINE void learn_from_surprise(const struct strata_context *context, uint64_t address, bool taken) {
    struct tage *state = context->state;
    if (corrector_needs_training(state, taken))
        corrector_train(&state->corrector, address, state->latest.tage_says, taken);
    if (state->has_loops && state->latest.corrected_says != taken)
        loops_note_mistake(&state->loops, address, taken);
    if (state->latest.tage_says != taken && (state->latest.provider_vote > 0) != taken) {
        union tagged_entry *entry =
            tagged_allocate(&state->tables, state->entries, &state->latest.lookup, context->random);
        if (entry) {
            entry->counter = taken ? 0 : -1;
            context->counters[ALLOCATIONS]++;
        }
    }
    learn(state, address, taken);
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct tage *state = context->state;
    uint64_t address = branch->pc >> state->pc_shift;
    if (!is_conditional(branch))
        note_branch(state, address, branch->taken);
    else if (UNLIKELY(state->latest.tage_says != branch->taken || corrector_needs_training(state, branch->taken)))
        learn_from_surprise(context, address, branch->taken);
    else
        learn(state, address, branch->taken);
}

const struct strata_predictor predictor_tage = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "tage",
               "Tagged histories of geometric lengths, with a loop predictor and a statistical corrector", settings,
               counters, plan, init},
    .predict = predict,
    .update = update,
};
