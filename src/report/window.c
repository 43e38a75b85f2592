#include "report/window.h"

#include <inttypes.h>

static tick_t cycles_later(tick_t from, uint64_t cycles, tick_t period) {
    return cycles > (TICK_NEVER - from) / period ? TICK_NEVER : from + cycles * period;
}

static void region_begins(void *context, unsigned core) {
    struct window_log *log = context;
    if (core || log->begun)
        return;
    log->begun = true;
    log->start = cycles_later(component_now(log->core), log->request.start, log->core->period);
    log->end = cycles_later(log->start, log->request.length, log->core->period);
}

bool window_log_open(struct window_log *log, const char *path, enum output_kind kind,
                     const struct window_request *request, struct warnings *warnings, struct error *error) {
    log->observer.context = log;
    log->observer.region_begins = region_begins;
    log->request = *request;
    log->warnings = warnings;
    return output_open(&log->output, path, kind, error);
}

bool window_log_admits(struct window_log *log, tick_t start) {
    return start >= log->start && start < log->end && log->records++ < log->request.most_records;
}

bool window_log_commit(struct window_log *log, struct error *error) {
    if (log->records > log->request.most_records)
        warnings_add(log->warnings,
                     "%s: holds the first %" PRIu64 " of the window's %" PRIu64
                     " records; raise --window-records or lower --window-length",
                     log->output.path, log->request.most_records, log->records);
    if (!log->records)
        warnings_add(log->warnings, "%s: nothing happened in the window; lower --window-start or raise --window-length",
                     log->output.path);
    return output_commit(&log->output, error);
}
