#include "strata/study_file.h"

#include "analysis/phases/lines.h"
#include "base/memory.h"
#include "study/corpus.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

static const struct argp_option *option_named(const struct argp *argp, const char *name) {
    for (const struct argp_option *option = argp->options; option && (option->name || option->doc); option++)
        if (option->name && strcasecmp(option->name, name) == 0)
            return option;
    const struct argp_option *found = NULL;
    for (const struct argp_child *child = argp->children; !found && child && child->argp; child++)
        found = option_named(child->argp, name);
    return found;
}

static bool is_one_of(const char *text, const char *first, const char *second) {
    return strcmp(text, first) == 0 || strcmp(text, second) == 0;
}

/* An option's kind of argument says whether it is a path. A machine is one only if it is not a preset. */
static char *word_for(const struct argp_option *option, const char *file, const char *value) {
    char *path = corpus_path_from(file, value);
    bool is_path = is_one_of(option->arg, "FILE", "DIR") || strcmp(option->arg, "INPUT") == 0 ||
                   (strcmp(option->arg, "MACHINE") == 0 && access(path, F_OK) == 0);
    char *word = text_format("--%s=%s", option->name, is_path ? path : value);
    free(path);
    return word;
}

/* A comment starts at a # that follows a blank, outside quotes. */
static void cut_comment(char *text) {
    char *end = text + 1; /* a line starts with neither */
    for (bool quoted = false; *end && (quoted || *end != '#' || !isblank((unsigned char)end[-1])); end++)
        quoted ^= *end == '"';
    while (isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
}

static bool add_line(struct lines *lines, const char *path, const struct argp *argp, struct texts *words,
                     struct error *error) {
    cut_comment(lines->text);
    char *name = lines->text + strspn(lines->text, "-"), *end = name + strcspn(name, " \t=:");
    char *value = end + strspn(end, " \t");
    value += *value == '=' || *value == ':';
    value += strspn(value, " \t");
    *end = '\0';
    size_t length = strlen(value);
    if (length >= 2 && value[0] == '"' && strchr(value + 1, '"') == value + length - 1 &&
        strcasecmp(name, "sbatch") != 0) {
        value[length - 1] = '\0';
        value++;
    }
    const struct argp_option *option = option_named(argp, name);
    if (!option || strcmp(option->name, "study") == 0)
        return LINES_FAIL(
            lines, error,
            "\"%.80s\" is not an option that a study file can give; write lines like 'vary = l2.size=256KiB,1MiB'",
            name);
    if (!option->arg != !*value)
        return LINES_FAIL(lines, error, "%s %s", option->name,
                          *value ? "takes no value; write it alone" : "needs a value; put it after =");
    texts_take(words, option->arg ? word_for(option, path, value) : text_format("--%s", option->name));
    return true;
}

bool study_file_read(const char *path, const struct argp *argp, struct texts *words, struct error *error) {
    struct lines lines = {.input = input_open(path, error)};
    if (!lines.input)
        return false;
    bool done;
    while ((done = lines_next(&lines, error)) && lines.text && (done = add_line(&lines, path, argp, words, error)))
        continue;
    lines_close(&lines);
    return done;
}
