/* A plain list or CSV of addresses. A header row names the columns, in any order, and others are passed over. Without
 * one, the numbers are address, size and PC, in that order, and a word anywhere among them is the kind.
 * A column named "filtered", as in a miss stream, marks the rows as DRAM requests. */
#include "trace/formats/text.h"

#include <ctype.h>

enum column {
    COLUMN_ADDRESS,
    COLUMN_SIZE,
    COLUMN_PC,
    COLUMN_KIND,
    COLUMN_THREAD,
    COLUMN_CYCLE,
    COLUMN_TIME,
    COLUMN_FILTERED,
    COLUMN_OTHER,
    COLUMN_END
};
enum { COLUMNS_MAX = 64, NAME_MAX_LENGTH = 31 };

static const struct text_word column_names[] = {
    {"address", COLUMN_ADDRESS},
    {"addr", COLUMN_ADDRESS},
    {"addresses", COLUMN_ADDRESS},
    {"vaddr", COLUMN_ADDRESS},
    {"paddr", COLUMN_ADDRESS},
    {"virtualaddress", COLUMN_ADDRESS},
    {"physicaladdress", COLUMN_ADDRESS},
    {"memoryaddress", COLUMN_ADDRESS},
    {"memaddr", COLUMN_ADDRESS},
    {"size", COLUMN_SIZE},
    {"bytes", COLUMN_SIZE},
    {"sizebytes", COLUMN_SIZE},
    {"length", COLUMN_SIZE},
    {"pc", COLUMN_PC},
    {"ip", COLUMN_PC},
    {"kind", COLUMN_KIND},
    {"type", COLUMN_KIND},
    {"op", COLUMN_KIND},
    {"operation", COLUMN_KIND},
    {"access", COLUMN_KIND},
    {"accesstype", COLUMN_KIND},
    {"rw", COLUMN_KIND},
    {"cmd", COLUMN_KIND},
    {"command", COLUMN_KIND},
    {"iswrite", COLUMN_KIND},
    {"label", COLUMN_KIND},
    {"thread", COLUMN_THREAD},
    {"tid", COLUMN_THREAD},
    {"core", COLUMN_THREAD},
    {"cpu", COLUMN_THREAD},
    {"cycle", COLUMN_CYCLE},
    {"time", COLUMN_TIME},
    {"tick", COLUMN_TIME},
    {"filtered", COLUMN_FILTERED},
    {NULL, COLUMN_OTHER},
};

static const struct text_word kinds[] = {
    {"r", ACCESS_LOAD},        {"read", ACCESS_LOAD},       {"rd", ACCESS_LOAD},    {"l", ACCESS_LOAD},
    {"ld", ACCESS_LOAD},       {"load", ACCESS_LOAD},       {"false", ACCESS_LOAD}, {"w", ACCESS_STORE},
    {"write", ACCESS_STORE},   {"wr", ACCESS_STORE},        {"s", ACCESS_STORE},    {"st", ACCESS_STORE},
    {"store", ACCESS_STORE},   {"writeback", ACCESS_STORE}, {"true", ACCESS_STORE}, {"m", ACCESS_MODIFY},
    {"modify", ACCESS_MODIFY}, {"rw", ACCESS_MODIFY},       {"p", ACCESS_PREFETCH}, {"prefetch", ACCESS_PREFETCH},
    {"i", TEXT_FETCH},         {"fetch", TEXT_FETCH},       {"ifetch", TEXT_FETCH}, {"instruction", TEXT_FETCH},
    {NULL, TEXT_UNKNOWN},
};

static const char *const column_needs[COLUMN_END + 1] = {
    [COLUMN_ADDRESS] = "the address must be a whole number, written in full; for hex without 0x, give --from list-hex",
    [COLUMN_SIZE] = "the size must be a whole number of bytes",
    [COLUMN_PC] = "the PC must be a whole number, written in full; for hex without 0x, give --from list-hex",
    [COLUMN_KIND] = "the kind must be read, write, fetch, modify or prefetch, or a short form of one",
    [COLUMN_THREAD] = "the thread must be a decimal number",
    [COLUMN_CYCLE] = "the cycle must be a whole decimal number",
    [COLUMN_END] = "it must have as many columns as the first row",
};

struct list {
    uint8_t columns[COLUMNS_MAX + 1];
    size_t column_count;
    unsigned present;     /* a bit for each kind of column */
    char delimiter;       /* 0 if any run of separators parts the columns */
    unsigned padding;     /* the characters that may surround a field */
    uint64_t header_line; /* counted from 1; 0 if there is none */
    bool hex;             /* the base of addresses without 0x */
    bool usual;           /* its columns are the first of address, kind, size and PC */
};

struct row {
    uint64_t address, size, pc, thread_id, cycle;
    int kind;
    const char *address_text, *pc_text;
};

static const char *past_field(char delimiter, const char *at) {
    unsigned ends = delimiter ? scan_set_of(delimiter) : SCAN_SEPARATORS;
    for (bool quoted = false; !scan_is_one_of(*at, SCAN_LINE_ENDS | (quoted ? 0 : ends)); at++)
        quoted ^= *at == '"';
    return at;
}

static ALWAYS_INLINE bool scan_address(const struct list *list, const char **at, uint64_t *value) {
    return LIKELY(scan_has_hex_prefix(*at) || list->hex) ? scan_hex(at, value) : scan_decimal(at, value);
}

/* A word, or one of Dinero's first three labels. */
static ALWAYS_INLINE bool scan_kind(struct reader *reader, const char **at, int *kind) {
    static const uint8_t labels[] = {ACCESS_LOAD, ACCESS_STORE, TEXT_FETCH};
    size_t label = (uint8_t)(**at - '0');
    *kind = label < COUNT_OF(labels) ? (++*at, labels[label]) : text_word(reader, kinds, at);
    return *kind != TEXT_UNKNOWN;
}

/* A size or a PC may be left empty. */
static ALWAYS_INLINE bool scan_field(struct reader *reader, const struct list *list, enum column column,
                                     const char **at, struct row *row) {
    if (column == COLUMN_ADDRESS) {
        row->address_text = *at = scan_past(*at, list->padding);
        return scan_address(list, at, &row->address);
    }
    if (UNLIKELY(column >= COLUMN_CYCLE)) {
        if (column == COLUMN_CYCLE && reader->source.info.facts & TRACE_HAS_TIMES)
            return *at = scan_past(*at, list->padding), scan_decimal(at, &row->cycle);
        *at = past_field(list->delimiter, *at);
        return true;
    }
    *at = scan_past(*at, list->padding);
    if (column == COLUMN_KIND)
        return scan_kind(reader, at, &row->kind);
    if (column == COLUMN_PC) {
        row->pc_text = *at;
        return scan_address(list, at, &row->pc) || list->delimiter;
    }
    if (column == COLUMN_SIZE)
        return (UNLIKELY(scan_has_hex_prefix(*at)) ? scan_hex(at, &row->size) : scan_count(at, &row->size)) ||
               list->delimiter;
    return scan_count(at, &row->thread_id);
}

/* pandas writes 8 as 8.0 in a column that has an empty cell. */
static ALWAYS_INLINE const char *past_point_zero(const char *at) {
    return UNLIKELY(at[0] == '.') && at[1] == '0' ? at + 2 : at;
}

static ALWAYS_INLINE bool scan_delimiter(const struct list *list, const char **at) {
    if (LIKELY(**at == list->delimiter && list->delimiter)) {
        ++*at;
        return true;
    }
    *at = past_point_zero(*at);
    if (!list->delimiter)
        return scan_separator(at);
    *at = scan_past(*at, list->padding);
    return scan_char(at, list->delimiter);
}

static ALWAYS_INLINE bool scan_row(struct reader *reader, const char *at, struct row *row) {
    const struct list *list = reader->state;
    row->address = row->size = row->pc = row->thread_id = 0;
    row->kind = ACCESS_LOAD;
    if (UNLIKELY(scan_is_comment(at)))
        return false;
    if (!list->delimiter)
        at = scan_past(at, SCAN_SEPARATORS);
    const uint8_t *column = list->columns;
    for (; scan_field(reader, list, *column, &at, row); column++) {
        if (column[1] == COLUMN_END && LIKELY(scan_is_done(past_point_zero(at))))
            return true;
        if (column[1] == COLUMN_END || !scan_delimiter(list, &at)) {
            if (scan_is_one_of(*at, SCAN_SEPARATORS | SCAN_LINE_ENDS))
                column = &list->columns[list->column_count];
            break;
        }
    }
    reader->text.need = column_needs[*column];
    return false;
}

/* A row in the usual order, with hex addresses and one separator between fields, takes a third less time this way. */
static ALWAYS_INLINE bool scan_usual_row(struct reader *reader, const char *at, struct row *row) {
    const struct list *list = reader->state;
    size_t count = list->column_count;
    char separator = list->delimiter ? list->delimiter : ',';
    *row = (struct row){.kind = ACCESS_LOAD};
    return scan_has_hex_prefix(at) && scan_hex(&at, &row->address) &&
           (count < 2 || (scan_char(&at, separator) && scan_kind(reader, &at, &row->kind))) &&
           (count < 3 || (scan_char(&at, separator) && scan_count(&at, &row->size))) &&
           (count < 4 || (scan_char(&at, separator) && scan_has_hex_prefix(at) && scan_hex(&at, &row->pc))) &&
           scan_is_one_of(*at, SCAN_LINE_ENDS);
}

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    const struct list *list = reader->state;
    struct row row;
    if (LIKELY(list->usual && scan_usual_row(reader, line, &row)))
        return text_reference(reader, row.kind, row.address, row.size, row.pc);
    if (!scan_row(reader, line, &row))
        return false;
    uint32_t thread;
    if (list->present & 1 << COLUMN_THREAD) {
        if (!reader_thread_number(reader, row.thread_id, &thread))
            return text_complain(reader, reader_too_many_threads);
        if (!builder_thread(&reader->builder, thread))
            return false;
    }
    return text_reference(reader, row.kind, row.address, row.size, row.pc);
}

/* DRAM knows neither threads nor fetches. */
static bool parse_request(struct reader *reader, const char *line) {
    struct row row = {0};
    if (!scan_row(reader, line, &row) ||
        !text_reference(reader, row.kind == TEXT_FETCH ? ACCESS_LOAD : row.kind, row.address, row.size, row.pc))
        return false;
    builder_time(&reader->builder, row.cycle);
    return true;
}

static bool read_requests(struct reader *reader, struct error *error) {
    return text_read(reader, parse_request, error);
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

static bool expects(struct reader *reader, const char *line) {
    (void)line;
    bool is_header = text_line_number(reader) == ((const struct list *)reader->state)->header_line;
    reader->text.has_header |= is_header;
    return is_header;
}

/* A second column of one kind is passed over. */
static void add_column(struct list *list, enum column column) {
    list->columns[list->column_count++] = list->present & 1 << column ? COLUMN_OTHER : column;
    list->columns[list->column_count] = COLUMN_END;
    list->present |= 1 << column;
}

/* Only letters count, so "Virtual Address" and "is_write" are found. */
static enum column column_named(const char *at, const char *end) {
    char name[NAME_MAX_LENGTH];
    size_t length = 0;
    for (; at < end && length < sizeof name && !(length && *at == '#'); at++)
        if (isalpha((uint8_t)*at))
            name[length++] = *at;
    return text_look_up(column_names, name, length);
}

/* A comment, or names parted by blanks, may be prose: they are a header only if every name is known. */
static bool take_header(struct list *list, const char *line) {
    bool commented = scan_char(&line, '#');
    const char *mark = line + strcspn(line, ",;\t\r\n");
    struct list header = {.delimiter = scan_is_one_of(*mark, SCAN_LINE_ENDS) ? 0 : *mark};
    for (const char *at = line; header.column_count < COLUMNS_MAX; at++) {
        const char *name = header.delimiter ? at : scan_past(at, SCAN_SEPARATORS);
        if (scan_is_one_of(*scan_past(name, SCAN_SEPARATORS), SCAN_LINE_ENDS))
            break;
        add_column(&header, column_named(name, at = past_field(header.delimiter, name)));
        if (scan_is_one_of(*at, SCAN_LINE_ENDS))
            break;
    }
    bool all_known = !(header.present & 1 << COLUMN_OTHER);
    if (!(header.present & 1 << COLUMN_ADDRESS) || (!all_known && (commented || !header.delimiter)))
        return false;
    *list = header;
    if (list->delimiter == '\t' && all_known)
        list->delimiter = 0; /* people line columns up with several tabs */
    return true;
}

static bool take_first_row(struct list *list, const char *line) {
    struct list plain = {0};
    enum column number = COLUMN_ADDRESS;
    for (const char *at = scan_past(line, SCAN_SEPARATORS); !scan_is_done(at); at = scan_past(at, SCAN_SEPARATORS)) {
        const char *end = past_field(0, at), *digits = at;
        uint64_t value;
        if (!(plain.present & 1 << COLUMN_KIND) && text_look_up(kinds, at, (size_t)(end - at)) != TEXT_UNKNOWN)
            add_column(&plain, COLUMN_KIND);
        else if (number <= COLUMN_PC && ((scan_hex(&digits, &value) && digits == end) ||
                                         (digits = at, scan_count(&digits, &value) && digits == end)))
            add_column(&plain, number++);
        else
            return false;
        at = end;
    }
    if (number == COLUMN_ADDRESS)
        return false;
    *list = plain;
    return true;
}

static bool find_columns(struct list *list, const struct input *input) {
    uint64_t number = 0;
    TEXT_FOR_SAMPLE(line, input) {
        number++;
        if (take_header(list, line)) {
            list->header_line = number;
            return true;
        }
        if (take_first_row(list, line))
            return true;
    }
    return false;
}

/* Addresses without 0x are hex if any of them shows it. */
static void find_base(struct reader *reader) {
    struct list *list = reader->state;
    bool has_bare = false;
    list->hex = true;
    TEXT_FOR_SAMPLE(line, reader->input) {
        struct row row = {0};
        if (!scan_row(reader, line, &row))
            continue;
        const char *texts[] = {row.address_text, row.pc_text};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            const char *digits = texts[i];
            if (!digits || scan_has_hex_prefix(digits))
                continue;
            if (scan_shows_hex(digits))
                return;
            has_bare |= *digits >= '1' && *digits <= '9';
        }
    }
    list->hex = false;
    if (has_bare)
        warnings_add(reader->options.warnings,
                     "%s: addresses without 0x were read as decimal; say which they are with --from list-decimal or "
                     "--from list-hex",
                     reader->input->name);
}

/* A header settles the matter, unless it could as well stand over a known tool's columns. */
static enum fit fit_of(const struct list *list, bool filtered) {
    enum { OWN_COLUMNS = 1 << COLUMN_SIZE | 1 << COLUMN_PC | 1 << COLUMN_THREAD | 1 << COLUMN_OTHER };
    if (filtered || list->present & 1 << COLUMN_FILTERED)
        return filtered && list->present & 1 << COLUMN_FILTERED ? FIT_CERTAIN : FIT_NONE;
    if (list->header_line && list->present & OWN_COLUMNS)
        return FIT_CERTAIN;
    return list->present & (1 << COLUMN_CYCLE | 1 << COLUMN_TIME) ? FIT_POOR : FIT_LIST;
}

static bool start(struct reader *reader, struct error *error) {
    struct list *list = reader->state;
    if (!find_columns(list, reader->input))
        return error_set(
            error,
            "%s: no column of addresses was found; name the columns in a header row, such as address,kind,size,pc",
            reader->input->name);
    list->padding = (SCAN_BLANKS | SCAN_QUOTE) & ~scan_set_of(list->delimiter);
    static const uint8_t usual[] = {COLUMN_ADDRESS, COLUMN_KIND, COLUMN_SIZE, COLUMN_PC};
    list->usual = list->column_count <= sizeof usual && memcmp(list->columns, usual, list->column_count) == 0;
    struct trace_info *info = &reader->source.info;
    bool filtered = info->facts & TRACE_IS_FILTERED;
    if (reader->format->only_by_name)
        list->hex = reader->format == &format_list_hex;
    else
        find_base(reader);
    reader->text.fit = fit_of(list, filtered);
    info->threads = list->present & 1 << COLUMN_THREAD && !filtered ? 0 : 1;
    info->facts |= list->present & 1 << COLUMN_CYCLE && filtered ? TRACE_HAS_TIMES : 0;
    return true;
}

#define LIST_SHAPE "a row with an address"
#define LIST_FORMAT                                                                                                    \
    .state_size = sizeof(struct list), .facts = TEXT_FETCH_FACTS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,              \
    .sampled_facts = TEXT_FETCH_FACTS | TRACE_HAS_SIZES, .start = start, .read = read_lines, .expects = expects,       \
    .shape = LIST_SHAPE

const struct format format_list = {LIST_FORMAT, .name = "list", .alias = "csv"};
const struct format format_list_hex = {LIST_FORMAT, .name = "list-hex", .only_by_name = true};
const struct format format_list_decimal = {LIST_FORMAT, .name = "list-decimal", .only_by_name = true};
const struct format format_list_filtered = {
    .name = "list-filtered",
    .state_size = sizeof(struct list),
    .facts = TRACE_HAS_PCS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES | TRACE_IS_FILTERED,
    .sampled_facts = TRACE_HAS_PCS | TRACE_HAS_SIZES,
    .start = start,
    .read = read_requests,
    .shape = LIST_SHAPE,
    .expects = expects,
};
