/* Turns tallies into a profile: whole cycles, names, and the rows of each view. */
#include "analysis/profile/tally.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Shares out a whole number by weights, so that the parts sum to it exactly. */
struct apportioner {
    uint64_t whole, all_weight;
    uint64_t weight, given; /* so far */
};

static uint64_t apportion(struct apportioner *by, uint64_t weight) {
    if (!weight)
        return 0;
    uint64_t before = by->given;
    by->weight += weight;
    by->given = (uint64_t)(((unsigned __int128)by->whole * by->weight + by->all_weight / 2) / by->all_weight);
    return by->given - before;
}

/* Rows by a key of their own. */
struct row_index {
    struct map places; /* plus one */
    struct map sums;   /* for a row of several instructions: the place in `owned` of its costs, plus one */
};

struct assembly {
    struct profile *profile;
    struct program_tally *tally;
    uint32_t input;
    struct map unnamed;             /* by address: the index of a made-up name */
    struct row_index function_rows; /* by address */
};

static void *keep(struct profile *profile, void *memory) {
    return APPEND(profile->owned, profile->owned_count, profile->owned_capacity) = memory;
}

static struct location locate(struct assembly *assembly, uint64_t function, uint64_t pc) {
    const struct symbols *symbols = &assembly->tally->symbols;
    const struct symbol *symbol = symbols_find(&symbols->functions, function);
    const struct line_row *line = symbols_find_line(symbols, pc), *first = symbols_find_line(symbols, function);
    struct location at = {.module = symbol ? symbols_name(symbols, symbol->module) : "",
                          .file = line ? symbols_name(symbols, line->file) : "",
                          .function_file = first ? symbols_name(symbols, first->file) : "",
                          .pc = pc,
                          .line = line ? line->line : 0,
                          .input = assembly->input};
    if (!symbol && !map_find(&assembly->unnamed, function)) {
        *map_insert(&assembly->unnamed, function) = assembly->profile->owned_count;
        keep(assembly->profile, text_format("0x%" PRIx64, function));
    }
    at.name = symbol ? symbols_name(symbols, symbol->name)
                     : assembly->profile->owned[*map_find(&assembly->unnamed, function)];
    return at;
}

static void add_row(struct profile_rows *rows, struct location at, const struct costs *costs) {
    APPEND(rows->items, rows->count, rows->capacity) = (struct profile_row){at, costs};
}

static struct costs sum_of(const struct costs *rows, size_t count) {
    struct costs sum = {0};
    for (size_t i = 0; i < count; i++)
        costs_add(&sum, &rows[i]);
    return sum;
}

/* Gives out each cause's cycles in proportion to the rows' shares of that cause. */
static void share_out_causes(struct costs *rows, size_t count, const struct costs *shares, const struct costs *cycles) {
    struct apportioner by[COST_CYCLES];
    for (unsigned cost = COST_STALLS; cost < COST_CYCLES; cost++)
        by[cost] = (struct apportioner){.whole = cycles->of[cost], .all_weight = shares->of[cost]};
    for (size_t i = 0; i < count; i++)
        for (unsigned cost = COST_STALLS; cost < COST_CYCLES; cost++)
            rows[i].of[COST_CYCLES] += rows[i].of[cost] = apportion(&by[cost], rows[i].of[cost]);
}

/* First among the causes, so that each cause's total is right too. */
static void turn_shares_into_cycles(struct program_tally *tally, uint64_t all_cycles) {
    struct costs shares = {0}, cycles = {0}, data_shares = sum_of(tally->objects, tally->object_count);
    for (uint32_t i = 0; i < tally->site_count; i++)
        costs_add(&shares, &tally->costs[i]);
    struct apportioner by = {.whole = all_cycles};
    for (unsigned cost = COST_STALLS; cost < COST_CYCLES; cost++)
        by.all_weight += shares.of[cost];
    for (unsigned cost = COST_STALLS; cost < COST_CYCLES; cost++)
        cycles.of[cost] = apportion(&by, shares.of[cost]);
    share_out_causes(tally->costs, tally->site_count, &shares, &cycles);
    share_out_causes(tally->objects, tally->object_count, &data_shares, &cycles);
}

static void add_data(struct assembly *assembly) {
    const struct program_tally *tally = assembly->tally;
    const struct symbols *symbols = &tally->symbols;
    struct map_slot slot;
    for (size_t cursor = 0; map_next(&tally->object_of_key, &cursor, &slot);) {
        struct location at = {
            .name = slot.key == OBJECT_CODE ? "[code]" : "[other]", .module = "", .file = "", .input = assembly->input};
        if (slot.key >= OBJECT_SYMBOLS) {
            const struct symbol *symbol = &symbols->objects.items[slot.key - OBJECT_SYMBOLS];
            at.name = symbols_name(symbols, symbol->name);
            at.module = symbols_name(symbols, symbol->module);
            at.pc = symbol->start;
        }
        add_row(&assembly->profile->data, at, &tally->objects[slot.value - 1]);
    }
}

/* Adds the costs to the row that the key names, which the first of them creates. */
static void merge_row(struct profile *profile, struct profile_rows *rows, struct row_index *index, uint64_t key,
                      struct location at, const struct costs *costs) {
    uint64_t *place = map_at(&index->places, key);
    if (!*place) {
        add_row(rows, at, costs);
        *place = rows->count;
        return;
    }
    struct profile_row *row = &rows->items[*place - 1];
    uint64_t *sum = map_at(&index->sums, key);
    if (!*sum) {
        row->costs = keep(profile, memcpy(allocate(1, sizeof *costs), row->costs, sizeof *costs));
        *sum = profile->owned_count;
    }
    costs_add(profile->owned[*sum - 1], costs);
}

static void row_index_free(struct row_index *index) {
    map_free(&index->places);
    map_free(&index->sums);
}

static uint64_t line_key(const struct location *at, uint64_t function) {
    uint64_t key = mix64(at->line ? function + at->line : at->pc);
    for (const char *letter = at->file; *letter; letter++)
        key = key * 31 + (unsigned char)*letter;
    return mix64(key) + at->line;
}

static void add_code(struct assembly *assembly) {
    static const struct costs none;
    struct profile *profile = assembly->profile;
    struct row_index line_rows = {0};
    for (size_t i = 0; i < assembly->tally->site_count; i++) {
        const struct costs *costs = &assembly->tally->costs[i];
        uint64_t pc = assembly->tally->sites[i].pc, function = assembly->tally->functions[i];
        if (memcmp(costs, &none, sizeof none) == 0)
            continue;
        if (function == FUNCTION_UNKNOWN) /* it missed, and never committed */
            function = pc;
        struct location at = locate(assembly, function, pc);
        costs_add(&profile->total, costs);
        add_row(&profile->instructions, at, costs);
        merge_row(profile, &profile->lines, &line_rows, line_key(&at, function), at, costs);
        merge_row(profile, &profile->functions, &assembly->function_rows, function,
                  locate(assembly, function, function), costs);
    }
    row_index_free(&line_rows);
}

/* The tree knows instructions and cycles. A function's other costs are shared among its paths as its cycles are. */
static void share_among_paths(struct assembly *assembly, struct call_path *paths) {
    const struct program_tally *tally = assembly->tally;
    const struct profile_rows *functions = &assembly->profile->functions;
    struct apportioner *by = allocate(functions->count + 1, sizeof *by); /* the first is for functions with no costs */
    uint64_t *rows = allocate(tally->node_count, sizeof *rows);
    for (size_t i = 1; i < tally->node_count; i++)
        rows[i] = *map_at(&assembly->function_rows.places, tally->nodes[i].function);
    for (unsigned cost = 0; cost < COST_COUNT; cost++) {
        for (size_t row = 0; row < functions->count; row++)
            by[row + 1] = (struct apportioner){.whole = functions->items[row].costs->of[cost]};
        for (size_t i = 1; i < tally->node_count; i++)
            by[rows[i]].all_weight += cost == COST_INSTRUCTIONS ? tally->nodes[i].instructions : tally->nodes[i].shares;
        for (size_t i = 1; i < tally->node_count; i++)
            paths[i - 1].self.of[cost] = apportion(
                &by[rows[i]], cost == COST_INSTRUCTIONS ? tally->nodes[i].instructions : tally->nodes[i].shares);
    }
    free(rows);
    free(by);
}

static void add_paths(struct assembly *assembly) {
    struct profile *profile = assembly->profile;
    const struct program_tally *tally = assembly->tally;
    size_t first = profile->path_count;
    profile->path_count += tally->node_count - 1;
    profile->paths = reallocate(profile->paths, profile->path_count, sizeof *profile->paths);
    for (size_t i = 1; i < tally->node_count; i++) {
        const struct call_node *node = &tally->nodes[i];
        struct location callee = locate(assembly, node->function, node->function);
        profile->paths[first + i - 1] = (struct call_path){
            .caller = node->caller ? (uint32_t)(first + node->caller - 1) : NO_CALLER,
            .site = node->caller ? locate(assembly, tally->nodes[node->caller].function, node->site) : callee,
            .callee = callee,
            .calls = node->calls};
    }
    share_among_paths(assembly, profile->paths + first);
    for (size_t i = profile->path_count; i-- > first;) {
        struct call_path *path = &profile->paths[i];
        costs_add(&path->inclusive, &path->self);
        if (path->caller != NO_CALLER)
            costs_add(&profile->paths[path->caller].inclusive, &path->inclusive);
    }
}

static int by_cycles(const void *left, const void *right) {
    const struct profile_row *a = left, *b = right;
    if (a->costs->of[COST_CYCLES] != b->costs->of[COST_CYCLES])
        return a->costs->of[COST_CYCLES] > b->costs->of[COST_CYCLES] ? -1 : 1;
    if (a->at.input != b->at.input)
        return a->at.input < b->at.input ? -1 : 1;
    return a->at.pc != b->at.pc ? (a->at.pc < b->at.pc ? -1 : 1) : strcmp(a->at.name, b->at.name);
}

/* The rows point at these. */
static void take_over(struct profile *profile, struct program_tally *tally) {
    keep(profile, tally->costs);
    keep(profile, tally->objects);
    keep(profile, tally->symbols.strings);
    tally->costs = tally->objects = NULL;
    tally->symbols.strings = NULL;
}

void profile_assemble(struct profile *profile, struct program_tally *tallies, const uint64_t *cycles, size_t count,
                      bool with_call_paths) {
    for (uint32_t input = 0; input < count; input++) {
        struct assembly assembly = {.profile = profile, .tally = &tallies[input], .input = input};
        turn_shares_into_cycles(&tallies[input], cycles[input]);
        add_data(&assembly);
        add_code(&assembly);
        if (with_call_paths)
            add_paths(&assembly);
        map_free(&assembly.unnamed);
        row_index_free(&assembly.function_rows);
        take_over(profile, &tallies[input]);
    }
    struct profile_rows *views[] = {&profile->instructions, &profile->lines, &profile->functions, &profile->data};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (views[i]->count)
            qsort(views[i]->items, views[i]->count, sizeof *views[i]->items, by_cycles);
}

void profile_free(struct profile *profile) {
    for (unsigned cost = 0; cost < COST_COUNT; cost++)
        free(profile->cost_names[cost]);
    for (size_t i = 0; i < profile->owned_count; i++)
        free(profile->owned[i]);
    free(profile->owned);
    free(profile->instructions.items);
    free(profile->lines.items);
    free(profile->functions.items);
    free(profile->data.items);
    free(profile->paths);
    *profile = (struct profile){0};
}
