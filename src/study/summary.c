#include "study/summary.h"

#include "base/memory.h"
#include "report/json.h"
#include "study/axes.h"
#include "study/metric.h"
#include "study/store.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 10, MOST_ROWS = 60 };

/* Cells are added row by row. */
struct grid {
    struct texts cells;
    size_t columns, left_aligned;
};

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void add_name(struct grid *grid, const char *name) {
    json_t *valid = report_json_text(name);
    char *text = text_copy(json_string_value(valid));
    json_decref(valid);
    for (char *letter = text; *letter; letter++)
        if ((uint8_t)*letter < ' ')
            *letter = '?';
    texts_take(&grid->cells, text);
}

static void add_number(struct grid *grid, double value, const char *otherwise) {
    texts_take(&grid->cells, !isfinite(value)                   ? text_copy(otherwise)
                             : fabs(value) >= 1000              ? text_format("%.0f", value)
                             : value != 0 && fabs(value) < 0.01 ? text_format("%.3g", value)
                                                                : text_format("%.3f", value));
}

static void write_grid(struct grid *grid, FILE *stream) {
    size_t *widths = allocate(grid->columns, sizeof *widths);
    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % grid->columns] = max_u64(widths[i % grid->columns], width_of(grid->cells.items[i]));
    for (size_t i = 0; i < grid->cells.count; i++) {
        size_t column = i % grid->columns;
        int gap = (int)(widths[column] - width_of(grid->cells.items[i])),
            before = column < grid->left_aligned ? 0 : gap;
        bool last = column + 1 == grid->columns;
        fprintf(stream, "%*s%s%*s%s", before, "", grid->cells.items[i], last ? 0 : gap - before, "",
                last ? "\n" : "  ");
    }
    free(widths);
    texts_free(&grid->cells);
}

static const char *word_for(const struct study_point *point) {
    return point->state == POINT_FAILED ? "failed" : point->state == POINT_DONE ? "-" : "missing";
}

static void add_value(struct grid *grid, const struct study *study, const char *name, size_t input,
                      size_t configuration) {
    const struct study_point *point = study_point_at(study, input, configuration);
    const struct stat_value *stat = point->shape ? stat_list_find(point->shape, name) : NULL;
    double value = metric_value(study, name, input, configuration);
    if (stat && stat->whole)
        texts_take(&grid->cells, text_format("%.0f", value));
    else
        add_number(grid, value, word_for(point));
}

static void add_ratio(struct grid *grid, const struct study *study, const char *metric, size_t input,
                      size_t configuration) {
    double value = metric_value(study, metric, input, configuration);
    bool from_zero = metric_value(study, metric, input, study->baseline) == 0 && !isnan(value);
    add_number(grid, metric_ratio(study, metric, input, configuration),
               !from_zero   ? word_for(study_point_at(study, input, configuration))
               : value == 0 ? "0/0"
                            : "from 0");
    double margin =
        metric ? 0
               : metric_speedup_error(study, input, configuration) * metric_ratio(study, NULL, input, configuration);
    if (margin > 0) {
        char **cell = &grid->cells.items[grid->cells.count - 1], *plain = *cell;
        *cell = text_format("%s\u00b1%.3f", plain, margin);
        free(plain);
    }
}

static void note_rest(size_t count, const char *what, FILE *stream) {
    if (count > MOST_ROWS)
        fprintf(stream, "(and %zu more %s, which are in " STORE_TABLE ")\n", count - MOST_ROWS, what);
}

static void write_by_input(const struct study *study, const char *metric, const struct metric_means *means,
                           bool as_ratios, FILE *stream) {
    struct grid grid = {.columns = 1 + study->configuration_count, .left_aligned = 1};
    add_name(&grid, "input");
    for (size_t i = 0; i < study->configuration_count; i++)
        texts_take(&grid.cells, text_format("#%zu", i + 1));
    for (size_t input = 0; input < min_u64(study->input_count, MOST_ROWS); input++) {
        add_name(&grid, study->inputs[input].name);
        for (size_t i = 0; i < study->configuration_count; i++)
            (as_ratios ? add_ratio : add_value)(&grid, study, metric, input, i);
    }
    add_name(&grid, as_ratios ? "geometric mean" : "arithmetic mean");
    for (size_t i = 0; i < study->configuration_count; i++)
        add_number(&grid, as_ratios ? means[i].ratio : means[i].value, "-");
    write_grid(&grid, stream);
    note_rest(study->input_count, "inputs", stream);
    fputc('\n', stream);
}

struct ranking {
    const struct metric_means *means;
    double direction;
};

static int by_mean(const void *left, const void *right, void *context) {
    const struct ranking *ranking = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    double first = fmin(ranking->direction * ranking->means[a].ratio, INFINITY);
    double second = fmin(ranking->direction * ranking->means[b].ratio, INFINITY);
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

static void write_by_configuration(const struct study *study, const char *metric, const struct metric_means *means,
                                   FILE *stream) {
    size_t count = study->configuration_count, *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    if (count > MOST_ROWS) {
        qsort_r(order, count, sizeof *order, by_mean, &(struct ranking){means, metric ? 1 : -1});
        fprintf(stream, "The %d %s:\n", MOST_ROWS, metric ? "lowest" : "fastest");
    }
    struct grid grid = {.columns = study->keys.count + 3 + (metric != NULL), .left_aligned = study->keys.count + 1};
    add_name(&grid, "");
    for (size_t i = 0; i < study->keys.count; i++)
        add_name(&grid, study->keys.items[i]);
    add_name(&grid, "geometric mean");
    add_name(&grid, "inputs");
    if (metric)
        add_name(&grid, "mean value");
    for (const size_t *number = order; number < order + min_u64(count, MOST_ROWS); number++) {
        texts_take(&grid.cells, text_format("#%zu", *number + 1));
        for (size_t i = 0; i < study->keys.count; i++)
            add_name(&grid, study->configurations[*number].values.items[i]);
        add_number(&grid, means[*number].ratio, "-");
        texts_take(&grid.cells, text_format("%zu", means[*number].inputs));
        if (metric)
            add_number(&grid, means[*number].value, "-");
    }
    write_grid(&grid, stream);
    note_rest(count, "configurations", stream);
    free(order);
}

static bool has_timed_mix(const struct study *study) {
    size_t point = 0;
    while (point < study->point_count && !study->points[point].mix.count)
        point++;
    return point < study->point_count;
}

static void write_comparison(const struct study *study, const char *metric, FILE *stream) {
    struct metric_means *means = metric_means(study, metric);
    bool fits = study->configuration_count <= MOST_COLUMNS;
    if (metric && fits) {
        fprintf(stream, "%s\n\n", metric);
        write_by_input(study, metric, means, false, stream);
    }
    char *baseline = axes_describe(study, &study->configurations[study->baseline].values);
    fprintf(stream, "%s %s #%zu (%s)\n%s\n", metric ? metric : "Speed-up", metric ? "relative to" : "over",
            study->baseline + 1, baseline,
            !metric && has_timed_mix(study) ? "A mix's is its weighted speed-up, against the baseline's alone runs.\n"
                                            : "");
    if (!metric && study->request.sample)
        fputs(fits ? "The margins are 95% confidence intervals.\n\n"
                   : "Each speed-up's 95% confidence interval is in " STORE_TABLE ".\n\n",
              stream);
    if (fits)
        write_by_input(study, metric, means, true, stream);
    write_by_configuration(study, metric, means, stream);
    free(baseline);
    free(means);
}

/* The first statistic of this name, in any letter case, that any point has. */
static const char *known_name(const struct study *study, const char *name) {
    for (size_t i = 0; i < study->shape_count; i++)
        for (size_t j = 0; j < study->shapes[i]->count; j++)
            if (strcasecmp(study->shapes[i]->values[j].name, name) == 0)
                return study->shapes[i]->values[j].name;
    return NULL;
}

/* Over the inputs that ran. There is none if any value is zero, as a mean that left those out would mislead. */
static double corpus_mean(const struct study *study, const char *name) {
    double log_sum = 0;
    for (size_t input = 0; input < study->input_count; input++)
        if (study_point_at(study, input, 0)->state == POINT_DONE)
            log_sum += log(metric_value(study, name, input, 0));
    return isfinite(log_sum) ? exp(log_sum / (double)study_count(study).of[POINT_DONE]) : NAN;
}

static void write_corpus(const struct study *study, const char *metric, FILE *stream) {
    static const char *const usual[] = {"instructions", "ipc",     "branch.mpki", "l1.mpki",   "l1i.mpki",
                                        "l1d.mpki",     "l2.mpki", "llc.mpki",    "dram.reads"};
    const char *names[COUNT_OF(usual) + 1] = {metric};
    size_t count = metric != NULL;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (known_name(study, usual[i]) && !(metric && strcmp(metric, usual[i]) == 0))
            names[count++] = usual[i];
    struct grid grid = {.columns = 1 + count, .left_aligned = 1};
    add_name(&grid, "input");
    for (size_t i = 0; i < count; i++)
        add_name(&grid, names[i]);
    for (size_t input = 0; input < min_u64(study->input_count, MOST_ROWS); input++) {
        add_name(&grid, study->inputs[input].name);
        for (size_t i = 0; i < count; i++)
            add_value(&grid, study, names[i], input, 0);
    }
    add_name(&grid, "geometric mean");
    for (size_t i = 0; i < count; i++)
        add_number(&grid, corpus_mean(study, names[i]), "-");
    write_grid(&grid, stream);
    note_rest(study->input_count, "inputs", stream);
}

static const char *last_cache_misses(const struct study *study) {
    const char *last = NULL;
    for (size_t point = 0; !last && point < study->point_count; point++)
        for (size_t i = 0; study->points[point].shape && i < study->points[point].shape->count; i++)
            if (fnmatch("+([!.]).misses", study->points[point].shape->values[i].name, FNM_EXTMATCH) == 0)
                last = study->points[point].shape->values[i].name;
    return last;
}

bool summary_write(const struct study *study, const char *metric, FILE *stream, struct error *error) {
    if (!study->shape_count)
        return true;
    const char *name = metric ? known_name(study, metric) : NULL;
    if (metric && !name)
        return error_set(error, "--metric: no result has a statistic \"%.100s\"; choose a column of " STORE_TABLE,
                         metric);
    if (!study->keys.count)
        write_corpus(study, name, stream);
    else
        write_comparison(study, name || known_name(study, "seconds") ? name : last_cache_misses(study), stream);
    return true;
}
