/* Valgrind's lackey and the CS:APP cache lab: "I ADDRESS,SIZE", and L, S and M lines for its accesses. A log that has
 * Valgrind's own lines may also hold the traced program's messages. */
#include "trace/formats/sample.h"

#include <inttypes.h>

struct lackey {
    uint64_t instructions, stated_instructions, messages;
    bool has_banner, has_total;
};

static ALWAYS_INLINE bool parse_record(struct reader *reader, const char *at) {
    static const uint8_t kinds_from_1[256] = {
        ['i'] = 1 + TEXT_FETCH, ['l'] = 1 + ACCESS_LOAD, ['s'] = 1 + ACCESS_STORE, ['m'] = 1 + ACCESS_MODIFY};
    int kind = kinds_from_1[(uint8_t)(at[0] | at[1])] - 1; /* in Valgrind's own columns, a blank and the letter */
    if (LIKELY((kind >= 0) & ((at[0] == ' ') | (at[1] == ' ')) & (at[2] == ' ') &
               !scan_is_one_of(at[3], SCAN_SEPARATORS))) {
        at += 3;
    } else {
        at = scan_past(at, SCAN_SEPARATORS);
        kind = kinds_from_1[(uint8_t)*at++ | 0x20] - 1;
        if (!scan_separator(&at))
            return false;
    }
    uint64_t address, size;
    if (kind < 0 || !scan_hex(&at, &address) || !scan_separator(&at) || !scan_count(&at, &size))
        return false;
    if (!scan_is_done(at) || !text_reference(reader, kind, address, size, 0))
        return false;
    ((struct lackey *)reader->state)->instructions += kind == TEXT_FETCH;
    return true;
}

/* A message with no line end of its own runs into the next fetch. */
static NEVER_INLINE bool parse_after_message(struct reader *reader, const char *line) {
    const char *end = scan_line_end(line), *fetch = memrchr(line, 'I', (size_t)(end - line));
    if (!((struct lackey *)reader->state)->has_banner || !fetch || fetch == line || memcmp(fetch, "I  ", 3) != 0)
        return false;
    return parse_record(reader, fetch);
}

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    return LIKELY(parse_record(reader, line)) || (!reader->builder.full && parse_after_message(reader, line));
}

static void note_total(struct lackey *lackey, const char *at) {
    if (!scan_text(&at, "guest instrs:"))
        return;
    lackey->has_total = true;
    lackey->stated_instructions = 0;
    for (at = scan_past(at, SCAN_BLANKS); scan_is_digit(*at) || *at == ','; at++)
        if (*at != ',')
            lackey->stated_instructions = lackey->stated_instructions * 10 + (uint64_t)(*at - '0');
}

static bool expects(struct reader *reader, const char *line) {
    struct lackey *lackey = reader->state;
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t process;
    if ((scan_text(&at, "==") || scan_text(&at, "--")) && scan_count(&at, &process) &&
        (scan_text(&at, "==") || scan_text(&at, "--"))) {
        lackey->has_banner = true;
        reader->text.fit = FIT_CERTAIN;
        note_total(lackey, scan_past(at, SCAN_BLANKS));
        return true;
    }
    bool cut = scan_line_end(line) == (const char *)reader->input->end && !lackey->has_total;
    lackey->messages += lackey->has_banner;
    return lackey->has_banner && !cut;
}

static bool read_lines(struct reader *reader, struct error *error) {
    if (!text_read(reader, parse_line, error))
        return false;
    const struct lackey *lackey = reader->state;
    if (reader->finished && lackey->has_total && lackey->stated_instructions != lackey->instructions)
        warnings_add(reader->options.warnings,
                     "%s: Valgrind's closing lines count %" PRIu64 " instructions, but the file holds %" PRIu64,
                     reader->input->name, lackey->stated_instructions, lackey->instructions);
    if (reader->finished && lackey->messages)
        warnings_add(reader->options.warnings,
                     "%s: lines that are not records were taken as the program's own output (%" PRIu64
                     "); Valgrind's --log-file keeps them out",
                     reader->input->name, lackey->messages);
    return true;
}

/* Without its comma, the last number may count instructions, and the address may be decimal. A list may
 * add each store's data. */
static enum fit judge(const struct sample *sample, enum fit fit) {
    if (fit == FIT_CERTAIN)
        return fit;
    if (sample->has_commas)
        return sample_has_store_data(sample, 3) && 4 * sample->columns[3].rows > sample->rows - sample->loads ? FIT_NONE
                                                                                                              : fit;
    return !sample_has_sizes(sample, 2) ? FIT_NONE : sample->columns[1].hex ? fit : FIT_LOOSE;
}

const struct format format_lackey = {
    .name = "lackey",
    .alias = "cachelab",
    .state_size = sizeof(struct lackey),
    .facts = TEXT_FETCH_FACTS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,
    .sampled_facts = TEXT_FETCH_FACTS,
    .read = read_lines,
    .shape = "I|L|S|M ADDRESS,SIZE",
    .expects = expects,
    .judge = judge,
    .comma_before_size = true,
};
