#include "analysis/phases/origin.h"

#include "base/memory.h"
#include "run/feeds.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *numbered_prefix(const char *folder, const char *trace, unsigned number) {
    size_t end = strlen(trace), folder_end = strlen(folder);
    while (end && trace[end - 1] == '/')
        end--;
    size_t start = end;
    while (start && trace[start - 1] != '/')
        start--;
    const char *slash = folder_end && folder[folder_end - 1] == '/' ? "" : "/";
    char suffix[16];
    snprintf(suffix, sizeof suffix, ".%u", number);
    return text_format("%s%s%.*s%s", folder, slash, (int)(end - start), trace + start, number > 1 ? suffix : "");
}

/* False if there is no such file, or if it holds no regions. Free the list either way. */
static bool read_beside(const char *prefix, struct phases *phases) {
    char *path = text_format("%s" PHASES_ENDING, prefix);
    struct error ignored;
    bool found = phases_read(path, 0, phases, &ignored);
    free(path);
    return found;
}

static bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return path && stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *phases_prefix_for_writing(const char *folder, const char *trace) {
    struct digest content = digest_path_sample(trace);
    for (unsigned number = 1;; number++) {
        char *prefix = numbered_prefix(folder, trace, number);
        struct phases earlier = {0};
        bool is_its_own = strcmp(trace, "-") == 0 || !read_beside(prefix, &earlier) ||
                          is_same_file(earlier.trace_path, trace) ||
                          (*content.text && strcmp(content.text, earlier.identity.content.text) == 0);
        phases_free(&earlier);
        if (is_its_own)
            return prefix;
        free(prefix);
    }
}

/* Release 0.1 noted only the trace's name and length. If that trace is still there, it can supply the rest. */
static void complete_identity(struct phases *phases, const struct run_request *request) {
    struct run_input named = {.path = phases->trace_path};
    if (!named.path || phases->identity.pc_hash || phases->identity.approximate || !input_can_repeat(&named) ||
        is_same_file(named.path, request->inputs->path))
        return;
    struct trace_identity found;
    struct error ignored;
    if (identity_measure(&(struct run_request){.inputs = &named, .interrupted = request->interrupted}, &found,
                         &ignored) &&
        found.instructions == phases->identity.instructions)
        phases->identity = found;
}

static bool check_identity(struct phases *made, struct run_request *request, struct error *error) {
    complete_identity(made, request);
    if (input_can_repeat(request->inputs))
        return identity_check(&made->identity, request, error);
    request->regions_identity = made->identity;
    return true;
}

static bool check_interval_length(const struct phases *made, uint64_t length, struct error *error) {
    for (size_t i = 0; i < made->count && !made->identity.approximate; i++) {
        const struct phase *phase = &made->items[i];
        if (phase->interval && phase->start / phase->interval != length)
            return error_set(error, "its intervals are %ju instructions long; give that as --region-length",
                             (uintmax_t)(phase->start / phase->interval));
    }
    return true;
}

static bool read_file(struct run_request *request, const char *path, uint64_t interval_length, struct phases *phases,
                      struct error *error) {
    if (!phases_read(path, interval_length, phases, error))
        return false;
    /* SimPoint's own files say nothing of their trace, but those that strata wrote have a result beside them. */
    struct phases beside = {0};
    if (interval_length) {
        char *prefix = text_format("%.*s", (int)(strrchr(path, '.') - path), path);
        read_beside(prefix, &beside);
        free(prefix);
    }
    bool fits = (check_interval_length(&beside, interval_length, error) &&
                 check_identity(interval_length ? &beside : phases, request, error)) ||
                error_prefix(error, "%s", path);
    phases_free(&beside);
    return fits;
}

bool phases_read_for(struct run_request *request, const char *path, uint64_t interval_length, struct phases *phases,
                     struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return read_file(request, path, interval_length, phases, error);
    bool found = false, exists = true;
    for (unsigned number = 1; !found && exists; number++) {
        char *prefix = numbered_prefix(path, request->inputs->path, number);
        char *file = text_format("%s%s", prefix, interval_length ? ".simpoints" : PHASES_ENDING);
        exists = access(file, F_OK) == 0;
        phases_free(phases);
        if (exists || number == 1)
            found = read_file(request, file, interval_length, phases, error);
        free(file);
        free(prefix);
    }
    return found;
}
