/* The Kanata log is in order of time, and a core reports in order of commit. Each micro-op is a row, and is held until
 * one that was fetched after its commit arrives. */
#include "base/memory.h"
#include "cpu/core.h"
#include "kernel/probe.h"
#include "report/logs.h"
#include "report/profile.h"
#include "trace/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum stage { STAGE_FETCH, STAGE_WAIT, STAGE_EXECUTE, STAGE_DONE, STAGE_COMMITTED, STAGE_COUNT };

struct flight {
    struct retirement retired;
    uint64_t starts[STAGE_COUNT];
    unsigned stage; /* the next to write */
};

struct kanata {
    struct window_log log;
    struct probe probe;
    const struct core *core;
    struct symbols symbols; /* a copy, as a mix reopens its sources */
    struct flight *flights;
    size_t count, capacity;
    uint64_t first_id; /* of flights[0] */
    uint64_t cycle, last_fetch;
    bool started;
};

static void write_labels(const struct kanata *kanata, const struct retirement *retired, uint64_t id) {
    FILE *file = kanata->log.output.file;
    const struct symbol *function = symbols_find(&kanata->symbols.functions, retired->pc);
    const struct line_row *line = symbols_find_line(&kanata->symbols, retired->pc);
    const char *kind = retired->branch   ? branch_kind_names[retired->branch]
                       : retired->loads  ? "load"
                       : retired->stores ? "store"
                                         : op_class_names[retired->op];
    fprintf(file, "I\t%" PRIu64 "\t%" PRIu64 "\t0\nL\t%" PRIu64 "\t0\t%" PRIx64 ": %s%s", id, id, id, retired->pc, kind,
            retired->mispredicted ? " (mispredicted)" : "");
    if (retired->loads || retired->stores)
        fprintf(file, " %#" PRIx64, retired->address);
    if (function) {
        fputs("  ", file);
        report_plain_name(symbols_name(&kanata->symbols, function->name), "", file);
    }
    if (line && line->line)
        fprintf(file, ":%u", line->line);
    fputc('\n', file);
    for (unsigned i = 0; i < MAX_CHARGES; i++)
        if (retired->charges[i].slots)
            fprintf(file, "L\t%" PRIu64 "\t1\t%" PRIu64 " slots lost to %s. \n", id, retired->charges[i].slots,
                    core_stall_name(kanata->core, retired->charges[i].stall));
}

static void write_stage(struct kanata *kanata, size_t index) {
    static const char *const names[] = {"F", "Ds", "X", "Cm"};
    struct flight *flight = &kanata->flights[index];
    uint64_t id = kanata->first_id + index;
    unsigned stage = flight->stage++;
    if (stage == STAGE_FETCH)
        write_labels(kanata, &flight->retired, id);
    if (stage == STAGE_COMMITTED)
        fprintf(kanata->log.output.file, "R\t%" PRIu64 "\t%" PRIu64 "\t0\n", id, id);
    else if (flight->starts[stage] < flight->starts[stage + 1])
        fprintf(kanata->log.output.file, "S\t%" PRIu64 "\t0\t%s\n", id, names[stage]);
}

static uint64_t next_change(const struct kanata *kanata) {
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < kanata->count; i++)
        next = min_u64(next, kanata->flights[i].starts[kanata->flights[i].stage]);
    return next;
}

static void write_before(struct kanata *kanata, uint64_t end) {
    for (uint64_t cycle; (cycle = next_change(kanata)) < end; kanata->cycle = cycle) {
        fprintf(kanata->log.output.file, kanata->started ? "C\t%" PRIu64 "\n" : "C=\t%" PRIu64 "\n",
                cycle - kanata->cycle);
        kanata->started = true;
        size_t gone = 0;
        for (size_t i = 0; i < kanata->count; i++) {
            const struct flight *flight = &kanata->flights[i];
            while (flight->stage < STAGE_COUNT && flight->starts[flight->stage] == cycle)
                write_stage(kanata, i);
            gone += flight->stage == STAGE_COUNT;
        }
        kanata->first_id += gone;
        kanata->count -= gone;
        memmove(kanata->flights, kanata->flights + gone, kanata->count * sizeof *kanata->flights);
    }
}

static void take_retired(void *context, const struct retirement *retirements, size_t count) {
    struct kanata *kanata = context;
    for (const struct retirement *retired = retirements; retired < retirements + count; retired++) {
        if (!window_log_admits(&kanata->log, retired->committed * kanata->log.core->period))
            continue;
        if (retired->fetched > kanata->last_fetch)
            write_before(kanata, kanata->last_fetch = retired->fetched);
        struct flight flight = {*retired, .starts = {kanata->last_fetch, retired->dispatched, retired->issued,
                                                     retired->completed, retired->committed}};
        /* A micro-op that is fused or eliminated skips stages, which then take no time. */
        for (unsigned stage = STAGE_WAIT; stage < STAGE_COMMITTED; stage++)
            flight.starts[stage] = min_u64(max_u64(flight.starts[stage], flight.starts[stage - 1]), retired->committed);
        APPEND(kanata->flights, kanata->count, kanata->capacity) = flight;
    }
}

static bool attach(void *context, const struct machine *machine, struct error *error) {
    struct kanata *kanata = context;
    struct trace_source *source = machine->sources[0];
    if (!machine->cores[0])
        return error_set(error, "--pipeline needs a core; use a trace that caches have not filtered");
    kanata->core = machine->cores[0];
    kanata->log.core = core_component(machine->cores[0]);
    kanata->probe = (struct probe){.context = kanata, .retired = take_retired};
    probe_attach(core_component(machine->cores[0]), &kanata->probe);
    fputs("Kanata\t0004\n", kanata->log.output.file);
    const struct symbols *symbols = NULL;
    if (source->ops->symbols && !source->ops->symbols(source, &symbols, error))
        return false;
    if (symbols)
        kanata->symbols = symbols_copy(symbols);
    return true;
}

static bool finish(void *context, const struct machine *machine, struct error *error) {
    struct kanata *kanata = context;
    (void)machine;
    write_before(kanata, UINT64_MAX);
    return window_log_commit(&kanata->log, error);
}

static void destroy(struct run_observer *observer) {
    struct kanata *kanata = observer->context;
    output_abandon(&kanata->log.output);
    symbols_free(&kanata->symbols);
    free(kanata->flights);
    free(kanata);
}

bool pipeline_log_open(struct run_log *log, const char *path, const struct window_request *window,
                       struct warnings *warnings, struct error *error) {
    struct kanata *kanata = allocate(1, sizeof *kanata);
    kanata->log.observer = (struct run_observer){.needs_symbols = true, .attach = attach, .finish = finish};
    *log = (struct run_log){&kanata->log.observer, destroy};
    return window_log_open(&kanata->log, path, OUTPUT_PIPELINE_LOG, window, warnings, error);
}
