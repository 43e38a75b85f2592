/* The signature path prefetcher (Kim and others, MICRO 2016). A page's last deltas are packed into a signature, and a
 * pattern table counts the deltas that have followed each signature. Prefetching walks the likeliest path for as long
 * as the product of its probabilities, scaled at each step by the measured accuracy, stays above a threshold. A path
 * that leaves its page is remembered, so that the next page starts with its signature. Confidences are percentages. */
#include "base/random.h"
#include "base/util.h"
#include "cache/prefetch/registry.h"

enum { PAGES, PATTERNS, FILTER_SIZE, THRESHOLD };
enum { LOOKAHEADS, PAGES_INHERITED };
enum {
    SIGNATURE_MASK = (1 << 12) - 1,
    SIGNATURE_SHIFT = 3,
    DELTA_SIGN = 1 << 6,
    DELTAS = 4,
    PAGE_WAYS = 4,
    CROSSINGS = 8,
    COUNT_MAX = 15,
    ACCURACY_COUNT_MAX = 1023,
    MAX_DEPTH = 64,
    CERTAIN = 100,
};

static const struct strata_setting settings[] = {
    [PAGES] = {"pages", 256, PAGE_WAYS, 65536, "entries", "Pages in the signature table, a power of two"},
    [PATTERNS] = {"patterns", 512, 1, 4096, "entries", "Signatures in the pattern table, a power of two"},
    [FILTER_SIZE] = {"filter_size", 1024, 1, 65536, "entries", "Recent prefetches remembered, a power of two"},
    [THRESHOLD] = {"threshold", 25, 1, CERTAIN, "percent", "The least confidence at which a line is fetched"},
    {0},
};

static const struct strata_counter counters[] = {
    [LOOKAHEADS] = {"lookaheads", "steps", "Steps that SPP took along predicted paths"},
    [PAGES_INHERITED] = {"pages_inherited", "pages", "New pages that took a signature from a path that led into them"},
    {0},
};

struct page {
    uint64_t line; /* the last one accessed */
    uint64_t used; /* 0 when free */
    uint32_t signature;
};

struct pattern {
    int32_t deltas[DELTAS];
    uint8_t counts[DELTAS], total;
};

struct crossing {
    uint64_t offset;    /* where it enters the next page */
    uint32_t signature; /* once it has */
    uint32_t confidence;
};

struct filter_entry {
    uint64_t line; /* plus one */
    bool useful;
};

/* The three tables follow it. */
struct spp {
    uint64_t clock;
    uint32_t issued, useful;
    struct crossing crossings[CROSSINGS];
};

static struct page *pages_of(const struct strata_context *context) {
    return (struct page *)((struct spp *)context->state + 1);
}

static struct filter_entry *filter_of(const struct strata_context *context) {
    return (struct filter_entry *)(pages_of(context) + context->settings[PAGES]);
}

static struct filter_entry *filter_slot(const struct strata_context *context, uint64_t line) {
    return filter_of(context) + (mix64(line) & (context->settings[FILTER_SIZE] - 1));
}

static struct pattern *pattern_of(const struct strata_context *context, uint32_t signature) {
    struct pattern *patterns = (struct pattern *)(filter_of(context) + context->settings[FILTER_SIZE]);
    return patterns + (mix64(signature) & (context->settings[PATTERNS] - 1));
}

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    const uint64_t *size = context->settings;
    sizes->state = sizeof(struct spp) + size[PAGES] * sizeof(struct page) +
                   size[FILTER_SIZE] * sizeof(struct filter_entry) + size[PATTERNS] * sizeof(struct pattern);
    return is_power_of_two(size[PAGES]) && is_power_of_two(size[PATTERNS]) && is_power_of_two(size[FILTER_SIZE])
               ? NULL
               : "pages, patterns and filter_size must be powers of two";
}

/* Deltas enter as sign and magnitude. */
static uint32_t extend(uint32_t signature, int32_t delta) {
    return (signature << SIGNATURE_SHIFT ^ (delta < 0 ? DELTA_SIGN - delta : delta)) & SIGNATURE_MASK;
}

static void count_delta(struct pattern *pattern, int32_t delta) {
    int slot = 0;
    for (int i = 0; i < DELTAS && pattern->deltas[slot] != delta; i++)
        slot = pattern->deltas[i] == delta || pattern->counts[i] < pattern->counts[slot] ? i : slot;
    pattern->counts[slot] = pattern->deltas[slot] == delta ? pattern->counts[slot] + 1 : 1;
    pattern->deltas[slot] = delta;
    if (++pattern->total <= COUNT_MAX)
        return;
    pattern->total /= 2;
    for (int i = 0; i < DELTAS; i++)
        pattern->counts[i] /= 2;
}

static void remember_crossing(struct spp *spp, struct crossing crossing) {
    struct crossing *slot = spp->crossings;
    for (struct crossing *at = slot; at < spp->crossings + CROSSINGS; at++) {
        if (at->confidence && at->offset == crossing.offset && at->signature == crossing.signature) {
            slot = at;
            break;
        }
        slot = at->confidence < slot->confidence ? at : slot;
    }
    *slot = crossing;
}

/* A crossing is used up, or it would mislead a later page that starts at the same offset. */
static uint32_t inherited_signature(const struct strata_context *context, uint64_t line) {
    struct spp *spp = context->state;
    struct crossing none = {0}, *best = &none;
    for (struct crossing *at = spp->crossings; at < spp->crossings + CROSSINGS; at++)
        if (at->offset == (line & (lines_per_page(context) - 1)) && at->confidence > best->confidence)
            best = at;
    context->counters[PAGES_INHERITED] += best != &none;
    best->confidence = 0;
    return best->signature;
}

/* Returns the page's new signature, or 0 if there is nothing to predict from. */
static uint32_t follow_page(const struct strata_context *context, uint64_t line) {
    struct spp *spp = context->state;
    uint64_t set = mix64(line / lines_per_page(context)) & (context->settings[PAGES] / PAGE_WAYS - 1);
    struct page *ways = pages_of(context) + set * PAGE_WAYS, *oldest = ways;
    for (struct page *page = ways; page < ways + PAGE_WAYS; page++) {
        if (page->used && in_same_page(context, page->line, line)) {
            int32_t delta = (int32_t)(line - page->line);
            if (delta && page->signature)
                count_delta(pattern_of(context, page->signature), delta);
            *page = (struct page){line, ++spp->clock, delta ? extend(page->signature, delta) : page->signature};
            return delta ? page->signature : 0;
        }
        oldest = page->used < oldest->used ? page : oldest;
    }
    *oldest = (struct page){line, ++spp->clock, inherited_signature(context, line)};
    return oldest->signature;
}

static bool passes_filter(const struct strata_context *context, uint64_t line) {
    struct spp *spp = context->state;
    struct filter_entry *entry = filter_slot(context, line);
    if (entry->line == line + 1)
        return false;
    *entry = (struct filter_entry){.line = line + 1};
    if (++spp->issued > ACCURACY_COUNT_MAX) {
        spp->issued /= 2;
        spp->useful /= 2;
    }
    return true;
}

/* Hardware clears an entry when its line is evicted. A miss on a line that was used before shows that it was. */
static void note_demand(const struct strata_context *context, const struct strata_access *access) {
    struct spp *spp = context->state;
    struct filter_entry *entry = filter_slot(context, access->line);
    if (entry->line != access->line + 1)
        return;
    spp->useful += !entry->useful && spp->useful < spp->issued;
    entry->line = entry->useful && !access->hit ? 0 : entry->line;
    entry->useful = true;
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    struct spp *spp = context->state;
    note_demand(context, access);
    uint32_t signature = follow_page(context, access->line), path = CERTAIN, count = 0;
    uint32_t accuracy = spp->issued ? CERTAIN * spp->useful / spp->issued : 0;
    uint64_t base = access->line;
    for (int depth = 0; signature && path >= context->settings[THRESHOLD] && depth < MAX_DEPTH; depth++) {
        const struct pattern *pattern = pattern_of(context, signature);
        uint32_t best = 0;
        int32_t step = 0;
        for (int i = 0; i < DELTAS && pattern->total && count < STRATA_MAX_PREFETCHES; i++) {
            if (path * pattern->counts[i] < (uint32_t)context->settings[THRESHOLD] * pattern->total)
                continue;
            uint32_t confidence = path * pattern->counts[i] / pattern->total;
            uint64_t line = base + pattern->deltas[i];
            if (!in_same_page(context, line, access->line)) {
                remember_crossing(spp, (struct crossing){line & (lines_per_page(context) - 1),
                                                         extend(signature, pattern->deltas[i]), confidence});
                continue;
            }
            if (passes_filter(context, line))
                lines[count++] = line;
            step = confidence > best ? pattern->deltas[i] : step;
            best = max_u64(best, confidence);
        }
        context->counters[LOOKAHEADS] += best > 0;
        base += step;
        signature = extend(signature, step);
        path = best * accuracy / CERTAIN;
    }
    return count;
}

const struct strata_prefetcher prefetcher_spp = {
    .policy = {PREFETCHER_NAMED("spp"), .summary = "Walk each page's likeliest path of deltas while confident",
               .settings = settings, .counters = counters, .plan = plan},
    .on_access = on_access,
};
