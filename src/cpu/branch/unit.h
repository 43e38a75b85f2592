/* Branch prediction as fetch sees it: a direction predictor, a BTB, a return stack and an indirect-target table. */
#pragma once

#include "cpu/branch/btb.h"
#include "trace/source.h"

enum prediction {
    PREDICTION_RIGHT,
    PREDICTION_FIXED_AT_DECODE, /* wrong, but decode knows where to go */
    PREDICTION_WRONG,           /* found out only when the branch executes */
};

struct branch_unit;

/* Its state and statistics belong to `core`, in the groups "prediction" and "predictor". It copies the config. */
struct branch_unit *branch_unit_create(struct component *core, const struct branch_config *config,
                                       const struct trace_info *info);
void branch_unit_destroy(struct branch_unit *unit);

/* Predicts one branch, then learns from it. Branches come in program order. An unknown length is 0. */
enum prediction branch_unit_predict(struct branch_unit *unit, uint64_t pc, unsigned length, enum branch_kind kind,
                                    bool taken, uint64_t target);

/* Where the tables keep what they know of one branch. It holds for the life of the unit. */
struct branch_site {
    struct btb_entry *set;
    union btb_name name;
    uint8_t *counter; /* NULL unless branch_unit_confirm can serve it */
};

struct branch_site branch_unit_site(const struct branch_unit *unit, uint64_t pc, enum branch_kind kind);
/* Does what branch_unit_predict would, far sooner, for most branches that are predicted rightly. For the
 * rest it returns false, and branch_unit_predict must follow. */
bool branch_unit_confirm(struct branch_unit *unit, const struct branch_site *site, uint64_t pc, unsigned length,
                         bool taken, uint64_t target);
