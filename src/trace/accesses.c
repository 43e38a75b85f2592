/* A source's accesses without its instructions. Only their kinds, addresses and times are kept. */
#include "trace/source.h"

#include "base/memory.h"

#include <stdlib.h>

struct accesses {
    struct trace_source source;
    struct trace_source *whole;
    struct instruction records[ACCESS_KIND_COUNT];
    struct block *blocks;
    size_t capacity;
};

static struct accesses *accesses_of(const struct trace_source *source) {
    return CONTAINER_OF(source, struct accesses, source);
}

static bool next_batch(struct trace_source *source, struct batch *batch, struct error *error) {
    struct accesses *view = accesses_of(source);
    if (!trace_next(view->whole, batch, error))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < batch->block_count; i++) {
        const struct block *block = &batch->blocks[i];
        const struct instruction *record = block->code + block->length;
        view->blocks = reserve(view->blocks, &view->capacity, count + block->address_count + 1, sizeof *view->blocks);
        /* From the end, as a long block's only access is mostly there. */
        for (size_t left = block->address_count; left;)
            for (unsigned operand = (--record)->operand_count; operand--;)
                view->blocks[count + --left] = (struct block){
                    .code = &view->records[record->operands[operand].kind], .address_count = 1, .length = 1};
        count += block->address_count;
    }
    batch->blocks = view->blocks;
    batch->block_count = count;
    return true;
}

static struct trace_ending pass_ending(const struct trace_source *source) {
    return trace_ending(accesses_of(source)->whole);
}

static bool verify(struct trace_source *source, struct error *error) {
    return trace_verify(accesses_of(source)->whole, error);
}

static double progress(const struct trace_source *source) {
    const struct trace_source *whole = accesses_of(source)->whole;
    return whole->ops->progress ? whole->ops->progress(whole) : 0;
}

static void close_view(struct trace_source *source) {
    struct accesses *view = accesses_of(source);
    trace_close(view->whole);
    free(view->blocks);
    free(view);
}

struct trace_source *trace_only_accesses(struct trace_source *whole) {
    static const struct trace_source_ops ops = {
        .next = next_batch, .verify = verify, .ending = pass_ending, .progress = progress, .close = close_view};
    if (!(whole->info.facts & TRACE_HAS_INSTRUCTIONS))
        return whole;
    struct accesses *view = allocate(1, sizeof *view);
    view->source = *whole;
    view->source.ops = &ops;
    view->source.info.facts &= TRACE_HAS_ADDRESSES | TRACE_HAS_TIMES | TRACE_IS_FILTERED;
    view->source.info.length = 0;
    view->whole = whole;
    for (unsigned kind = 0; kind < ACCESS_KIND_COUNT; kind++)
        view->records[kind] = (struct instruction){
            .op = OP_MOVE, .flags = INSTRUCTION_BARE, .operand_count = 1, .operands = {{.kind = kind}}};
    return &view->source;
}
