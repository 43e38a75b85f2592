/* The loop that every text format runs. A format gives a parser for one line; blank lines, comments, titles, line
 * ends and errors are dealt with here. The same parser recognises the format, by a trial on the first lines. */
#pragma once

#include "trace/formats/reader.h"
#include "trace/formats/scan.h"

enum { TEXT_LINE_MAX = INPUT_WINDOW_MAX / 2 };
/* The lines that may come before the first record. To be recognised, a file may have few more of them than records. */
enum { TEXT_TITLE_MAX = 100, TEXT_SHORT_TITLE = 4 };

/* Adds a line's record. False means that the line is no record, unless the builder is full: then it is offered again.
 */
typedef bool text_parser(struct reader *reader, const char *line);

/* Makes whole lines available, up to the position's `limit`, or sets `finished`. */
bool text_fill(struct reader *reader, struct error *error);
/* Passes over a line that the parser refused, or fails. */
bool text_other_line(struct reader *reader, const char *line, struct error *error);

static ALWAYS_INLINE bool text_read(struct reader *reader, text_parser *parse, struct error *error) {
    if (!text_fill(reader, error))
        return false;
    const char *line = (const char *)reader->input->next, *limit = reader->text.limit;
    while (line < limit) {
        /* Found apart from the fields, so that the host can work on several lines at once. */
        const char *next =
            SCAN_STEADY(!reader->text.has_lone_returns) ? scan_past_line_feed(line) : scan_next_line(line);
        if (LIKELY(parse(reader, line)))
            reader->records++;
        else if (reader->builder.full)
            break;
        else if (!text_other_line(reader, line, error))
            return false;
        line = next;
    }
    reader->input->next = (const uint8_t *)line < reader->input->end ? (const uint8_t *)line : reader->input->end;
    return true;
}

/* Of the line in hand, counted from 1. */
static inline uint64_t text_line_number(const struct reader *reader) {
    return reader->records + reader->text.other_lines + 1;
}

/* For a parser to return when a line has the right shape but cannot be used. */
static inline bool text_complain(struct reader *reader, const char *complaint) {
    reader->text.complaint = complaint;
    return false;
}

/* For a parser: what follows belongs to the thread with this id. */
static ALWAYS_INLINE bool text_thread(struct reader *reader, uint64_t id) {
    struct text_position *text = &reader->text;
    if (text->has_thread_id && id == text->thread_id)
        return true;
    uint32_t thread;
    if (!reader_thread_number(reader, id, &thread))
        return text_complain(reader, reader_too_many_threads);
    text->thread_id = id;
    return text->has_thread_id = builder_thread(&reader->builder, thread);
}

/* What a line of an address trace does: an access kind, or one of these. */
enum { TEXT_FETCH = ACCESS_KIND_COUNT, TEXT_UNKNOWN };
enum { TEXT_FETCH_FACTS = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_LENGTHS };

/* Why a reference cannot be added, or NULL if it can. */
static ALWAYS_INLINE const char *text_reference_fault(const struct reader *reader, int kind, uint64_t size) {
    if (kind != TEXT_FETCH)
        return size > MAX_ACCESS_SIZE ? "the size is above the limit of 4095 bytes" : NULL;
    if (UNLIKELY(!(reader->source.info.facts & TRACE_HAS_INSTRUCTIONS)))
        return "this is the first fetch, and it comes after 256 KiB of data accesses, which were read as a trace "
               "without instructions";
    return size > UINT8_MAX ? "the fetch is longer than the limit of 255 bytes" : NULL;
}

/* A fetch is an instruction, and the accesses after it are its operands. */
static ALWAYS_INLINE bool text_add_reference(struct builder *builder, int kind, uint64_t address, uint64_t size,
                                             uint64_t pc) {
    if (kind == TEXT_FETCH)
        return builder_instruction(builder, address, (unsigned)size);
    return builder_access(builder, pc, kind, (unsigned)size, address);
}

/* A parser's last step. */
static ALWAYS_INLINE bool text_reference(struct reader *reader, int kind, uint64_t address, uint64_t size,
                                         uint64_t pc) {
    const char *fault = text_reference_fault(reader, kind, size);
    return UNLIKELY(fault) ? text_complain(reader, fault)
                           : text_add_reference(&reader->builder, kind, address, size, pc);
}

/* A list of these ends with a null word, whose meaning is that of any other word. */
struct text_word {
    const char *word;
    int meaning;
};

int text_look_up(const struct text_word *words, const char *at, size_t length);

static ALWAYS_INLINE size_t text_word_slot(uint64_t word) {
    return word * UINT64_C(0x9e3779b97f4a7c15) >> 56;
}

/* Takes a word in either case and gives its meaning. A reader uses one list, and remembers the answers. */
static ALWAYS_INLINE int text_word(struct reader *reader, const struct text_word *words, const char **at) {
    const char *start = *at;
    unsigned length = scan_word_length(start);
    *at += length;
    if (UNLIKELY(length - 1 >= 8))
        return text_look_up(words, start, length);
    uint64_t word = scan_load_word(start) << (64 - 8 * length);
    struct word_slot *slot = &reader->text.words[text_word_slot(word)];
    if (UNLIKELY(slot->word != word))
        *slot = (struct word_slot){word, text_look_up(words, start, length)};
    return slot->meaning;
}

/* Visits the lines of the window, for a format that has something to settle before it reads. */
#define TEXT_FOR_SAMPLE(line, input)                                                                                   \
    for (const char *(line) = (const char *)(input)->next, *limit_ = text_whole_lines(input); (line) < limit_;         \
         (line) = scan_next_line(line))
const char *text_whole_lines(const struct input *input);

struct text_trial {
    enum fit fit;
    uint64_t records;
    uint32_t facts;
};

/* Reads the lines of the window as this format, without moving the input. `name` is as --from gave it, or NULL. */
struct text_trial text_try(const struct format *format, const char *name, const struct input *input);

/* The start of a line, fit to quote in a message. */
struct text_quote {
    char text[64];
};
struct text_quote text_quote(const char *line);
