#include "report/source.h"

#include "base/memory.h"
#include "report/json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CONTEXT_LINES = 3, LONGEST_LINE = 400, LARGEST_SOURCE = 64 << 20 };

/* The name comes from the trace, so it may be anything, such as a pipe that would never end. */
static FILE *open_plain_file(const char *path) {
    struct stat status;
    bool plain = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE;
    return plain ? fopen(path, "re") : NULL;
}

/* The folder may stand for any of those that the file was in, so the longest ending of its path that is there wins. */
static FILE *open_source(const char *file, const char *folder) {
    FILE *source = NULL;
    for (const char *ending = file; folder && ending && !source; ending = strchr(ending + 1, '/')) {
        char *path = text_format("%s/%s", folder, ending);
        source = open_plain_file(path);
        free(path);
    }
    return source ? source : open_plain_file(file);
}

static bool is_near(const struct profile_row *hot, size_t count, const char *file, uint64_t line) {
    for (const struct profile_row *row = hot; row < hot + count; row++)
        if (line + CONTEXT_LINES >= row->at.line && line <= (uint64_t)row->at.line + CONTEXT_LINES &&
            strcmp(row->at.file, file) == 0)
            return true;
    return false;
}

static json_t *excerpt(const struct profile_row *hot, size_t count, const char *file, const char *folder) {
    json_t *lines = json_object();
    FILE *source = open_source(file, folder);
    if (!source)
        return lines;
    char *text = NULL, number[24];
    size_t capacity = 0;
    for (size_t line = 1; getline(&text, &capacity, source) >= 0; line++) {
        if (!is_near(hot, count, file, line))
            continue;
        text[min_u64(strcspn(text, "\r\n"), LONGEST_LINE)] = '\0';
        snprintf(number, sizeof number, "%zu", line);
        json_object_set_new(lines, number, report_json_text(text));
    }
    free(text);
    fclose(source);
    return lines;
}

json_t *report_source_excerpts(const struct profile *profile, size_t rows, const char *folder) {
    const struct profile_row *hot = profile->lines.items;
    size_t count = 0;
    while (count < min_u64(rows, profile->lines.count) &&
           100 * hot[count].costs->of[COST_CYCLES] >= max_u64(profile->total.of[COST_CYCLES], 1))
        count++;
    json_t *files = json_object();
    for (size_t i = 0; i < count; i++) {
        json_t *name = report_json_text(hot[i].at.file);
        if (*hot[i].at.file && !json_object_get(files, json_string_value(name)))
            json_object_set_new(files, json_string_value(name), excerpt(hot, count, hot[i].at.file, folder));
        json_decref(name);
    }
    return files;
}
