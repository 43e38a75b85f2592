#include "cpu/port_table.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* A set of ports is a mask. Its low bits are the ports that a file can name, 0 to 9 and A to Z. Each bit above those
 * stands for all the ports of one `auto` row. */
enum { NAMED_PORTS = 36, MAX_OCCUPANCY = 200, MAX_SETS = LEAVING_SHIFT / 2 };

struct row {
    const char *name, *text;
    uint64_t latency, own_ports;
    enum work shares_with;
    unsigned length;
    uint64_t ports[MAX_ROW_UOPS], occupancies[MAX_ROW_UOPS];
};

/* The sets of ports that get a counter. */
struct sets {
    uint64_t masks[MAX_SETS], units[MAX_SETS]; /* a unit is the lowest bit of the set's counter */
    unsigned count;
};

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

/* One micro-op: `p`, its ports, and perhaps `/` and its occupancy. Returns the rest of the text, or NULL. */
static const char *parse_uop(const char *text, uint64_t *ports, uint64_t *occupancy) {
    if (tolower((unsigned char)*text++) != 'p')
        return NULL;
    for (*ports = 0; isalnum((unsigned char)*text); text++)
        *ports |= UINT64_C(1) << (isdigit((unsigned char)*text) ? *text - '0' : tolower(*text) - 'a' + 10);
    text = skip_blanks(text);
    *occupancy = *text != '/';
    if (*text == '/')
        for (text = skip_blanks(text + 1); isdigit((unsigned char)*text) && *occupancy <= MAX_OCCUPANCY; text++)
            *occupancy = *occupancy * 10 + (uint64_t)(*text - '0');
    return *ports && *occupancy && *occupancy <= MAX_OCCUPANCY ? skip_blanks(text) : NULL;
}

static bool parse_row(struct row *row, unsigned most) {
    for (const char *text = row->text; row->length < most; text = skip_blanks(text + 1)) {
        text = parse_uop(text, &row->ports[row->length], &row->occupancies[row->length]);
        row->length++;
        if (!text || *text != '+')
            return text && !*text;
    }
    return false;
}

static bool read_row(struct row *rows, enum work work, const struct core_config *config, const char *section,
                     struct error *error) {
    struct row *row = &rows[work];
    unsigned most = work == WORK_LOAD || work == WORK_STORE ? 1 : MAX_ROW_UOPS;
    if (strcasecmp(row->text, "auto") != 0)
        return parse_row(row, most) ||
               error_set(error,
                         "%s.%s_uops is '%.100s'; write `auto`, or up to %u micro-op%s like p015 or p1/7%s, where the "
                         "ports are 0 to 9 and A to Z and /7 keeps one for 7 cycles (at most %d)",
                         section, row->name, row->text, most, most > 1 ? "s" : "", most > 1 ? " joined by +" : "",
                         MAX_OCCUPANCY);
    bool divides = work == WORK_DIVIDE || work == WORK_FP_DIVIDE || work == WORK_FP_SQRT;
    row->length = 1;
    row->ports[0] = row->own_ports ? UINT64_C(1) << (NAMED_PORTS + work) : rows[row->shares_with].ports[0];
    row->occupancies[0] = divides && !config->pipelined_divide ? row->latency : 1;
    return true;
}

static uint64_t port_count(const struct row *rows, uint64_t mask) {
    uint64_t count = (uint64_t)__builtin_popcountll(mask & low_mask(NAMED_PORTS));
    for (unsigned work = 0; work < WORK_COUNT; work++)
        count += mask >> (NAMED_PORTS + work) & 1 ? rows[work].own_ports : 0;
    return count;
}

static bool add_set(struct sets *sets, uint64_t mask) {
    for (unsigned i = 0; i < sets->count; i++)
        if (sets->masks[i] == mask)
            return true;
    if (sets->count == MAX_SETS)
        return false;
    sets->masks[sets->count++] = mask;
    return true;
}

/* The rows' own sets, and the unions of those that overlap. Sets with no port in common cannot crowd each other. */
static bool find_sets(struct sets *sets, const struct row *rows) {
    for (const struct row *row = rows; row < rows + WORK_COUNT; row++)
        for (unsigned i = 0; i < row->length; i++)
            if (!add_set(sets, row->ports[i]))
                return false;
    for (unsigned i = 0; i < sets->count; i++)
        for (unsigned k = 0; k < i; k++)
            if (sets->masks[i] & sets->masks[k] && !add_set(sets, sets->masks[i] | sets->masks[k]))
                return false;
    return true;
}

/* Places a counter above the `bits` that are in use, and returns its unit; 0 if the word is full. */
static uint64_t add_counter(struct port_table *table, unsigned *bits, uint64_t limit) {
    unsigned width = log2_floor(limit) + 1, lowest = *bits;
    *bits += width + 1;
    if (*bits > LEAVING_SHIFT)
        return 0;
    table->empty_cycle += (low_mask(width) - limit) << lowest;
    table->guards += UINT64_C(1) << (lowest + width);
    return UINT64_C(1) << lowest;
}

/* A micro-op counts in every set that holds all its ports. */
static uint64_t units_of(const struct sets *sets, uint64_t ports) {
    uint64_t units = 0;
    for (unsigned i = 0; i < sets->count; i++)
        units += ports & ~sets->masks[i] ? 0 : sets->units[i];
    return units;
}

static void fill_demands(struct port_table *table, const struct core_config *config, const struct row *rows,
                         const struct sets *sets, uint64_t issue_slot) {
    for (unsigned work = 0; work < WORK_COUNT; work++) {
        const struct row *row = &rows[work];
        table->row_lengths[work] = (uint8_t)row->length;
        table->latencies[work] = (uint16_t)row->latency;
        uint64_t leaves = work == WORK_LOAD && config->loads_hold_issue_queue ? 0 : LEAVES_QUEUE;
        for (unsigned i = 0; i < row->length; i++) {
            uint64_t units = units_of(sets, row->ports[i]);
            table->demands[demand_of(work, i)] =
                (struct demand){units + issue_slot + leaves, units, row->occupancies[i]};
        }
    }
    uint64_t load = units_of(sets, rows[WORK_LOAD].ports[0]), store = units_of(sets, rows[WORK_STORE].ports[0]);
    table->demands[DEMAND_NOTHING] = (struct demand){.occupancy = 1};
    table->demands[DEMAND_EXTRA_LOAD] = (struct demand){load, load, rows[WORK_LOAD].occupancies[0]};
    table->demands[DEMAND_EXTRA_STORE] = (struct demand){store, store, rows[WORK_STORE].occupancies[0]};
}

bool port_table_build(struct port_table *table, const struct core_config *config, const char *section,
                      struct error *error) {
    struct row rows[WORK_COUNT] = {
#define WORK(row, NAME, cycles, count, other)                                                                          \
    {.name = #row, .text = config->row##_uops, .latency = (cycles), .own_ports = (count), .shares_with = WORK_##other},
#include "cpu/work.def"
#undef WORK
    };
    for (unsigned work = 0; work < WORK_COUNT; work++)
        if (!read_row(rows, work, config, section, error))
            return false;

    *table = (struct port_table){0};
    struct sets sets = {0};
    unsigned bits = 0;
    uint64_t issue_slot = add_counter(table, &bits, config->issue_width);
    bool fits = find_sets(&sets, rows);
    for (unsigned i = 0; fits && i < sets.count; i++)
        fits = (sets.units[i] = add_counter(table, &bits, port_count(rows, sets.masks[i]))) != 0;
    if (!fits)
        return error_set(error,
                         "%s.*_uops name too many different sets of ports, counting the unions of those that overlap "
                         "(about 14 fit); let more rows share one set",
                         section);
    fill_demands(table, config, rows, &sets, issue_slot);
    return true;
}
