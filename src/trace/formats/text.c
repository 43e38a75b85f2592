#include "trace/formats/text.h"

#include <ctype.h>
#include <inttypes.h>

enum { TRIAL_MISFITS = 16 };

const char *text_whole_lines(const struct input *input) {
    const uint8_t *end = input->end;
    if (!input->ended) {
        end -= end > input->next && end[-1] == '\r'; /* its LF may be yet to come */
        while (end > input->next && !scan_is_one_of((char)end[-1], SCAN_LINE_ENDS))
            end--;
    }
    return (const char *)end;
}

static bool has_lone_returns(const char *at, const char *limit) {
    for (at = memchr(at, '\r', (size_t)(limit - at)); at && at < limit; at += 16)
        if (scan_bits((scan_bytes)((scan_load(at) == '\r') & (scan_load(at + 1) != '\n'))))
            return true;
    return false;
}

bool text_fill(struct reader *reader, struct error *error) {
    struct input *input = reader->input;
    struct text_position *text = &reader->text;
    if (text->limit && (const char *)input->next < text->limit)
        return true;
    if (!reader_fill(reader, TEXT_LINE_MAX, error))
        return false;
    if (reader->finished && !reader->records)
        return error_set(error, "%s: the file holds no %s record (%s); check how it was made", input->name,
                         reader->format->name, reader->format->shape);
    text->limit = text_whole_lines(input);
    text->has_lone_returns = has_lone_returns((const char *)input->next, text->limit);
    return reader->finished || text->limit > (const char *)input->next ||
           error_at_line(error, input->name, text_line_number(reader),
                         "the line is longer than the limit of 128 KiB; check that this is a %s trace",
                         reader->format->name);
}

struct text_quote text_quote(const char *line) {
    struct text_quote quote = {0};
    size_t length = (size_t)(scan_line_end(line) - line), shown = min_u64(length, sizeof quote.text - 4);
    for (size_t i = 0; i < shown; i++)
        quote.text[i] = line[i] == '\t' ? ' ' : line[i] >= ' ' && line[i] <= '~' ? line[i] : '?';
    if (shown < length)
        memcpy(quote.text + shown, "...", 3);
    return quote;
}

int text_look_up(const struct text_word *words, const char *at, size_t length) {
    while (words->word &&
           ((*words->word ^ *at) & ~0x20 || strlen(words->word) != length || strncasecmp(words->word, at, length) != 0))
        words++;
    return words->meaning;
}

/* Records open with a number, or with a letter and a number; a title does not. */
static bool opens_like_record(const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t value;
    if (isalpha((uint8_t)at[0]) && scan_is_one_of(at[1], SCAN_SEPARATORS))
        return scan_is_digit(*scan_past(at + 1, SCAN_SEPARATORS));
    return scan_has_hex_prefix(at) ||
           (scan_is_digit(*at) && scan_hex(&at, &value) && scan_is_one_of(*at, SCAN_SEPARATORS | SCAN_LINE_ENDS));
}

/* A spreadsheet's error, such as #N/A or #DIV/0!, would otherwise pass for a comment. */
static bool opens_with_error_value(const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    size_t length = *at == '#' ? strcspn(at, ",;\t\"\r\n") : 0;
    if (length < 4 || strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") < length - 2)
        return false;
    return at[length - 1] == '!' || at[length - 1] == '?' || (length == 4 && memcmp(at, "#N/A", 4) == 0);
}

static bool may_pass(struct reader *reader, const char *line, struct error *error) {
    struct text_position *text = &reader->text;
    const struct format *format = reader->format;
    const char *complaint = opens_with_error_value(line) ? "this is a spreadsheet's error value" : text->complaint;
    text->complaint = NULL;
    if (!complaint) {
        if (scan_is_done(line) || (format->expects && format->expects(reader, line)))
            return true;
        if (!reader->records && !text->has_header && text->title_lines < TEXT_TITLE_MAX && !opens_like_record(line)) {
            if (!text->title_lines++)
                warnings_add(reader->options.warnings,
                             "%s:%" PRIu64 ": \"%s\" is not a %s record, and was taken as a title", reader->input->name,
                             text_line_number(reader), text_quote(line).text, format->name);
            return true;
        }
    }
    if (text->trial)
        return ++text->misfits < TRIAL_MISFITS + reader->records;
    if (complaint)
        return error_at_line(error, reader->input->name, text_line_number(reader),
                             "\"%s\": %s; mend or remove the line", text_quote(line).text, complaint);
    bool cut = scan_line_end(line) == (const char *)reader->input->end;
    return error_at_line(error, reader->input->name, text_line_number(reader), "\"%s\" is not a %s record (%s); %s",
                         text_quote(line).text, format->name, text->need ? text->need : format->shape,
                         cut ? "the file seems cut short, so remove its last line"
                             : "mend the line, or name another format with --from");
}

bool text_other_line(struct reader *reader, const char *line, struct error *error) {
    bool passed = may_pass(reader, line, error);
    reader->text.other_lines++;
    return passed;
}

static uint32_t facts_shown(const struct batch *batch) {
    uint32_t facts = 0;
    for (size_t i = 0; i < batch->block_count; i++) {
        const struct instruction *first = batch->blocks[i].code;
        facts |= block_is_bare(&batch->blocks[i]) ? 0 : TRACE_HAS_INSTRUCTIONS;
        for (const struct instruction *record = first; record < first + batch->blocks[i].length; record++)
            facts |= (record->pc ? TRACE_HAS_PCS : 0) | (record->length ? TRACE_HAS_LENGTHS : 0) |
                     (record->operands[0].size ? TRACE_HAS_SIZES : 0);
    }
    return facts;
}

/* Whether a comma or semicolon parts the first fields of the last line that has a digit and is no comment. */
static bool has_commas(const struct input *input, int separators) {
    const char *at = NULL;
    TEXT_FOR_SAMPLE(line, input)
    at = scan_is_done(line) || !scan_is_digit(line[strcspn(line, "0123456789\r\n")]) ? at : line;
    for (int field = 0; at && field < separators; field++) {
        at = scan_past(at, SCAN_BLANKS);
        at = scan_past(at + strcspn(at, " \t,;\r\n"), SCAN_BLANKS);
        if (scan_is_done(at))
            return false;
        if (*at == ',' || *at == ';')
            return true;
    }
    return false;
}

struct text_trial text_try(const struct format *format, const char *name, const struct input *input) {
    size_t size = (size_t)(text_whole_lines(input) - (const char *)input->next);
    struct reader *reader = reader_create(format, input_from_memory(input->name, input->next, size),
                                          &(struct trace_options){.format = name});
    const struct text_position *text = &reader->text;
    reader->text.trial = true;
    struct error ignored;
    struct batch batch = {0};
    uint32_t shown = 0;
    for (bool going = reader_start(reader, &ignored); going && batch.marker.kind != MARKER_END;)
        if ((going = trace_next(&reader->source, &batch, &ignored)))
            shown |= facts_shown(&batch);

    struct text_trial trial = {
        .fit = text->fit,
        .records = reader->records,
        .facts = reader->source.info.facts & (shown | ~format->sampled_facts),
    };
    if (text->has_header && trial.fit == FIT_CERTAIN)
        trial.records = size; /* more than any other format can read */
    else if (!reader->records || reader->records < text->misfits ||
             reader->records + TEXT_SHORT_TITLE < text->title_lines)
        trial.fit = FIT_NONE;
    else if (trial.fit == FIT_GOOD && has_commas(input, format->comma_before_size ? 1 : 2))
        trial.fit = FIT_LOOSE;
    trace_close(&reader->source);
    return trial;
}
