#include "analysis/phases/cluster.h"
#include "analysis/phases/slices.h"
#include "base/memory.h"
#include "base/random.h"
#include "trace/open.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static struct intervals intervals;
static struct phases phases;
static struct sliced_corpus corpus;
static struct error error;
static uint8_t labels[5000];

static void finish(void) {
    intervals_free(&intervals);
    phases_free(&phases);
    sliced_corpus_free(&corpus);
}

TestSuite(phases, .fini = finish);

static struct input *file(const char *name, const char *text) {
    return input_from_memory(name, text, strlen(text));
}

#define FAILS(call, words)                                                                                             \
    do {                                                                                                               \
        cr_assert_not(call);                                                                                           \
        cr_assert(strstr(error.message, words), "%s", error.message);                                                  \
        finish();                                                                                                      \
    } while (0)

static void cluster(unsigned most, bool exactly) {
    phases_free(&phases);
    intervals_cluster(&intervals, &(struct cluster_options){most, exactly, 1}, &phases, labels);
}

/* Returns the vectors that it wrote. */
static char *profile(const char *lackey, uint64_t length, bool code_only) {
    char *text;
    size_t size;
    struct trace_source *source = trace_open_input(file("t", lackey), &(struct trace_options){0}, &error);
    struct profile_options options = {length, 1, code_only, open_memstream(&text, &size), NULL, NULL};
    cr_assert(source && intervals_from_trace(source, &options, &intervals, &error), "%s", error.message);
    fclose(options.vectors);
    trace_close(source);
    return text;
}

Test(phases, vectors_count_instructions_by_block_and_read_back_alike) {
    char *text = profile("I  1000,4\nI  1004,4\nI  1008,4\nI  2000,2\nI  2002,4\nI  1000,4\nI  1004,4\nI  1008,4\n"
                         "I  1000,4\n",
                         4, true);
    cr_assert_str_eq(text, "T:1:3 :2:1 \nT:2:1 :1:3 \nT:1:1 \n");
    struct intervals again = {0};
    cr_assert(intervals_from_vectors(file("t.bb", text), 1, &again, &error));
    cr_assert(again.count == 3 && again.items[2].start == 8 && again.items[2].length == 1);
    cr_assert_arr_eq(again.items, intervals.items, 3 * sizeof *again.items);
    intervals_free(&again);
    free(text);
}

Test(phases, one_loop_over_small_and_large_data_is_two_phases) {
    char *lackey;
    size_t size;
    FILE *stream = open_memstream(&lackey, &size);
    for (int i = 0; i < 4000; i++)
        fprintf(stream, "I  1000,4\n L %x,8\n", i < 3000 ? 0x8000 : 64 * i);
    fclose(stream);
    free(profile(lackey, 100, true));
    cluster(2, false);
    cr_assert_eq(phases.count, 1);
    finish();
    free(profile(lackey, 100, false));
    cluster(2, false);
    cr_assert(phases.count == 2 && phases.items[0].weight == 0.75 && phases.items[1].start >= 3000);
    free(lackey);
}

Test(phases, planted_phases_are_found_with_their_weights) {
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        struct interval interval = {0};
        uint64_t phase = i % 10 < 5 ? 0 : i % 10 < 8 ? 1 : 2, noise = random_below(&seed, 20);
        interval_add_block(&interval, 10 * phase, 500 + noise, 1);
        interval_add_block(&interval, 10 * phase + 1, 500 - noise, 1);
        cr_assert(intervals_append(&intervals, &interval, &error));
    }
    cluster(3, false);
    cr_assert_eq(phases.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const struct phase *phase = &phases.items[i];
        cr_assert_eq(phase->weight, phase->interval % 10 < 5 ? 0.5 : phase->interval % 10 < 8 ? 0.3 : 0.2);
        cr_assert(labels[phase->interval] == i && phase->start == 1000 * phase->interval);
    }
    cluster(6, true);
    cr_assert_eq(phases.count, 6);
}

Test(phases, equal_intervals_are_one_phase_however_many_are_asked_for) {
    cr_assert(intervals_from_vectors(file("t", "T:1:5\nT:1:5\n# note\nT:1:5"), 1, &intervals, &error));
    cluster(10, true);
    cr_assert(phases.count == 1 && phases.items[0].weight == 1);
}

static bool read_pair(const char *simpoints, const char *weights) {
    return phases_read_simpoints(file("s", simpoints), file("w", weights), 100, &phases, &error);
}

Test(phases, simpoint_files_pair_by_cluster_and_give_warmed_regions) {
    cr_assert(read_pair("\xef\xbb\xbf"
                        "42 0\r\n\r\n1\t7\r\n",
                        "0.75, 7\r2.5e-1 0"),
              "%s", error.message);
    struct weighted_region *regions = phases_regions(&phases, PHASES_USUAL_WARMUP);
    const struct weighted_region expected[] = {{{0, 100, 100}, 0.75}, {{0, 4200, 100}, 0.25}};
    cr_assert_eq(phases.count, 2);
    cr_assert_arr_eq(regions, expected, sizeof expected);
    free(regions);
}

Test(phases, a_corpus_groups_slices_by_program) {
    cr_assert(sliced_corpus_read(file("d/w.txt", "program,weight,trace\ngcc,0.25,a b.xz\nmcf 1 /m\ngcc .75 c\n"),
                                 &corpus, &error));
    cr_assert(corpus.count == 2 && corpus.programs[0].count == 2 && corpus.programs[0].slices[1].weight == 0.75);
    cr_assert_str_eq(corpus.programs[0].slices[0].path, "d/a b.xz");
    cr_assert_str_eq(corpus.programs[1].slices[0].path, "/m");
}

Test(phases, a_corpus_may_come_from_a_spreadsheet) {
    cr_assert(sliced_corpus_read(file("w", "\"program\";\"weight\";\"trace\"\r\n\"a; b\";\"0.5\";\"x,y\";\r\n;;\r\n"
                                           "my gcc\t1\tz\nmcf  2  p, q\n"),
                                 &corpus, &error),
              "%s", error.message);
    const char *expected[][2] = {{"a; b", "x,y"}, {"my gcc", "z"}, {"mcf", "p, q"}};
    cr_assert_eq(corpus.count, 3);
    for (size_t i = 0; i < corpus.count; i++) {
        cr_assert_str_eq(corpus.programs[i].name, expected[i][0]);
        cr_assert_str_eq(corpus.programs[i].slices->path, expected[i][1]);
        cr_assert_eq(corpus.programs[i].slices->weight, 0.5 * (1 << i));
    }
    finish();
    FAILS(sliced_corpus_read(file("w", "gcc;0,25;a\n"), &corpus, &error), "w:1: '0,25' is not a weight");
    FAILS(sliced_corpus_read(file("w", "gcc,0.25,a,note\n"), &corpus, &error), "w:1: expected a program");
    FAILS(sliced_corpus_read(file("w", "trace,weight,program\n"), &corpus, &error), "another order");
}

Test(phases, bad_files_say_where_and_why) {
    FAILS(read_pair("1 0\n2 0\n", "1 0\n"), "s:2: cluster 0 is listed twice");
    FAILS(read_pair("1 0\n2 1\n", "1 0\n"), "interval 2 has no weight");
    FAILS(read_pair("1 0\n", "1 3\n"), "w:1: cluster 3 has no interval");
    FAILS(read_pair("1 0\n", "0,5 0\n"), "w:1: expected a weight");
    FAILS(read_pair("1 0\n", "nan 0\n"), "w:1: expected a weight");
    FAILS(read_pair("1 0\n", "0 0\n"), "sum to 0");
    FAILS(read_pair("0.5 0\n", "1 0\n"), "s:1: expected an interval");
    FAILS(read_pair("999999999999999999 0\n", "1 0\n"), "2^62");
    FAILS(intervals_from_vectors(file("b", "T:1:5\nT:1:5 :2\n"), 1, &intervals, &error), "b:2: column 9");
    FAILS(intervals_from_vectors(file("b", "T:1:0\n"), 1, &intervals, &error), "no instructions");
    FAILS(phases_read_json(file("j", "{\"phases\": {\"version\": 2}}"), &phases, &error), "newer");
    FAILS(phases_read_json(file("j", "{\"phases\": {\"regions\": [{\"start\": 1}]}}"), &phases, &error), "region 0");
    FAILS(sliced_corpus_read(file("c", "gcc a.xz 0.5\n"), &corpus, &error), "c:1: 'a.xz' is not a weight");
    FAILS(sliced_corpus_read(file("c", "gcc 0 a.xz\n"), &corpus, &error), "weights of gcc sum to 0");
}
