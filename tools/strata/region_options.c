#include "strata/options.h"

#include "strata/command.h"

enum { KEY_SKIP = 0x4e00, KEY_WARMUP, KEY_LIMIT };

static const struct argp_option region_rows[] = {
    {"skip", KEY_SKIP, "N", 0, "Leave out the first N instructions; a count takes K, M or G", 0},
    {"warmup", KEY_WARMUP, "N", 0, "Then simulate N without counting them", 0},
    {"limit", KEY_LIMIT, "N", 0, "Then count N and stop", 0},
    {0},
};

/* The bound lets the three be added, and is centuries of simulation. */
static uint64_t region_count(struct argp_state *state, const char *option, const char *text) {
    uint64_t count = command_count(state, option, text);
    if (count >> 62)
        argp_error(state, "%s is too large; keep it under 2^62", option);
    return count;
}

static error_t parse_region(int key, char *text, struct argp_state *state) {
    struct region *region = state->input;
    switch (key) {
    case KEY_SKIP: region->skip = region_count(state, "--skip", text); return 0;
    case KEY_WARMUP: region->warmup = region_count(state, "--warmup", text); return 0;
    case KEY_LIMIT:
        region->limit = region_count(state, "--limit", text);
        if (!region->limit)
            argp_error(state, "--limit 0 would count nothing; leave it out to run to the end");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

const struct argp region_argp = {.options = region_rows, .parser = parse_region};
