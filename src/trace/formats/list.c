/* A plain list or CSV of accesses, of DRAM requests or of branches. columns.h says what its columns mean. */
#include "trace/formats/columns.h"

static const char *const column_needs[COLUMN_END + 1] = {
    [COLUMN_ADDRESS] = "the address must be a whole number, written in full; for hex without 0x, give --from list-hex",
    [COLUMN_SIZE] = "the size must be a whole number of bytes",
    [COLUMN_PC] = "the PC must be a whole number, written in full; for hex without 0x, give --from list-hex",
    [COLUMN_KIND] = "the kind must be read, write, fetch, modify or prefetch, or a short form of one",
    [COLUMN_THREAD] = "the thread must be a decimal number",
    [COLUMN_CYCLE] = "the cycle must be a whole decimal number",
    [COLUMN_IS_READ] = "the flag of a read must be 0, 1, true or false",
    [COLUMN_OUTCOME] = "the outcome must be taken or not taken, T or N, or 1 or 0",
    [COLUMN_TARGET] = "the target must be a whole number, written in full",
    [COLUMN_END] = "it must have as many columns as the first row",
};

struct list {
    struct columns columns;
    unsigned padding; /* the characters that may surround a field */
    bool hex;         /* the base of addresses without 0x */
    bool usual;       /* its columns are the first of address, kind, size and PC */
    bool kind_first;  /* they are a kind and an address, parted by any separator */
};

/* A branch's outcome is its kind, and its target its PC. */
struct row {
    uint64_t address, size, pc, thread_id, cycle;
    int kind;
    const char *address_text, *pc_text;
};

static ALWAYS_INLINE bool scan_address(const struct list *list, const char **at, uint64_t *value) {
    return LIKELY(scan_has_hex_prefix(*at) || list->hex) ? scan_hex(at, value) : scan_decimal(at, value);
}

/* A word, or one of Dinero's first three labels. */
static ALWAYS_INLINE bool scan_kind(struct reader *reader, const char **at, int *kind) {
    static const uint8_t labels[] = {ACCESS_LOAD, ACCESS_STORE, TEXT_FETCH};
    size_t label = (uint8_t)(**at - '0');
    *kind = label < COUNT_OF(labels) ? (++*at, labels[label]) : text_word(reader, sample_kinds, at);
    return *kind != TEXT_UNKNOWN;
}

static bool scan_is_read(struct reader *reader, const char **at, int *kind) {
    bool is_flag =
        scan_is_digit(**at) || scan_text(&(const char *){*at}, "true") || scan_text(&(const char *){*at}, "false");
    if (!scan_kind(reader, at, kind) || (is_flag && *kind == TEXT_FETCH))
        return false;
    if (is_flag)
        *kind = *kind == ACCESS_LOAD ? ACCESS_STORE : ACCESS_LOAD;
    return true;
}

static bool scan_outcome(struct reader *reader, const char **at, int *outcome) {
    if (**at == '0' || **at == '1')
        *outcome = *(*at)++ == '1' ? OUTCOME_TAKEN : OUTCOME_NOT_TAKEN;
    else
        *outcome = text_word(reader, sample_outcomes, at);
    if (*outcome == OUTCOME_NOT_TAKEN && **at != '\n' && !scan_text(at, " taken"))
        scan_text(at, "-taken");
    return *outcome != OUTCOME_UNKNOWN;
}

struct rare_field {
    const char *end; /* NULL if the field is bad */
    uint64_t value;
};

/* It returns what it finds, so that the row in hand can stay in registers. */
static NEVER_INLINE struct rare_field scan_rare_field(struct reader *reader, enum column column, const char *at) {
    const struct list *list = reader->state;
    uint64_t value = 0;
    int kind = 0;
    bool sound = column == COLUMN_CYCLE     ? scan_decimal(&at, &value)
                 : column == COLUMN_TARGET  ? scan_address(list, &at, &value) || list->columns.delimiter
                 : column == COLUMN_IS_READ ? scan_is_read(reader, &at, &kind)
                                            : scan_outcome(reader, &at, &kind);
    return (struct rare_field){sound ? at : NULL, value + (uint64_t)kind};
}

static ALWAYS_INLINE bool take_rare_field(struct reader *reader, const struct list *list, enum column column,
                                          const char **at, struct row *row) {
    if (column >= COLUMN_TIME || (column == COLUMN_CYCLE && !(reader->source.info.facts & TRACE_HAS_TIMES))) {
        *at = sample_past_field(list->columns.delimiter, *at);
        return true;
    }
    struct rare_field field = scan_rare_field(reader, column, scan_past(*at, list->padding));
    if (!field.end)
        return false;
    *at = field.end;
    if (column == COLUMN_CYCLE)
        row->cycle = field.value;
    else if (column == COLUMN_TARGET)
        row->pc = field.value;
    else
        row->kind = (int)field.value;
    return true;
}

/* "2", "P2" or "core2:". */
static ALWAYS_INLINE bool scan_thread(const char **at, uint64_t *id) {
    if (UNLIKELY(!scan_is_digit(**at)))
        *at += scan_word_length(*at);
    if (!scan_count(at, id))
        return false;
    scan_char(at, ':');
    return true;
}

/* A size or a PC may be left empty. */
static ALWAYS_INLINE bool scan_field(struct reader *reader, const struct list *list, enum column column,
                                     const char **at, struct row *row) {
    if (column == COLUMN_ADDRESS) {
        row->address_text = *at = scan_past(*at, list->padding);
        return scan_address(list, at, &row->address);
    }
    if (UNLIKELY(column >= COLUMN_CYCLE))
        return take_rare_field(reader, list, column, at, row);
    *at = scan_past(*at, list->padding);
    if (column == COLUMN_KIND)
        return scan_kind(reader, at, &row->kind);
    if (column == COLUMN_PC) {
        row->pc_text = *at;
        return scan_address(list, at, &row->pc) || list->columns.delimiter;
    }
    if (column == COLUMN_SIZE)
        return (UNLIKELY(scan_has_hex_prefix(*at)) ? scan_hex(at, &row->size) : scan_count(at, &row->size)) ||
               list->columns.delimiter;
    return scan_thread(at, &row->thread_id);
}

/* pandas writes 8 as 8.0 in a column that has an empty cell. */
static ALWAYS_INLINE const char *past_point_zero(const char *at) {
    return UNLIKELY(at[0] == '.') && at[1] == '0' ? at + 2 : at;
}

static ALWAYS_INLINE bool scan_delimiter(const struct list *list, const char **at) {
    if (LIKELY(**at == list->columns.delimiter && list->columns.delimiter)) {
        ++*at;
        return true;
    }
    *at = past_point_zero(*at);
    if (!list->columns.delimiter)
        return scan_separator(at);
    *at = scan_past(*at, list->padding);
    return scan_char(at, list->columns.delimiter);
}

static ALWAYS_INLINE bool scan_row(struct reader *reader, const char *at, struct row *row) {
    const struct list *list = reader->state;
    row->address = row->size = row->pc = row->thread_id = 0;
    row->kind = ACCESS_LOAD;
    if (UNLIKELY(scan_is_comment(at)))
        return false;
    if (!list->columns.delimiter)
        at = scan_past(at, SCAN_SEPARATORS);
    const uint8_t *column = list->columns.roles;
    for (; scan_field(reader, list, *column, &at, row); column++) {
        if (column[1] == COLUMN_END && LIKELY(scan_is_done(past_point_zero(at))))
            return true;
        if (column[1] == COLUMN_END || !scan_delimiter(list, &at)) {
            if (column[1] == COLUMN_END && list->columns.open_ended && scan_is_one_of(*at, SCAN_SEPARATORS))
                return true;
            if (scan_is_one_of(*at, SCAN_SEPARATORS | SCAN_LINE_ENDS))
                column = &list->columns.roles[list->columns.count];
            break;
        }
    }
    reader->text.need = column_needs[*column];
    return false;
}

/* A row in the usual order, with hex addresses and one separator between fields, takes a third less time this way. */
static ALWAYS_INLINE bool scan_usual_row(struct reader *reader, const char *at, struct row *row) {
    const struct list *list = reader->state;
    size_t count = list->columns.count;
    char separator = list->columns.delimiter ? list->columns.delimiter : ',';
    *row = (struct row){.kind = ACCESS_LOAD};
    return scan_has_hex_prefix(at) && scan_hex(&at, &row->address) &&
           (count < 2 || (scan_char(&at, separator) && scan_kind(reader, &at, &row->kind))) &&
           (count < 3 || (scan_char(&at, separator) && scan_count(&at, &row->size))) &&
           (count < 4 || (scan_char(&at, separator) && scan_has_hex_prefix(at) && scan_hex(&at, &row->pc))) &&
           scan_is_one_of(*at, SCAN_LINE_ENDS);
}

/* The same for "R 0x40", the commonest list of all. */
static ALWAYS_INLINE bool scan_kind_first_row(struct reader *reader, const char *at, struct row *row) {
    return scan_kind(reader, &at, &row->kind) && scan_char(&at, ' ') &&
           scan_address(reader->state, &at, &row->address) && scan_is_one_of(*at, SCAN_LINE_ENDS);
}

static ALWAYS_INLINE bool take_thread(struct reader *reader, const struct row *row) {
    return !columns_have(&((const struct list *)reader->state)->columns, COLUMN_THREAD) ||
           text_thread(reader, row->thread_id);
}

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    const struct list *list = reader->state;
    struct row row;
    if (LIKELY(list->usual && scan_usual_row(reader, line, &row)))
        return text_reference(reader, row.kind, row.address, row.size, row.pc);
    if (list->kind_first && scan_kind_first_row(reader, line, &row))
        return text_reference(reader, row.kind, row.address, 0, 0);
    if (!scan_row(reader, line, &row))
        return false;
    return take_thread(reader, &row) && text_reference(reader, row.kind, row.address, row.size, row.pc);
}

static bool parse_branch(struct reader *reader, const char *line) {
    struct row row;
    if (!scan_row(reader, line, &row) || !take_thread(reader, &row))
        return false;
    struct instruction *branch = builder_instruction(&reader->builder, row.address, 0);
    if (!branch)
        return false;
    branch->branch = BRANCH_CONDITIONAL;
    builder_branch(&reader->builder, row.kind == OUTCOME_TAKEN, row.pc);
    return true;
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

static bool read_branches(struct reader *reader, struct error *error) {
    return text_read(reader, parse_branch, error);
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

static bool expects(struct reader *reader, const char *line) {
    (void)line;
    bool is_header = text_line_number(reader) == ((const struct list *)reader->state)->columns.header_line;
    reader->text.has_header |= is_header;
    return is_header;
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
    if (has_bare && !list->columns.of_branches)
        warnings_add(reader->options.warnings,
                     "%s: addresses without 0x were read as decimal; say which they are with --from list-decimal or "
                     "--from list-hex",
                     reader->input->name);
}

/* A header settles the matter, unless it could as well stand over a known tool's columns. */
static enum fit fit_of(const struct columns *columns, bool filtered) {
    enum { SHARED_COLUMNS = 1 << COLUMN_ADDRESS | 1 << COLUMN_KIND | 1 << COLUMN_CYCLE | 1 << COLUMN_TIME };
    if (filtered || columns_have(columns, COLUMN_FILTERED))
        return filtered && columns_have(columns, COLUMN_FILTERED) ? FIT_CERTAIN : FIT_NONE;
    if (columns->header_line && columns->present & ~SHARED_COLUMNS)
        return FIT_CERTAIN;
    if (columns->inferred)
        return FIT_INFERRED;
    return columns->present & (1 << COLUMN_CYCLE | 1 << COLUMN_TIME) ? FIT_POOR : FIT_LIST;
}

static bool find_columns(struct reader *reader, bool filtered, struct error *error) {
    struct columns *columns = &((struct list *)reader->state)->columns;
    const char *name = reader->input->name;
    bool wants_branches = reader->format == &format_branch;
    struct warnings found = {0};
    bool done = columns_find(columns, reader->input, reader_columns(reader), filtered, &found, error);
    if (done && wants_branches && columns->may_be_branches)
        columns_take_as_branches(columns);
    else
        for (size_t i = 0; i < found.count; i++)
            warnings_add(reader->options.warnings, "%s", found.messages[i]);
    warnings_free(&found);
    if (!done || columns->of_branches == wants_branches)
        return done;
    if (wants_branches)
        return error_set(error,
                         "%s: no column says which branches were taken; name the columns, as in --from "
                         "branch:pc,taken,target",
                         name);
    return error_set(error, "%s: this is a trace of branches, not of accesses; give --from branch", name);
}

static bool start(struct reader *reader, struct error *error) {
    struct list *list = reader->state;
    const struct columns *columns = &list->columns;
    struct trace_info *info = &reader->source.info;
    bool filtered = info->facts & TRACE_IS_FILTERED;
    if (!find_columns(reader, filtered, error))
        return false;
    list->padding = (SCAN_BLANKS | SCAN_QUOTE) & ~scan_set_of(columns->delimiter);
    static const uint8_t usual[] = {COLUMN_ADDRESS, COLUMN_KIND, COLUMN_SIZE, COLUMN_PC};
    list->usual = columns->count <= sizeof usual && memcmp(columns->roles, usual, columns->count) == 0;
    list->kind_first = columns->count == 2 && columns->roles[0] == COLUMN_KIND && !columns->delimiter;
    reader->text.fit = fit_of(columns, filtered);
    if (reader->text.trial && !reader->text.fit && !reader->options.format)
        return error_set(error, "%s: this is another kind of list", reader->input->name);
    info->facts |= columns_have(columns, COLUMN_CYCLE) && filtered ? TRACE_HAS_TIMES : 0;
    if (reader->format->only_by_name)
        list->hex = reader->format == &format_list_hex;
    else
        find_base(reader);
    reader->keeps_thread_ids = columns->names_cores;
    info->threads = columns_have(columns, COLUMN_THREAD) && !filtered ? 0 : 1;
    if (columns->of_branches)
        warnings_add(reader->options.warnings,
                     "%s holds only branches, all taken as conditional, so MPKI is for each 1000 branches",
                     reader->input->name);
    return true;
}

/* A table that is plainly of accesses or branches, but whose columns are in doubt. */
static bool excuse_columns(const struct input *input, struct error *error) {
    struct columns columns;
    if (columns_find(&columns, input, NULL, false, NULL, error))
        return true;
    return !columns.header_line && !columns.like_trace;
}

#define LIST_FORMAT                                                                                                    \
    .state_size = sizeof(struct list), .start = start, .expects = expects, .takes_columns = true,                      \
    .shape = "a row with an address"
#define ACCESS_LIST_FORMAT                                                                                             \
    LIST_FORMAT, .facts = TEXT_FETCH_FACTS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,                                    \
                 .sampled_facts = TEXT_FETCH_FACTS | TRACE_HAS_SIZES, .read = read_lines

const struct format format_list = {ACCESS_LIST_FORMAT, .name = "list", .alias = "csv", .excuse = excuse_columns};
const struct format format_list_hex = {ACCESS_LIST_FORMAT, .name = "list-hex", .only_by_name = true};
const struct format format_list_decimal = {ACCESS_LIST_FORMAT, .name = "list-decimal", .only_by_name = true};
const struct format format_list_filtered = {
    LIST_FORMAT,
    .name = "list-filtered",
    .facts = TRACE_HAS_PCS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES | TRACE_IS_FILTERED,
    .sampled_facts = TRACE_HAS_PCS | TRACE_HAS_SIZES,
    .read = read_requests,
};
const struct format format_branch = {
    LIST_FORMAT,
    .name = "branch",
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_BRANCHES,
    .read = read_branches,
};
