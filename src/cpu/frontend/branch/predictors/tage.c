/* TAGE (Seznec and Michaud, JILP 2006) with L-TAGE's loop predictor (Seznec, JILP 2007) and a statistical corrector
 * (Seznec, MICRO 2011). The matching table with the longest history predicts; the corrector may reverse a prediction
 * that has often been wrong in like circumstances; a loop with a steady trip count overrides both. */
#include "cpu/frontend/branch/predictors/parts.h"

#include "base/random.h"

#include <stdlib.h>

enum { TABLES, INDEX_BITS, TAG_BITS, BASE_BITS, MIN_HISTORY, MAX_HISTORY, LOOP, CORRECTOR, PC_SHIFT };
enum { ALLOCATIONS, LOOP_OVERRIDES, CORRECTIONS };

enum {
    MAX_TABLES = 24,
    NO_TABLE = -1,
    COUNTER_BITS = 3,
    USEFUL_BITS = 2,
    AGEING_PERIOD = 1 << 18, /* conditional branches between halvings of the useful counters */
    PATH_BITS = 16,
    LOOP_SETS = 16,
    LOOP_WAYS = 4,
    LOOP_CONFIDENT = 3, /* repeats of a trip count */
    LOOP_MAX_TRIPS = (1 << 14) - 1,
    LOOP_FIRST_AGE = 31,
    CORRECTOR_TABLES = 7,
    CORRECTOR_GLOBAL_TABLES = 5,
    CORRECTOR_INDEX_BITS = 10,
    CORRECTOR_COUNTER_BITS = 6,
    CORRECTOR_FIRST_THRESHOLD = 24,
    CORRECTOR_PATIENCE = 32,
    LOCAL_HISTORIES = 256,
};

static const struct strata_setting settings[] = {
    [TABLES] = {"tables", 12, 1, MAX_TABLES, "tables", "Tagged tables"},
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

struct tagged_entry {
    uint16_t tag;
    int8_t counter; /* taken from 0 up */
    uint8_t useful;
};

struct loop_entry {
    uint16_t tag, trips, count; /* `trips` is 0 until the loop has been seen whole */
    uint8_t confidence, age;
    bool direction; /* while it keeps looping */
};

struct loop_predictor {
    struct loop_entry entries[LOOP_SETS][LOOP_WAYS];
    int8_t trust; /* it is heeded from 0 up */
};

struct corrector {
    int8_t counters[CORRECTOR_TABLES][1 << CORRECTOR_INDEX_BITS];
    uint16_t local_histories[LOCAL_HISTORIES];
    uint64_t global_history;
    uint32_t indices[CORRECTOR_TABLES]; /* of the latest prediction, as is the sum */
    int sum, threshold, threshold_votes;
};

/* What the latest prediction found. */
struct lookup {
    uint32_t indices[MAX_TABLES], tags[MAX_TABLES];
    int provider, alternate; /* the two longest matches */
    bool provider_says, alternate_says, provider_is_new;
    bool tage_says, corrected_says;
};

/* The tagged entries are followed by the untagged counters. */
struct tage {
    struct fold {
        uint32_t length, path_mask;
        uint32_t index, tag, short_tag;
        uint32_t index_leaving, tag_leaving, short_tag_leaving;
    } folds[MAX_TABLES];
    struct lookup found;
    uint32_t path, branches;
    int8_t prefer_alternate; /* to a new entry, from 0 up */
    struct long_history history;
    struct loop_predictor loops;
    struct corrector corrector;
    struct tagged_entry entries[];
};

static size_t tagged_count(const struct strata_context *context) {
    return context->settings[TABLES] << context->settings[INDEX_BITS];
}

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    if (context->settings[MIN_HISTORY] > context->settings[MAX_HISTORY])
        return "its min_history must not exceed its max_history";
    sizes->state = sizeof(struct tage) + tagged_count(context) * sizeof(struct tagged_entry) +
                   ((size_t)1 << context->settings[BASE_BITS]);
    return NULL;
}

static void init(const struct strata_context *context) {
    struct tage *state = context->state;
    const uint64_t *setting = context->settings;
    for (unsigned table = 0; table < setting[TABLES]; table++) {
        unsigned length = geometric_length(setting[MIN_HISTORY], setting[MAX_HISTORY], table, setting[TABLES]);
        state->folds[table] = (struct fold){
            .length = length,
            .path_mask = low_mask(min_u64(length, PATH_BITS)),
            .index_leaving = 1U << length % setting[INDEX_BITS],
            .tag_leaving = 1U << length % setting[TAG_BITS],
            .short_tag_leaving = 1U << length % (setting[TAG_BITS] - 1),
        };
    }
    state->loops.trust = -1;
    state->corrector.threshold = CORRECTOR_FIRST_THRESHOLD;
}

static int8_t *base_counter(const struct strata_context *context, uint64_t address) {
    int8_t *base = (int8_t *)&((struct tage *)context->state)->entries[tagged_count(context)];
    return &base[address & low_mask(context->settings[BASE_BITS])];
}

static struct tagged_entry *entry_in(struct tage *state, int table) {
    return &state->entries[state->found.indices[table]];
}

/* Returns the counter that predicts, centred on 0: an odd number from -7 to 7. */
static int tage_predict(const struct strata_context *context, uint64_t address) {
    struct tage *state = context->state;
    struct lookup *found = &state->found;
    unsigned tables = context->settings[TABLES], bits = context->settings[INDEX_BITS];
    uint32_t index_mask = low_mask(bits), tag_mask = low_mask(context->settings[TAG_BITS]), matches = 0;
    for (unsigned table = 0; table < tables; table++) {
        const struct fold *fold = &state->folds[table];
        uint32_t path = (state->path & fold->path_mask) * UINT32_C(0x9e3779b1) >> (32 - bits);
        uint32_t index = table << bits | ((address ^ address >> (table + 2) ^ fold->index ^ path) & index_mask);
        uint32_t tag = (address ^ fold->tag ^ fold->short_tag << 1) & tag_mask;
        found->indices[table] = index;
        found->tags[table] = tag;
        matches |= (uint32_t)(state->entries[index].tag == tag) << table;
    }
    found->provider = matches ? (int)log2_floor(matches) : NO_TABLE;
    matches &= matches ? ~(1U << found->provider) : 0;
    found->alternate = matches ? (int)log2_floor(matches) : NO_TABLE;

    int base = 2 * *base_counter(context, address) + 1;
    int alternate = found->alternate == NO_TABLE ? base : 2 * entry_in(state, found->alternate)->counter + 1;
    int provider = found->provider == NO_TABLE ? base : 2 * entry_in(state, found->provider)->counter + 1;
    found->provider_says = provider > 0;
    found->alternate_says = alternate > 0;
    found->provider_is_new = found->provider != NO_TABLE && abs(provider) == 1;
    return found->provider_is_new && state->prefer_alternate >= 0 ? alternate : provider;
}

/* Takes one entry that is not useful, with a longer history than the provider's; failing that, ages them all. */
static void allocate_entry(const struct strata_context *context, bool taken) {
    struct tage *state = context->state;
    int tables = (int)context->settings[TABLES], first = state->found.provider + 1;
    /* Skipping a table now and then keeps two branches from evicting each other for ever. */
    if (first + 1 < tables && random_below(context->random, 3) == 0)
        first++;
    for (int table = first; table < tables; table++) {
        struct tagged_entry *entry = entry_in(state, table);
        if (!entry->useful) {
            *entry = (struct tagged_entry){.tag = state->found.tags[table], .counter = taken ? 0 : -1};
            context->counters[ALLOCATIONS]++;
            return;
        }
    }
    for (int table = first; table < tables; table++)
        entry_in(state, table)->useful--;
}

static void train_table(const struct strata_context *context, int table, uint64_t address, bool taken) {
    if (table == NO_TABLE)
        signed_step(base_counter(context, address), taken, 2);
    else
        signed_step(&entry_in(context->state, table)->counter, taken, COUNTER_BITS);
}

static void tage_train(const struct strata_context *context, uint64_t address, bool taken) {
    struct tage *state = context->state;
    const struct lookup *found = &state->found;
    if (found->tage_says != taken && found->provider_says != taken)
        allocate_entry(context, taken);
    train_table(context, found->provider, address, taken);
    if (found->provider != NO_TABLE) {
        struct tagged_entry *provider = entry_in(state, found->provider);
        if (found->provider_is_new && !provider->useful)
            train_table(context, found->alternate, address, taken);
        if (found->provider_says != found->alternate_says) {
            counter_step(&provider->useful, found->provider_says == taken, USEFUL_BITS);
            if (found->provider_is_new)
                signed_step(&state->prefer_alternate, found->alternate_says == taken, 4);
        }
    }
    if (++state->branches % AGEING_PERIOD == 0)
        for (size_t i = 0, count = tagged_count(context); i < count; i++)
            state->entries[i].useful >>= 1;
}

static void tage_note_branch(const struct strata_context *context, uint64_t address, bool taken) {
    struct tage *state = context->state;
    unsigned tables = context->settings[TABLES];
    unsigned index_bits = context->settings[INDEX_BITS], tag_bits = context->settings[TAG_BITS];
    state->path = state->path << 1 | ((address ^ address >> 1 ^ address >> 3) & 1);
    long_history_push(&state->history, taken);
    for (struct fold *fold = state->folds; fold < state->folds + tables; fold++) {
        uint32_t leaving = -(uint32_t)long_history_at(&state->history, fold->length);
        fold->index = fold_step(fold->index, index_bits, taken, leaving & fold->index_leaving);
        fold->tag = fold_step(fold->tag, tag_bits, taken, leaving & fold->tag_leaving);
        fold->short_tag = fold_step(fold->short_tag, tag_bits - 1, taken, leaving & fold->short_tag_leaving);
    }
}

/* Each table is indexed by the address, TAGE's prediction and a history: global in the first few, then local. */
static bool corrector_predict(struct corrector *corrector, uint64_t address, int tage_counter) {
    static const uint8_t lengths[CORRECTOR_TABLES] = {0, 6, 10, 17, 31, 6, 12};
    bool tage_says = tage_counter > 0;
    corrector->sum = 8 * tage_counter;
    for (int table = 0; table < CORRECTOR_TABLES; table++) {
        uint64_t history = table < CORRECTOR_GLOBAL_TABLES ? corrector->global_history
                                                           : corrector->local_histories[address % LOCAL_HISTORIES];
        uint64_t key = address ^ (history & low_mask(lengths[table])) << 32;
        uint32_t index = (key * UINT64_C(0x9e3779b97f4a7c15) >> (65 - CORRECTOR_INDEX_BITS)) << 1 | tage_says;
        corrector->indices[table] = index;
        corrector->sum += 2 * corrector->counters[table][index] + 1;
    }
    return abs(corrector->sum) >= corrector->threshold / 4 ? corrector->sum >= 0 : tage_says;
}

static void corrector_train(struct corrector *corrector, uint64_t address, bool taken) {
    bool wrong = (corrector->sum >= 0) != taken;
    if (wrong || abs(corrector->sum) < corrector->threshold) {
        for (int table = 0; table < CORRECTOR_TABLES; table++)
            signed_step(&corrector->counters[table][corrector->indices[table]], taken, CORRECTOR_COUNTER_BITS);
        corrector->threshold_votes += wrong ? 1 : -1;
        if (abs(corrector->threshold_votes) >= CORRECTOR_PATIENCE) {
            corrector->threshold += wrong ? 1 : -1;
            corrector->threshold_votes = 0;
        }
    }
    uint16_t *local = &corrector->local_histories[address % LOCAL_HISTORIES];
    *local = *local << 1 | taken;
    corrector->global_history = corrector->global_history << 1 | taken;
}

static uint16_t loop_tag(uint64_t address) {
    return address / LOOP_SETS | 0x8000; /* never an empty entry's */
}

static struct loop_entry *loop_find(struct loop_predictor *loops, uint64_t address) {
    struct loop_entry *set = loops->entries[address % LOOP_SETS];
    for (int way = 0; way < LOOP_WAYS; way++)
        if (set[way].tag == loop_tag(address))
            return &set[way];
    return NULL;
}

static bool loop_says(const struct loop_entry *loop) {
    return loop->count + 1 == loop->trips ? !loop->direction : loop->direction;
}

/* A mispredicted branch is taken to be leaving a loop. */
static void loop_allocate(struct loop_predictor *loops, uint64_t address, bool taken) {
    struct loop_entry *set = loops->entries[address % LOOP_SETS];
    for (int way = 0; way < LOOP_WAYS; way++) {
        if (!set[way].age) {
            set[way] = (struct loop_entry){.tag = loop_tag(address), .age = LOOP_FIRST_AGE, .direction = !taken};
            return;
        }
    }
    for (int way = 0; way < LOOP_WAYS; way++)
        set[way].age--;
}

static void loop_train(struct loop_predictor *loops, uint64_t address, bool taken, bool others_say) {
    struct loop_entry *loop = loop_find(loops, address);
    if (!loop) {
        if (others_say != taken)
            loop_allocate(loops, address, taken);
        return;
    }
    if (loop->confidence == LOOP_CONFIDENT && loop_says(loop) != others_say) {
        signed_step(&loops->trust, loop_says(loop) == taken, 7);
        counter_step(&loop->age, loop_says(loop) == taken, 8);
    }
    loop->count++;
    bool leaves = taken != loop->direction;
    bool irregular = leaves ? loop->count < 3 || (loop->trips && loop->count != loop->trips)
                            : loop->count == (loop->trips ? loop->trips : LOOP_MAX_TRIPS);
    if (irregular) {
        *loop = (struct loop_entry){0};
    } else if (leaves) {
        loop->confidence += loop->trips && loop->confidence < LOOP_CONFIDENT;
        loop->trips = loop->count;
        loop->count = 0;
    }
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct tage *state = context->state;
    struct lookup *found = &state->found;
    uint64_t address = pc >> context->settings[PC_SHIFT];
    int counter = tage_predict(context, address);
    found->tage_says = counter > 0;
    found->corrected_says =
        context->settings[CORRECTOR] ? corrector_predict(&state->corrector, address, counter) : found->tage_says;
    context->counters[CORRECTIONS] += found->corrected_says != found->tage_says;
    const struct loop_entry *loop = loop_find(&state->loops, address);
    if (!loop || loop->confidence < LOOP_CONFIDENT || state->loops.trust < 0)
        return found->corrected_says;
    context->counters[LOOP_OVERRIDES] += loop_says(loop) != found->corrected_says;
    return loop_says(loop);
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct tage *state = context->state;
    uint64_t address = branch->pc >> context->settings[PC_SHIFT];
    if (is_conditional(branch)) {
        if (context->settings[LOOP])
            loop_train(&state->loops, address, branch->taken, state->found.corrected_says);
        if (context->settings[CORRECTOR])
            corrector_train(&state->corrector, address, branch->taken);
        tage_train(context, address, branch->taken);
    }
    tage_note_branch(context, address, branch->taken);
}

const struct strata_predictor predictor_tage = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "tage",
               "Tagged histories of geometric lengths, with a loop predictor and a statistical corrector", settings,
               counters, plan, init},
    .predict = predict,
    .update = update,
};
