/* TAGE and its corrector against a plain model, which keeps the history as a list and hashes it afresh each time. */
#include "base/random.h"
#include "branch/bench.h"
#include "cpu/frontend/branch/tagged.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { TABLES = 4, INDEX_BITS = 6, TAG_BITS = 5, BASE_ENTRIES = 32, LONGEST = 16, WEIGHT_TABLES = 7 };
static const char *const shape =
    ".tables=4 .index_bits=6 .tag_bits=5 .base_bits=5 .min_history=2 .max_history=16 .loop=off";

static struct {
    struct entry {
        int tag, counter, useful;
    } tagged[TABLES][1 << INDEX_BITS], base[BASE_ENTRIES];
    uint64_t history[LONGEST], random;
    int prefer_alternate, branches;
    int weights[2][WEIGHT_TABLES][512], threshold, votes;
    uint32_t global, local[256];
} model = {.threshold = 24};

static void saturate(int *counter, bool up, int least, int most) {
    *counter += up ? *counter < most : -(*counter > least);
}

static void remember(uint64_t address, bool taken) {
    memmove(model.history + 1, model.history, sizeof model.history - sizeof *model.history);
    model.history[0] = 2 * address + taken;
}

static uint64_t hash_of(uint64_t address, int length) {
    uint64_t hash = address * ADDRESS_MULTIPLIER, power = 1;
    for (int age = 0; age < length; age++)
        hash += model.history[age] * (power *= HISTORY_MULTIPLIER);
    return hash;
}

static void claim(struct entry *const *entries, const int *tags, int first, bool taken) {
    if (first < TABLES - 1 && random_below(&model.random, 3) == 0)
        first++;
    for (int table = first; table < TABLES; table++) {
        if (!entries[table]->useful) {
            *entries[table] = (struct entry){tags[table], taken ? 0 : -1, 0};
            return;
        }
    }
    for (int table = first; table < TABLES; table++)
        entries[table]->useful--;
}

/* Predicts and learns. Returns the counter that predicted. */
static int run_tables(uint64_t address, bool taken) {
    struct entry *base = &model.base[address % BASE_ENTRIES], *provider = base, *alternate = base, *entries[TABLES];
    int tags[TABLES], longer = 0;
    for (int table = 0; table < TABLES; table++) {
        uint64_t hash = hash_of(address, 2 << table);
        entries[table] = &model.tagged[table][hash >> (64 - INDEX_BITS)];
        tags[table] = (int)(hash >> 16 & low_mask(TAG_BITS));
        if (entries[table]->tag == tags[table]) {
            alternate = provider;
            provider = entries[table];
            longer = table + 1;
        }
    }
    bool is_new = provider != base && (provider->counter == 0 || provider->counter == -1);
    bool right = (provider->counter >= 0) == taken, alternate_right = (alternate->counter >= 0) == taken;
    int counter = is_new && model.prefer_alternate >= 0 ? alternate->counter : provider->counter;

    if (!right && (counter >= 0) != taken)
        claim(entries, tags, longer, taken);
    saturate(&provider->counter, taken, provider == base ? -2 : -4, provider == base ? 1 : 3);
    if (is_new && !provider->useful)
        saturate(&alternate->counter, taken, alternate == base ? -2 : -4, alternate == base ? 1 : 3);
    if (right != alternate_right)
        saturate(&provider->useful, right, 0, 3);
    if (right != alternate_right && is_new)
        saturate(&model.prefer_alternate, alternate_right, -8, 7);
    if (++model.branches % (1 << 18) == 0)
        for (int table = 0; table < TABLES; table++)
            for (int index = 0; index < 1 << INDEX_BITS; index++)
                model.tagged[table][index].useful /= 2;
    return counter;
}

static bool run_corrector(uint32_t address, int counter, bool taken) {
    static const int lengths[WEIGHT_TABLES] = {0, 6, 10, 17, 31, 6, 12};
    uint32_t *local = &model.local[address % 256];
    int *chosen[WEIGHT_TABLES], sum = 8 * (2 * counter + 1);
    for (int table = 0; table < WEIGHT_TABLES; table++) {
        uint64_t history = (table < 5 ? model.global : *local) & low_mask(lengths[table]);
        uint32_t hash = address * 0x9e3779b1U ^ (uint32_t)(history * 0x2c9277b5U << (32 - lengths[table]));
        chosen[table] = &model.weights[counter >= 0][table][hash >> 23];
        sum += 2 * *chosen[table] + 1;
    }
    bool says = abs(sum) >= model.threshold / 4 ? sum >= 0 : counter >= 0, wrong = (sum >= 0) != taken;
    if (wrong || abs(sum) < model.threshold) {
        for (int table = 0; table < WEIGHT_TABLES; table++)
            saturate(chosen[table], taken, -32, 31);
        model.votes += wrong ? 1 : -1;
        model.threshold += model.votes / 32;
        model.votes %= 32;
    }
    *local = 2 * *local + taken;
    model.global = 2 * model.global + taken;
    return says;
}

/* Twenty branches, with jumps among them, for long enough that entries age. */
Test(tage, equals_its_model) {
    struct branch_config config = bench_config("tage", shape);
    const struct strata_predictor *tage = (const struct strata_predictor *)config.direction.policy;
    uint64_t counters[STRATA_MAX_COUNTERS] = {0}, random = 0, seed = 1;
    struct strata_context context = {.settings = config.direction.settings, .counters = counters, .random = &random};
    struct strata_sizes sizes = {0};
    cr_assert_null(tage->policy.plan(&context, &sizes));
    context.state = aligned_alloc(64, 64 * divide_up(sizes.state, 64));
    memset(context.state, 0, sizes.state);
    tage->policy.init(&context);
    for (int step = 0; step < 350000; step++) {
        uint64_t number = step % 97 ? (uint64_t)step % 20 : random_below(&seed, 20), address = 0x2aaaa800 + 3 * number;
        struct strata_branch branch = {.pc = 2 * address, .kind = STRATA_JUMP, .taken = true};
        if (number % 5) {
            branch.kind = STRATA_CONDITIONAL;
            branch.taken = number % 7 == 1 ? random_below(&seed, 6) : step / 20 % (number % 3 + 2);
            if (tage->predict(&context, branch.pc) !=
                run_corrector(address, run_tables(address, branch.taken), branch.taken))
                cr_assert_fail("differs at step %d", step);
        }
        tage->update(&context, &branch);
        remember(address, branch.taken);
    }
    cr_assert_gt(model.branches, 1 << 18);
    free(context.state);
}
