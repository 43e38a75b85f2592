#include "analysis/profile/tally.h"

#include "base/memory.h"

#include <stdlib.h>

static uint32_t add_site(struct program_tally *tally, uint64_t pc, uint64_t function) {
    size_t index = tally->site_count, room = tally->site_capacity;
    APPEND(tally->sites, tally->site_count, tally->site_capacity) = (struct site){.pc = pc};
    if (room != tally->site_capacity) {
        tally->costs = reallocate(tally->costs, tally->site_capacity, sizeof *tally->costs);
        tally->functions = reallocate(tally->functions, tally->site_capacity, sizeof *tally->functions);
    }
    tally->costs[index] = (struct costs){0};
    tally->functions[index] = function;
    return (uint32_t)index;
}

void tally_init(struct program_tally *tally, const struct symbols *symbols) {
    *tally = (struct program_tally){.hints = allocate(SITE_HINTS, sizeof *tally->hints)};
    if (symbols)
        tally->symbols = symbols_copy(symbols);
    add_site(tally, UINT64_MAX, FUNCTION_UNKNOWN);
    APPEND(tally->nodes, tally->node_count, tally->node_capacity) = (struct call_node){.function = FUNCTION_UNKNOWN};
}

void tally_free(struct program_tally *tally) {
    symbols_free(&tally->symbols);
    free(tally->sites);
    free(tally->costs);
    free(tally->functions);
    free(tally->hints);
    free(tally->objects);
    free(tally->nodes);
    map_free(&tally->site_of_pc);
    map_free(&tally->object_of_key);
    map_free(&tally->node_of_call);
}

uint32_t tally_site(struct program_tally *tally, uint64_t pc) {
    uint32_t hinted = tally->hints[hint_of(pc)];
    if (tally->sites[hinted].pc == pc)
        return hinted;
    uint64_t *index = map_at(&tally->site_of_pc, pc);
    if (!*index) {
        const struct symbol *symbol = symbols_find(&tally->symbols.functions, pc);
        *index = add_site(tally, pc, symbol ? symbol->start : FUNCTION_UNKNOWN);
    }
    return tally->hints[hint_of(pc)] = (uint32_t)*index;
}

struct costs *tally_object(struct program_tally *tally, uint64_t key) {
    uint64_t *place = map_at(&tally->object_of_key, key);
    if (!*place) {
        APPEND(tally->objects, tally->object_count, tally->object_capacity) = (struct costs){0};
        *place = tally->object_count;
    }
    return &tally->objects[*place - 1];
}

struct costs *tally_object_at(struct program_tally *tally, uint64_t address) {
    const struct symbol_array *objects = &tally->symbols.objects;
    const struct symbol *symbol = tally->last_object;
    /* Of symbols that overlap, a search finds the one that starts last. */
    if (symbol && address - symbol->start < symbol->size &&
        (symbol + 1 == objects->items + objects->count || address < symbol[1].start))
        return &tally->objects[tally->last_place];
    symbol = tally->last_object = symbols_find(objects, address);
    struct costs *costs =
        tally_object(tally, symbol ? OBJECT_SYMBOLS + (uint64_t)(symbol - objects->items) : OBJECT_OTHER);
    tally->last_place = (size_t)(costs - tally->objects);
    return costs;
}
