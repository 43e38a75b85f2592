/* What the columns of a text's first rows hold. Lines of one shape mean different things to different tools, so the
 * values have to say whether a column is an address, a size, a core or a time. */
#pragma once

#include "trace/formats/text.h"

enum { SAMPLE_COLUMNS = 64, SAMPLE_TINY = 64 };

/* These words are the values of a list's column of kinds, and of a branch trace's column of outcomes. */
extern const struct text_word sample_kinds[], sample_outcomes[];
enum { OUTCOME_NOT_TAKEN, OUTCOME_TAKEN, OUTCOME_UNKNOWN };

/* The counts are of rows. A number is taken as decimal unless it shows that it is hex. */
struct sample_column {
    uint32_t rows, kinds, outcomes, core_names, numbers;
    uint32_t on_loads;              /* rows that load and have a value here */
    uint32_t prefixed, hex, binary; /* with 0x; that cannot be decimal; of eight or more digits, all 0 or 1 */
    uint32_t above_two, rises, falls;
    uint32_t of_data, zeros, powers, hex_powers; /* of rows other than fetches; powers of two that could be sizes */
    uint64_t highest, last;
    uint64_t tiny_values; /* a bit for each that was seen */
};

struct sample {
    uint32_t rows, loads, column_count;
    uint32_t other_lines; /* among those rows, that are neither blank nor comments */
    bool has_commas;
    struct sample_column columns[SAMPLE_COLUMNS];
};

/* Samples the lines of the window that hold a number and no unknown word. Any run of separators parts their columns. */
void sample_records(struct sample *sample, const struct input *input);
/* Samples every line from `line` on, except comments. A delimiter of 0 stands for any run of separators. */
void sample_table(struct sample *sample, const struct input *input, const char *line, char delimiter);
/* Whether sample_records would take this line. */
bool sample_is_record(const char *line);
/* The end of the field that starts at `at`. */
const char *sample_past_field(char delimiter, const char *at);

/* Whether a count of a column's values is more than half of them, which a few damaged lines do not change. */
static inline bool sample_mostly(const struct sample_column *column, uint32_t count) {
    return 2 * count > column->rows;
}

bool sample_has_addresses(const struct sample_column *column);
/* Plain decimal numbers below SAMPLE_TINY, which are far more likely cores, flags or counts than addresses. */
bool sample_is_tiny(const struct sample_column *column);
/* Whether this column is tiny and a later one has addresses. */
bool sample_precedes_addresses(const struct sample *sample, size_t column);
bool sample_has_sizes(const struct sample *sample, size_t column);
bool sample_has_cores(const struct sample_column *column);
bool sample_has_times(const struct sample_column *column);
/* Whether only the rows that do not load have this column, as with the data that stores write. */
bool sample_has_store_data(const struct sample *sample, size_t column);
