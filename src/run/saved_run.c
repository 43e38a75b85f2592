#include "run/saved_run.h"

#include "base/digest.h"
#include "base/memory.h"
#include "run/model_revision.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct fact {
    const char *kind, *key, *value;
};

static void put(FILE *stream, const char *kind, const char *key, const char *value) {
    fprintf(stream, "%s%c%s%c%s%c", kind, 0, key, 0, value, 0);
}

static void put_option(FILE *stream, const char *key, uint64_t value) {
    fprintf(stream, "option%c%s%c%ju%c", 0, key, 0, (uintmax_t)value, 0);
}

static bool put_file(FILE *stream, const char *kind, const char *key, const char *path,
                     const struct run_request *request, struct error *error) {
    struct digest digest;
    if (!digest_path(path, request->interrupted, &digest, error))
        return false;
    put(stream, kind, key, digest.text);
    return true;
}

bool label_describe(struct label *label, const struct run_request *request, struct error *error) {
    *label = (struct label){0};
    if (request->mode != RUN_TIMING || request->region_count || request->observers)
        return error_set(error, "checkpoints are for plain timing runs of one region; leave them out");
    FILE *stream = open_memstream(&label->bytes, &label->size);
    if (!stream)
        return error_from_errno(error, "checkpoint", "describe the run");
    bool done = true;
    for (size_t i = 0; done && i < request->input_count; i++)
        done = put_file(stream, "input", request->inputs[i].path, request->inputs[i].path, request, error);
    put_option(stream, "the number of inputs", request->input_count);
    put_option(stream, "--skip", request->region.skip);
    put_option(stream, "--warmup", request->region.warmup);
    put_option(stream, "--limit", request->region.limit);
    put_option(stream, "--interval", request->interval);
    put_option(stream, "--roi", request->only_marked);
    put_option(stream, "--cold", request->cold);
    put_option(stream, "--warmup-mode cache", request->warm_without_timing);
    put(stream, "option", "--from", request->format ? request->format : "");
    struct settings settings = machine_config_settings(request->config);
    for (size_t i = 0; i < settings.count; i++)
        put(stream, "setting", settings.items[i].key, settings.items[i].text);
    for (size_t i = 0; done && i < settings.count; i++)
        if (settings.items[i].is_file)
            done = put_file(stream, "plugin", settings.items[i].key, settings.items[i].text, request, error);
    const struct warnings *warnings = machine_config_warnings(request->config);
    for (size_t i = 0; i < warnings->count; i++)
        put(stream, "warning", warnings->messages[i], "");
    put(stream, "models", MODEL_REVISION, "");
    settings_free(&settings);
    fclose(stream);
    return done;
}

/* The bytes must be followed by a zero. */
static bool next_fact(const char *bytes, size_t size, size_t *cursor, struct fact *fact) {
    const char **fields[] = {&fact->kind, &fact->key, &fact->value};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (*cursor >= size)
            return false;
        *fields[i] = bytes + *cursor;
        *cursor += strlen(*fields[i]) + 1;
    }
    return true;
}

static bool is_kind(const struct fact *fact, const char *kind) {
    return strcmp(fact->kind, kind) == 0;
}

/* Inputs are paired by position, so that a trace may be moved. */
static bool find_counterpart(const struct label *label, const struct fact *fact, size_t position, struct fact *found) {
    for (size_t cursor = 0; next_fact(label->bytes, label->size, &cursor, found);)
        if (is_kind(found, fact->kind) && (is_kind(fact, "input") ? !position-- : strcmp(found->key, fact->key) == 0))
            return true;
    return false;
}

static bool concerns_one_core(const struct fact *fact) {
    const char *dot = strchr(fact->key, '.');
    return is_kind(fact, "setting") && dot && dot[1] >= '0' && dot[1] <= '9';
}

static bool check_own_settings(const struct label *having, const struct label *other, const char *path,
                               struct error *error) {
    struct fact fact, found;
    for (size_t cursor = 0; next_fact(having->bytes, having->size, &cursor, &fact);)
        if (concerns_one_core(&fact) && !find_counterpart(other, &fact, 0, &found))
            return error_set(
                error,
                "%s: only one of the saved run and this one sets %.100s; give --restore alone to use the saved machine",
                path, fact.key);
    return true;
}

/* Release 0.1 wrote "SIZE-CRC" in place of a digest. Its runs are always replayed, so no state can meet the wrong file,
 * and the size is enough to catch a slip. Its size of a folder is not to be trusted. */
static bool has_same_value(const struct label *label, const struct fact *was, const struct fact *is) {
    bool is_plugin = is_kind(was, "plugin");
    if (!(is_plugin || is_kind(was, "input")) || !strchr(was->value, '-'))
        return strcmp(was->value, is->value) == 0;
    struct fact setting = {.value = ""};
    struct stat status;
    if (is_plugin)
        find_counterpart(label, &(struct fact){"setting", is->key, ""}, 0, &setting);
    return stat(is_plugin ? setting.value : is->key, &status) == 0 &&
           (S_ISDIR(status.st_mode) || status.st_size == strtoll(was->value, NULL, 10));
}

bool label_matches(const struct label *label, const struct checkpoint *checkpoint, struct error *error) {
    const struct label saved = {checkpoint->label, checkpoint->label_bytes};
    struct fact was, is;
    for (size_t cursor = 0, position = 0; next_fact(saved.bytes, saved.size, &cursor, &was); position++) {
        if (!find_counterpart(label, &was, position, &is) || has_same_value(label, &was, &is))
            continue;
        if (is_kind(&was, "input"))
            return error_set(error, "%s: it was saved from %.500s, and %.500s has other content; give the same trace",
                             checkpoint->path, was.key, is.key);
        if (is_kind(&was, "plugin"))
            return error_set(error, "%s: the plugin of %.100s has changed since it was saved; put the old one back",
                             checkpoint->path, was.key);
        return error_set(
            error,
            "%s: it was saved with %.100s at '%.200s', not '%.200s'; give --restore alone to repeat the saved run",
            checkpoint->path, was.key, was.value, is.value);
    }
    return check_own_settings(label, &saved, checkpoint->path, error) &&
           check_own_settings(&saved, label, checkpoint->path, error);
}

bool label_names_these_models(const struct checkpoint *checkpoint, struct error *error) {
    const struct label saved = {checkpoint->label, checkpoint->label_bytes};
    struct fact found;
    return find_counterpart(&saved, &(struct fact){"models", MODEL_REVISION, ""}, 0, &found) ||
           error_set(error, "%s comes from a version of strata with other models", checkpoint->path);
}

bool checkpoint_open(struct checkpoint *checkpoint, const char *path, struct error *error) {
    *checkpoint = (struct checkpoint){0};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return error_from_errno(error, path, "open it");
    bool done = checkpoint_read(checkpoint, stream, path, error);
    fclose(stream);
    return done;
}

static void take_option(struct run_request *request, const struct fact *fact) {
    uint64_t value = strtoull(fact->value, NULL, 10) & low_mask(62);
    if (strcmp(fact->key, "--skip") == 0)
        request->region.skip = value;
    else if (strcmp(fact->key, "--warmup") == 0)
        request->region.warmup = value;
    else if (strcmp(fact->key, "--limit") == 0)
        request->region.limit = value;
    else if (strcmp(fact->key, "--interval") == 0)
        request->interval = value;
    else if (strcmp(fact->key, "--roi") == 0)
        request->only_marked = value;
    else if (strcmp(fact->key, "--cold") == 0)
        request->cold = value;
    else if (strcmp(fact->key, "--warmup-mode cache") == 0)
        request->warm_without_timing = value;
    else if (strcmp(fact->key, "--from") == 0 && *fact->value)
        request->format = fact->value;
}

bool saved_run_read(struct saved_run *saved, const char *path, struct error *error) {
    static const char blank[] = "extends = none";
    *saved = (struct saved_run){.request.inputs = saved->inputs};
    if (!checkpoint_open(&saved->checkpoint, path, error))
        return false;
    saved->request.config = saved->config = machine_config_parse(path, blank, strlen(blank), error);
    struct fact fact;
    for (size_t cursor = 0; next_fact(saved->checkpoint.label, saved->checkpoint.label_bytes, &cursor, &fact);) {
        if (is_kind(&fact, "input") && saved->request.input_count < MACHINE_MAX_CORES)
            saved->inputs[saved->request.input_count++].path = fact.key;
        else if (is_kind(&fact, "option"))
            take_option(&saved->request, &fact);
        else if (is_kind(&fact, "setting"))
            machine_config_set(saved->config, fact.key, fact.value);
        else if (is_kind(&fact, "warning"))
            machine_config_warn(saved->config, fact.key);
    }
    return machine_config_check(saved->config, error) || error_prefix(error, "%s", path);
}

void saved_run_free(struct saved_run *saved) {
    machine_config_free(saved->config);
    checkpoint_free(&saved->checkpoint);
}
