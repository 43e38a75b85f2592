#include "trace/formats/columns.h"

#include <ctype.h>
#include <stdio.h>

enum { NAME_MAX_LENGTH = 31, BINARY_ROWS_MIN = 8, LONE_CORE_MAX = 8 };
enum { NAME_CORE = COLUMN_END + 1, NAME_LOOSE_ADDRESS }; /* what a name can mean, besides an enum column */

static const struct names {
    int meaning;
    const char *words; /* each between blanks */
} known_names[] = {
    {COLUMN_ADDRESS,
     " address addr addresses vaddr paddr va pa ea virtualaddress physicaladdress memoryaddress memaddr "},
    {COLUMN_SIZE, " size bytes sizebytes length len accesssize memsize numbytes nbytes "},
    {COLUMN_PC, " pc ip rip programcounter instructionpointer branchpc pchex "},
    {COLUMN_KIND, " kind type op operation access accesstype optype memop reqtype requesttype rw readwrite loadstore "
                  "ldst cmd command label write iswrite store isstore we wen "},
    {COLUMN_IS_READ, " read isread load isload "},
    {COLUMN_THREAD, " thread tid threadid "},
    {NAME_CORE, " core coreid cpu cpuid processor processorid proc hart hartid "},
    {COLUMN_CYCLE, " cycle "},
    {COLUMN_TIME, " time tick timestamp "},
    {COLUMN_OUTCOME, " taken istaken branchtaken outcome "},
    {COLUMN_TARGET, " target branchtarget targetaddress targetaddr targetpc "},
    {COLUMN_FILTERED, " filtered "},
};

struct name {
    const char *start, *end;
};

/* Only letters count, so "Virtual Address" and "is_write" are found. */
static int meaning_of(struct name name) {
    char word[NAME_MAX_LENGTH + 3] = " ";
    size_t length = 1;
    for (const char *at = name.start; at < name.end && length <= NAME_MAX_LENGTH && !(length > 1 && *at == '#'); at++)
        if (isalpha((uint8_t)*at))
            word[length++] = (char)tolower(*at);
    word[length] = ' ';
    for (size_t i = 0; i < COUNT_OF(known_names); i++)
        if (strstr(known_names[i].words, word))
            return known_names[i].meaning;
    if (!strstr(word, "addr"))
        return COLUMN_OTHER;
    if (strstr(word, "block") || strstr(word, "line") || strstr(word, "page")) /* these may be numbers of lines */
        return COLUMN_OTHER;
    return strstr(word, " inst") || strstr(word, " pc") ? COLUMN_PC : NAME_LOOSE_ADDRESS;
}

/* A second column in one role is passed over. */
static void set_role(struct columns *columns, size_t index, enum column role) {
    enum { KINDS = 1 << COLUMN_KIND | 1 << COLUMN_IS_READ };
    unsigned rivals = 1U << role & KINDS ? KINDS : 1U << role;
    columns->roles[index] = columns->present & rivals ? COLUMN_OTHER : role;
    columns->present |= 1U << columns->roles[index];
}

static void set_count(struct columns *columns, size_t count) {
    columns->roles[columns->count = count] = COLUMN_END;
}

static void add_meaning(struct columns *columns, int meaning) {
    columns->names_cores |= meaning == NAME_CORE && !columns_have(columns, COLUMN_THREAD);
    set_role(columns, columns->count,
             meaning == NAME_CORE            ? COLUMN_THREAD
             : meaning == NAME_LOOSE_ADDRESS ? COLUMN_ADDRESS
                                             : (enum column)meaning);
    set_count(columns, columns->count + 1);
}

/* The column in this role, or `count`. */
static size_t index_of(const struct columns *columns, enum column role) {
    size_t index = 0;
    while (index < columns->count && columns->roles[index] != role)
        index++;
    return index;
}

static void change_role(struct columns *columns, enum column from, enum column to) {
    if (!columns_have(columns, from))
        return;
    columns->present &= ~(1U << from);
    set_role(columns, index_of(columns, from), to);
}

void columns_take_as_branches(struct columns *columns) {
    change_role(columns, COLUMN_PC, COLUMN_ADDRESS);
    change_role(columns, COLUMN_KIND, COLUMN_OUTCOME);
    columns->of_branches = true;
}

/* A table with outcomes is a branch trace, unless it has accesses too. */
static void settle_outcomes(struct columns *columns) {
    bool has_accesses = columns_have(columns, COLUMN_ADDRESS) &&
                        columns->present & (1 << COLUMN_PC | 1 << COLUMN_KIND | 1 << COLUMN_IS_READ);
    if (columns_have(columns, COLUMN_OUTCOME) && !has_accesses) {
        change_role(columns, COLUMN_SIZE, COLUMN_OTHER);
        columns_take_as_branches(columns);
        return;
    }
    change_role(columns, COLUMN_OUTCOME, COLUMN_OTHER);
    change_role(columns, COLUMN_TARGET, COLUMN_OTHER);
}

bool columns_from_names(struct columns *columns, const char *names, struct error *error) {
    *columns = (struct columns){.open_ended = true};
    for (const char *at = names; at;) {
        struct name name = {at, strchrnul(at, ',')};
        at = *name.end ? name.end + 1 : NULL;
        int meaning = meaning_of(name), length = (int)(name.end - name.start);
        if (columns->count == SAMPLE_COLUMNS)
            return error_set(error, "there are more columns than the limit of 64; leave out the last ones");
        if (meaning == COLUMN_OTHER && (length != 4 || strncasecmp(name.start, "skip", 4) != 0))
            return error_set(error,
                             "\"%.*s\" is not a column; choose from address, kind, is_read, size, pc, core, thread, "
                             "cycle, taken, target and skip",
                             length, name.start);
        add_meaning(columns, meaning);
    }
    settle_outcomes(columns);
    return columns_have(columns, COLUMN_ADDRESS) ||
           error_set(error, "the columns include no address; name one, as in list:core,kind,address");
}

struct search {
    struct columns *columns;
    const struct input *input;
    struct warnings *warnings;
    struct name names[SAMPLE_COLUMNS]; /* from the header, if there is one */
    const char *title;                 /* the last line of text before the first record, if there is no header */
    struct sample sample;
};

/* Whether the next row has as many fields as this header, and a number under its address. */
static bool fits_next_row(struct search *search, const struct columns *header, const char *line) {
    const char *limit = text_whole_lines(search->input), *row = scan_next_line(line);
    for (int passed = 0; row < limit && scan_is_done(row) && passed < 8; passed++)
        row = scan_next_line(row);
    if (row >= limit)
        return false;
    const struct input one_row = {.end = (const uint8_t *)scan_line_end(row), .ended = true};
    sample_table(&search->sample, &one_row, row, header->delimiter);
    return search->sample.column_count == header->count &&
           search->sample.columns[index_of(header, COLUMN_ADDRESS)].numbers;
}

static bool stands_over_numbers(struct search *search, const struct columns *header, const char *line) {
    sample_table(&search->sample, search->input, scan_next_line(line), header->delimiter);
    const struct sample_column *addresses = &search->sample.columns[index_of(header, COLUMN_ADDRESS)];
    return 2 * addresses->numbers >= addresses->rows;
}

/* A comment, or names parted by blanks, may be prose, so these need more proof. */
static bool take_header(struct search *search, const char *line) {
    bool commented = scan_char(&line, '#'), loose = false;
    const char *mark = line + strcspn(line, ",;\t\r\n");
    struct columns header = {.delimiter = scan_is_one_of(*mark, SCAN_LINE_ENDS) ? 0 : *mark};
    size_t known = 0;
    for (const char *at = line; header.count < SAMPLE_COLUMNS; at++) {
        const char *start = header.delimiter ? at : scan_past(at, SCAN_SEPARATORS);
        header.open_ended = header.delimiter && scan_is_one_of(*start, SCAN_LINE_ENDS); /* pandas's unnamed index */
        if (scan_is_one_of(*scan_past(start, SCAN_SEPARATORS), SCAN_LINE_ENDS) ||
            (!header.delimiter && scan_is_done(start)))
            break;
        at = sample_past_field(header.delimiter, start);
        int meaning = meaning_of(search->names[header.count] = (struct name){start, at});
        loose |= meaning == NAME_LOOSE_ADDRESS && !columns_have(&header, COLUMN_ADDRESS);
        known += meaning != COLUMN_OTHER;
        add_meaning(&header, meaning);
        if (scan_is_one_of(*at, SCAN_LINE_ENDS))
            break;
    }
    settle_outcomes(&header);
    bool may_be_prose = known < header.count && (commented || !header.delimiter);
    if (!columns_have(&header, COLUMN_ADDRESS) || (may_be_prose && 2 * known <= header.count))
        return false;
    if (header.delimiter == '\t' && known == header.count)
        header.delimiter = 0; /* people line columns up with several tabs */
    if (may_be_prose || loose ? !fits_next_row(search, &header, line)
                              : known < header.count && !stands_over_numbers(search, &header, line))
        return false;
    *search->columns = header;
    return true;
}

struct label {
    char text[80];
};

static struct label label_of(const struct search *search, size_t index) {
    struct label label;
    const char *start = search->names[index].start, *end = search->names[index].end;
    while (search->columns->header_line && start < end && scan_is_one_of(*start, SCAN_SEPARATORS))
        start++;
    while (search->columns->header_line && start < end && scan_is_one_of(end[-1], SCAN_SEPARATORS))
        end--;
    if (search->columns->header_line && start < end)
        snprintf(label.text, sizeof label.text, "\"%.*s\"", (int)(end - start), text_quote(start).text);
    else
        snprintf(label.text, sizeof label.text, "%zu", index + 1);
    return label;
}

static const char remedy[] =
    "name the columns in a header row, or with --from, as in --from list:core,kind,address,skip";

static void infer(struct search *search, size_t index, enum column role, const char *meaning) {
    set_role(search->columns, index, role);
    search->columns->inferred = true;
    warnings_add(search->warnings, "%s: column %s was read as %s; if it is not, %s", search->input->name,
                 label_of(search, index).text, meaning, remedy);
}

/* A column of R and W is the kind, whatever it is called, and one called "type" may hold something else. */
static void check_header(struct search *search, const char *line) {
    struct columns *columns = search->columns;
    const struct sample_column *values = search->sample.columns;
    sample_table(&search->sample, search->input, scan_next_line(line), columns->delimiter);
    size_t named = min_u64(index_of(columns, COLUMN_KIND), index_of(columns, COLUMN_IS_READ));
    if (columns->of_branches ||
        (named < columns->count && (values[named].kinds || (values[named].numbers && values[named].highest <= 2))))
        return;
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->roles[i] == COLUMN_OTHER && sample_mostly(&values[i], values[i].kinds)) {
            change_role(columns, COLUMN_KIND, COLUMN_OTHER);
            change_role(columns, COLUMN_IS_READ, COLUMN_OTHER);
            set_role(columns, i, COLUMN_KIND);
            return;
        }
    }
}

static bool refuse(const struct search *search, size_t index, const char *doubt, struct error *error) {
    return error_set(error, "%s: column %zu %s; %s", search->input->name, index + 1, doubt, remedy);
}

/* The first number, if a size follows it. Otherwise the first that looks like an address and not like a clock. */
static size_t choose_address(const struct search *search) {
    const struct sample_column *values = search->sample.columns;
    size_t count = search->columns->count, numbers[SAMPLE_COLUMNS], found = 0;
    for (size_t i = 0; i < count; i++)
        if (sample_mostly(&values[i], values[i].numbers) && !sample_has_store_data(&search->sample, i))
            numbers[found++] = i;
    if (found > 1 && sample_has_addresses(&values[numbers[0]]) && !sample_has_addresses(&values[numbers[1]]) &&
        sample_has_sizes(&search->sample, numbers[1]) && !(sample_has_times(&values[numbers[0]]) && found > 3))
        return numbers[0];
    for (size_t i = 0; i < found; i++)
        if (values[numbers[i]].hex || (sample_has_addresses(&values[numbers[i]]) && values[numbers[i]].falls))
            return numbers[i];
    for (size_t i = 0; i < found; i++)
        if (sample_has_addresses(&values[numbers[i]]))
            return numbers[i];
    return found ? numbers[0] : count;
}

static bool place_before_address(struct search *search, size_t index, struct error *error) {
    struct columns *columns = search->columns;
    const struct sample_column *values = &search->sample.columns[index];
    bool has_kind = columns->present & (1 << COLUMN_KIND | 1 << COLUMN_OUTCOME);
    bool constant = sample_is_tiny(values) && values->highest < LONE_CORE_MAX && !values->rises && !values->falls;
    if (has_kind && !columns_have(columns, COLUMN_THREAD) && (sample_has_cores(values) || (constant && !index))) {
        infer(search, index, COLUMN_THREAD, "the core");
        columns->names_cores = true;
    } else if (has_kind && !columns_have(columns, COLUMN_SIZE) && index && sample_has_sizes(&search->sample, index)) {
        infer(search, index, COLUMN_SIZE, "the size");
    } else if (!has_kind && columns->count == 2 && sample_is_tiny(values) && !values->above_two) {
        infer(search, index, COLUMN_KIND, "the kind (0 reads, 1 writes and 2 fetches)");
    } else if (!sample_has_times(values) || !values->above_two || (!has_kind && sample_is_tiny(values))) {
        return refuse(search, index,
                      has_kind ? "holds numbers that could be cores, times or counts of instructions"
                               : "holds numbers that could be cores, kinds or counts of instructions",
                      error);
    }
    return true;
}

static bool place_after_address(struct search *search, size_t index, size_t numbers_before, struct error *error) {
    struct columns *columns = search->columns;
    const struct sample_column *values = &search->sample.columns[index];
    bool is_flag = sample_is_tiny(values) && values->highest == 1 && values->zeros;
    bool has_sizes = sample_has_sizes(&search->sample, index);
    if (columns_have(columns, COLUMN_OUTCOME)) {
        set_role(columns, index, sample_has_addresses(values) ? COLUMN_TARGET : COLUMN_OTHER);
    } else if (is_flag && !columns_have(columns, COLUMN_KIND)) {
        if (columns->count > 2)
            return refuse(search, index, "holds 0 and 1, which could mark writes, cores or taken branches", error);
        infer(search, index, COLUMN_KIND, "the kind (0 reads and 1 writes)");
        columns->may_be_branches = true;
    } else if (!numbers_before && has_sizes) {
        set_role(columns, index, COLUMN_SIZE);
    } else if (numbers_before == 1 && columns_have(columns, COLUMN_SIZE) && !sample_is_tiny(values)) {
        set_role(columns, index, COLUMN_PC);
    } else if (sample_has_addresses(values) && !has_sizes && !sample_has_times(values)) {
        return refuse(search, index, "could be the address as well as an earlier one, or a PC, a target or data",
                      error);
    }
    return true;
}

/* A column that few rows have belongs to damaged lines, which the parser will report. */
static void place_words(struct search *search) {
    const struct sample *sample = &search->sample;
    size_t count = 0;
    for (; count < sample->column_count; count++) {
        const struct sample_column *values = &sample->columns[count];
        if (2 * values->rows <= sample->rows && !sample_has_store_data(sample, count))
            break;
        search->columns->roles[count] = COLUMN_OTHER;
        if (sample_mostly(values, values->kinds))
            set_role(search->columns, count, COLUMN_KIND);
        else if (sample_mostly(values, values->outcomes))
            set_role(search->columns, count, COLUMN_OUTCOME);
        else if (sample_mostly(values, values->core_names))
            set_role(search->columns, count, COLUMN_THREAD);
    }
    search->columns->names_cores = columns_have(search->columns, COLUMN_THREAD);
    set_count(search->columns, count);
}

/* Small decimal numbers can be anything, so nothing is inferred from them; a title may even be a header over them. */
static bool check_address(struct search *search, size_t address, struct error *error) {
    const struct columns *columns = search->columns;
    const struct sample_column *values = &search->sample.columns[address];
    bool plain = !columns->inferred && !(sample_has_cores(values) && index_of(columns, COLUMN_KIND) == address + 1 &&
                                         address + 2 < columns->count);
    if (!plain && !(sample_has_addresses(values) && (columns->like_trace || columns->may_be_branches)))
        return refuse(search, address, "may not be the address", error);
    if (values->binary == values->rows && values->rows >= BINARY_ROWS_MIN)
        return error_set(error, "%s: the addresses seem to be in binary digits; write them in hex, after 0x",
                         search->input->name);
    if ((columns->like_trace && sample_has_addresses(values)) || columns->count == 1 || !search->title)
        return true;
    sample_table(&search->sample, &(struct input){.end = (const uint8_t *)search->title + 1, .ended = true},
                 search->title, 0);
    return search->sample.column_count != columns->count ||
           error_set(error, "%s: its header has no column of addresses; %s", search->input->name, remedy);
}

static bool find_from_values(struct search *search, struct error *error) {
    struct columns *columns = search->columns;
    const struct sample_column *values = search->sample.columns;
    sample_records(&search->sample, search->input);
    place_words(search);
    size_t address = choose_address(search), numbers_after = 0;
    if (address == columns->count || search->sample.other_lines > search->sample.rows + TEXT_SHORT_TITLE)
        return error_set(error, "%s: no column of addresses was found; %s", search->input->name, remedy);
    columns->like_trace = values[address].hex || values[address].binary ||
                          columns->present & (1 << COLUMN_KIND | 1 << COLUMN_OUTCOME) ||
                          (address + 1 == columns->count && address && sample_has_cores(&values[0]));
    set_role(columns, address, COLUMN_ADDRESS);
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->roles[i] != COLUMN_OTHER || sample_has_store_data(&search->sample, i))
            continue;
        bool placed = !sample_mostly(&values[i], values[i].numbers)
                          ? values[address].hex || refuse(search, i, "holds no whole numbers", error)
                      : i < address ? place_before_address(search, i, error)
                                    : place_after_address(search, i, numbers_after++, error);
        if (!placed)
            return false;
    }
    columns->inferred |= index_of(columns, COLUMN_OTHER) < columns->count;
    if (!check_address(search, address, error))
        return false;
    settle_outcomes(columns);
    return true;
}

static void name_passed_columns(const struct search *search, bool timed) {
    const struct columns *columns = search->columns;
    char list[512] = "";
    size_t count = 0, length = 0;
    for (size_t i = 0; i < columns->count && length < sizeof list; i++) {
        enum column role = columns->roles[i];
        if (role == COLUMN_OTHER || role == COLUMN_TIME || (role == COLUMN_CYCLE && !timed))
            length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", count++ ? ", " : "",
                                       label_of(search, i).text);
    }
    bool has_kind = columns->present & (1 << COLUMN_KIND | 1 << COLUMN_IS_READ | 1 << COLUMN_OUTCOME);
    if (count)
        warnings_add(search->warnings, "%s: column%s %s %s passed over%s; to use %s, %s", search->input->name,
                     count > 1 ? "s" : "", list, count > 1 ? "were" : "was",
                     has_kind ? "" : ", and every row was read as a load", count > 1 ? "one" : "it", remedy);
}

/* With no kind, a column of 0 and 1 under an unknown name may well be it, and either value could mean a write. */
static bool check_flags(const struct search *search, struct error *error) {
    const struct columns *columns = search->columns;
    if (columns->present & (1 << COLUMN_KIND | 1 << COLUMN_IS_READ | 1 << COLUMN_OUTCOME))
        return true;
    for (size_t i = 0; i < columns->count; i++) {
        const struct sample_column *values = &search->sample.columns[i];
        if (columns->roles[i] == COLUMN_OTHER && sample_is_tiny(values) && values->tiny_values == 3 && values->falls)
            return error_set(error,
                             "%s: column %s holds 0 and 1, and no other says which rows write; call it is_write or "
                             "is_read, or give all the columns with --from, as in --from list:address,skip",
                             search->input->name, label_of(search, i).text);
    }
    return true;
}

/* Thread ids that do not count from 0 or 1 come from an operating system. */
static void check_threads(const struct search *search) {
    struct columns *columns = search->columns;
    if (!columns_have(columns, COLUMN_THREAD))
        return;
    const struct sample_column *values = &search->sample.columns[index_of(columns, COLUMN_THREAD)];
    columns->names_cores = values->highest < TRACE_MAX_THREADS &&
                           (columns->names_cores || (values->tiny_values & 3 && values->highest < SAMPLE_TINY));
}

/* Finds the header, or else stops at the first record. */
static const char *find_header(struct search *search) {
    uint64_t number = 0, titles = 0;
    TEXT_FOR_SAMPLE(line, search->input) {
        number++;
        if (sample_is_record(line) || titles > TEXT_TITLE_MAX)
            return NULL;
        if (take_header(search, line)) {
            search->columns->header_line = number;
            return line;
        }
        if (!scan_is_done(line)) {
            search->title = line;
            titles++;
        }
    }
    return NULL;
}

/* Only a delimiter can tell where an empty cell is. */
static char delimiter_of_empty_cells(const struct input *input) {
    if (memmem(input->next, input_available(input), ",,", 2))
        return ',';
    return memmem(input->next, input_available(input), ";;", 2) ? ';' : 0;
}

bool columns_find(struct columns *columns, const struct input *input, const char *names, bool timed,
                  struct warnings *warnings, struct error *error) {
    struct search search = {.columns = columns, .input = input, .warnings = warnings};
    *columns = (struct columns){0};
    const char *header = find_header(&search);
    if (names) {
        struct columns found = *columns;
        if (!columns_from_names(columns, names, error))
            return false;
        columns->header_line = found.header_line;
        columns->delimiter = header ? found.delimiter : delimiter_of_empty_cells(input);
        sample_table(&search.sample, input, header ? scan_next_line(header) : (const char *)input->next,
                     columns->delimiter);
    } else {
        if (header)
            check_header(&search, header);
        if (header ? !check_flags(&search, error) : !find_from_values(&search, error))
            return false;
        name_passed_columns(&search, timed);
    }
    check_threads(&search);
    while ((names || !header) && columns->roles[columns->count - 1] == COLUMN_OTHER) {
        set_count(columns, columns->count - 1);
        columns->open_ended = true;
    }
    return true;
}
