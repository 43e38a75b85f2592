#include "trace/summary.h"

#include "base/map.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static const struct stat_counter counters[] = {
#define COUNT(field, name, ...) {name, offsetof(struct trace_summary, field), 1, __VA_ARGS__},
#include "trace/summary.def"
#undef COUNT
    {0},
};

const struct stat_table trace_summary_stats = {.counters = counters, .bytes = sizeof(struct trace_summary)};

enum { LINE_BYTES = 64, LINES_PER_PAGE = 64, RECENT_LINES = 1024, KEPT_RECORDS_MAX = 1 << 18 };

struct footprint {
    struct map lines_by_page;      /* a bit for each line */
    uint64_t recent[RECENT_LINES]; /* line numbers plus 1 that are already in the map */
};

/* A block with an id is only counted as it runs, and its records are added once at the end. */
struct kept_block {
    uint64_t runs;
    struct instruction *code; /* NULL until it is kept */
    struct operand *operands;
    uint8_t length;
};

struct summariser {
    struct trace_sink sink;
    const struct trace_info *info;
    struct trace_summary *summary;
    struct footprint data, code;
    struct kept_block *kept; /* by id */
    size_t kept_capacity, kept_records;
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

static bool is_maintenance(struct operand operand) {
    return operand.kind == ACCESS_CLEAN || operand.kind == ACCESS_INVALIDATE;
}

static ALWAYS_INLINE void add_operand(struct trace_summary *summary, struct operand operand, uint64_t runs) {
    uint64_t loads = access_loads(operand.kind) * runs, stores = access_stores(operand.kind) * runs;
    summary->loads += loads;
    summary->stores += stores;
    summary->loaded_bytes += loads * operand.size;
    summary->stored_bytes += stores * operand.size;
    summary->prefetches += (operand.kind == ACCESS_PREFETCH) * runs;
    summary->maintenance += is_maintenance(operand) * runs;
}

/* All but the addresses. */
static ALWAYS_INLINE void add_record(struct summariser *summariser, const struct instruction *record, uint64_t runs) {
    struct trace_summary *summary = summariser->summary;
    for (unsigned i = 0; i < record->operand_count; i++)
        add_operand(summary, record->operands[i], runs);
    if (record->flags & INSTRUCTION_BARE)
        return;
    summary->classes[record->op] += runs;
    summary->undecoded += record->flags & INSTRUCTION_UNDECODED ? runs : 0;
    if (summariser->info->facts & TRACE_HAS_PCS)
        touch(&summariser->code, record->pc, record->length);
}

static ALWAYS_INLINE void add_address(struct summariser *summariser, struct operand operand, uint64_t address) {
    if (LIKELY(!is_maintenance(operand)))
        touch(&summariser->data, address, operand.size);
}

/* Returns NULL once there is no more room. */
static NEVER_INLINE struct kept_block *keep(struct summariser *summariser, const struct block *block) {
    if (block->id >= KEPT_RECORDS_MAX || summariser->kept_records >= KEPT_RECORDS_MAX)
        return NULL;
    size_t old = summariser->kept_capacity;
    summariser->kept = reserve(summariser->kept, &summariser->kept_capacity, block->id + 1, sizeof *summariser->kept);
    memset(summariser->kept + old, 0, (summariser->kept_capacity - old) * sizeof *summariser->kept);
    struct kept_block *kept = &summariser->kept[block->id];
    summariser->kept_records += kept->length = block->length;
    kept->code = memcpy(allocate(block->length, sizeof *kept->code), block->code, block->length * sizeof *kept->code);
    struct operand *operand = kept->operands = allocate(block->address_count + 1, sizeof *operand);
    for (const struct instruction *record = block->code; record < block->code + block->length; record++)
        operand = mempcpy(operand, record->operands, record->operand_count * sizeof *operand);
    return kept;
}

static ALWAYS_INLINE void add_block(struct summariser *summariser, const struct block *block, const uint64_t *address) {
    struct kept_block *kept = NULL;
    if (block->id) {
        bool known = block->id < summariser->kept_capacity && summariser->kept[block->id].code;
        kept = LIKELY(known) ? &summariser->kept[block->id] : keep(summariser, block);
    }
    if (kept) {
        kept->runs++;
        for (unsigned i = 0; i < block->address_count; i++)
            add_address(summariser, kept->operands[i], address[i]);
        return;
    }
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        add_record(summariser, record, 1);
        for (unsigned i = 0; i < record->operand_count; i++)
            add_address(summariser, record->operands[i], *address++);
    }
}

static void add_flow(struct trace_summary *summary, const struct block *block) {
    enum branch_kind branch = block->code[block->length - 1].branch;
    summary->instructions += block->length;
    summary->branches[branch]++;
    summary->all_branches += branch != BRANCH_NONE;
    summary->conditional_taken += (branch == BRANCH_CONDITIONAL) & block->taken;
}

static bool add_batch(struct trace_sink *sink, const struct batch *batch, struct error *error) {
    (void)error;
    struct summariser *summariser = CONTAINER_OF(sink, struct summariser, sink);
    struct trace_summary *summary = summariser->summary;
    const uint64_t *addresses = batch->addresses;
    for (size_t index = 0; index < batch->block_count; index++) {
        const struct block *block = &batch->blocks[index];
        summary->records += block->length;
        summary->thread_units[batch->thread] += trace_units(summariser->info, block);
        if (!block_is_bare(block))
            add_flow(summary, block);
        add_block(summariser, block, addresses);
        addresses += block->address_count;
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
    for (size_t id = 0; id < summariser->kept_capacity; id++)
        for (unsigned i = 0; i < summariser->kept[id].length; i++)
            add_record(summariser, &summariser->kept[id].code[i], summariser->kept[id].runs);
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
    for (size_t id = 0; id < summariser.kept_capacity; id++) {
        free(summariser.kept[id].code);
        free(summariser.kept[id].operands);
    }
    free(summariser.kept);
    map_free(&summariser.data.lines_by_page);
    map_free(&summariser.code.lines_by_page);
    return done;
}
