/* Three prefetchers at one level, as shipping cores have: stride, stream and region. Each learns from every miss and
 * first use of a prefetched line, and the first of them that recognises the access acts on it. Other hits are not
 * shown, which makes it cheap on the host. In a first-level data cache it works on virtual lines, and so crosses pages.
 *
 * Vendors describe what their prefetchers follow but not how, so the tables and thresholds here are estimates. */
#include "base/ways.h"
#include "cache/prefetch/registry.h"

enum { DISTANCE, STRIDE_DISTANCE, MAX_STRIDE, REGION, DEGREE };
enum { BY_STRIDE, BY_STREAM, BY_REGION };

static const struct strata_setting settings[] = {
    [DISTANCE] = {"distance", 24, 0, 256, "lines", "How far a stream is fetched ahead; 0 follows no streams"},
    [STRIDE_DISTANCE] = {"stride_distance", 12, 0, 256, "strides",
                         "How far an instruction's own stride is fetched ahead; 0 follows no strides"},
    [MAX_STRIDE] = {"max_stride", 2048, 1, 1 << 20, "bytes", "The longest stride that is followed"},
    [REGION] = {"region", 1, 0, 1, STRATA_SWITCH, "Fetch the nearby lines that followed an instruction's last misses"},
    [DEGREE] = {"degree", 4, 1, STRATA_MAX_PREFETCHES, "lines",
                "The most that one access fetches of a stream or a stride"},
    {0},
};

static const struct strata_counter counters[] = {
    [BY_STRIDE] = {"by_stride", "prefetches", "Lines asked for along an instruction's stride"},
    [BY_STREAM] = {"by_stream", "prefetches", "Lines asked for ahead of a stream"},
    [BY_REGION] = {"by_region", "prefetches", "Lines asked for near an instruction's miss"},
    {0},
};

enum {
    INSTRUCTION_BITS = 7,
    STREAM_BITS = 6,
    REGION_BITS = 4,
    ZONE_LINES = 64,   /* a stream is looked up by the aligned zone that it is in */
    REGION_LINES = 16, /* so a footprint, centred on its first line, fits 32 bits */
    LONGEST_STEP = 3,  /* in lines or strides; a run survives so much reordering, or so many hits */
    TRUSTED = 2,       /* steps after which a run is followed */
};

/* Steps in one direction. The further it has gone, the further ahead it is fetched. */
struct run {
    uint64_t position;
    int64_t step;
    uint32_t length, fetched; /* in steps: behind the position, and ahead of it */
    bool contested;           /* since its last step */
};

struct instruction_entry {
    uint64_t pc;
    struct run run;                     /* in bytes */
    uint32_t footprint, last_footprint; /* bit REGION_LINES is the instruction's own line */
};

/* A region that is being watched, since the miss of `pc` on `first`. */
struct visit {
    uint64_t pc, first;
    uint32_t footprint;
};

struct tables {
    struct instruction_entry instructions[1 << INSTRUCTION_BITS];
    struct run streams[1 << STREAM_BITS]; /* in lines */
    struct visit visits[1 << REGION_BITS];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    *sizes =
        (struct strata_sizes){.state = sizeof(struct tables), .ignores = STRATA_IGNORES_HITS, .virtual_lines = true};
    return NULL;
}

static uint64_t slot_of(uint64_t key, unsigned bits) {
    return spread_bits(key) >> (64 - bits);
}

/* Returns false, and changes nothing, if the position is not one of the run's next few. */
static bool extend(struct run *run, uint64_t position) {
    for (uint32_t steps = 1; steps <= LONGEST_STEP; steps++) {
        if (position != run->position + (uint64_t)run->step * steps)
            continue;
        run->position = position;
        run->contested = false;
        run->length += run->length < UINT16_MAX;
        run->fetched -= (uint32_t)min_u64(run->fetched, steps);
        return true;
    }
    return false;
}

/* `shift` turns the run's positions into lines. */
static uint32_t fetch_ahead(const struct strata_context *context, struct run *run, uint64_t distance, unsigned shift,
                            uint64_t *lines) {
    uint64_t wanted = min_u64(distance, 2 * (uint64_t)run->length);
    uint32_t count = 0;
    for (; run->fetched < wanted && count < context->settings[DEGREE]; run->fetched++) {
        uint64_t line = (run->position + (uint64_t)run->step * (run->fetched + 1)) >> shift;
        if (!in_same_page(context, line, run->position >> shift))
            break;
        lines[count++] = line;
    }
    return count;
}

/* Whether the instruction has a stride that skips lines. Shorter ones are streams. */
static bool learn_stride(const struct strata_context *context, struct run *run, uint64_t address) {
    if (address != run->position && !extend(run, address))
        *run = (struct run){.position = address, .step = (int64_t)(address - run->position), .length = 1};
    uint64_t bytes = run->step < 0 ? -(uint64_t)run->step : (uint64_t)run->step;
    return run->length >= TRUSTED && bytes > context->line_bytes && bytes <= context->settings[MAX_STRIDE];
}

static bool is_near(uint64_t line, uint64_t other) {
    return line - other + LONGEST_STEP <= (uint64_t)2 * LONGEST_STEP;
}

static struct run *stream_at(struct tables *tables, uint64_t line) {
    return &tables->streams[slot_of(line / ZONE_LINES, STREAM_BITS)];
}

/* Returns the stream that the line belongs to, or NULL. */
static struct run *learn_stream(struct tables *tables, uint64_t line) {
    struct run *run = stream_at(tables, line);
    if (!is_near(line, run->position)) {
        struct run *neighbour =
            stream_at(tables, line % ZONE_LINES < ZONE_LINES / 2 ? line - LONGEST_STEP : line + LONGEST_STEP);
        if (!is_near(line, neighbour->position)) {
            /* A stream outlives one stray miss that wants its entry. */
            run->contested = !run->contested && run->length >= TRUSTED;
            if (!run->contested)
                *run = (struct run){.position = line};
            return NULL;
        }
        *run = *neighbour;
        *neighbour = (struct run){0};
    }
    if (line != run->position && !extend(run, line) && run->length < TRUSTED)
        *run = (struct run){.position = line, .step = line > run->position ? 1 : -1, .length = 1};
    return run->length >= TRUSTED ? run : NULL;
}

/* Returns whether the access begins a visit to its region. An instruction keeps what its last two visits shared. */
static bool learn_region(struct tables *tables, const struct strata_access *access) {
    struct visit *visit = &tables->visits[slot_of(access->line / REGION_LINES, REGION_BITS)];
    if (visit->first / REGION_LINES == access->line / REGION_LINES) {
        visit->footprint |= UINT32_C(1) << (access->line - visit->first + REGION_LINES);
        return false;
    }
    struct instruction_entry *entry = &tables->instructions[slot_of(visit->pc, INSTRUCTION_BITS)];
    if (entry->pc == visit->pc) {
        entry->footprint = entry->last_footprint & visit->footprint;
        entry->last_footprint = visit->footprint;
    }
    *visit = (struct visit){.pc = access->pc, .first = access->line};
    return true;
}

static uint32_t fetch_footprint(const struct strata_context *context, uint64_t first, uint32_t footprint,
                                uint64_t *lines) {
    uint32_t count = 0;
    for (; footprint; footprint &= footprint - 1) {
        uint64_t line = first + (uint64_t)__builtin_ctz(footprint) - REGION_LINES;
        if (line != first && in_same_page(context, line, first))
            lines[count++] = line;
    }
    return count;
}

static uint32_t counted(const struct strata_context *context, unsigned counter, uint32_t count) {
    context->counters[counter] += count;
    return count;
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    if (access->hit && !access->prefetched)
        return 0;
    struct tables *tables = context->state;
    const uint64_t *setting = context->settings;
    unsigned shift = (unsigned)__builtin_ctz(context->line_bytes);
    uint64_t address = access->line << shift | access->offset;
    struct instruction_entry *entry = &tables->instructions[slot_of(access->pc, INSTRUCTION_BITS)];
    if (entry->pc != access->pc)
        *entry = (struct instruction_entry){.pc = access->pc, .run.position = address};
    if (setting[STRIDE_DISTANCE] && learn_stride(context, &entry->run, address))
        return counted(context, BY_STRIDE, fetch_ahead(context, &entry->run, setting[STRIDE_DISTANCE], shift, lines));
    struct run *stream = setting[DISTANCE] ? learn_stream(tables, access->line) : NULL;
    if (stream)
        return counted(context, BY_STREAM, fetch_ahead(context, stream, setting[DISTANCE], 0, lines));
    if (setting[REGION] && learn_region(tables, access))
        return counted(context, BY_REGION, fetch_footprint(context, access->line, entry->footprint, lines));
    return 0;
}

const struct strata_prefetcher prefetcher_combined = {
    .policy = {PREFETCHER_NAMED("combined"), .summary = "Follow strides, streams and regions, as shipping cores do",
               .settings = settings, .counters = counters, .plan = plan},
    .on_access = on_access,
};
