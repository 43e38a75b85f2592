#include "dram/checker.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
const struct datasheet datasheets[] = {
    {"ddr3-1600",   8, 8,  4, 11, 8,  11, 11, 11, 28, 39,  6,  12, 4, 4,  4,  5, 5,  24, 6, 6,  2, 1, 208, 0,   6240,  1, 1, 0, false, 0, 0,  false},
    {"ddr4-2400",   4, 16, 4, 17, 12, 17, 17, 17, 39, 56,  9,  18, 4, 6,  6,  4, 6,  26, 3, 9,  2, 1, 420, 0,   9360,  1, 1, 0, false, 0, 0,  false},
    {"ddr4-3200",   4, 16, 4, 22, 16, 22, 22, 22, 52, 74,  12, 24, 4, 8,  8,  4, 8,  34, 4, 12, 2, 1, 560, 0,   12480, 1, 1, 0, false, 0, 0,  false},
    {"ddr5-4800",   4, 32, 8, 38, 36, 38, 38, 38, 77, 115, 18, 72, 8, 12, 48, 8, 12, 48, 6, 24, 4, 2, 710, 0,   9375,  2, 2, 2, false, 0, 0,  false},
    {"lpddr5-6400", 4, 16, 2, 17, 9,  15, 15, 15, 34, 49,  8,  28, 2, 4,  4,  4, 4,  16, 5, 12, 2, 2, 224, 112, 3125,  2, 1, 2, false, 6, 72, true},
    {"hbm2-2000",   4, 16, 2, 14, 5,  14, 12, 14, 34, 48,  5,  16, 2, 4,  4,  4, 4,  15, 6, 8,  2, 0, 260, 160, 3900,  2, 1, 0, true,  8, 8,  false},
    {0},
};
// clang-format on

enum kind { ACT, PRE, RD, WR, REF, REFB };
enum { CHANNELS = 4, RANKS = 8, BANKS = 32, LONGEST_RULE = 800, REFRESH_SLACK = 400 };

struct command {
    long cycle;
    int channel, rank, group, bank, row; /* `bank` counts within the rank */
    enum kind kind;
    bool closes;
};

struct bank {
    bool open;
    int row;
    long may_close, closed, refreshed;
};

static long larger(long a, long b) {
    return a > b ? a : b;
}

static bool is_column(const struct command *command) {
    return command->kind == RD || command->kind == WR;
}

static bool opens(const struct command *command) {
    return command->kind == ACT || command->kind == REFB;
}

static long command_bus_gap(const struct datasheet *part, const struct command *first, const struct command *then) {
    if (part->two_buses && is_column(first) != is_column(then))
        return 0;
    return first->kind == ACT ? part->activate_clocks : is_column(first) ? part->column_clocks : 1;
}

static long column_gap(const struct datasheet *part, const struct command *first, const struct command *then) {
    bool rank = first->rank == then->rank, group = rank && first->group == then->group;
    if (first->kind == RD && then->kind == WR)
        return part->cl + part->burst + part->rtw - part->cwl;
    if (first->kind == WR && then->kind == RD)
        return part->cwl + part->burst + (group ? part->wtr_l : rank ? part->wtr_s : part->rtrs - part->cl);
    if (!rank)
        return part->burst + part->rtrs;
    return larger(part->burst, !group ? part->ccd_s : then->kind == RD ? part->ccd_l : part->ccd_l_write);
}

/* A per-bank refresh of a pair concerns two banks, eight apart. */
static bool share_a_bank(const struct datasheet *part, const struct command *first, const struct command *then) {
    bool pair = part->refreshes_pairs && (first->kind == REFB || then->kind == REFB);
    return first->bank == then->bank || (pair && (first->bank ^ then->bank) == 8);
}

static long device_gap(const struct datasheet *part, const struct command *first, const struct command *then) {
    if (is_column(first) && is_column(then))
        return column_gap(part, first, then);
    if (first->rank != then->rank)
        return 0;
    bool bank = share_a_bank(part, first, then);
    if (first->kind == REF)
        return part->rfc;
    if (first->kind == REFB && bank)
        return part->rfc_bank;
    if (opens(first) && opens(then))
        return larger(bank                          ? part->rc
                      : first->group == then->group ? part->rrd_l
                                                    : part->rrd_s,
                      first->kind == ACT  ? 0
                      : then->kind == ACT ? part->refresh_to_activate
                                          : part->refresh_to_refresh);
    if (first->kind == ACT && bank && is_column(then))
        return then->kind == RD ? part->rcd_read : part->rcd_write;
    return first->kind == PRE && then->kind == PRE ? part->precharge_gap : 0;
}

static const char *check_history(const struct datasheet *part, const struct command *log, const struct command *now) {
    int activates = 0;
    for (const struct command *earlier = now; earlier-- != log;) {
        if (earlier->channel != now->channel)
            continue;
        long gap = now->cycle - earlier->cycle;
        if (gap > LONGEST_RULE)
            break;
        if (gap < command_bus_gap(part, earlier, now))
            return "the command bus is taken";
        if (gap < device_gap(part, earlier, now))
            return "it is too soon after an earlier command";
        if (opens(now) && opens(earlier) && earlier->rank == now->rank && gap < part->faw && ++activates == 4)
            return "it is the fifth activate in a window";
    }
    return NULL;
}

static const char *check_refresh(struct bank *banks, int count, long cycle) {
    for (struct bank *bank = banks; bank < banks + count; bank++) {
        if (bank->open || cycle < bank->closed)
            return "a bank is not precharged";
        bank->refreshed = cycle;
    }
    return NULL;
}

static const char *check_state(const struct datasheet *part, struct bank *rank, const struct command *now) {
    struct bank *bank = &rank[now->bank];
    if (now->cycle - bank->refreshed > part->refi + REFRESH_SLACK)
        return "its bank's refresh is overdue";
    const char *partner =
        now->kind == REFB && part->refreshes_pairs ? check_refresh(&rank[now->bank ^ 8], 1, now->cycle) : NULL;
    if (partner)
        return partner;
    if (now->kind == REF || now->kind == REFB)
        return now->kind == REF ? check_refresh(rank, part->banks_per_rank, now->cycle)
                                : check_refresh(bank, 1, now->cycle);
    if (now->kind == ACT) {
        if (bank->open || now->cycle < bank->closed)
            return "the bank is not precharged";
        *bank = (struct bank){true, now->row, now->cycle + part->ras, 0, bank->refreshed};
        return NULL;
    }
    if (!bank->open || bank->row != now->row)
        return "its row is not open";
    if (now->kind == PRE && now->cycle < bank->may_close)
        return "the row is not restored yet";
    long recovery = now->kind == RD ? part->rtp : now->kind == WR ? part->cwl + part->burst + part->wr : 0;
    bank->may_close = larger(bank->may_close, now->cycle + recovery);
    bank->open = now->kind != PRE && !now->closes;
    bank->closed = bank->may_close + part->rp;
    return NULL;
}

static long number_after(const char *line, const char *word) {
    return strtol(strstr(line, word) + strlen(word), NULL, 10);
}

static struct command parse(const struct datasheet *part, const char *line) {
    static const char *const names[] = {" ACT ", " PRE ", " RD", " WR", " REF ", " REFB "};
    struct command command = {.cycle = number_after(line, "cycle "),
                              .channel = number_after(line, "channel "),
                              .rank = number_after(line, "rank "),
                              .group = number_after(line, "group "),
                              .row = number_after(line, "row "),
                              .closes = strstr(line, "RDA") || strstr(line, "WRA")};
    command.bank = command.group * part->banks_per_group + number_after(line, "bank ");
    while (command.kind < REFB && !strstr(line, names[command.kind]))
        command.kind++;
    return command;
}

bool check_commands(const struct datasheet *part, const char *log, struct command_totals *totals, struct error *error) {
    struct bank banks[CHANNELS][RANKS][BANKS] = {0};
    struct command *commands = NULL;
    size_t count = 0, capacity = 0;
    const char *fault = NULL;
    char line[128];
    *totals = (struct command_totals){0};
    for (const char *end; !fault && (end = strchr(log, '\n')); log = end + 1) {
        snprintf(line, sizeof line, "%.*s", (int)(end - log), log);
        APPEND(commands, count, capacity) = parse(part, line);
        const struct command *now = &commands[count - 1];
        fault = check_history(part, commands, now);
        fault = fault ? fault : check_state(part, banks[now->channel][now->rank], now);
        totals->activates += now->kind == ACT;
        totals->reads += now->kind == RD;
        totals->writes += now->kind == WR;
        totals->refreshes += now->kind >= REF;
    }
    free(commands);
    return !fault || error_set(error, "%s: %s", line, fault);
}
