#include "run/census.h"

#include "base/memory.h"

enum { LINE_BITS = 6, NEAR_LINES = 1 << 9, FAR_LINES = 1 << 15, PIECE = 256 };

/* Each holds the low bits of line numbers. */
struct tables {
    uint32_t near[NEAR_LINES], far[FAR_LINES];
    uint32_t missed[PIECE]; /* those that missed the near table, and have yet to try the far one */
};

struct census {
    struct trace_info info;
    struct window *windows;
    size_t window_count;
    size_t edges_passed; /* the end of the warm-up, then the start and the end of each window */
    uint64_t position, next_edge;
    struct signs total;
    struct tables code, data;
    uint64_t targets[PIECE]; /* of jumps that have yet to be looked up */
};

static void pass_edges(struct census *census) {
    while (census->position >= census->next_edge) {
        size_t edge = census->edges_passed++;
        struct window *window = census->windows + edge / 2;
        if (edge % 2) {
            window->signs = census->total;
            census->next_edge = window->start + window->length;
            continue;
        }
        if (edge)
            window[-1].signs = signs_since(census->total, window[-1].signs);
        else
            census->total = (struct signs){0};
        census->next_edge = edge / 2 < census->window_count ? window->start : UINT64_MAX;
    }
}

struct census *census_create(const struct trace_info *info, uint64_t warmup, struct window *windows, size_t count) {
    struct census *census = allocate(1, sizeof *census);
    census->info = *info;
    census->windows = windows;
    census->window_count = count;
    census->next_edge = warmup;
    pass_edges(census);
    return census;
}

/* `misses` has the near table's and then the far one's. The host takes no branch on whether a line is there. */
static void look_up(struct tables *tables, const uint64_t *addresses, size_t count, uint64_t misses[2]) {
    uint32_t *missed = tables->missed;
    for (size_t start = 0; start < count; start += PIECE) {
        size_t near = 0, far = 0, end = min_u64(count, start + PIECE);
        for (size_t i = start; i < end; i++) {
            uint32_t line = missed[near] = (uint32_t)(addresses[i] >> LINE_BITS);
            near += tables->near[line % NEAR_LINES] != line;
            tables->near[line % NEAR_LINES] = line;
        }
        for (size_t i = 0; i < near; i++) {
            far += tables->far[missed[i] % FAR_LINES] != missed[i];
            tables->far[missed[i] % FAR_LINES] = missed[i];
        }
        misses[0] += near;
        misses[1] += far;
    }
}

static void look_up_code(struct census *census, const uint64_t *targets, size_t count) {
    look_up(&census->code, targets, count, &census->total.of[SIGN_NEAR_CODE]);
}

static const uint64_t *look_up_data(struct census *census, const uint64_t *addresses, size_t count) {
    look_up(&census->data, addresses, count, &census->total.of[SIGN_NEAR_DATA]);
    return count ? addresses + count : addresses;
}

static const uint64_t *take_block_with_edge(struct census *census, const struct block *block,
                                            const uint64_t *addresses) {
    for (unsigned i = 0; i < block->length; i++) {
        addresses = look_up_data(census, addresses, block->code[i].operand_count);
        look_up_code(census, &block->target, i + 1 == block->length && block->taken);
        census->position += trace_units(&census->info, block) > 0;
        pass_edges(census);
    }
    return addresses;
}

void census_take(void *context, const struct batch *batch) {
    struct census *census = context;
    const uint64_t *addresses = batch->addresses;
    for (size_t next = 0; next < batch->block_count;) {
        uint64_t *targets = census->targets, room = census->next_edge - census->position;
        size_t jumps = 0, accesses = 0, end = min_u64(batch->block_count, next + PIECE);
        for (unsigned units; next < end && (units = trace_units(&census->info, &batch->blocks[next])) < room; next++) {
            const struct block *block = &batch->blocks[next];
            room -= units;
            accesses += block->address_count;
            targets[jumps] = block->target;
            jumps += block->taken;
        }
        census->position = census->next_edge - room;
        look_up_code(census, targets, jumps);
        addresses = look_up_data(census, addresses, accesses);
        if (next < end)
            addresses = take_block_with_edge(census, &batch->blocks[next++], addresses);
    }
}

struct signs census_total(const struct census *census) {
    return census->total;
}
