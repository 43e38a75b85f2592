/* Call paths for other tools: the callgrind format, and folded stacks. */
#include "base/memory.h"
#include "report/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Viewers sort by the first event, so cycles lead. Events that never happened are left out. */
struct events {
    unsigned costs[COST_COUNT], count;
};

static struct events events_of(const struct profile *profile) {
    struct events events = {{COST_CYCLES}, 1};
    for (unsigned cost = 0; cost < COST_COUNT; cost++)
        if (cost != COST_CYCLES && profile->cost_names[cost] && profile->total.of[cost])
            events.costs[events.count++] = cost;
    return events;
}

static void print_costs(const struct events *events, const struct costs *costs, FILE *stream) {
    for (unsigned i = 0; i < events->count; i++)
        fprintf(stream, " %" PRIu64, costs->of[events->costs[i]]);
    fputc('\n', stream);
}

/* A leading "(1)" would be read as a reference to an earlier name, so a name that starts so is set apart. */
static void print_name(const char *key, const char *name, FILE *stream) {
    fprintf(stream, "%s=%s", key, name[0] == '(' && name[1] >= '0' && name[1] <= '9' ? "_" : "");
    report_plain_name(*name ? name : "???", "", stream);
    fputc('\n', stream);
}

static void print_function(const struct location *at, const struct location *last, FILE *stream) {
    bool same_function = last && last->name == at->name;
    if (!same_function) {
        print_name("ob", at->module, stream);
        print_name("fl", at->function_file, stream);
        print_name("fn", at->name, stream);
    }
    if (strcmp(at->file, same_function ? last->file : at->function_file) != 0)
        print_name("fi", at->file, stream);
}

static int by_address(const void *left, const void *right, void *rows) {
    const struct location *a = &((const struct profile_row *)rows)[*(const size_t *)left].at;
    const struct location *b = &((const struct profile_row *)rows)[*(const size_t *)right].at;
    return a->input != b->input ? (a->input < b->input ? -1 : 1) : (a->pc > b->pc) - (a->pc < b->pc);
}

static void print_instructions(const struct profile_rows *rows, const struct events *events, FILE *stream) {
    size_t *order = allocate(rows->count, sizeof *order);
    for (size_t i = 0; i < rows->count; i++)
        order[i] = i;
    qsort_r(order, rows->count, sizeof *order, by_address, rows->items);
    for (size_t i = 0; i < rows->count; i++) {
        const struct profile_row *row = &rows->items[order[i]];
        print_function(&row->at, i ? &rows->items[order[i - 1]].at : NULL, stream);
        fprintf(stream, "0x%" PRIx64 " %u", row->at.pc, row->at.line);
        print_costs(events, row->costs, stream);
    }
    free(order);
}

void report_callgrind(const struct profile *profile, const char *command, FILE *stream) {
    struct events events = events_of(profile);
    fputs("# callgrind format\nversion: 1\ncreator: strata " STRATA_VERSION "\ncmd: ", stream);
    report_plain_name(command, "", stream);
    fputs("\npositions: instr line\nevents:", stream);
    for (unsigned i = 0; i < events.count; i++) {
        fputc(' ', stream);
        for (const char *letter = profile->cost_names[events.costs[i]]; *letter; letter++)
            fputc(*letter == '.' ? '_' : *letter, stream);
    }
    fputs("\nsummary:", stream);
    print_costs(&events, &profile->total, stream);
    print_instructions(&profile->instructions, &events, stream);
    for (const struct call_path *path = profile->paths; path < profile->paths + profile->path_count; path++) {
        if (path->caller == NO_CALLER || !path->calls)
            continue;
        print_function(&path->site, NULL, stream);
        print_name("cob", path->callee.module, stream);
        print_name("cfl", path->callee.file, stream);
        print_name("cfn", path->callee.name, stream);
        fprintf(stream, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u", path->calls, path->callee.pc,
                path->callee.line, path->site.pc, path->site.line);
        print_costs(&events, &path->inclusive, stream);
    }
}

void report_folded_stacks(const struct profile *profile, FILE *stream) {
    uint32_t *chain = allocate(profile->path_count, sizeof *chain);
    for (uint32_t leaf = 0; leaf < profile->path_count; leaf++) {
        if (!profile->paths[leaf].self.of[COST_CYCLES])
            continue;
        size_t depth = 0;
        for (uint32_t path = leaf; path != NO_CALLER; path = profile->paths[path].caller)
            chain[depth++] = path;
        while (depth--) {
            report_plain_name(profile->paths[chain[depth]].callee.name, ";", stream);
            fputc(depth ? ';' : ' ', stream);
        }
        fprintf(stream, "%" PRIu64 "\n", profile->paths[leaf].self.of[COST_CYCLES]);
    }
    free(chain);
}
