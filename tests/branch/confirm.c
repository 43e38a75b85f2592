/* The short cut for a branch that is predicted rightly, beside the general path on random branches. */
#include "base/random.h"
#include "branch/bench.h"

#include <criterion/criterion.h>

enum { SITES = 40, BRANCHES = 20000, LENGTH = 4 };

struct branch {
    uint64_t pc, target;
    enum branch_kind kind;
};

/* Each place has a habit, and now and then departs from it in its direction, its target or even its kind. */
static struct branch random_branch(uint64_t *random, uint64_t last_call) {
    uint64_t place = random_below(random, 1 + random_below(random, SITES));
    uint64_t habit = mix64(random_below(random, 12) ? place : *random);
    enum branch_kind kind = habit % 2 ? BRANCH_CONDITIONAL : 1 + habit / 2 % (BRANCH_KIND_COUNT - 1);
    bool taken = kind == BRANCH_CONDITIONAL ? habit / 64 % 3 : random_below(random, 50);
    uint64_t target = kind == BRANCH_RETURN ? last_call + LENGTH : 0x9000 + habit / 256 % 8;
    return (struct branch){0x100 + place * LENGTH, taken ? target : 0, kind};
}

static void compare_paths(const char *settings) {
    struct bench general = bench_create("bimodal", settings), quick = bench_create("bimodal", settings);
    uint64_t random = 1, last_call = 0, confirmed = 0, differences = 0;
    for (unsigned i = 0; i < BRANCHES; i++) {
        struct branch branch = random_branch(&random, last_call);
        struct branch_site site = branch_unit_site(quick.unit, branch.pc, branch.kind);
        bool usual = branch_unit_confirm(quick.unit, &site, branch.pc, LENGTH, branch.target, branch.target);
        enum prediction verdict =
            usual ? PREDICTION_RIGHT : bench_branch(&quick, branch.kind, branch.pc, branch.target);
        differences += verdict != bench_branch(&general, branch.kind, branch.pc, branch.target);
        confirmed += usual;
        last_call = branch.kind == BRANCH_CALL ? branch.pc : last_call;
    }
    cr_assert_eq(differences, 0, "%s", settings);
    cr_assert_gt(confirmed, BRANCHES / 20, "%s", settings);
    static const char *const counters[] = {"prediction.btb_misses", "prediction.direction_errors"};
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        cr_assert_eq(counter_named(quick.simulation, counters[i]), counter_named(general.simulation, counters[i]));
    bench_destroy(&general);
    bench_destroy(&quick);
}

Test(confirm, the_short_cut_changes_nothing) {
    compare_paths("");
    compare_paths("btb_entries=16 btb_ways=4 .entries=7 .all_branches=1 return_stack=1 return_stack_wraps=off");
    compare_paths("btb_entries=8 btb_ways=8 btb_tag_bits=4 .counter_bits=1 return_stack=0 decode_repairs=none");
    compare_paths("kind_from=predecode indirect_history_of=all indirect_history=3 indirect_path=0 .counter_bits=3");
}
