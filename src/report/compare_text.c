#include "report/compare.h"
#include "report/profile.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

enum { BAR_WIDTH = 20, MOST_OF_ONE_PART = 3 };

static double number_in(const json_t *row, const char *name) {
    return json_number_value(json_object_get(row, name));
}

static const char *name_of(const json_t *row) {
    return json_string_value(json_object_get(row, "name"));
}

static void print_label(const char *name, FILE *stream) {
    fputs("  ", stream);
    report_plain_name(name, "", stream);
    fprintf(stream, "%*s", (int)(32 - min_u64(strlen(name), 32)), "");
}

static void print_value(const json_t *value, FILE *stream) {
    double number = json_number_value(value);
    if (json_is_string(value)) {
        fprintf(stream, " %*s", (int)(14 - min_u64(json_string_length(value), 14)), "");
        report_plain_name(json_string_value(value), "", stream);
    } else if (!json_is_number(value)) {
        fprintf(stream, " %14s", "-");
    } else {
        fprintf(stream, json_is_integer(value) || fabs(number) >= 1e4 ? " %14.0f" : " %14.4g", number);
    }
}

static void print_change(const json_t *before, const json_t *after, FILE *stream) {
    double from = json_number_value(before), to = json_number_value(after);
    if (!json_is_number(before) || !json_is_number(after) || from == to)
        fputc('\n', stream);
    else if (from == 0)
        fprintf(stream, " %9s\n", "from 0");
    else if (to / from >= 10)
        fprintf(stream, " %8.0fx\n", to / from);
    else
        fprintf(stream, " %+8.1f%%\n", 100 * (to - from) / fabs(from));
}

static void print_row(const char *name, const json_t *before, const json_t *after, FILE *stream) {
    print_label(name, stream);
    print_value(before, stream);
    print_value(after, stream);
    print_change(before, after, stream);
}

static void print_heading(const char *title, const char *last, FILE *stream) {
    fprintf(stream, "\n%-34s %14s %14s%*s\n", title, "before", "after", *last ? 10 : 0, last);
}

static void print_side(const json_t *comparison, const char *which, FILE *stream) {
    const json_t *side = json_object_get(comparison, which), *input;
    size_t i;
    fprintf(stream, "%-7s ", which);
    report_plain_name(json_string_value(json_object_get(side, "file")), "", stream);
    json_array_foreach(json_object_get(side, "inputs"), i, input) {
        fputs(i ? ", " : ", of ", stream);
        report_plain_name(json_string_value(input), "", stream);
    }
    fputc('\n', stream);
    json_array_foreach(json_object_get(side, "endings"), i, input) {
        const char *note = json_string_value(json_object_get(input, "note"));
        if (!note)
            continue;
        fprintf(stream, "%-7s ", "");
        report_plain_name(note, "", stream);
        fputc('\n', stream);
    }
}

static void print_totals(const json_t *comparison, FILE *stream) {
    /* A mix lasts as long as its slowest program, so its time says little. */
    bool is_mix = json_array_size(json_object_get(json_object_get(comparison, "before"), "inputs")) > 1;
    const char *const names[] = {"instructions", "cycles", "ipc", is_mix ? "weighted_speedup" : "seconds"};
    double speedup = number_in(comparison, "speedup");
    if (speedup == 1)
        fputs("\nBoth take the same time.\n", stream);
    else if (speedup > 0)
        fprintf(stream, "\nAfter is %.3f times as %s%s.\n", fmax(speedup, 1 / speedup), speedup > 1 ? "fast" : "slow",
                is_mix ? ", by weighted speed-up" : "");
    print_heading("Totals", "change", stream);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_t *before = json_object_get(json_object_get(comparison, "before"), names[i]),
                     *after = json_object_get(json_object_get(comparison, "after"), names[i]);
        if (json_is_number(before) || json_is_number(after))
            print_row(names[i], before, after, stream);
    }
}

static void print_listed(const json_t *row, FILE *stream) {
    print_row(name_of(row), json_object_get(row, "before"), json_object_get(row, "after"), stream);
}

static void print_settings(const json_t *settings, FILE *stream) {
    if (json_array_size(settings))
        print_heading("Settings that differ", "", stream);
    else
        fputs("\nThe settings are the same.\n", stream);
    for (size_t i = 0; i < json_array_size(settings); i++)
        print_listed(json_array_get(settings, i), stream);
}

static double difference_in(const json_t *row) {
    return number_in(row, "after") - number_in(row, "before");
}

static void print_cpi_stacks(const json_t *causes, FILE *stream) {
    const json_t *row;
    size_t i;
    double before = 0, after = 0;
    json_array_foreach(causes, i, row) {
        before += number_in(row, "before");
        after += number_in(row, "after");
    }
    double most = fmax(before, after);
    if (!(most > 0))
        return;
    print_heading("CPI stack", "change", stream);
    json_array_foreach(causes, i, row) {
        if (fmax(number_in(row, "before"), number_in(row, "after")) < most / 2000)
            continue;
        print_label(name_of(row), stream);
        fprintf(stream, " %14.3f %14.3f %+9.3f", number_in(row, "before"), number_in(row, "after"),
                fabs(difference_in(row)) < 0.0005 ? 0 : difference_in(row));
        int length = (int)lround(BAR_WIDTH * fmin(fabs(difference_in(row)) / most, 1));
        fprintf(stream, "%s%.*s\n", length ? "  " : "", length,
                difference_in(row) > 0 ? "++++++++++++++++++++" : "--------------------");
    }
    print_label("total", stream);
    fprintf(stream, " %14.3f %14.3f %+9.3f\n", before, after, after - before);
}

/* One cause moves many statistics of a part, and of each of its instances, so a short list takes a few from each. */
static bool is_crowded_out(const json_t *shown, const char *name) {
    size_t i, same_part = 0;
    const json_t *row;
    json_array_foreach(shown, i, row) {
        same_part += strncmp(name_of(row), name, strcspn(name, ".") + 1) == 0;
    }
    return same_part >= MOST_OF_ONE_PART ||
           fnmatch("@(*.+([0-9]).*|instructions|cycles|ipc|seconds|weighted_speedup)", name, FNM_EXTMATCH) == 0;
}

static void print_stats(const json_t *stats, size_t rows, FILE *stream) {
    json_t *shown = json_array(), *row;
    size_t i;
    if (json_array_size(stats))
        print_heading("Statistics that moved most", "change", stream);
    else
        fputs("\nNo statistic moved.\n", stream);
    json_array_foreach(stats, i, row) {
        if (json_array_size(shown) < rows && (rows >= json_array_size(stats) || !is_crowded_out(shown, name_of(row)))) {
            json_array_append(shown, row);
            print_listed(row, stream);
        }
    }
    json_decref(shown);
}

static void print_functions(const json_t *functions, size_t rows, FILE *stream) {
    if (json_is_null(functions))
        return;
    if (json_array_size(functions))
        fprintf(stream, "\nFunctions that changed, in cycles\n %14s %14s %14s\n", "before", "after", "change");
    else
        fputs("\nNo function changed.\n", stream);
    for (size_t i = 0; i < min_u64(json_array_size(functions), rows); i++) {
        const json_t *row = json_array_get(functions, i);
        print_value(json_object_get(row, "before"), stream);
        print_value(json_object_get(row, "after"), stream);
        fprintf(stream, " %+14.0f  ", difference_in(row));
        report_plain_name(name_of(row), "", stream);
        fputc('\n', stream);
    }
}

static void print_thresholds(const json_t *verdicts, FILE *stream) {
    const json_t *row;
    size_t i;
    json_array_foreach(verdicts, i, row) {
        fputs(i ? "" : "\nThresholds\n", stream);
        print_label(name_of(row), stream);
        if (json_is_number(json_object_get(row, "change")))
            fprintf(stream, " %+13.2f%%", 100 * number_in(row, "change"));
        else
            fprintf(stream, " %14s", "from 0");
        fputs(json_is_true(json_object_get(row, "holds")) ? "  holds\n" : "  FAILS\n", stream);
    }
}

void report_comparison_text(const json_t *comparison, size_t rows, FILE *stream) {
    print_side(comparison, "before", stream);
    print_side(comparison, "after", stream);
    print_totals(comparison, stream);
    print_settings(json_object_get(comparison, "settings"), stream);
    print_cpi_stacks(json_object_get(comparison, "cpi"), stream);
    print_stats(json_object_get(comparison, "stats"), rows, stream);
    print_functions(json_object_get(comparison, "functions"), rows, stream);
    print_thresholds(json_object_get(comparison, "thresholds"), stream);
    size_t i;
    const json_t *obstacle;
    json_array_foreach(json_object_get(comparison, "obstacles"), i, obstacle) {
        fputs(i ? "  " : "\nNo threshold can hold:\n  ", stream);
        report_plain_name(json_string_value(obstacle), "", stream);
        fputc('\n', stream);
    }
}
