/* Fetch guesses a branch's kind, direction and target from the tables; the guess is judged against the trace; then
 * every table learns. Wrong paths never reach the tables, so histories need no repair. */
#include "cpu/frontend/branch/unit.h"

#include "base/memory.h"
#include "cpu/frontend/branch/indirect.h"
#include "cpu/frontend/branch/returns.h"

#include <inttypes.h>
#include <stdlib.h>

_Static_assert((int)BRANCH_CONDITIONAL == STRATA_CONDITIONAL && (int)BRANCH_OTHER == STRATA_OTHER_BRANCH,
               "predictors see the trace's kinds");

struct prediction_stats {
#define STAT STAT_FIELD
#include "cpu/frontend/branch/stats.def"
#undef STAT
};

static const struct stat_counter counters[] = {
#define STAT(...) STAT_ROW(struct prediction_stats, __VA_ARGS__)
#include "cpu/frontend/branch/stats.def"
#undef STAT
    {0},
};
static const struct stat_table stat_table = {.counters = counters, .bytes = sizeof(struct prediction_stats)};

struct branch_unit {
    struct strata_predictor predictor;
    struct strata_context context;
    struct btb btb;
    struct indirect_table indirect;
    struct prediction_stats stats;
    struct branch_config config;
    struct component *owner;
    struct return_stack returns;
};

/* No instruction starts at the last byte of memory. */
#define FALLS_THROUGH UINT64_MAX

struct branch_unit *branch_unit_create(struct component *core, const struct branch_config *config,
                                       const struct trace_info *info) {
    (void)info;
    struct branch_unit *unit = allocate(1, sizeof *unit);
    unit->owner = core;
    unit->config = *config;
    btb_init(&unit->btb, core, config);
    indirect_init(&unit->indirect, core, config);
    return_stack_init(&unit->returns, core, config);
    component_add_stats(core, "prediction", &stat_table, &unit->stats);
    unit->predictor =
        *(const struct strata_predictor *)policy_start(&unit->context, &unit->config.direction, core, "predictor");
    return unit;
}

void branch_unit_destroy(struct branch_unit *unit) {
    free(unit);
}

static bool is_direct(enum branch_kind kind) {
    return kind == BRANCH_CONDITIONAL || kind == BRANCH_JUMP || kind == BRANCH_CALL;
}

static bool is_indirect(enum branch_kind kind) {
    return kind == BRANCH_INDIRECT_JUMP || kind == BRANCH_INDIRECT_CALL;
}

static bool may_fall_through(enum branch_kind kind) {
    return kind == BRANCH_CONDITIONAL || kind == BRANCH_OTHER;
}

static bool uses_btb(const struct branch_unit *unit, enum branch_kind kind) {
    return unit->config.kind_from != KIND_FROM_PREDECODE || is_direct(kind) || kind == BRANCH_OTHER;
}

/* Where fetch goes for a branch that it takes to be of this kind, and taken. */
static ALWAYS_INLINE uint64_t guess_target(const struct branch_unit *unit, uint64_t pc, enum branch_kind kind,
                                           const struct btb_entry *entry) {
    uint64_t target = entry ? entry->target : FALLS_THROUGH;
    if (kind == BRANCH_RETURN)
        return_stack_predict(&unit->returns, &target);
    else if (is_indirect(kind))
        indirect_predict(&unit->indirect, pc, &target);
    return target;
}

/* Fetch went wrong, or the predictor did while fetch fell through for want of a target. */
static NEVER_INLINE enum prediction judge(struct branch_unit *unit, const struct strata_branch *branch,
                                          bool guessed_taken, uint64_t guessed_target) {
    bool conditional = branch->kind == BRANCH_CONDITIONAL;
    bool decode_acts =
        is_direct(branch->kind) && unit->config.decode_repairs >= (conditional ? REPAIR_DIRECT : REPAIR_UNCONDITIONAL);
    bool wrong_direction = conditional && guessed_taken != branch->taken;
    unit->stats.direction_errors += wrong_direction;
    if (!branch->taken && guessed_target == FALLS_THROUGH && !decode_acts)
        return PREDICTION_RIGHT;
    DEBUG_LOG(unit->owner, DEBUG_BRANCH, "mispredicted the %s of 0x%" PRIx64, wrong_direction ? "direction" : "target",
              branch->pc);
    if (wrong_direction)
        return PREDICTION_WRONG;
    if (is_direct(branch->kind))
        unit->stats.direct_errors++;
    else if (branch->kind == BRANCH_RETURN)
        unit->stats.return_errors++;
    else
        unit->stats.indirect_errors++;
    unit->stats.decode_repairs += decode_acts;
    return decode_acts ? PREDICTION_FIXED_AT_DECODE : PREDICTION_WRONG;
}

static ALWAYS_INLINE void learn_target(struct branch_unit *unit, uint64_t pc, unsigned length, enum branch_kind kind,
                                       uint64_t target) {
    if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
        return_stack_push(&unit->returns, (struct call){pc, length});
    else if (kind == BRANCH_RETURN)
        return_stack_pop(&unit->returns, target);
    if (is_indirect(kind))
        indirect_learn(&unit->indirect, pc, target);
}

static ALWAYS_INLINE void note_outcome(struct branch_unit *unit, enum branch_kind kind, bool taken) {
    if (kind == BRANCH_CONDITIONAL || unit->config.indirect_history_of == HISTORY_OF_ALL)
        indirect_note_outcome(&unit->indirect, taken);
}

static ALWAYS_INLINE enum prediction predict(struct branch_unit *unit, uint64_t pc, unsigned length,
                                             enum branch_kind kind, bool taken, uint64_t target) {
    const struct strata_branch outcome = {pc, target, kind, taken};
    bool predecoded = unit->config.kind_from == KIND_FROM_PREDECODE;
    struct btb_entry *entry = uses_btb(unit, kind) ? btb_find(&unit->btb, pc) : NULL;

    bool guessed_taken;
    uint64_t guessed_target;
    if (LIKELY(predecoded || (entry && entry->name.kind == kind))) {
        guessed_taken = !may_fall_through(kind) || unit->predictor.predict(&unit->context, pc);
        guessed_target = guess_target(unit, pc, kind, entry);
    } else {
        /* The entry is missing, or another branch's. */
        enum branch_kind believed = entry ? entry->name.kind : kind;
        bool direction =
            (may_fall_through(kind) || may_fall_through(believed)) && unit->predictor.predict(&unit->context, pc);
        guessed_taken = direction || !may_fall_through(believed);
        guessed_target = entry ? guess_target(unit, pc, believed, entry) : FALLS_THROUGH;
    }
    enum prediction verdict = PREDICTION_RIGHT;
    if (UNLIKELY((guessed_taken != taken) | (taken & (guessed_target != target))))
        verdict = judge(unit, &outcome, guessed_taken, guessed_taken ? guessed_target : FALLS_THROUGH);

    if (LIKELY(entry)) {
        entry->name.kind = taken ? kind : entry->name.kind;
        entry->target = taken ? target : entry->target;
    } else if (uses_btb(unit, kind) && taken) {
        unit->stats.btb_misses++;
        btb_insert(&unit->btb, pc, kind, target);
    }
    learn_target(unit, pc, length, kind, target);
    note_outcome(unit, kind, taken);
    unit->predictor.update(&unit->context, &outcome);
    return verdict;
}

static NEVER_INLINE enum prediction predict_any(struct branch_unit *unit, uint64_t pc, unsigned length,
                                                enum branch_kind kind, bool taken, uint64_t target) {
    return predict(unit, pc, length, kind, taken, target);
}

NEVER_INLINE enum prediction branch_unit_predict(struct branch_unit *unit, uint64_t pc, unsigned length,
                                                 enum branch_kind kind, bool taken, uint64_t target) {
    if (UNLIKELY(!unit->predictor.predict))
        return PREDICTION_RIGHT;
    if (LIKELY(kind == BRANCH_CONDITIONAL))
        return predict(unit, pc, length, BRANCH_CONDITIONAL, taken, target);
    return predict_any(unit, pc, length, kind, taken, target);
}
