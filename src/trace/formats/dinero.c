/* Dinero IV's three forms: din, extended din and binary. */
#include "trace/formats/sample.h"

enum { LABEL_COUNT = 6, DIN_SIZE = 4, BINARY_SIZE = 8, BINARY_SAMPLE = 4096 };

static const uint8_t kinds[LABEL_COUNT] = {ACCESS_LOAD, ACCESS_STORE, TEXT_FETCH,
                                           ACCESS_MISC, ACCESS_CLEAN, ACCESS_INVALIDATE};

/* Dinero ignores whatever follows a blank after the last field. */
static ALWAYS_INLINE bool ends_fields(const char *at) {
    return LIKELY(scan_is_one_of(*at, SCAN_BLANKS | SCAN_LINE_ENDS)) || scan_is_done(at);
}

/* Most labels and sizes have one digit. */
static ALWAYS_INLINE bool scan_short_hex(const char **at, uint64_t *value) {
    if (UNLIKELY(!scan_is_digit(**at) || (*at)[1] > ' '))
        return scan_hex(at, value);
    *value = (uint64_t)(*(*at)++ - '0');
    return true;
}

static ALWAYS_INLINE bool parse_din(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t label, address;
    if (!scan_short_hex(&at, &label) || label >= LABEL_COUNT || !scan_separator(&at) || !scan_hex(&at, &address))
        return false;
    return ends_fields(at) && text_reference(reader, kinds[label], address & ~(uint64_t)(DIN_SIZE - 1), DIN_SIZE, 0);
}

static ALWAYS_INLINE bool parse_extended(struct reader *reader, const char *line) {
    static const uint8_t labels_from_1[256] = {['r'] = 1, ['w'] = 2, ['i'] = 3, ['m'] = 4, ['c'] = 5, ['v'] = 6};
    const char *at = scan_past(line, SCAN_SEPARATORS);
    unsigned label = labels_from_1[(uint8_t)*at++ | 0x20];
    uint64_t address, size;
    if (!label || !scan_separator(&at) || !scan_hex(&at, &address) || !scan_separator(&at) ||
        !scan_short_hex(&at, &size))
        return false;
    return ends_fields(at) && text_reference(reader, kinds[label - 1], address, size, 0);
}

static bool read_din(struct reader *reader, struct error *error) {
    return text_read(reader, parse_din, error);
}

static bool read_extended(struct reader *reader, struct error *error) {
    return text_read(reader, parse_extended, error);
}

/* "0 1 7ffc10" has its address last, and "0 7ffc10 W" its kind. Label 3 is rare in din, and common if it is one of
 * four cores. */
static enum fit judge_din(const struct sample *sample, enum fit fit) {
    enum { ROWS_MIN = 16 };
    const struct sample_column *labels = &sample->columns[0];
    bool has_cores = labels->rows >= ROWS_MIN && labels->highest == 3 && 8 * labels->above_two > labels->rows &&
                     sample->columns[1].hex;
    const struct sample_column *third = &sample->columns[2];
    return has_cores || 2 * third->kinds > sample->rows || sample_precedes_addresses(sample, 1) ? FIT_NONE : fit;
}

/* Sizes such as 16 and 64 are decimal, and a list may have data in their place or a PC after them. */
static enum fit judge_extended(const struct sample *sample, enum fit fit) {
    const struct sample_column *sizes = &sample->columns[2];
    if (sample_has_store_data(sample, 2) || sample_precedes_addresses(sample, 1))
        return FIT_NONE;
    if (sizes->powers > sizes->hex_powers || 4 * sizes->hex_powers < 3 * sizes->of_data)
        return sizes->prefixed ? FIT_NONE : FIT_POOR;
    return fit == FIT_GOOD && sample->columns[3].prefixed ? FIT_LOOSE : fit;
}

struct reference {
    int kind;
    uint64_t address, size;
};

static struct reference decode_binary(const uint8_t *record) {
    return (struct reference){record[6] < LABEL_COUNT ? kinds[record[6]] : TEXT_UNKNOWN, input_number(record, 4),
                              input_number(record + 4, 2)};
}

static enum fit recognise_binary(const struct input *input) {
    size_t count = min_u64(input_available(input) / BINARY_SIZE, BINARY_SAMPLE), sound = 0, usual = 0;
    for (size_t i = 0; i < count; i++) {
        struct reference reference = decode_binary(input->next + i * BINARY_SIZE);
        sound += reference.kind != TEXT_UNKNOWN && reference.size <= MAX_ACCESS_SIZE &&
                 (reference.size || reference.kind == ACCESS_CLEAN || reference.kind == ACCESS_INVALIDATE);
        usual += reference.kind == TEXT_FETCH ? reference.size < 16 : is_power_of_two(reference.size);
    }
    return count && sound >= count - count / 50 && 4 * usual >= 3 * count ? FIT_GOOD : FIT_NONE;
}

static bool start_binary(struct reader *reader, struct error *error) {
    (void)error;
    const struct input *input = reader->input;
    for (const uint8_t *record = input->next; record + BINARY_SIZE <= input->end; record += BINARY_SIZE)
        if (decode_binary(record).kind == TEXT_FETCH)
            return true;
    reader->source.info.facts &= ~reader->format->sampled_facts;
    return true;
}

static bool read_binary(struct reader *reader, struct error *error) {
    struct input *input = reader->input;
    for (;; reader_pass(reader, BINARY_SIZE)) {
        if (!reader_fill(reader, BINARY_SIZE, error))
            return false;
        if (reader->finished)
            return true;
        if (input_available(input) < BINARY_SIZE)
            return reader_cut(reader, error);
        struct reference reference = decode_binary(input->next);
        const char *fault = reference.kind == TEXT_UNKNOWN
                                ? "the label is above 5"
                                : text_reference_fault(reader, reference.kind, reference.size);
        if (fault)
            return reader_damaged(reader, fault, error);
        if (!text_add_reference(&reader->builder, reference.kind, reference.address, reference.size, 0))
            return true;
    }
}

const struct format format_din = {
    .name = "din",
    .facts = TEXT_FETCH_FACTS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,
    .sampled_facts = TEXT_FETCH_FACTS,
    .read = read_din,
    .judge = judge_din,
    .shape = "LABEL ADDRESS, in hex, with a label from 0 to 5",
};

const struct format format_xdin = {
    .name = "xdin",
    .facts = TEXT_FETCH_FACTS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,
    .sampled_facts = TEXT_FETCH_FACTS,
    .read = read_extended,
    .judge = judge_extended,
    .shape = "r|w|i|m|c|v ADDRESS SIZE, in hex",
};

const struct format format_din_binary = {
    .name = "din-binary",
    .facts = TEXT_FETCH_FACTS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,
    .sampled_facts = TEXT_FETCH_FACTS,
    .recognise = recognise_binary,
    .start = start_binary,
    .read = read_binary,
};
