/* Reads a finished profile. Names are looked up when a row is shown, so that rows stay small. */
#include "analysis/profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>

struct costs profile_row_costs(const struct profile *profile, const struct profile_row *row) {
    struct costs costs = {0};
    costs_add_packed(&costs, &profile->packed, row->costs);
    return costs;
}

static void locate_code(const struct symbols *symbols, const struct profile_row *row, struct location *at) {
    const struct symbol *symbol = symbols_find(&symbols->functions, row->owner);
    const struct line_row *line = symbols_find_line(symbols, row->pc), *first = symbols_find_line(symbols, row->owner);
    if (symbol) {
        at->name = symbols_name(symbols, symbol->name);
        at->module = symbols_name(symbols, symbol->module);
    } else {
        snprintf(at->address, sizeof at->address, "0x%" PRIx64, row->owner);
        at->name = at->address;
    }
    if (line) {
        at->file = symbols_name(symbols, line->file);
        at->source = symbols_find_source(symbols, line->file);
        at->line = line->line;
    }
    if (first)
        at->function_file = symbols_name(symbols, first->file);
}

static void locate_data(const struct symbols *symbols, const struct profile_row *row, struct location *at) {
    if (row->owner < OBJECT_SYMBOLS) {
        at->name = row->owner == OBJECT_CODE ? "[code]" : "[other]";
        return;
    }
    const struct symbol *symbol = &symbols->objects.items[row->owner - OBJECT_SYMBOLS];
    at->name = symbols_name(symbols, symbol->name);
    at->module = symbols_name(symbols, symbol->module);
}

void profile_locate(const struct profile *profile, enum profile_view view, const struct profile_row *row,
                    struct location *at) {
    *at = (struct location){.module = "", .file = "", .function_file = ""};
    (view == VIEW_DATA ? locate_data : locate_code)(&profile->symbols[row->input], row, at);
}

void profile_free(struct profile *profile) {
    for (unsigned cost = 0; cost < COST_COUNT; cost++)
        free(profile->cost_names[cost]);
    for (unsigned view = 0; view < VIEW_COUNT; view++)
        free(profile->views[view].items);
    for (size_t input = 0; input < profile->input_count; input++)
        symbols_free(&profile->symbols[input]);
    free(profile->symbols);
    free(profile->packed.bytes);
    free(profile->paths);
    *profile = (struct profile){0};
}
