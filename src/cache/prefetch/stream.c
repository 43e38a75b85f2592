/* A stream prefetcher in the manner of POWER4's, as Srinath, Mutlu, Kim and Patt describe it (HPCA 2007). A miss
 * starts a tracker. Two more misses near it, on the same side, give it a direction. From then on each access between
 * the stream's start and its front pushes the front on by `degree` lines, up to `distance` ahead of the access. */
#include "base/util.h"
#include "cache/prefetch/registry.h"

enum { STREAMS, DISTANCE, DEGREE, WINDOW };
enum { STREAMS_FOUND };

static const struct strata_setting settings[] = {
    [STREAMS] = {"streams", 16, 1, 256, "streams", "Streams tracked at once"},
    [DISTANCE] = {"distance", 16, 1, 1024, "lines", "How far the prefetches may run ahead of the accesses"},
    [DEGREE] = {"degree", 2, 1, STRATA_MAX_PREFETCHES, "lines", "Lines fetched for each access"},
    [WINDOW] = {"window", 16, 1, 1024, "lines", "How near a first miss the next must be to belong to its stream"},
    {0},
};

static const struct strata_counter counters[] = {
    [STREAMS_FOUND] = {"streams_found", "streams", "Trackers that found a direction"},
    {0},
};

struct tracker {
    uint64_t start, front; /* while training: the first miss and the latest */
    uint64_t used;         /* 0 when free */
    int64_t direction;     /* 1, -1, or 0 before the second miss */
    bool trained;
};

struct streams {
    uint64_t clock;
    struct tracker trackers[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = sizeof(struct streams) + context->settings[STREAMS] * sizeof(struct tracker);
    sizes->ignores = STRATA_IGNORES_HITS;
    return NULL;
}

/* How far `line` is past `from` in the tracker's direction. */
static int64_t lead(const struct tracker *tracker, uint64_t from, uint64_t line) {
    return (int64_t)((line - from) * (uint64_t)tracker->direction);
}

static bool covers(const struct strata_context *context, const struct tracker *tracker, uint64_t line) {
    uint64_t window = context->settings[WINDOW];
    if (!tracker->used || !in_same_page(context, line, tracker->start))
        return false;
    if (tracker->trained)
        return lead(tracker, tracker->start, line) >= 0 && lead(tracker, tracker->front, line) <= (int64_t)window;
    return line - tracker->start + window <= 2 * window;
}

static void train(const struct strata_context *context, struct tracker *tracker, uint64_t line) {
    if (line == tracker->start || line == tracker->front)
        return;
    int64_t direction = line > tracker->start ? 1 : -1;
    tracker->trained = direction == tracker->direction;
    tracker->direction = direction;
    tracker->front = line;
    context->counters[STREAMS_FOUND] += tracker->trained;
}

static uint32_t advance(const struct strata_context *context, struct tracker *tracker, uint64_t line, uint64_t *lines) {
    if (lead(tracker, tracker->front, line) > 0)
        tracker->front = line;
    uint32_t count = 0;
    while (count < context->settings[DEGREE] &&
           lead(tracker, line, tracker->front) < (int64_t)context->settings[DISTANCE] &&
           in_same_page(context, line, tracker->front + tracker->direction))
        lines[count++] = tracker->front += tracker->direction;
    if (lead(tracker, tracker->start, tracker->front) > 2 * (int64_t)context->settings[DISTANCE])
        tracker->start = tracker->front - tracker->direction * 2 * context->settings[DISTANCE];
    return count;
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    if (access->hit && !access->prefetched)
        return 0;
    struct streams *streams = context->state;
    struct tracker *oldest = streams->trackers;
    for (struct tracker *tracker = oldest; tracker < streams->trackers + context->settings[STREAMS]; tracker++) {
        if (covers(context, tracker, access->line)) {
            tracker->used = ++streams->clock;
            if (!tracker->trained)
                train(context, tracker, access->line);
            return tracker->trained ? advance(context, tracker, access->line, lines) : 0;
        }
        oldest = tracker->used < oldest->used ? tracker : oldest;
    }
    *oldest = (struct tracker){.start = access->line, .front = access->line, .used = ++streams->clock};
    return 0;
}

const struct strata_prefetcher prefetcher_stream = {
    .policy = {PREFETCHER_NAMED("stream"), .summary = "Run ahead of ascending or descending runs of misses",
               .settings = settings, .counters = counters, .plan = plan},
    .on_access = on_access,
};
