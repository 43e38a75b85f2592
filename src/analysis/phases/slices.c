#include "analysis/phases/slices.h"

#include "analysis/phases/lines.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/* `places` maps a name's hash, moved on past any other name's, to the program's place in the list. */
static struct sliced_program *program_named(struct sliced_corpus *corpus, struct map *places, const char *name) {
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = mix64(hash + (unsigned char)*letter);
    for (const uint64_t *place; (place = map_find(places, hash)); hash++) {
        struct sliced_program *program = &corpus->programs[*place];
        if (strcmp(program->name, name) == 0)
            return program;
    }
    *map_insert(places, hash) = corpus->count;
    APPEND(corpus->programs, corpus->count, corpus->capacity) = (struct sliced_program){.name = text_copy(name)};
    return &corpus->programs[corpus->count - 1];
}

static char *path_from(const char *file, const char *trace) {
    const char *slash = strrchr(file, '/');
    return text_format("%.*s%s", slash && *trace != '/' ? (int)(slash + 1 - file) : 0, file, trace);
}

/* Up to the separator, without the quotes or blanks around it. Release with free. */
static char *take_field(const char **at, char separator) {
    const char *start = *at + strspn(*at, " \t"), *quote = *start == '"' ? strchr(start + 1, '"') : NULL;
    const char *end = strchrnul(quote ? quote : start, separator);
    *at = end + (*end != 0);
    while (end > start && end[-1] == ' ')
        end--;
    bool quoted = quote && quote + 1 == end;
    return text_format("%.*s", (int)(end - start) - 2 * quoted, start + quoted);
}

struct row {
    char *program, *weight, *trace;
    bool has_more;
};

/* The separator after the program parts the whole line. Spaces part only the first two, so a path may hold some. */
static struct row split_row(const char *at) {
    const char *quote = *at == '"' ? strchr(at + 1, '"') : NULL, *name_end = quote ? quote : at;
    const char *after = name_end + strcspn(name_end, " \t,;");
    after += strspn(after, " ");
    const char *mark = strpbrk(after, "\t,;");
    char separator = mark && (mark == after || !strchr("0123456789.", *after)) ? *mark : (char)' ';
    struct row row = {.program = take_field(&at, separator)};
    row.weight = take_field(&at, separator);
    row.trace = take_field(&at, separator == ' ' ? (char)0 : separator);
    row.has_more = at[strspn(at, " \t,;")];
    return row;
}

static bool take_row(struct lines *lines, const struct row *row, struct map *places, struct sliced_corpus *corpus,
                     struct error *error) {
    const char *at = row->weight;
    double weight;
    if (!*row->program || !*row->trace || row->has_more)
        return LINES_FAIL(lines, error, "expected a program, a weight and a trace, such as 'gcc 0.25 gcc-1.strata'");
    if (!corpus->count && strncasecmp(at, "weight", strlen("weight")) == 0)
        return (strncasecmp(row->program, "trace", strlen("trace")) != 0) ||
               LINES_FAIL(lines, error, "the columns are in another order; put them as program, weight, trace");
    if (!lines_take_weight(&at, &weight) || *at)
        return LINES_FAIL(lines, error, "'%.80s' is not a weight; write it like 0.25, after the program", row->weight);
    struct sliced_program *program = program_named(corpus, places, row->program);
    APPEND(program->slices, program->count, program->capacity) =
        (struct weighted_slice){path_from(lines->input->name, row->trace), weight};
    return true;
}

static bool take_slices(struct lines *lines, struct map *places, struct sliced_corpus *corpus, struct error *error) {
    bool done = true;
    for (size_t total = 0; done && (done = lines_next(lines, error)) && lines->text;) {
        if (!lines->text[strspn(lines->text, " \t,;")]) /* a spreadsheet's empty row */
            continue;
        if (total++ == SLICES_MAX)
            return LINES_FAIL(lines, error, "there are more slices than the limit of %d; split the file", SLICES_MAX);
        struct row row = split_row(lines->text);
        done = take_row(lines, &row, places, corpus, error);
        free(row.program);
        free(row.weight);
        free(row.trace);
    }
    return done && (corpus->count || error_set(error, "%s: it lists no slices; give lines like 'gcc 0.25 gcc-1.strata'",
                                               lines->input->name));
}

static bool check_weights(const struct sliced_program *program, const char *file, struct error *error) {
    double total = 0;
    for (size_t i = 0; i < program->count; i++)
        total += program->slices[i].weight;
    return (total > 0 && isfinite(total)) ||
           error_set(error, "%s: the weights of %s sum to %g; give weights from 0 to 1, not all 0", file, program->name,
                     total);
}

bool sliced_corpus_read(struct input *input, struct sliced_corpus *corpus, struct error *error) {
    struct lines lines = {.input = input};
    struct map places = {0};
    bool done = take_slices(&lines, &places, corpus, error);
    for (size_t i = 0; done && i < corpus->count; i++)
        done = check_weights(&corpus->programs[i], input->name, error);
    map_free(&places);
    lines_close(&lines);
    return done;
}

void sliced_corpus_free(struct sliced_corpus *corpus) {
    while (corpus->count) {
        struct sliced_program *program = &corpus->programs[--corpus->count];
        for (size_t i = 0; i < program->count; i++)
            free(program->slices[i].path);
        free(program->slices);
        free(program->name);
    }
    free(corpus->programs);
    *corpus = (struct sliced_corpus){0};
}
