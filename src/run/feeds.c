#include "run/feeds.h"

#include "base/memory.h"
#include "config/plan.h"
#include "run/views.h"
#include "trace/sink.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool run_may_go_on(const struct run_request *request, uint64_t instructions, double share, struct error *error) {
    if (request->progress)
        request->progress(request->progress_context, instructions, share);
    return !request->interrupted || !*request->interrupted || error_set(error, "interrupted");
}

static const char *name_of(const struct feeds *feeds, unsigned input) {
    return feeds->request->inputs[input].path;
}

static void state_assumptions(const struct feeds *feeds, unsigned input) {
    static const struct {
        enum run_mode mode;
        uint32_t given, lacking;
        const char *assumption;
    } rows[] = {
        {RUN_TIMING, 0, TRACE_HAS_INSTRUCTIONS,
         "has accesses but no instructions, so the core issues them as fast as it can, and regions count accesses"},
        {RUN_TIMING, TRACE_HAS_INSTRUCTIONS, TRACE_HAS_REGISTERS,
         "has no registers, so no instruction waits for another's result, and the IPC is an upper bound"},
        {RUN_TIMING, TRACE_HAS_INSTRUCTIONS, TRACE_HAS_PCS, "has no PCs, so instruction fetch never misses"},
        {RUN_TIMING, TRACE_HAS_INSTRUCTIONS, TRACE_HAS_BRANCHES,
         "does not say what is a branch, so none is mispredicted"},
        {RUN_TIMING, 0, TRACE_HAS_ADDRESSES, "has no data addresses, so the data caches stay idle"},
        {RUN_CACHE_ONLY, 0, TRACE_HAS_INSTRUCTIONS,
         "has accesses but no instructions, so nothing is fetched, and regions count accesses"},
        {RUN_CACHE_ONLY, TRACE_HAS_INSTRUCTIONS, TRACE_HAS_PCS, "has no PCs, so nothing is fetched"},
        {RUN_CACHE_ONLY, 0, TRACE_HAS_ADDRESSES, "has no data addresses, so the data caches stay idle"},
        {RUN_CACHE_ONLY, TRACE_HAS_ADDRESSES, TRACE_HAS_SIZES, "has no access sizes, so each access touches one line"},
    };
    uint32_t facts = feeds->sources[input]->info.facts;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].mode == feeds->request->mode && (facts & rows[i].given) == rows[i].given &&
            !(facts & rows[i].lacking))
            warnings_add(feeds->warnings, "%s %s", name_of(feeds, input), rows[i].assumption);
}

static uint64_t region_length(const struct region *region) {
    return region->limit ? region->warmup + region->limit : UINT64_MAX;
}

bool input_can_repeat(const struct run_input *input) {
    struct stat status;
    return input->copy || (!input->source && !input->is_live && strcmp(input->path, "-") != 0 &&
                           (stat(input->path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)));
}

struct trace_source *run_input_open(const struct run_request *request, unsigned input, struct warnings *warnings,
                                    struct error *error) {
    const char *copy = request->inputs[input].copy;
    struct trace_options options = {
        .format = copy ? NULL : request->format, .warnings = warnings, .for_caches = request->mode == RUN_CACHE_ONLY};
    return trace_open(copy ? copy : request->inputs[input].path, &options, error);
}

static bool open_whole(struct feeds *feeds, unsigned input, struct error *error) {
    if (!feeds->sources[input])
        feeds->sources[input] = run_input_open(feeds->request, input, feeds->warnings, error);
    return feeds->sources[input];
}

static bool open_input(struct feeds *feeds, unsigned input, struct error *error) {
    const struct run_request *request = feeds->request;
    struct trace_source **source = &feeds->sources[input];
    if (!open_whole(feeds, input, error))
        return false;
    if (request->only_marked)
        *source = view_marked_regions(*source, name_of(feeds, input));
    if ((*source)->info.facts & TRACE_IS_FILTERED)
        *source = trace_only_accesses(*source);
    feeds->whole_ending = trace_ending(*source);
    uint64_t length = (*source)->info.length;
    if (length && length <= request->region.skip + request->region.warmup)
        return error_set(error, "%s: it ends after %ju instructions, before any is counted; lower --skip or --warmup",
                         name_of(feeds, input), (uintmax_t)length);
    *source = trace_slice(*source, request->region.skip, region_length(&request->region));
    return true;
}

static bool watch_spooling(void *request, uint64_t units, struct error *error) {
    return run_may_go_on(request, units, 0, error);
}

static bool make_folder(struct feeds *feeds, struct error *error) {
    const char *parent = getenv("TMPDIR");
    char *folder = text_format("%s/strata-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(folder)) {
        feeds->folder = folder;
        return true;
    }
    error_from_errno(error, folder, "make a temporary folder (TMPDIR says where)");
    free(folder);
    return false;
}

/* Leaves the input as a whole native file that holds just its region. */
static bool spool(struct feeds *feeds, unsigned input, struct error *error) {
    if (!feeds->folder && !make_folder(feeds, error))
        return false;
    struct trace_source **source = &feeds->sources[input];
    const char *path = feeds->spools[input] = text_format("%s/%u.strata", feeds->folder, input);
    struct trace_sink *sink = trace_create(path, NULL, &(*source)->info, feeds->warnings, error);
    if (!sink)
        return false;
    bool copied = trace_copy(*source, sink, watch_spooling, (void *)feeds->request, error);
    sink->ops->close(sink);
    if (!copied)
        return false;
    trace_close(*source);
    *source = trace_open(path, &(struct trace_options){0}, error);
    return *source;
}

/* Whether it is a file that knows its length, and is quick to open again. */
static bool is_indexed_file(const struct feeds *feeds, unsigned input) {
    const struct trace_source *source = feeds->sources[input];
    return !feeds->request->inputs[input].source && source->reopenable && source->info.length;
}

static const char *file_of(const struct feeds *feeds, unsigned input) {
    const char *copy = feeds->request->inputs[input].copy;
    return feeds->spools[input] ? feeds->spools[input] : copy ? copy : name_of(feeds, input);
}

static bool open_mix(struct feeds *feeds, struct error *error) {
    feeds->kind = FEED_MIX;
    for (unsigned input = 0; input < feeds->count; input++) {
        if (!is_indexed_file(feeds, input) && !spool(feeds, input, error))
            return false;
        struct trace_source **source = &feeds->sources[input];
        uint64_t length = feeds->lengths[input] = (*source)->info.length;
        if (length <= feeds->request->region.warmup)
            return error_set(error, "%s: it ends before any instruction is counted; lower --skip or --warmup",
                             name_of(feeds, input));
        if ((*source)->info.threads > 1)
            warnings_add(feeds->warnings,
                         "%s has %u threads, which take turns on its one core; run it alone to give each a core",
                         name_of(feeds, input), (*source)->info.threads);
        uint64_t skip = feeds->spools[input] ? 0 : feeds->request->region.skip;
        if (feeds->request->mode == RUN_TIMING)
            *source = view_repeating(*source, file_of(feeds, input), skip, length);
    }
    return true;
}

static bool share_out_warmup(struct feeds *feeds, struct error *error) {
    assert(feeds->count > 1);
    struct trace_source *source = feeds->sources[0] = trace_slice(feeds->sources[0], 0, feeds->request->region.warmup);
    for (struct batch batch = {0}; batch.marker.kind != MARKER_END;) {
        if (!run_may_go_on(feeds->request, 0, 0, error) || !trace_next(source, &batch, error))
            return false;
        for (size_t i = 0; i < batch.block_count; i++)
            feeds->thread_warmups[batch.thread % feeds->count] += trace_units(&source->info, &batch.blocks[i]);
    }
    return true;
}

static bool open_lanes(struct feeds *feeds, struct error *error) {
    if (feeds->request->warm_without_timing && !share_out_warmup(feeds, error))
        return false;
    trace_close(feeds->sources[0]);
    const char *path = file_of(feeds, 0);
    for (unsigned lane = 0; lane < feeds->count; lane++)
        if (!(feeds->sources[lane] =
                  trace_open(path, &(struct trace_options){.lane = lane, .lanes = feeds->count}, error)))
            return false;
    return true;
}

struct trace_source *feeds_open_all_threads(const struct feeds *feeds, struct error *error) {
    return trace_open(file_of(feeds, 0), &(struct trace_options){0}, error);
}

static bool open_program(struct feeds *feeds, unsigned most_cores, struct error *error) {
    const struct region *region = &feeds->request->region;
    bool whole_file = is_indexed_file(feeds, 0) && !region->skip && !region->limit;
    bool needs_threads = feeds->sources[0]->info.threads != 1 && most_cores > 1 && !whole_file;
    bool needs_length = feeds->request->sample && !feeds->sources[0]->info.length;
    if ((needs_threads || needs_length) && !spool(feeds, 0, error))
        return false;
    unsigned threads = feeds->sources[0]->info.threads;
    feeds->lengths[0] = feeds->sources[0]->info.length;
    if (threads > most_cores)
        warnings_add(feeds->warnings, "the %u threads of %s take turns on %u core%s", threads, name_of(feeds, 0),
                     most_cores, most_cores > 1 ? "s" : "");
    if (threads <= 1 || most_cores == 1)
        return true;
    feeds->kind = FEED_THREADS;
    feeds->count = min_u64(threads, most_cores);
    return feeds->request->mode == RUN_CACHE_ONLY || open_lanes(feeds, error);
}

static bool open_requests(struct feeds *feeds, unsigned input, struct error *error) {
    static const char cause[] = "holds memory requests that have already passed caches";
    if (feeds->count > 1)
        return error_set(error, "%s: it %s, so it cannot be part of a mix; run it alone", name_of(feeds, input), cause);
    if (feeds->request->mode == RUN_CACHE_ONLY)
        return error_set(error,
                         "%s: it %s; leave out --mode cache to send them to DRAM, or, if it is a plain list of "
                         "addresses, give --from list",
                         name_of(feeds, input), cause);
    if (machine_config_plan(feeds->request->config)->hierarchy.count)
        warnings_add(feeds->warnings, "%s %s, so they go straight to DRAM, and regions count requests",
                     name_of(feeds, input), cause);
    feeds->kind = FEED_REQUESTS;
    feeds->lengths[0] = feeds->sources[0]->info.length;
    return true;
}

static bool take_inputs(struct feeds *feeds, unsigned most_cores, struct error *error) {
    const struct run_request *request = feeds->request;
    unsigned piped = 0;
    for (size_t i = 0; i < request->input_count; i++) {
        piped += !request->inputs[i].source && strcmp(request->inputs[i].path, "-") == 0;
        if (i < most_cores)
            feeds->sources[feeds->count++] = request->inputs[i].source;
        else
            trace_close(request->inputs[i].source);
    }
    if (request->input_count > most_cores)
        return error_set(error, "there are %zu inputs, each needs a core, and the machine has at most %u; %s",
                         request->input_count, most_cores,
                         most_cores < MACHINE_MAX_CORES ? "set machine.cores to 0 to let it grow" : "give fewer");
    if (piped > 1)
        return error_set(error, "standard input can be only one of the inputs; give the others as files");
    return feeds->count || error_set(error, "there is nothing to run; give an input");
}

bool feeds_open(struct feeds *feeds, const struct run_request *request, unsigned most_cores, struct warnings *warnings,
                struct error *error) {
    *feeds = (struct feeds){.request = request, .warnings = warnings};
    uint64_t cores = machine_config_plan(request->config)->machine.cores;
    most_cores = cores ? min_u64(cores, most_cores) : most_cores;
    if (!take_inputs(feeds, most_cores, error))
        return false;
    for (unsigned input = 0; input < feeds->count; input++) {
        if (!open_input(feeds, input, error))
            return false;
        if (feeds->sources[input]->info.facts & TRACE_IS_FILTERED)
            return open_requests(feeds, input, error);
        state_assumptions(feeds, input);
    }
    return feeds->count > 1 ? open_mix(feeds, error) : open_program(feeds, most_cores, error);
}

bool feeds_keep_copies(struct feeds *feeds, const struct run_request *request, struct run_input *inputs,
                       struct warnings *warnings, struct error *error) {
    *feeds = (struct feeds){.request = request, .warnings = warnings};
    if (!take_inputs(feeds, MACHINE_MAX_CORES, error))
        return false;
    bool bounded = request->region.limit && !request->region_count;
    uint64_t end = request->region.skip + region_length(&request->region);
    for (unsigned input = 0; input < feeds->count; input++) {
        inputs[input] = request->inputs[input];
        if (input_can_repeat(&inputs[input]))
            continue;
        if (!open_whole(feeds, input, error))
            return false;
        if (bounded)
            feeds->sources[input] = request->only_marked ? view_until_marked(feeds->sources[input], end)
                                                         : trace_slice(feeds->sources[input], 0, end);
        if (!spool(feeds, input, error))
            return false;
        inputs[input] = (struct run_input){
            .path = name_of(feeds, input), .copy = feeds->spools[input], .is_live = inputs[input].source};
    }
    return true;
}

void feeds_close(struct feeds *feeds) {
    for (unsigned i = 0; i < MACHINE_MAX_CORES; i++) {
        trace_close(feeds->sources[i]);
        if (feeds->spools[i])
            unlink(feeds->spools[i]);
        free(feeds->spools[i]);
    }
    if (feeds->folder)
        rmdir(feeds->folder);
    free(feeds->folder);
    *feeds = (struct feeds){0};
}
