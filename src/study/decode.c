#include "study/decode.h"

#include "base/memory.h"
#include "report/json.h"
#include "run/model_revision.h"
#include "study/plan.h"
#include "study/store.h"
#include "trace/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static uint64_t end_of(const struct region *region) {
    uint64_t end;
    bool beyond =
        __builtin_add_overflow(region->skip, region->warmup, &end) || __builtin_add_overflow(end, region->limit, &end);
    return region->limit && !beyond ? end : UINT64_MAX;
}

/* Weighted regions are scaled to the whole, so they need all of it. */
static uint64_t furthest_read(const struct study *study, const struct study_input *input) {
    return study->request.only_marked || input->region_count ? UINT64_MAX : end_of(&study->request.region);
}

struct decoded_trace *decode_start(const struct study *study) {
    struct decoded_trace *all = allocate(study->trace_count, sizeof *all);
    for (size_t i = 0; i < study->trace_count; i++)
        pthread_mutex_init(&all[i].lock, NULL);
    for (const struct study_input *input = study->inputs; input < study->inputs + study->input_count; input++) {
        for (size_t i = 0; i < input->part_count; i++) {
            struct decoded_trace *decoded = &all[input->parts[i].trace];
            decoded->reads += study->configuration_count * max_u64(input->region_count, 1);
            decoded->length = max_u64(decoded->length, furthest_read(study, input));
        }
    }
    return all;
}

void decode_finish(const struct study *study, struct decoded_trace *all) {
    for (size_t i = 0; i < study->trace_count; i++) {
        pthread_mutex_destroy(&all[i].lock);
        free(all[i].path);
        warnings_free(&all[i].warnings);
    }
    free(all);
}

static bool watch(void *study, uint64_t units, struct error *error) {
    (void)units;
    return study_may_go_on(study, error);
}

static bool save_warnings(const struct warnings *warnings, const char *path, struct error *error) {
    json_t *array = json_array();
    for (size_t i = 0; i < warnings->count; i++)
        json_array_append_new(array, report_json_text(warnings->messages[i]));
    return report_json_write(array, path, OUTPUT_IN_OWN_FOLDER, error);
}

static bool load_warnings(struct warnings *warnings, const char *path) {
    json_t *array = json_load_file(path, 0, NULL);
    for (size_t i = 0; json_is_string(json_array_get(array, i)); i++)
        warnings_add(warnings, "%s", json_string_value(json_array_get(array, i)));
    bool found = array;
    json_decref(array);
    return found;
}

struct copy {
    char *trace, *warnings, *lock; /* the warnings are written last, so they show that the copy is complete */
};

static bool make_copy(const struct study *study, const struct study_trace *trace, struct decoded_trace *decoded,
                      const struct copy *copy) {
    struct error error;
    struct trace_options options = study_trace_options(study, &decoded->warnings);
    struct trace_source *source = trace_open(trace->path, &options, &error);
    if (!source)
        return false;
    /* The length is in the units that a run's regions count, which for these traces are requests. */
    if (source->info.facts & TRACE_IS_FILTERED)
        source = trace_only_accesses(source);
    source = trace_slice(source, 0, decoded->length);
    struct trace_sink *sink = trace_create(copy->trace, NULL, &source->info, &decoded->warnings, &error);
    bool done = sink && trace_copy(source, sink, watch, (void *)study, &error) &&
                plan_trace_is_unchanged(trace, &error) && save_warnings(&decoded->warnings, copy->warnings, &error);
    if (sink)
        sink->ops->close(sink);
    trace_close(source);
    return done;
}

/* Where the file system has no locks, two processes may both make the copy, which does no harm. */
static int take_lock(const struct study *study, const char *path) {
    enum { POLL_MICROSECONDS = 50000 };
    struct error ignored;
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    while (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           study_may_go_on(study, &ignored))
        usleep(POLL_MICROSECONDS);
    return descriptor;
}

static bool find_copy(struct decoded_trace *decoded, const struct copy *copy) {
    return access(copy->trace, R_OK) == 0 && load_warnings(&decoded->warnings, copy->warnings);
}

static bool is_slow(const struct study *study, const struct study_trace *trace) {
    struct error ignored;
    struct trace_options options = study_trace_options(study, NULL);
    struct trace_source *source = trace_open(trace->path, &options, &ignored);
    bool slow = source && !(source->reopenable && source->info.length);
    trace_close(source);
    return slow;
}

static void find_or_make_copy(const struct study *study, const struct study_trace *trace,
                              struct decoded_trace *decoded) {
    struct digester digester = digester_start();
    digester_add(&digester, "%s %s %" PRIu64 " %d %s", MODEL_REVISION, trace->digest.text, decoded->length,
                 study->request.mode, study->request.format ? study->request.format : "");
    struct digest name = digester_finish(&digester);
    struct copy copy = {store_path(study, STORE_DECODED, name.text, "strata"),
                        store_path(study, STORE_DECODED, name.text, "json"),
                        store_path(study, STORE_DECODED, name.text, "lock")};
    bool found = find_copy(decoded, &copy);
    if (!found && is_slow(study, trace)) {
        int lock = take_lock(study, copy.lock);
        found = find_copy(decoded, &copy) || make_copy(study, trace, decoded, &copy);
        unlink(copy.lock);
        if (lock >= 0)
            close(lock);
    }
    decoded->path = found ? text_copy(copy.trace) : NULL;
    free(copy.trace);
    free(copy.warnings);
    free(copy.lock);
}

void decode_trace(const struct study *study, struct decoded_trace *all, size_t trace) {
    struct decoded_trace *decoded = &all[trace];
    pthread_mutex_lock(&decoded->lock);
    if (!decoded->tried && decoded->reads > 1)
        find_or_make_copy(study, &study->traces[trace], decoded);
    decoded->tried = true;
    pthread_mutex_unlock(&decoded->lock);
}
