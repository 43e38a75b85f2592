#include "base/memory.h"
#include "report/json.h"
#include "report/profile.h"
#include "report/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum view { VIEW_FUNCTIONS, VIEW_LINES, VIEW_INSTRUCTIONS, VIEW_DATA };

void report_plain_name(const char *name, const char *reserved, FILE *stream) {
    for (; *name; name++)
        fputc((unsigned char)*name < ' ' || *name == 0x7f || strchr(reserved, *name) ? '?' : *name, stream);
}

static double share_of_cycles(const struct profile *profile, const struct costs *costs) {
    return 100 * ratio((double)costs->of[COST_CYCLES], (double)profile->total.of[COST_CYCLES]);
}

static unsigned largest(const struct costs *costs, unsigned first, unsigned end) {
    unsigned best = first;
    for (unsigned cost = first; cost < end; cost++)
        best = costs->of[cost] > costs->of[best] ? cost : best;
    return best;
}

static const char *last_word(const char *name) {
    return strrchr(name, '.') + 1;
}

static void print_cause(const struct profile *profile, const struct costs *costs, FILE *stream) {
    unsigned cause = largest(costs, COST_STALLS, COST_CYCLES);
    fprintf(stream, "%5.1f%%  %-12s %3.0f%%", share_of_cycles(profile, costs), last_word(profile->cost_names[cause]),
            100 * ratio((double)costs->of[cause], (double)costs->of[COST_CYCLES]));
}

/* Each cache's misses, and the commonest class in the last cache where the row has a real share of them. */
static void print_misses(const struct profile *profile, const struct costs *costs, FILE *stream) {
    const char *kind = "";
    uint64_t most = 1;
    for (unsigned cache = 0; cache < profile->cache_count; cache++) {
        unsigned all = cost_of_misses(cache, MISS_UNCLASSIFIED),
                 commonest = largest(costs, all + 1, all + MISS_CLASS_COUNT);
        fprintf(stream, " %9" PRIu64, costs->of[all]);
        most = max_u64(most, costs->of[all]);
        if (4 * costs->of[commonest] >= most)
            kind = last_word(profile->cost_names[commonest]);
    }
    fprintf(stream, "  %-10s  ", kind);
}

static void print_place(const struct location *at, enum view view, FILE *stream) {
    bool has_line = at->line && view != VIEW_FUNCTIONS;
    if (view == VIEW_INSTRUCTIONS || (view == VIEW_LINES && !has_line))
        fprintf(stream, "0x%" PRIx64 " ", at->pc);
    if (has_line) {
        report_plain_name(basename(at->file), "", stream);
        fprintf(stream, ":%u ", at->line);
    }
    report_plain_name(at->name, "", stream);
    fputc('\n', stream);
}

static void print_view(const struct profile *profile, const struct profile_rows *rows, enum view view, size_t most,
                       FILE *stream) {
    static const char *const titles[] = {"Functions", "Lines", "Instructions", "Data"};
    fprintf(stream, "\n%s\ncycles  %-17s", titles[view], "main cause");
    if (view != VIEW_DATA)
        fprintf(stream, " %12s %9s %8s", "instructions", "mispred.", "load lat");
    for (unsigned cache = 0; cache < profile->cache_count; cache++) {
        const char *name = profile->cost_names[cost_of_misses(cache, MISS_UNCLASSIFIED)];
        fprintf(stream, " %4.*s miss", (int)strcspn(name, "."), name);
    }
    fputs("  mostly\n", stream);
    for (size_t i = 0; i < min_u64(rows->count, most); i++) {
        const struct costs *costs = rows->items[i].costs;
        print_cause(profile, costs, stream);
        if (view != VIEW_DATA)
            fprintf(stream, " %12" PRIu64 " %9" PRIu64 " %8.1f", costs->of[COST_INSTRUCTIONS],
                    costs->of[COST_MISPREDICTIONS],
                    ratio((double)costs->of[COST_LOAD_CYCLES], (double)costs->of[COST_LOADS]));
        print_misses(profile, costs, stream);
        print_place(&rows->items[i].at, view, stream);
    }
}

void report_profile_text(const struct profile *profile, size_t rows, FILE *stream) {
    const uint64_t *total = profile->total.of;
    fprintf(stream, "%" PRIu64 " instructions in %" PRIu64 " cycles, IPC %.3f\n", total[COST_INSTRUCTIONS],
            total[COST_CYCLES], ratio((double)total[COST_INSTRUCTIONS], (double)total[COST_CYCLES]));
    print_view(profile, &profile->functions, VIEW_FUNCTIONS, rows, stream);
    if (profile->lines.count < profile->instructions.count)
        print_view(profile, &profile->lines, VIEW_LINES, rows, stream);
    print_view(profile, &profile->instructions, VIEW_INSTRUCTIONS, rows, stream);
    if (profile->data.count)
        print_view(profile, &profile->data, VIEW_DATA, rows, stream);
}

/* One line's costs, over all the functions that it was inlined in. `file` is spelt as in JSON. */
static struct costs costs_of_line(const struct profile *profile, const char *file, uint64_t line) {
    struct costs sum = {0};
    for (const struct profile_row *row = profile->lines.items; row < profile->lines.items + profile->lines.count;
         row++) {
        json_t *name = row->at.line == line ? report_json_text(row->at.file) : NULL;
        if (name && strcmp(json_string_value(name), file) == 0)
            costs_add(&sum, row->costs);
        json_decref(name);
    }
    return sum;
}

static void print_source_line(const struct profile *profile, const char *file, uint64_t line, const char *text,
                              FILE *stream) {
    struct costs costs = costs_of_line(profile, file, line);
    if (share_of_cycles(profile, &costs) >= 0.05)
        print_cause(profile, &costs, stream);
    else
        fprintf(stream, "%25s", "");
    fprintf(stream, " %5" PRIu64 "%s", line, *text ? "  " : "");
    char *copy = text_copy(text);
    for (char *rest = copy, *piece; (piece = strsep(&rest, "\t"));) {
        report_plain_name(piece, "", stream);
        fputs(rest ? "    " : "\n", stream);
    }
    free(copy);
}

void report_profile_source(const struct profile *profile, size_t rows, const char *folder, FILE *stream) {
    const char *file, *number;
    json_t *excerpts = report_source_excerpts(profile, rows, folder), *lines, *text;
    json_object_foreach(excerpts, file, lines) {
        fputc('\n', stream);
        report_plain_name(file, "", stream);
        fputs(json_object_size(lines) ? "\n" : " cannot be read here; --source names the folder that has it\n", stream);
        uint64_t last = 0;
        json_object_foreach(lines, number, text) {
            uint64_t line = strtoull(number, NULL, 10);
            if (last && last + 1 < line)
                fprintf(stream, "%31s\n", "...");
            print_source_line(profile, file, last = line, json_string_value(text), stream);
        }
    }
    json_decref(excerpts);
}
