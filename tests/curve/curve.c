#include "analysis/curve/curve.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"
#include "support/settings.h"
#include "trace/open.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* An instruction with one access. */
struct step {
    uint64_t pc, address;
    unsigned size;
    char kind;
};

static struct step *steps;
static size_t step_count, step_capacity;
static struct curve_options options;
static struct curve curve;

static void add_step(uint64_t address, unsigned size, char kind) {
    uint64_t pc = 0x400000 + 5 * (step_count % 300);
    APPEND(steps, step_count, step_capacity) = (struct step){pc, address, size, kind};
}

static void configure(const char *settings, uint64_t ways) {
    options = (struct curve_options){.ways = ways};
    param_set_defaults(curve_params, &options);
    settings_apply(curve_params, &options, "", settings);
}

static void measure(void) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (const struct step *step = steps; step < steps + step_count; step++)
        fprintf(stream, "I  %08" PRIx64 ",5\n %c %08" PRIx64 ",%u\n", step->pc, step->kind, step->address, step->size);
    fclose(stream);
    struct error error;
    struct trace_source *source =
        trace_open_input(input_from_memory("t", text, size), &(struct trace_options){0}, &error);
    free(text);
    curve_free(&curve);
    cr_assert(source && curve_measure(source, &options, &curve, &error), "%s", error.message);
    trace_close(source);
}

static void finish(void) {
    curve_free(&curve);
    free(steps);
}

TestSuite(curve, .fini = finish);

/* One LRU cache, written plainly. */
struct model {
    uint64_t *lines, sets, ways, accesses, misses;
};

static bool model_misses(struct model *model, uint64_t line) {
    uint64_t *set = &model->lines[line % model->sets * model->ways], way = 0;
    while (way + 1 < model->ways && set[way] != line + 1)
        way++;
    bool missed = set[way] != line + 1;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = line + 1;
    return missed;
}

static void model_access(struct model *model, uint64_t address, unsigned size) {
    uint64_t first = address / options.line, missed = 0;
    uint64_t last = options.spanning == CURVE_FIRST_LINE ? first : (address + size - 1) / options.line;
    for (uint64_t line = first; line <= last; line++)
        missed += model_misses(model, line);
    model->accesses += options.spanning == CURVE_ONCE ? 1 : last - first + 1;
    model->misses += options.spanning == CURVE_ONCE ? missed > 0 : missed;
}

static void check_against_models(void) {
    measure();
    cr_assert_gt(curve.point_count, 5);
    for (const struct curve_point *point = curve.points; point < curve.points + curve.point_count; point++) {
        uint64_t lines = point->size / options.line, ways = point->ways ? point->ways : lines;
        struct model model = {allocate(lines, sizeof(uint64_t)), lines / ways, ways, 0, 0};
        for (size_t i = 0; i < step_count; i++) {
            if (i == options.warmup)
                model.accesses = model.misses = 0;
            if (options.stream != CURVE_DATA)
                model_access(&model, steps[i].pc, 5);
            int times = steps[i].kind == 'M' && options.modify == CURVE_READ_AND_WRITE ? 2 : 1;
            while (options.stream != CURVE_FETCHES && times--)
                model_access(&model, steps[i].address, steps[i].size);
        }
        free(model.lines);
        cr_assert_eq(curve.accesses, model.accesses);
        cr_assert_eq(point->misses, model.misses, "%" PRIu64 " bytes, %u ways", point->size, point->ways);
    }
}

static void add_mixture(int count) {
    uint64_t seed = 1;
    for (int i = 0; i < count; i++) {
        uint64_t base = random_below(&seed, 3) << 62, reach = UINT64_C(16) << random_below(&seed, 9);
        add_step(base + random_below(&seed, reach), i % 50 ? 8 : 100, "LLSM"[random_below(&seed, 4)]);
    }
}

Test(curve, every_point_equals_a_plain_cache_under_every_rule) {
    static const char *const rules[] = {"", "spanning=once modify=read", "spanning=first", "stream=all spanning=once",
                                        "stream=fetches"};
    add_mixture(9000);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        configure("line=16 min_size=16 max_size=8KiB steps=1", i ? 0x8885 : UINT64_C(0x800000100000008b));
        settings_apply(curve_params, &options, "", rules[i]);
        options.warmup = i % 2 ? 1234 : 0;
        check_against_models();
    }
}

Test(curve, a_loop_has_one_step_and_one_distance) {
    for (int i = 0; i < 3700; i++)
        add_step(i % 37 * UINT64_C(64), 8, 'L');
    configure("min_size=64 steps=0", 0);
    measure();
    cr_assert_eq(curve.point_count, 3);
    cr_assert(curve.points[0].size == 64 && curve.points[0].misses == 3700);
    cr_assert(curve.points[1].size == UINT64_C(37) * 64 && curve.points[1].misses == 37);
    cr_assert(curve.points[2].size == 32 << 20 && curve.points[2].misses == 37);
    cr_assert_eq(curve.first_uses, 37);
    cr_assert_eq(curve.reuse_count, 7);
    cr_assert_eq(curve.reuse[6], 3700 - 37); /* 32 to 63 */
}

Test(curve, distances_beyond_the_largest_cache_keep_their_doubling) {
    for (uint64_t i = 0; i < 15000; i++)
        add_step(i % 5000 * 64, 8, 'L');
    configure("min_size=64 max_size=3KiB", 0);
    measure();
    cr_assert_eq(curve.points[curve.point_count - 1].misses, 15000);
    cr_assert_eq(curve.first_uses, 5000);
    cr_assert_eq(curve.reuse_count, 14);
    cr_assert_eq(curve.reuse[13], 10000); /* 4096 to 8191 */
}

/* These two lines share a set, and the low half of their mix64. */
Test(curve, sampling_does_not_take_one_line_of_a_set_for_another) {
    for (int i = 0; i < 100; i++)
        add_step(UINT64_C(64) * (i % 2 ? 4362240 : 4546368), 8, 'L');
    configure("max_size=4KiB", 1);
    options.sampled = true;
    measure();
    cr_assert(curve.points[0].ways == 1 && curve.points[0].misses == 100);
}

Test(curve, working_sets_equal_a_plain_count) {
    add_mixture(20011);
    for (int fixed = 0; fixed < 2; fixed++) {
        configure(fixed ? "spanning=first window=777" : "spanning=first", 0);
        options.warmup = 500;
        measure();
        cr_assert_eq(curve.window_length, fixed ? 777 : 160);
        cr_assert_eq(curve.window_count, divide_up(19511, curve.window_length));
        struct map so_far = {0};
        for (size_t window = 0; window < curve.window_count; window++) {
            struct map lines = {0};
            size_t first = 500 + window * curve.window_length;
            for (size_t i = first; i < min_u64(first + curve.window_length, step_count); i++)
                *map_at(&lines, steps[i].address / 64) = *map_at(&so_far, steps[i].address / 64);
            cr_assert_eq(curve.windows[window].lines, lines.count);
            cr_assert_eq(curve.windows[window].lines_so_far, so_far.count);
            map_free(&lines);
        }
        map_free(&so_far);
    }
}

Test(curve, sampling_is_exact_where_it_says_and_within_its_error_elsewhere) {
    uint64_t seed = 5;
    for (uint64_t i = 0; i < 300000; i++)
        add_step(64 * (i % 2 ? random_below(&seed, UINT64_C(64) << random_below(&seed, 11)) : 100000 + i / 2 % 9000), 8,
                 'L');
    configure("max_size=8MiB sample_lines=1024", 0x80);
    measure();
    struct curve exact = curve;
    curve = (struct curve){0};
    options.sampled = true;
    measure();
    cr_assert_leq(curve.sample_rate, 1.0 / 32);
    unsigned estimates = 0, outside = 0, tight = 0;
    for (size_t i = 0; i < curve.point_count; i++) {
        const struct curve_point *point = &curve.points[i];
        double error = fabs((double)point->misses - (double)exact.points[i].misses);
        cr_assert_eq(point->error > 0, !point->ways && point->size > UINT64_C(1024) * 64);
        cr_assert(point->error > 0 || error == 0);
        estimates += point->error > 0;
        outside += error > point->error;
        tight += point->error > 0 && point->error < 0.2 * (double)curve.accesses; /* from a few hundred lines */
    }
    cr_assert(estimates == 28 && outside <= 1 && tight >= 24, "%u %u %u", estimates, outside, tight);
    double footprint = (double)curve.windows[curve.window_count - 1].lines_so_far;
    cr_assert_float_eq(footprint, (double)exact.first_uses, 0.1 * footprint);
    curve_free(&exact);
}

static uint32_t depth_of(struct stack *stack, uint64_t line) {
    uint32_t depth;
    stack_use(stack, &(struct reference){.line = line}, 1, &depth);
    return depth;
}

Test(curve, a_bounded_stack_stays_bounded) {
    struct stack stack;
    stack_init(&stack, 3000);
    for (uint64_t line = 0; line < 100000; line++)
        depth_of(&stack, line);
    cr_assert_leq(stack.count, 2 * 3000 + 2 * REFERENCES_MAX);
    cr_assert_eq(depth_of(&stack, 100000 - 3000), 2999);
    cr_assert_eq(depth_of(&stack, 0), STACK_ABSENT);
    stack_free(&stack);
}
