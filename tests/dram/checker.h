/* Replays a command log against a part's constraints. It shares no table and no code with the controller: it has its
 * own figures, and compares each command with every recent one. */
#pragma once

#include "base/error.h"

struct datasheet {
    const char *standard;
    int banks_per_group, banks_per_rank;
    int burst, cl, cwl, rcd_read, rcd_write, rp, ras, rc, rtp, wr, ccd_s, ccd_l, ccd_l_write, rrd_s, rrd_l, faw;
    int wtr_s, wtr_l, rtw, rtrs, rfc, rfc_bank, refi;
    int activate_clocks, column_clocks, precharge_gap; /* of the command bus; between precharges */
    bool two_buses;
    int refresh_to_activate, refresh_to_refresh; /* after a per-bank refresh, in other banks */
    bool refreshes_pairs;
};

/* Ends with a null name. */
extern const struct datasheet datasheets[];

struct command_totals {
    unsigned activates, reads, writes, refreshes;
};

bool check_commands(const struct datasheet *part, const char *log, struct command_totals *totals, struct error *error);
