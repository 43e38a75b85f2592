/* Counts past 2^32. The trace is one long block, round and round, so that it is quick to write and read. */
#include "analysis/curve/curve.h"
#include "run/run.h"
#include "trace/sink.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TRIPS_IN_BATCH = 1000, BATCHES = 17000, TRIPS = TRIPS_IN_BATCH * BATCHES };

static const uint64_t length = (uint64_t)TRIPS * MAX_BLOCK_LENGTH;
static char path[] = "/tmp/strata-long-XXXXXX";
static struct error error;

/* Each trip loads one word, the same every time. */
static void write_trace(void) {
    static struct instruction code[MAX_BLOCK_LENGTH];
    static struct block blocks[TRIPS_IN_BATCH];
    static uint64_t addresses[TRIPS_IN_BATCH];
    for (unsigned i = 0; i < MAX_BLOCK_LENGTH; i++)
        code[i] = (struct instruction){.pc = 0x10000 + 2 * i, .length = 2};
    code[0].operand_count = 1;
    code[0].operands[0] = (struct operand){8, ACCESS_LOAD};
    code[MAX_BLOCK_LENGTH - 1].branch = BRANCH_CONDITIONAL;
    for (unsigned i = 0; i < TRIPS_IN_BATCH; i++) {
        blocks[i] = (struct block){code, 0x10000, 1, 1, MAX_BLOCK_LENGTH, true};
        addresses[i] = 0x80000;
    }
    struct batch batch = {blocks, TRIPS_IN_BATCH, addresses, .address_count = TRIPS_IN_BATCH};
    struct trace_info info = {.facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_LENGTHS | TRACE_HAS_BRANCHES |
                                       TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES};
    close(mkstemp(path));
    struct trace_sink *sink = trace_create(path, NULL, &info, NULL, &error);
    bool done = sink;
    for (unsigned i = 0; done && i < BATCHES; i++)
        done = sink->ops->write(sink, &batch, &error);
    cr_assert(done && sink->ops->finish(sink, NULL, &error), "%s", error.message);
    sink->ops->close(sink);
}

static struct run_result run(const char *machine, enum run_mode mode, struct region region) {
    struct machine_config *config = machine_config_parse("machine", machine, strlen(machine), &error);
    struct run_request request = {config, &(struct run_input){.path = path}, 1, .mode = mode, .region = region};
    struct run_result result;
    cr_assert(config && machine_config_check(config, &error) && machine_run(&request, &result, &error), "%s",
              error.message);
    machine_config_free(config);
    return result;
}

static uint64_t count(const struct run_result *result, const char *name) {
    return stat_list_find(&result->stats, name)->count;
}

static void check_cache_mode(void) {
    struct run_result result = run("extends = cachegrind", RUN_CACHE_ONLY, (struct region){.warmup = 1});
    cr_expect_eq(count(&result, "instructions"), length - 1);
    cr_expect_eq(count(&result, "l1i.accesses"), length - 1);
    cr_expect_eq(count(&result, "l1i.misses"), 7);
    cr_expect_eq(count(&result, "l1d.hits"), TRIPS - 1);
    run_result_free(&result);
}

static void check_curve(void) {
    struct curve_options options = {0};
    struct curve curve = {0};
    param_set_defaults(curve_params, &options);
    struct trace_source *source = trace_open(path, &(struct trace_options){0}, &error);
    cr_assert(source && curve_measure(source, &options, &curve, &error), "%s", error.message);
    cr_expect(curve.units == length && curve.accesses == TRIPS && curve.first_uses == 1);
    curve_free(&curve);
    trace_close(source);
}

/* A blocking core waits for each instruction's fetch, so raising that latency adds the same to each. */
static void check_cycles(void) {
    enum { COUNTED = 200 * MAX_BLOCK_LENGTH };
    struct region last_trips = {.skip = length - COUNTED - MAX_BLOCK_LENGTH, .warmup = MAX_BLOCK_LENGTH};
    struct run_result quick = run("extends = gem5-timing\nl1i.latency = 10", RUN_TIMING, last_trips);
    struct run_result slow = run("extends = gem5-timing\nl1i.latency = 99010", RUN_TIMING, last_trips);
    cr_expect(count(&slow, "instructions") == COUNTED && count(&slow, "loads") == 200);
    cr_expect_gt(count(&slow, "cycles"), UINT32_MAX);
    cr_expect_eq(count(&slow, "cycles") - count(&quick, "cycles"), UINT64_C(99000) * COUNTED);
    run_result_free(&quick);
    run_result_free(&slow);
}

static void remove_trace(void) {
    unlink(path);
}

Test(long_runs, counts_stay_right_past_32_bits, .fini = remove_trace) {
    cr_assert_gt(length, UINT32_MAX);
    write_trace();
    check_cache_mode();
    check_curve();
    check_cycles();
}
