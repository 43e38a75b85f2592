#include "trace/formats/sample.h"

enum { ROWS_MAX = 1024, SIZE_POWER_MAX = 2048, SMALL_ADDRESS_MAX = 1023, FEW_CORES = 16, SEQUENCE_MIN = 5 };

const struct text_word sample_kinds[] = {
    {"r", ACCESS_LOAD},
    {"w", ACCESS_STORE},
    {"l", ACCESS_LOAD},
    {"s", ACCESS_STORE},
    {"i", TEXT_FETCH},
    {"m", ACCESS_MODIFY},
    {"p", ACCESS_PREFETCH},
    {"read", ACCESS_LOAD},
    {"write", ACCESS_STORE},
    {"ld", ACCESS_LOAD},
    {"st", ACCESS_STORE},
    {"load", ACCESS_LOAD},
    {"store", ACCESS_STORE},
    {"rd", ACCESS_LOAD},
    {"wr", ACCESS_STORE},
    {"lw", ACCESS_LOAD},
    {"sw", ACCESS_STORE},
    {"prrd", ACCESS_LOAD},
    {"prwr", ACCESS_STORE},
    {"readreq", ACCESS_LOAD},
    {"writereq", ACCESS_STORE},
    {"readmem", ACCESS_LOAD},
    {"writemem", ACCESS_STORE},
    {"memread", ACCESS_LOAD},
    {"memwrite", ACCESS_STORE},
    {"false", ACCESS_LOAD},
    {"true", ACCESS_STORE},
    {"writeback", ACCESS_STORE},
    {"modify", ACCESS_MODIFY},
    {"rw", ACCESS_MODIFY},
    {"prefetch", ACCESS_PREFETCH},
    {"fetch", TEXT_FETCH},
    {"ifetch", TEXT_FETCH},
    {"instruction", TEXT_FETCH},
    {NULL, TEXT_UNKNOWN},
};

const struct text_word sample_outcomes[] = {
    {"t", OUTCOME_TAKEN},       {"n", OUTCOME_NOT_TAKEN},        {"nt", OUTCOME_NOT_TAKEN},
    {"taken", OUTCOME_TAKEN},   {"nottaken", OUTCOME_NOT_TAKEN}, {"not_taken", OUTCOME_NOT_TAKEN},
    {"not", OUTCOME_NOT_TAKEN}, {"true", OUTCOME_TAKEN},         {"false", OUTCOME_NOT_TAKEN},
    {NULL, OUTCOME_UNKNOWN},
};

/* FIELD_FIGURE starts like a number but is no whole one, such as -3, 0.25 or 128 digits of data. */
enum field_type { FIELD_EMPTY, FIELD_NUMBER, FIELD_KIND, FIELD_OUTCOME, FIELD_CORE_NAME, FIELD_FIGURE, FIELD_WORD };

struct field {
    enum field_type type;
    bool prefixed, hex, binary;
    uint64_t value, hex_value;
};

struct row {
    struct field fields[SAMPLE_COLUMNS];
    size_t count;
    unsigned types; /* a bit for each that it has */
    int kind;
    bool has_commas;
};

const char *sample_past_field(char delimiter, const char *at) {
    unsigned ends = delimiter ? scan_set_of(delimiter) : SCAN_SEPARATORS;
    for (bool quoted = false; !scan_is_one_of(*at, SCAN_LINE_ENDS | (quoted ? 0 : ends)); at++)
        quoted ^= *at == '"';
    return at;
}

/* pandas writes 8 as 8.0, and a core's number may have a colon. */
static bool take_number(const char *start, const char *end, struct field *field) {
    end -= end - start > 2 && memcmp(end - 2, ".0", 2) == 0 ? 2 : end - start <= 3 && end[-1] == ':';
    const char *at = start, *digits = start;
    bool reads_as_hex = scan_hex(&at, &field->hex_value) && at == end;
    bool reads_as_decimal = scan_count(&digits, &field->value) && digits == end;
    field->binary = end - start >= 8 && start + strspn(start, "01") == end;
    field->prefixed = scan_has_hex_prefix(start);
    if ((field->hex = reads_as_hex && (!reads_as_decimal || (*start == '0' && end - start > 2))))
        field->value = field->hex_value;
    return reads_as_hex || reads_as_decimal || field->binary;
}

static bool is_core_name(const char *start, const char *end) {
    static const struct text_word names[] = {{"p", true}, {"t", true}, {"cpu", true}, {"core", true}, {NULL, false}};
    const char *at = start + scan_word_length(start);
    uint64_t number;
    return text_look_up(names, start, (size_t)(at - start)) && scan_count(&at, &number) && at + (*at == ':') == end;
}

static struct field classify(const char *start, const char *end) {
    struct field field = {.type = FIELD_NUMBER};
    if (start >= end)
        return (struct field){.type = FIELD_EMPTY};
    if (take_number(start, end, &field))
        return field;
    if (scan_is_digit(start[*start == '-']))
        return (struct field){.type = FIELD_FIGURE};
    size_t length = (size_t)(end - start);
    int kind = text_look_up(sample_kinds, start, length);
    int outcome = kind == TEXT_UNKNOWN || length > 3 ? text_look_up(sample_outcomes, start, length) : OUTCOME_UNKNOWN;
    if (kind != TEXT_UNKNOWN && outcome != OUTCOME_UNKNOWN) /* true and false say no more than 1 and 0 */
        return (struct field){.type = FIELD_NUMBER, .value = (uint64_t)outcome};
    if (kind != TEXT_UNKNOWN)
        return (struct field){.type = FIELD_KIND, .value = (uint64_t)kind};
    return (struct field){.type = outcome != OUTCOME_UNKNOWN ? FIELD_OUTCOME
                                  : is_core_name(start, end) ? FIELD_CORE_NAME
                                                             : FIELD_WORD};
}

/* With `only_records`, it gives up at an unknown word. */
static void split(const char *at, char delimiter, bool only_records, struct row *row) {
    unsigned padding = delimiter ? (SCAN_BLANKS | SCAN_QUOTE) & ~scan_set_of(delimiter) : SCAN_SEPARATORS;
    row->count = row->types = 0;
    row->kind = TEXT_UNKNOWN;
    row->has_commas = false;
    while (row->count < SAMPLE_COLUMNS && !scan_is_done(at) && !(only_records && row->types & 1 << FIELD_WORD)) {
        const char *start = scan_past(at, padding), *end = at = sample_past_field(delimiter, delimiter ? at : start);
        const char *comment = memchr(start, '#', end > start ? (size_t)(end - start) : 0);
        end = comment ? comment : end;
        while (end > start && scan_is_one_of(end[-1], padding))
            end--;
        end -= !delimiter && end > start && end[-1] == '"';
        struct field field = row->fields[row->count++] = classify(start, end);
        row->types |= 1U << field.type;
        if (field.type == FIELD_KIND && row->kind == TEXT_UNKNOWN)
            row->kind = (int)field.value;
        row->has_commas |= scan_is_one_of(*scan_past(at, SCAN_BLANKS), SCAN_COMMA | SCAN_SEMICOLON);
        at += delimiter && *at == delimiter;
    }
}

static bool is_size(uint64_t value) {
    return is_power_of_two(value) && value <= SIZE_POWER_MAX;
}

static void add_number(struct sample_column *column, const struct field *field, int kind) {
    column->prefixed += field->prefixed;
    column->hex += field->hex;
    column->binary += field->binary;
    column->above_two += field->value > 2;
    column->rises += column->numbers && field->value > column->last;
    column->falls += column->numbers && field->value < column->last;
    column->numbers++;
    column->last = field->value;
    column->highest = max_u64(column->highest, field->value);
    column->tiny_values |= field->value < SAMPLE_TINY ? UINT64_C(1) << field->value : 0;
    if (kind == TEXT_FETCH)
        return;
    column->of_data++;
    column->zeros += !field->value;
    column->powers += is_size(field->value);
    column->hex_powers += is_size(field->hex_value);
}

static void add_row(struct sample *sample, const struct row *row) {
    sample->rows++;
    sample->loads += row->kind == ACCESS_LOAD;
    sample->has_commas |= row->has_commas;
    sample->column_count = (uint32_t)max_u64(sample->column_count, row->count);
    for (size_t i = 0; i < row->count; i++) {
        const struct field *field = &row->fields[i];
        struct sample_column *column = &sample->columns[i];
        if (field->type == FIELD_EMPTY)
            continue;
        column->rows++;
        column->on_loads += row->kind == ACCESS_LOAD;
        column->kinds += field->type == FIELD_KIND;
        column->outcomes += field->type == FIELD_OUTCOME;
        column->core_names += field->type == FIELD_CORE_NAME;
        if (field->type == FIELD_NUMBER)
            add_number(column, field, row->kind);
    }
}

static bool is_record(const struct row *row) {
    return row->types & 1 << FIELD_NUMBER && !(row->types & 1 << FIELD_WORD);
}

bool sample_is_record(const char *line) {
    struct row row;
    split(line, 0, true, &row);
    return is_record(&row);
}

static void take(struct sample *sample, const char *line, const char *limit, char delimiter, bool only_records) {
    *sample = (struct sample){0};
    for (struct row row;
         line < limit && sample->rows < ROWS_MAX && sample->other_lines <= sample->rows + TEXT_TITLE_MAX;
         line = scan_next_line(line)) {
        split(line, delimiter, only_records, &row);
        if (only_records ? is_record(&row) : row.count > 0)
            add_row(sample, &row);
        else
            sample->other_lines += row.count > 0;
    }
}

void sample_records(struct sample *sample, const struct input *input) {
    take(sample, (const char *)input->next, text_whole_lines(input), 0, true);
}

void sample_table(struct sample *sample, const struct input *input, const char *line, char delimiter) {
    take(sample, line, text_whole_lines(input), delimiter, false);
}

bool sample_has_addresses(const struct sample_column *column) {
    return sample_mostly(column, column->numbers) && (column->hex || column->highest > SMALL_ADDRESS_MAX);
}

bool sample_is_tiny(const struct sample_column *column) {
    return sample_mostly(column, column->numbers) && !column->hex && column->highest < SAMPLE_TINY;
}

bool sample_precedes_addresses(const struct sample *sample, size_t column) {
    bool found = false;
    for (size_t i = column + 1; i < sample->column_count; i++)
        found |= sample_has_addresses(&sample->columns[i]);
    return found && sample_is_tiny(&sample->columns[column]);
}

/* Programs' accesses are nearly all powers of two, and none is empty. Course traces put counts of instructions in the
 * same place, after a blank; odd sizes come after a comma. */
bool sample_has_sizes(const struct sample *sample, size_t index) {
    const struct sample_column *column = &sample->columns[index];
    bool is_clock = column->numbers >= SEQUENCE_MIN && sample_has_times(column);
    return sample_mostly(column, column->numbers) && !column->zeros &&
           (4 * column->powers >= 3 * column->of_data ||
            (sample->has_commas && !column->hex && column->highest <= MAX_ACCESS_SIZE && !is_clock));
}

static bool is_sequence(const struct sample_column *column) {
    return column->numbers >= SEQUENCE_MIN && column->rises + 1 == column->numbers;
}

/* Cores count from 0 or 1. A few may be idle; of many, all take part, and their number is a power of two. */
bool sample_has_cores(const struct sample_column *column) {
    if (!sample_is_tiny(column) || !(column->tiny_values & 3) || is_sequence(column))
        return false;
    uint64_t seen = (uint64_t)__builtin_popcountll(column->tiny_values);
    uint64_t count = column->highest + (column->tiny_values & 1);
    if (count > FEW_CORES)
        return seen == count && is_power_of_two(count);
    return column->tiny_values & 1 ? 2 * seen >= count : seen == count;
}

bool sample_has_times(const struct sample_column *column) {
    return sample_mostly(column, column->numbers) && !column->hex && !column->falls &&
           (column->rises || !column->highest);
}

bool sample_has_store_data(const struct sample *sample, size_t column) {
    return sample->loads && sample->columns[column].rows && !sample->columns[column].on_loads;
}
