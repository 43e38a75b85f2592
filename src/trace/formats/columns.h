/* Finds what the columns of a list mean: from the names given to --from, from a header row, or from their values.
 * Whatever it infers or passes over it says in a warning, and where two readings are likely it fails. */
#pragma once

#include "trace/formats/sample.h"

/* Those from COLUMN_CYCLE on are rare or are passed over. In a branch trace, COLUMN_ADDRESS is the branch's own. */
enum column {
    COLUMN_ADDRESS,
    COLUMN_SIZE,
    COLUMN_PC,
    COLUMN_KIND,
    COLUMN_THREAD,
    COLUMN_CYCLE,
    COLUMN_IS_READ,
    COLUMN_OUTCOME,
    COLUMN_TARGET,
    COLUMN_TIME,
    COLUMN_FILTERED,
    COLUMN_OTHER,
    COLUMN_END
};

struct columns {
    uint8_t roles[SAMPLE_COLUMNS + 1]; /* enum column; COLUMN_END follows the last */
    size_t count;
    unsigned present;     /* a bit for each role */
    char delimiter;       /* 0 if any run of separators parts the columns */
    uint64_t header_line; /* counted from 1; 0 if there is none */
    bool open_ended;      /* whatever follows the last column is passed over */
    bool names_cores;     /* the threads' numbers are those of cores, and are kept */
    bool of_branches;
    bool may_be_branches; /* an address and a 0 or 1, which could say "write" or "taken" */
    bool like_trace;      /* it has addresses in hex or a column of kinds, even if it cannot be read */
    bool inferred;        /* from values, and not in the order of address, size and PC */
};

static inline bool columns_have(const struct columns *columns, enum column column) {
    return columns->present >> column & 1;
}

/* From names parted by commas, as in --from list:core,kind,address. */
bool columns_from_names(struct columns *columns, const char *names, struct error *error);
/* `names` and `warnings` may be NULL. A list that is not `timed` passes over a column of cycles. */
bool columns_find(struct columns *columns, const struct input *input, const char *names, bool timed,
                  struct warnings *warnings, struct error *error);
/* Makes the PC the address and a flag the outcome. */
void columns_take_as_branches(struct columns *columns);
