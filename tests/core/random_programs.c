/* Seeded random programs on seeded random cores. */
#include "base/random.h"
#include "core/oracle.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

struct mix {
    unsigned miss_percent;
    bool divides;
};

static uint64_t between(uint64_t *seed, uint64_t low, uint64_t high) {
    return low + random_below(seed, high - low + 1);
}

static void add_random(struct rig *rig, uint64_t *seed, struct mix mix) {
    uint8_t destination = between(seed, 1, 20), first = between(seed, 0, 28), second = between(seed, 0, 28);
    unsigned kind = random_below(seed, 100), size = 1U << random_below(seed, 4);
    bool misses = random_below(seed, 100) < mix.miss_percent;
    uint64_t address = (misses ? MISSING : DATA) + size * random_below(seed, 1024 / size);
    if (kind < 22)
        add_load(rig, destination, first, address, size);
    else if (kind < 34)
        add_store(rig, first, second, address, size);
    else if (kind < 44) /* the same few, mostly not taken, so that some are predicted and some are not */
        add_branch(rig, first, random_below(seed, 100) < 8 || rig->pc % 64 == 0 ? CODE : 0);
    else
        add_op(rig,
               kind < 50                  ? OP_MULTIPLY
               : kind < 56                ? OP_FP_ADD
               : kind < 57 && mix.divides ? OP_DIVIDE
                                          : OP_ALU,
               destination, first, second);
}

static struct rig random_rig(uint64_t seed, struct mix mix) {
    struct rig rig = rig_create("");
    struct core_config *config = &rig.config;
    uint64_t *widths[] = {&config->fetch_width, &config->dispatch_width, &config->issue_width, &config->commit_width};
    uint64_t *units[] = {&config->alus, &config->multipliers, &config->fp_adders, &config->load_ports,
                         &config->store_ports};
    uint64_t *queues[] = {&config->fetch_queue, &config->issue_queue, &config->load_queue, &config->store_queue};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        *widths[i] = between(&seed, 1, 8);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        *units[i] = between(&seed, 1, 4);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        *queues[i] = between(&seed, 1, 32);
    config->rob = between(&seed, 1, 128);
    config->int_registers = between(&seed, 37, 120);
    config->release_latency = between(&seed, 1, 4);
    config->decode_latency = between(&seed, 0, 6);
    config->forward_delay = between(&seed, 1, 3);
    for (unsigned i = 0; i < 2500; i++)
        add_random(&rig, &seed, mix);
    return rig;
}

static double difference_from_oracle(uint64_t seed, struct mix mix) {
    struct rig rig = random_rig(seed, mix);
    rig_run(&rig);
    double difference = fabs(rig_stat(&rig, "core.cycles") / (double)oracle_cycles(&rig) - 1);
    rig_free(&rig);
    return difference;
}

/* A booking is never revoked, so an instruction that is timed late can find its slot taken by a younger one. */
static void expect_close_to_oracle(struct mix mix) {
    enum { RUNS = 30 };
    double sum = 0, worst = 0;
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        double difference = difference_from_oracle(seed, mix);
        sum += difference;
        worst = fmax(worst, difference);
    }
    cr_log_info("mean %.4f, worst %.4f", sum / RUNS, worst);
    cr_expect_leq(sum / RUNS, 0.001);
    cr_expect_leq(worst, 0.005);
}

Test(oracle, agrees_when_all_hits) {
    expect_close_to_oracle((struct mix){0});
}

Test(oracle, agrees_with_misses_and_divides) {
    expect_close_to_oracle((struct mix){.miss_percent = 10, .divides = true});
}

Test(random_core, is_unmoved_by_block_cuts_and_count_events) {
    static const char *const kinds[] = {"disambiguation=store-sets", "kind=in-order", "kind=blocking",
                                        "store_buffer=2 disambiguation=conservative fetch_block=16"};
    for (uint64_t seed = 0; seed < 24; seed++) {
        struct rig plain = random_rig(seed, (struct mix){10, true}), watched = random_rig(seed, (struct mix){10, true});
        rig_set(&plain, kinds[seed % COUNT_OF(kinds)]);
        watched.config = plain.config;
        watched.mshrs = plain.mshrs = seed % 3;
        watched.block_length = 1 + seed % 2;
        watched.count_every = 1 + seed;
        rig_run(&plain);
        rig_run(&watched);
        cr_expect_eq(watched.count_events, watched.count / watched.count_every);
        cr_expect_eq(watched.late_count_events, 0);
        for (size_t i = 0; i < plain.count; i++)
            cr_assert_eq(plain.retired[i].committed, watched.retired[i].committed, "seed %" PRIu64, seed);
        double stack = 0;
        for (size_t i = 0; i < plain.stats.count; i++) {
            cr_assert_eq(plain.stats.values[i].value, watched.stats.values[i].value, "%s", plain.stats.values[i].name);
            stack += strncmp(plain.stats.values[i].name, "cpi.", 4) ? 0 : plain.stats.values[i].value;
        }
        cr_expect_float_eq(stack, 1 / rig_stat(&plain, "core.ipc"), 1e-9);
        rig_free(&plain);
        rig_free(&watched);
    }
}
