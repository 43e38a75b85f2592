#include "analysis/phases/slices.h"

#include "analysis/phases/lines.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/* `places` maps a name's hash, moved on past any other name's, to the program's place in the list. */
static struct sliced_program *program_named(struct sliced_corpus *corpus, struct map *places, const char *name,
                                            size_t length) {
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = mix64(hash + (unsigned char)name[i]);
    for (const uint64_t *place; (place = map_find(places, hash)); hash++) {
        struct sliced_program *program = &corpus->programs[*place];
        if (strlen(program->name) == length && memcmp(program->name, name, length) == 0)
            return program;
    }
    *map_insert(places, hash) = corpus->count;
    APPEND(corpus->programs, corpus->count, corpus->capacity) =
        (struct sliced_program){.name = text_format("%.*s", (int)length, name)};
    return &corpus->programs[corpus->count - 1];
}

static char *path_from(const char *file, const char *trace) {
    const char *slash = strrchr(file, '/');
    return text_format("%.*s%s", slash && *trace != '/' ? (int)(slash + 1 - file) : 0, file, trace);
}

static bool take_slices(struct lines *lines, struct map *places, struct sliced_corpus *corpus, struct error *error) {
    for (size_t total = 0; lines_next(lines, error);) {
        if (!lines->text)
            return total || error_set(error, "%s: it lists no slices; give lines like 'gcc 0.25 gcc-1.strata'",
                                      lines->input->name);
        size_t length = strcspn(lines->text, " \t,;");
        const char *at = lines_past_separator(lines->text + length);
        double weight;
        if (!total && strncasecmp(at, "weight", strlen("weight")) == 0)
            continue; /* a header */
        if (!length || !lines_take_weight(&at, &weight) || !*at)
            return LINES_FAIL(lines, error,
                              "expected a program, a weight and a trace, such as 'gcc 0.25 gcc-1.strata'");
        if (total++ == SLICES_MAX)
            return LINES_FAIL(lines, error, "there are more slices than the limit of %d; split the file", SLICES_MAX);
        struct sliced_program *program = program_named(corpus, places, lines->text, length);
        APPEND(program->slices, program->count, program->capacity) =
            (struct weighted_slice){path_from(lines->input->name, at), weight};
    }
    return false;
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
