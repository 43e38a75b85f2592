/* Writes what a level of cache sends below as a filtered trace, timed in the machine's own DRAM clocks. */
#include "base/memory.h"
#include "config/plan.h"
#include "dram/dram.h"
#include "kernel/probe.h"
#include "report/logs.h"
#include "trace/sink.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct miss_stream {
    struct run_observer observer;
    const char *path, *level, *format;
    struct warnings *warnings;
    struct trace_sink *sink;
    struct probe *probes;
    tick_t dram_period; /* 0 if the run has no time */
    uint16_t line_bytes;
    bool counting[MACHINE_MAX_CORES];
    bool failed;
    struct error error;
};

static void take_request(void *context, const struct component *cache, const struct packet *packet) {
    struct miss_stream *stream = context;
    if (!stream->counting[packet->core] || stream->failed)
        return;
    bool reads = packet->kind == PACKET_READ || packet->kind == PACKET_READ_EXCLUSIVE;
    struct instruction code = {.pc = packet->cause == CAUSE_WRITEBACK ? 0 : packet->pc,
                               .op = OP_MOVE,
                               .flags = INSTRUCTION_BARE,
                               .operand_count = 1,
                               .operands = {{stream->line_bytes, reads ? ACCESS_LOAD : ACCESS_STORE}}};
    uint64_t clock = stream->dram_period ? component_now(cache) / stream->dram_period : 0;
    struct batch batch = {.blocks = &(struct block){.code = &code, .address_count = 1, .length = 1},
                          .block_count = 1,
                          .addresses = &packet->address,
                          .times = stream->dram_period ? &clock : NULL,
                          .address_count = 1};
    stream->failed = !stream->sink->ops->write(stream->sink, &batch, &stream->error);
}

static bool find_level(const struct miss_stream *stream, const struct hierarchy *hierarchy, unsigned *cache,
                       struct error *error) {
    if (!hierarchy->count)
        return error_set(
            error,
            "--miss-stream needs a cache, and this machine has none; `strata convert` writes the requests themselves");
    for (*cache = hierarchy->count; (*cache)--;)
        if (!stream->level || strcasecmp(hierarchy->names[*cache], stream->level) == 0)
            return true;
    return error_set(error, "--miss-level: this machine has no cache '%s'; name one from %s to %s", stream->level,
                     hierarchy->names[0], hierarchy->names[hierarchy->count - 1]);
}

static bool attach(void *context, const struct machine *machine, struct error *error) {
    struct miss_stream *stream = context;
    unsigned cache = 0;
    if (!find_level(stream, &machine->plan->hierarchy, &cache, error))
        return false;
    if (!machine->cache_count)
        return error_set(
            error,
            "--miss-stream: this trace goes straight to DRAM, so it is a miss stream already; use `strata convert`");
    stream->dram_period = machine->cores[0] ? dram_port(machine->controllers[0])->owner->period : 0;
    stream->line_bytes = (uint16_t)min_u64(machine->plan->common.caches[cache].line, MAX_ACCESS_SIZE);
    stream->probes = allocate(machine->cache_count, sizeof *stream->probes);
    for (size_t i = 0; i < machine->cache_count; i++) {
        stream->probes[i] = (struct probe){.context = stream, .sent_down = take_request};
        if (strcmp(cache_component(machine->caches[i])->name, machine->plan->hierarchy.names[cache]) == 0)
            probe_attach(cache_component(machine->caches[i]), &stream->probes[i]);
    }
    struct trace_info info = {.origin = "miss stream",
                              .facts = TRACE_IS_FILTERED | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES | TRACE_HAS_PCS |
                                       (stream->dram_period ? TRACE_HAS_TIMES : 0)};
    stream->sink = trace_create(stream->path, stream->format, &info, stream->warnings, error);
    return stream->sink;
}

static void region_begins(void *context, unsigned core) {
    ((struct miss_stream *)context)->counting[core] = true;
}

static void region_ends(void *context, unsigned core) {
    ((struct miss_stream *)context)->counting[core] = false;
}

static bool finish(void *context, const struct machine *machine, struct error *error) {
    struct miss_stream *stream = context;
    (void)machine;
    return stream->failed ? error_set(error, "%s", stream->error.message)
                          : stream->sink->ops->finish(stream->sink, NULL, error);
}

static void destroy(struct run_observer *observer) {
    struct miss_stream *stream = observer->context;
    if (stream->sink)
        stream->sink->ops->close(stream->sink);
    free(stream->probes);
    free(stream);
}

void miss_stream_open(struct run_log *log, const char *path, const char *level, const char *format,
                      struct warnings *warnings) {
    struct miss_stream *stream = allocate(1, sizeof *stream);
    *stream = (struct miss_stream){.observer = {.context = stream,
                                                .attach = attach,
                                                .region_begins = region_begins,
                                                .region_ends = region_ends,
                                                .finish = finish},
                                   .path = path,
                                   .level = level,
                                   .format = format,
                                   .warnings = warnings};
    *log = (struct run_log){&stream->observer, destroy};
}
