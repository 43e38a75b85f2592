#include "report/source.h"

#include "base/memory.h"
#include "report/json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CONTEXT_LINES = 3, LONGEST_LINE = 400, LARGEST_SOURCE = 64 << 20, MOST_HOT_LINES = 100 };

enum finding { NO_DIGEST, SEVERAL_TEXTS, NOT_FOUND, CHANGED, FOUND };

static const char *const reasons[FOUND] = {
    [NO_DIGEST] = "the trace does not identify the text that was compiled; if it is yours, build and record it again",
    [SEVERAL_TEXTS] = "the inputs were compiled from different texts of it; profile each input alone",
    [NOT_FOUND] = "it cannot be read here; `strata profile --source` names the folder that has it",
    [CHANGED] = "it is not the text that was compiled; `strata profile --source` names the folder that has that text",
};

struct hot_lines {
    struct location at[MOST_HOT_LINES];
    size_t count;
};

struct search {
    const struct source_file *wanted;
    enum finding finding;
    char *text; /* once it is found; it ends with a zero */
    size_t size;
};

/* The name comes from the trace, so it may be anything, such as a pipe that would never end. */
static void try_path(struct search *search, const char *path) {
    struct stat status;
    bool plain = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE;
    FILE *file = plain && search->finding != FOUND ? fopen(path, "re") : NULL;
    if (!file)
        return;
    free(search->text);
    search->text = allocate((size_t)status.st_size + 1, 1);
    search->size = fread(search->text, 1, (size_t)status.st_size, file);
    search->finding = source_file_matches(search->wanted, search->text, search->size) ? FOUND : CHANGED;
    fclose(file);
}

static bool same_text(const struct source_file *one, const struct source_file *other) {
    return memcmp(one->digest, other->digest, sizeof one->digest) == 0;
}

/* A listing adds up the costs of a file's lines over the inputs, so they must agree on what those lines are. */
static bool inputs_agree(const struct profile *profile, const struct location *at) {
    for (const struct symbols *input = profile->symbols; input < profile->symbols + profile->input_count; input++)
        for (size_t i = 0; i < input->source_count; i++)
            if (strcmp(symbols_name(input, input->sources[i].name), at->file) == 0 &&
                !same_text(&input->sources[i], at->source))
                return false;
    return true;
}

/* The folder may stand for any of those that the file was in, so each ending of its path is tried there. */
static struct search find_source(const struct profile *profile, const struct hot_lines *hot, const struct location *at,
                                 const char *folder) {
    for (const struct location *other = hot->at; other < hot->at + hot->count; other++)
        if (!other->source && strcmp(other->file, at->file) == 0)
            return (struct search){.finding = NO_DIGEST};
    if (!inputs_agree(profile, at))
        return (struct search){.finding = SEVERAL_TEXTS};
    struct search search = {.wanted = at->source, .finding = NOT_FOUND};
    for (const char *ending = at->file; folder && *ending; ending = strchrnul(ending + 1, '/')) {
        char *path = text_format("%s/%s", folder, ending);
        try_path(&search, path);
        free(path);
    }
    try_path(&search, at->file);
    return search;
}

static bool is_near(const struct hot_lines *hot, const char *file, uint64_t line) {
    for (const struct location *at = hot->at; at < hot->at + hot->count; at++)
        if (line + CONTEXT_LINES >= at->line && line <= (uint64_t)at->line + CONTEXT_LINES &&
            strcmp(at->file, file) == 0)
            return true;
    return false;
}

/* Cuts the text up. */
static json_t *excerpt(const struct hot_lines *hot, const char *file, char *text, size_t size) {
    json_t *lines = json_object();
    char *end = text + size, number[24];
    for (size_t line = 1; text < end; line++) {
        char *line_end = memchr(text, '\n', (size_t)(end - text));
        if (is_near(hot, file, line)) {
            text[min_u64(strcspn(text, "\r\n"), LONGEST_LINE)] = '\0';
            snprintf(number, sizeof number, "%zu", line);
            json_object_set_new(lines, number, report_json_text(text));
        }
        text = line_end ? line_end + 1 : end;
    }
    return lines;
}

json_t *report_source_excerpts(const struct profile *profile, size_t rows, const char *folder) {
    const struct profile_rows *lines = &profile->views[VIEW_LINES];
    struct hot_lines hot = {.count = 0};
    for (; hot.count < min_u64(min_u64(rows, lines->count), MOST_HOT_LINES) &&
           MOST_HOT_LINES * lines->items[hot.count].cycles >= max_u64(costs_busy(&profile->total), 1);
         hot.count++)
        profile_locate(profile, VIEW_LINES, &lines->items[hot.count], &hot.at[hot.count]);
    json_t *files = json_object(), *not_shown = json_object();
    for (const struct location *at = hot.at; at < hot.at + hot.count; at++) {
        json_t *name = report_json_text(at->file);
        const char *key = json_string_value(name);
        if (*key && !json_object_get(files, key)) {
            struct search search = find_source(profile, &hot, at, folder);
            bool found = search.finding == FOUND;
            json_object_set_new(files, key, found ? excerpt(&hot, at->file, search.text, search.size) : json_object());
            if (!found)
                json_object_set_new(not_shown, key, json_string(reasons[search.finding]));
            free(search.text);
        }
        json_decref(name);
    }
    return json_pack("{so so}", "source", files, "source_not_shown", not_shown);
}
