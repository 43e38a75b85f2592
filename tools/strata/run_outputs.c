#include "strata/run_outputs.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

bool run_outputs_take_stdout(struct run_outputs outputs) {
    for (size_t i = 0; i < outputs.count; i++)
        if (outputs.paths[i] && strcmp(outputs.paths[i], "-") == 0)
            return true;
    return false;
}

bool run_outputs_spare(struct run_outputs outputs, const char *input, struct error *error) {
    for (size_t i = 0; input && i < outputs.count; i++)
        if (outputs.paths[i] && !output_spares_input(outputs.paths[i], input, error))
            return false;
    return true;
}

static bool spare_inputs(struct run_outputs outputs, const struct run_inputs *inputs,
                         const struct machine_config *config, struct error *error) {
    bool spared = true;
    for (size_t i = 0; spared && i < inputs->count; i++)
        spared = run_outputs_spare(outputs, inputs->items[i].path, error);
    for (char *const *word = inputs->record.argv; spared && word && *word; word++)
        spared = run_outputs_spare(outputs, *word, error);
    for (size_t i = 0; spared && machine_config_file(config, i); i++)
        spared = run_outputs_spare(outputs, machine_config_file(config, i), error);
    return spared;
}

/* One spelling for all the ways to write a path, whether or not the file exists yet. */
static char *resolve(const char *path) {
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    const char *name = basename(path);
    char *typed = text_format("%.*s.", (int)(name - path), path), *folder = realpath(typed, NULL);
    whole = text_format("%s/%s", folder ? folder : typed, name);
    free(folder);
    free(typed);
    return whole;
}

static bool differ(const char *path, const char *other, struct error *error) {
    char *one = resolve(path), *another = resolve(other);
    bool same = strcmp(one, another) == 0 && strcmp(one, "/dev/null") != 0;
    free(one);
    free(another);
    return !same || error_set(error, "%s: two outputs would go there; give each its own file", path);
}

bool run_outputs_can_be_made(struct run_outputs outputs, struct error *error) {
    bool valid = true;
    for (size_t i = 0; valid && i < outputs.count; i++) {
        if (!outputs.paths[i])
            continue;
        for (size_t other = 0; valid && other < i; other++)
            valid = !outputs.paths[other] || differ(outputs.paths[i], outputs.paths[other], error);
        valid = valid && output_can_be_made(outputs.paths[i], outputs.kinds[i], error);
    }
    return valid;
}

bool run_outputs_check(struct run_outputs outputs, const struct run_inputs *inputs, const struct machine_config *config,
                       struct error *error) {
    return spare_inputs(outputs, inputs, config, error) && run_outputs_can_be_made(outputs, error);
}
