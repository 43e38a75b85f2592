/* A folder of drmemtrace files as one trace. Threads are numbered by their first timestamps, and cores by their names.
 * Each batch comes from the thread that is furthest behind. */
#include "base/memory.h"
#include "trace/formats/drmemtrace.h"
#include "trace/formats/strangers.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

struct thread {
    struct reader *reader; /* NULL once it has ended, or if it is of another lane */
};

struct folder {
    struct trace_source source;
    struct thread *threads;
    size_t count;
    uint32_t lane;
    struct warnings *warnings;
};

/* As DynamoRIO names them, or as Google's workload traces do: UUID.TID.memtrace.zip. */
static int names_thread(const struct dirent *entry) {
    return fnmatch("@(drmemtrace.*.trace|*.memtrace)?(.zip|.gz|.lz4|.sz|.xz|.zst|.bz2)", entry->d_name,
                   FNM_EXTMATCH | FNM_PERIOD) == 0;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* The paths of the thread files, in the folder or else in its "trace" subfolder. */
static size_t list_threads(const char *path, char ***paths) {
    static const char *const places[] = {"", "/trace"};
    size_t count = 0, capacity = 0;
    *paths = NULL;
    for (size_t place = 0; place < COUNT_OF(places) && !count; place++) {
        char *folder = text_format("%s%s", path, places[place]);
        struct dirent **entries = NULL;
        int found = scandir(folder, &entries, names_thread, by_name);
        for (int i = 0; i < found; i++) {
            APPEND(*paths, count, capacity) = text_format("%s/%s", folder, entries[i]->d_name);
            free(entries[i]);
        }
        free(entries);
        free(folder);
    }
    return count;
}

static void free_paths(char **paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(paths[i]);
    free(paths);
}

bool drmemtrace_is_folder(const char *path) {
    char **paths;
    size_t count = list_threads(path, &paths);
    free_paths(paths, count);
    return count;
}

static void end_thread(struct thread *thread) {
    if (thread->reader)
        trace_close(&thread->reader->source);
    thread->reader = NULL;
}

static bool next_batch(struct trace_source *source, struct batch *batch, struct error *error) {
    struct folder *folder = CONTAINER_OF(source, struct folder, source);
    struct thread *earliest = NULL;
    for (struct thread *thread = folder->threads; thread < folder->threads + folder->count; thread++) {
        if (thread->reader && thread->reader->finished)
            end_thread(thread);
        if (thread->reader && (!earliest || drmemtrace_time(thread->reader) < drmemtrace_time(earliest->reader)))
            earliest = thread;
    }
    if (!earliest) {
        *batch = (struct batch){.thread = folder->lane, .marker.kind = MARKER_END};
        return true;
    }
    if (!trace_next(&earliest->reader->source, batch, error))
        return false;
    batch->thread = (uint32_t)(earliest - folder->threads);
    batch->marker.kind = MARKER_NONE;
    return true;
}

static double progress(const struct trace_source *source) {
    const struct folder *folder = CONTAINER_OF(source, struct folder, source);
    double sum = 0;
    for (size_t i = 0; i < folder->count; i++)
        sum += folder->threads[i].reader ? input_progress(folder->threads[i].reader->input) : 1;
    return sum / (double)folder->count;
}

static bool verify(struct trace_source *source, struct error *error) {
    struct folder *folder = CONTAINER_OF(source, struct folder, source);
    bool verified = true;
    uint64_t spent = 0;
    for (size_t i = 0; i < folder->count && verified; i++) {
        const struct reader *reader = folder->threads[i].reader;
        uint64_t cost = reader ? input_verify_cost(reader->input) : 0;
        verified = reader_can_afford(cost) && reader_can_afford(spent += cost);
        if (verified && cost && !input_verify(reader->input, cost, &verified, error))
            return false;
    }
    if (!verified)
        reader_warn_unverified(folder->warnings, source->name);
    return true;
}

static void close_folder(struct trace_source *source) {
    struct folder *folder = CONTAINER_OF(source, struct folder, source);
    for (size_t i = 0; i < folder->count; i++)
        end_thread(&folder->threads[i]);
    free(folder->threads);
    free((char *)source->name);
    free(folder);
}

static bool open_thread(struct thread *thread, const char *path, struct warnings *warnings, struct error *error) {
    struct input *input = input_open(path, error);
    if (!input)
        return false;
    thread->reader = reader_create(&format_drmemtrace, input, &(struct trace_options){.warnings = warnings});
    return input_fill(input, INPUT_WINDOW_MAX, error) && strangers_refuse_files(input, error) &&
           reader_start(thread->reader, error);
}

static int by_first_time(const void *left, const void *right) {
    const struct reader *a = ((const struct thread *)left)->reader, *b = ((const struct thread *)right)->reader;
    if (drmemtrace_time(a) != drmemtrace_time(b))
        return drmemtrace_time(a) < drmemtrace_time(b) ? -1 : 1;
    return strcmp(a->source.name, b->source.name);
}

static bool open_threads(struct folder *folder, char **paths, const struct trace_options *options,
                         struct error *error) {
    if (!folder->count)
        return error_set(
            error,
            "%s: this is a folder, and not one of drmemtrace files; name a trace in it, or give it to strata sweep",
            folder->source.name);
    if (folder->count > TRACE_MAX_THREADS)
        return error_set(error, "%s: %s; put fewer in a folder", folder->source.name, reader_too_many_threads);
    for (size_t i = 0; i < folder->count; i++)
        if (!open_thread(&folder->threads[i], paths[i], options->warnings, error))
            return false;
    if (!drmemtrace_is_of_core(folder->threads[0].reader))
        qsort(folder->threads, folder->count, sizeof *folder->threads, by_first_time);
    reader_warn_unchecked(options->warnings, folder->source.name, folder->threads[0].reader->input);
    folder->source.info = folder->threads[0].reader->source.info;
    folder->source.info.threads = (uint32_t)folder->count;
    if (options->lanes > 1) {
        folder->lane = options->lane;
        for (size_t i = 0; i < folder->count; i++)
            if (i % options->lanes != options->lane)
                end_thread(&folder->threads[i]);
    }
    return true;
}

struct trace_source *drmemtrace_open_folder(const char *path, const struct trace_options *options,
                                            struct error *error) {
    static const struct trace_source_ops ops = {
        .next = next_batch, .verify = verify, .progress = progress, .close = close_folder};
    struct folder *folder = allocate(1, sizeof *folder);
    folder->source = (struct trace_source){
        .ops = &ops, .name = text_copy(path), .format = format_drmemtrace.name, .reopenable = true};
    folder->warnings = options->warnings;
    char **paths;
    folder->count = list_threads(path, &paths);
    folder->threads = allocate(folder->count + 1, sizeof *folder->threads);
    bool opened = open_threads(folder, paths, options, error);
    free_paths(paths, folder->count);
    if (opened)
        return &folder->source;
    close_folder(&folder->source);
    return NULL;
}
