#include "run/history.h"

#include "base/memory.h"
#include "cpu/core.h"
#include "cpu/functional/cache_only.h"
#include "cpu/functional/warmer.h"
#include "run/views.h"

#include <stdlib.h>

enum {
    LEAST_GAP = 256,    /* a shorter one would overlap its neighbours in a real core, so it is only left out */
    TRAINING = 1 << 22, /* predictors forget quickly and cost much, so they see only the end of a gap */
    TURN = 1 << 14,     /* that each input of a mix warms with at a time, at most */
};

/* Records to warm with, in units of the whole input. */
struct gap {
    uint64_t start, end;
    uint64_t at; /* the simulated units before it; NO_GAP if there is no such gap */
};

struct reader {
    struct cursor cursor;
    uint64_t position;
    struct gap first, next;
    /* With --roi, a scout reads ahead for the marks. */
    struct trace_source *scout;
    uint64_t depth, scouted, marked;
};

struct history {
    struct reader *readers;
    struct warmer warmers[MACHINE_MAX_CORES];
    unsigned reader_count, warmer_count;
    bool takes_gaps;
};

bool history_is_wanted(const struct run_request *request) {
    return !request->cold && !request->region_count && (request->region.skip || request->only_marked);
}

/* Finds the next gap: reads on to the first marked batch that reaches past `marked` units and follows at least `least`
 * unmarked ones. */
static bool scout(const struct run_request *request, struct reader *reader, uint64_t marked, uint64_t least,
                  struct error *error) {
    const struct region *region = &request->region;
    uint64_t last = region->limit ? region->skip + region->warmup + region->limit : UINT64_MAX, unmarked = 0;
    reader->next = (struct gap){.at = NO_GAP};
    for (struct batch batch = {0};
         reader->next.at == NO_GAP && reader->marked < last && batch.marker.kind != MARKER_END;) {
        if (!run_may_go_on(request, 0, 0, error) || !trace_next(reader->scout, &batch, error))
            return false;
        uint64_t units = batch_units(&reader->scout->info, &batch);
        if (!batch_is_marked(&batch, &reader->depth)) {
            unmarked += units;
        } else if (units) {
            uint64_t skipped = marked - min_u64(marked, reader->marked);
            if (skipped < units && unmarked >= least)
                reader->next = (struct gap){reader->scouted - unmarked, reader->scouted + skipped,
                                            reader->marked + skipped - region->skip};
            reader->marked += units;
            unmarked = 0;
        }
        reader->scouted += units;
    }
    return true;
}

static bool open_reader(const struct run_request *request, unsigned input, struct reader *reader, struct error *error) {
    reader->first.end = request->region.skip;
    reader->next.at = NO_GAP;
    if (!(reader->cursor.source = run_input_open(request, input, NULL, error)))
        return false;
    if (!request->only_marked)
        return true;
    if (!(reader->scout = run_input_open(request, input, NULL, error)) ||
        !scout(request, reader, request->region.skip, 0, error))
        return false;
    reader->first.end = reader->next.end;
    return scout(request, reader, 0, LEAST_GAP, error);
}

static bool sees_all(const struct history *history, unsigned input) {
    return history && (history->takes_gaps || history->readers[input].next.at == NO_GAP);
}

bool history_open(struct attempt *attempt, struct error *error) {
    const struct run_request *request = attempt->request;
    if (!history_is_wanted(request) || attempt->feeds.kind == FEED_REQUESTS)
        return true;
    struct history *history = attempt->history = allocate(1, sizeof *history);
    history->reader_count = (unsigned)request->input_count;
    history->readers = allocate(history->reader_count, sizeof *history->readers);
    history->takes_gaps = request->mode == RUN_CACHE_ONLY ? history->reader_count == 1
                                                          : attempt->feeds.kind == FEED_ONE && !attempt->plan;
    for (unsigned input = 0; input < history->reader_count; input++) {
        struct core *core = attempt->machine.cores[input];
        if (!open_reader(request, input, &history->readers[input], error))
            return false;
        if (core && sees_all(history, input))
            mmu_expect_faults(core_mmu(core), history->readers[input].cursor.source);
    }
    return true;
}

void history_close(struct history *history) {
    if (!history)
        return;
    for (unsigned core = 0; core < history->warmer_count; core++)
        functional_free(&history->warmers[core].walker);
    for (unsigned input = 0; input < history->reader_count; input++) {
        trace_close(history->readers[input].cursor.source);
        trace_close(history->readers[input].scout);
    }
    free(history->readers);
    free(history);
}

static void make_warmers(struct attempt *attempt) {
    struct machine *machine = &attempt->machine;
    struct history *history = attempt->history;
    for (unsigned core = 0; core < machine->core_count; core++)
        if (machine->driver)
            warmer_init_for_cache_only(&history->warmers[core], machine->driver, core);
        else
            warmer_init_for_core(&history->warmers[core], machine->cores[core]);
    history->warmer_count = machine->core_count;
}

/* Gaps start where batches do. */
static void pass_batch(struct reader *reader) {
    struct cursor *cursor = &reader->cursor;
    for (; cursor->block != cursor->blocks_end; cursor->block++, cursor->offset = 0)
        reader->position += trace_units(&cursor->source->info, cursor->block) - cursor->offset;
}

/* Takes the reader to `end`, or to the end of its input, warming with what lies from `start` on. */
static bool read_to(struct attempt *attempt, unsigned input, uint64_t start, uint64_t end, bool trains,
                    struct error *error) {
    struct history *history = attempt->history;
    struct reader *reader = &history->readers[input];
    struct cursor *cursor = &reader->cursor;
    const struct warmer *last = NULL;
    while (reader->position < end &&
           !(cursor->block == cursor->blocks_end && cursor->batch.marker.kind == MARKER_END)) {
        if (cursor->block == cursor->blocks_end) {
            cursor_pass_marker(cursor);
            if (!run_may_go_on(attempt->request, 0, 0, error) || !cursor_find_work(cursor, error))
                return false;
        } else if (reader->position < start) {
            pass_batch(reader);
        } else {
            unsigned core = history->reader_count > 1 ? input : cursor->batch.thread % history->warmer_count;
            if (last != &history->warmers[core])
                warmer_resume(&history->warmers[core], trains ? FILTER_NARROW : FILTER_WIDE);
            last = &history->warmers[core];
            uint64_t left = end - reader->position;
            warmer_run_batch(&history->warmers[core], cursor, &left, trains);
            reader->position = end - left;
        }
    }
    return true;
}

static bool warm_to(struct attempt *attempt, unsigned input, struct gap gap, uint64_t end, struct error *error) {
    uint64_t training = max_u64(gap.start, gap.end - min_u64(gap.end, TRAINING));
    return read_to(attempt, input, gap.start, min_u64(end, training), false, error) &&
           read_to(attempt, input, gap.start, end, true, error);
}

/* The inputs of a mix take turns, each doing the same share of its own part, so that they meet in the shared caches. */
static bool warm_all_inputs(struct attempt *attempt, struct error *error) {
    const struct history *history = attempt->history;
    uint64_t turns = 1;
    for (unsigned input = 0; history->reader_count > 1 && input < history->reader_count; input++)
        turns = max_u64(turns, divide_up(history->readers[input].first.end, TURN));
    for (uint64_t turn = 1; turn <= turns; turn++) {
        for (unsigned input = 0; input < history->reader_count; input++) {
            struct gap gap = history->readers[input].first;
            if (!warm_to(attempt, input, gap, (unsigned __int128)gap.end * turn / turns, error))
                return false;
        }
    }
    return true;
}

bool history_warm_start(struct attempt *attempt, struct error *error) {
    if (attempt->history)
        make_warmers(attempt);
    return !attempt->history || warm_all_inputs(attempt, error);
}

uint64_t history_units_before(const struct attempt *attempt) {
    return attempt->history ? attempt->history->readers->first.end : 0;
}

uint64_t history_next_gap(const struct attempt *attempt) {
    return attempt->history && attempt->history->takes_gaps ? attempt->history->readers->next.at : NO_GAP;
}

bool history_warm_gap(struct attempt *attempt, struct error *error) {
    struct reader *reader = attempt->history->readers;
    if (attempt->machine.driver)
        cache_only_forget(attempt->machine.driver);
    return warm_to(attempt, 0, reader->next, reader->next.end, error) &&
           scout(attempt->request, reader, 0, LEAST_GAP, error);
}

bool history_catch_up(struct attempt *attempt, uint64_t next_gap, struct error *error) {
    if (attempt->history)
        make_warmers(attempt);
    while (history_next_gap(attempt) < next_gap)
        if (!scout(attempt->request, attempt->history->readers, 0, LEAST_GAP, error))
            return false;
    return true;
}

const struct trace_source *history_seen(const struct attempt *attempt, unsigned input) {
    const struct history *history = attempt->history;
    return sees_all(history, input) ? history->readers[input].cursor.source : attempt->machine.sources[input];
}
