#include "analysis/profile/tally.h"

#include "base/memory.h"

#include <stdlib.h>

static const uint8_t cost_of_column[COLUMN_COUNT] = {
    [COLUMN_INSTRUCTIONS] = COST_INSTRUCTIONS,
    [COLUMN_LOADS] = COST_LOADS,
    [COLUMN_STORES] = COST_STORES,
    [COLUMN_LOAD_CYCLES] = COST_LOAD_CYCLES,
    [COLUMN_BASE] = COST_STALLS + STALL_BASE,
    [COLUMN_FETCH] = COST_STALLS + STALL_FETCH,
    [COLUMN_DISPATCH] = COST_STALLS + STALL_DISPATCH,
    [COLUMN_DEPENDENCE] = COST_STALLS + STALL_DEPENDENCE,
    [COLUMN_UNITS] = COST_STALLS + STALL_UNITS,
    [COLUMN_FIRST_LEVEL] = COST_STALLS + STALL_LEVEL,
};

static uint32_t add_site(struct program_tally *tally, uint64_t pc) {
    const struct symbol *symbol = symbols_find(&tally->symbols.functions, pc);
    APPEND(tally->sites, tally->site_count, tally->site_capacity) =
        (struct site){.pc = pc, .function = symbol ? symbol->start : FUNCTION_UNKNOWN};
    key_index_add(&tally->site_of_pc, tally->sites, sizeof *tally->sites, tally->site_count);
    return (uint32_t)tally->site_count - 1;
}

void tally_init(struct program_tally *tally, const struct symbols *symbols, uint64_t shares_per_slot) {
    *tally =
        (struct program_tally){.shares_per_slot = shares_per_slot, .hints = allocate(SITE_HINTS, sizeof *tally->hints)};
    add_site(tally, UINT64_MAX);
    if (symbols)
        tally->symbols = symbols_copy(symbols);
    APPEND(tally->nodes, tally->node_count, tally->node_capacity) = (struct call_node){.function = FUNCTION_UNKNOWN};
    key_index_add(&tally->node_of_call, tally->nodes, sizeof *tally->nodes, tally->node_count);
}

void tally_free_costs(struct program_tally *tally) {
    free(tally->lists.cells);
    free(tally->sites);
    free(tally->hints);
    free(tally->objects);
    key_index_free(&tally->site_of_pc);
    key_index_free(&tally->object_of_key);
    tally->lists = (struct cost_lists){0};
    tally->sites = NULL;
    tally->hints = NULL;
    tally->objects = NULL;
}

void tally_free(struct program_tally *tally) {
    tally_free_costs(tally);
    symbols_free(&tally->symbols);
    free(tally->nodes);
    key_index_free(&tally->node_of_call);
    *tally = (struct program_tally){0};
}

uint32_t tally_find_site(struct program_tally *tally, uint64_t pc) {
    uint32_t site = key_index_find(&tally->site_of_pc, tally->sites, sizeof *tally->sites, pc);
    return tally->hints[hint_of(pc)] = site == KEY_ABSENT ? add_site(tally, pc) : site;
}

struct data_object *tally_object(struct program_tally *tally, uint64_t key) {
    uint32_t place = key_index_find(&tally->object_of_key, tally->objects, sizeof *tally->objects, key);
    if (place != KEY_ABSENT)
        return &tally->objects[place];
    APPEND(tally->objects, tally->object_count, tally->object_capacity) = (struct data_object){.key = key};
    key_index_add(&tally->object_of_key, tally->objects, sizeof *tally->objects, tally->object_count);
    return &tally->objects[tally->object_count - 1];
}

struct data_object *tally_object_at(struct program_tally *tally, uint64_t address) {
    const struct symbol_array *objects = &tally->symbols.objects;
    const struct symbol *symbol = tally->last_object;
    /* Of symbols that overlap, a search finds the one that starts last. */
    if (symbol && address - symbol->start < symbol->size &&
        (symbol + 1 == objects->items + objects->count || address < symbol[1].start))
        return &tally->objects[tally->last_place];
    symbol = tally->last_object = symbols_find(objects, address);
    struct data_object *object =
        tally_object(tally, symbol ? OBJECT_SYMBOLS + (uint64_t)(symbol - objects->items) : OBJECT_OTHER);
    tally->last_place = (size_t)(object - tally->objects);
    return object;
}

static uint64_t weight_of(const struct program_tally *tally, enum column column) {
    return cost_of_column[column] >= COST_STALLS ? tally->shares_per_slot : 1;
}

void tally_spill(struct program_tally *tally, struct site *site, enum column column, uint64_t amount) {
    cost_list_add(&tally->lists, &site->costs, cost_of_column[column],
                  (site->columns[column] + amount) * weight_of(tally, column));
    site->columns[column] = 0;
}

struct costs tally_site_costs(const struct program_tally *tally, const struct site *site) {
    struct costs costs = cost_list_read(&tally->lists, site->costs);
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        costs.of[cost_of_column[column]] += site->columns[column] * weight_of(tally, column);
    return costs;
}
