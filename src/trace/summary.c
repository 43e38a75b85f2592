#include "trace/summary.h"

#include "base/map.h"

static const struct stat_counter counters[] = {
#define COUNT(field, name, ...) {name, offsetof(struct trace_summary, field), 1, __VA_ARGS__},
#include "trace/summary.def"
#undef COUNT
    {0},
};

const struct stat_table trace_summary_stats = {.counters = counters, .bytes = sizeof(struct trace_summary)};

enum { LINE_BYTES = 64, LINES_PER_PAGE = 64, RECENT_LINES = 1024 };

struct footprint {
    struct map lines_by_page;      /* a bit for each line */
    uint64_t recent[RECENT_LINES]; /* line numbers plus 1 that are already in the map */
};

struct summariser {
    struct trace_sink sink;
    const struct trace_info *info;
    struct trace_summary *summary;
    struct footprint data, code;
    bool thread_seen[TRACE_MAX_THREADS];
};

static ALWAYS_INLINE void touch(struct footprint *footprint, uint64_t address, unsigned size) {
    uint64_t line = address / LINE_BYTES, last = line + (address % LINE_BYTES + size - (size > 0)) / LINE_BYTES;
    do {
        if (footprint->recent[line % RECENT_LINES] != line + 1)
            *map_at(&footprint->lines_by_page, line / LINES_PER_PAGE) |= UINT64_C(1) << line % LINES_PER_PAGE;
        footprint->recent[line % RECENT_LINES] = line + 1;
    } while (line++ < last);
}

static void measure(const struct footprint *footprint, uint64_t *bytes, uint64_t *pages) {
    struct map_slot page;
    for (size_t cursor = 0; map_next(&footprint->lines_by_page, &cursor, &page); ++*pages)
        *bytes += (uint64_t)__builtin_popcountll(page.value) * LINE_BYTES;
}

static void add_access(struct summariser *summariser, struct operand operand, uint64_t address) {
    struct trace_summary *summary = summariser->summary;
    if (operand.kind == ACCESS_CLEAN || operand.kind == ACCESS_INVALIDATE) {
        summary->maintenance++;
        return;
    }
    bool loads = access_loads(operand.kind), stores = access_stores(operand.kind);
    summary->loads += loads;
    summary->stores += stores;
    summary->loaded_bytes += loads ? operand.size : 0;
    summary->stored_bytes += stores ? operand.size : 0;
    summary->prefetches += operand.kind == ACCESS_PREFETCH;
    touch(&summariser->data, address, operand.size);
}

static void add_instructions(struct summariser *summariser, const struct block *block) {
    struct trace_summary *summary = summariser->summary;
    enum branch_kind branch = block->code[block->length - 1].branch;
    summary->instructions += block->length;
    summary->branches[branch]++;
    summary->all_branches += branch != BRANCH_NONE;
    summary->conditional_taken += branch == BRANCH_CONDITIONAL && block->taken;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        summary->classes[record->op]++;
        summary->undecoded += (record->flags & INSTRUCTION_UNDECODED) != 0;
        if (summariser->info->facts & TRACE_HAS_PCS)
            touch(&summariser->code, record->pc, record->length);
    }
}

static bool add_batch(struct trace_sink *sink, const struct batch *batch, struct error *error) {
    (void)error;
    struct summariser *summariser = CONTAINER_OF(sink, struct summariser, sink);
    struct trace_summary *summary = summariser->summary;
    const uint64_t *address = batch->addresses;
    for (size_t index = 0; index < batch->block_count; index++) {
        const struct block *block = &batch->blocks[index];
        summary->records += block->length;
        summary->thread_units[batch->thread] += trace_units(summariser->info, block);
        if (!block_is_bare(block))
            add_instructions(summariser, block);
        for (const struct instruction *record = block->code; record < block->code + block->length; record++)
            for (unsigned i = 0; i < record->operand_count; i++)
                add_access(summariser, record->operands[i], *address++);
    }
    summary->markers[batch->marker.kind]++;
    if (batch->block_count || batch->marker.kind > MARKER_END) {
        summary->threads += !summariser->thread_seen[batch->thread];
        summariser->thread_seen[batch->thread] = true;
    }
    return true;
}

static bool finish(struct trace_sink *sink, const struct symbols *symbols, struct error *error) {
    (void)error;
    struct summariser *summariser = CONTAINER_OF(sink, struct summariser, sink);
    struct trace_summary *summary = summariser->summary;
    measure(&summariser->data, &summary->data_bytes, &summary->data_pages);
    measure(&summariser->code, &summary->code_bytes, &summary->code_pages);
    if (symbols) {
        summary->functions = symbols->functions.count;
        summary->objects = symbols->objects.count;
        summary->line_rows = symbols->line_count;
    }
    return true;
}

bool trace_summarise(struct trace_source *source, struct trace_summary *summary, trace_copy_watcher *watcher,
                     void *context, struct error *error) {
    static const struct trace_sink_ops ops = {.write = add_batch, .finish = finish};
    struct summariser summariser = {.sink.ops = &ops, .info = &source->info, .summary = summary};
    *summary = (struct trace_summary){0};
    bool done = trace_copy(source, &summariser.sink, watcher, context, error);
    map_free(&summariser.data.lines_by_page);
    map_free(&summariser.code.lines_by_page);
    return done;
}
