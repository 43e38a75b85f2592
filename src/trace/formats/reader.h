/* What a reader of another tool's format is made of. A format is one file here and one line of formats.def. */
#pragma once

#include "base/map.h"
#include "trace/formats/builder.h"
#include "trace/input.h"
#include "trace/source.h"

/* How well the start of a file matches a format. The best match wins, and a tie asks for --from. */
enum fit {
    FIT_NONE,
    FIT_POOR,     /* readable, but only by dropping or assuming something */
    FIT_INFERRED, /* a list whose columns had to be told from their values */
    FIT_LOOSE,    /* readable, but not as its tool writes it */
    FIT_LIST,     /* a plain list, which gives way to a known tool's format */
    FIT_GOOD,
    FIT_CERTAIN, /* the file says what it is */
};

struct reader;
struct sample;

struct format {
    const char *name;  /* as --from spells it */
    const char *alias; /* another spelling, or NULL */
    size_t state_size;
    uint32_t facts;
    uint32_t sampled_facts; /* of a text format: those of `facts` that hold only if its first records show them */
    bool threaded;
    bool only_by_name; /* never recognised: it settles a doubt about another format */

    /* A binary format looks at the window. A text format has none: it is known by reading the first lines. */
    enum fit (*recognise)(const struct input *input);
    /* Optional. Fails, saying why, if the window holds a relative of this format that cannot be read. */
    bool (*excuse)(const struct input *input, struct error *error);
    /* Optional. Reads any header and completes the source's info. The window holds the start of the file. */
    bool (*start)(struct reader *reader, struct error *error);
    /* Adds records until the builder is full or it sets `finished`. It may also return early, as it must now and then
     * in a stretch without records, so that the caller can be interrupted. */
    bool (*read)(struct reader *reader, struct error *error);
    /* Optional. Frees what the state holds. */
    void (*stop)(struct reader *reader);

    /* Text formats only. */
    const char *shape; /* what a line looks like, for messages */
    /* Optional. Says whether a line that is no record is one that the tool's logs are known to hold. */
    bool (*expects)(struct reader *reader, const char *line);
    /* Optional. Corrects the fit of lines that have its shape, if their values mean something else. */
    enum fit (*judge)(const struct sample *sample, enum fit fit);
    bool takes_columns;     /* after a colon in --from */
    bool is_plain_list;     /* nothing but the name of its tool says that its accesses are DRAM requests */
    bool comma_before_size; /* otherwise its tool parts fields with blanks alone */
};

/* Where a text reader stands. */
struct text_position {
    const char *limit;     /* of the window's whole lines */
    bool has_lone_returns; /* some of them end in CR alone */
    uint64_t other_lines;  /* passed so far, that were not records */
    uint64_t title_lines;  /* before the first record, and not comments */
    uint64_t misfits;      /* lines that are errors, which only a trial passes over */
    const char *complaint; /* why the parser refused a line that has the right shape */
    const char *need;      /* what the line that was last refused lacks, if the parser knows more than its shape */
    bool has_header;       /* a row that names the columns has been passed, so no more titles can follow */
    bool trial;            /* the first lines are being read to see how well they fit */
    enum fit fit;
    bool has_thread_id; /* of the builder's thread, which the next line mostly repeats */
    uint64_t thread_id;
    struct word_slot {
        uint64_t word;
        int meaning;
    } words[256];
};

struct reader {
    struct trace_source source;
    const struct format *format;
    struct input *input;
    struct trace_options options;
    void *state;            /* the format's own, zeroed */
    uint64_t records;       /* passed so far */
    uint64_t last_addition; /* the input's offset when the builder last grew */
    bool finished;
    bool keeps_thread_ids; /* they are the numbers of cores */
    struct map thread_numbers;
    struct text_position text;
    struct builder builder;
};

#define FORMAT(name) extern const struct format format_##name;
#include "trace/formats/formats.def"
#undef FORMAT

/* Takes over the input. The reader has yet to be started. */
struct reader *reader_create(const struct format *format, struct input *input, const struct trace_options *options);
bool reader_start(struct reader *reader, struct error *error);

/* What follows the colon in --from, or NULL. It is known until the reader has started. */
const char *reader_columns(const struct reader *reader);

/* Numbers the trace's thread ids in order of appearance, unless the reader keeps them. Fails past TRACE_MAX_THREADS. */
bool reader_thread_number(struct reader *reader, uint64_t id, uint32_t *number);
extern const char reader_too_many_threads[];

/* Whether it is cheap to unpack this many more bytes only to verify those that were read. */
static inline bool reader_can_afford(uint64_t cost) {
    return cost <= 128 << 20;
}
/* A source's `verify`, given what input_verify_cost said when its consumer's last batch was made. */
bool reader_verify(struct reader *reader, uint64_t cost, struct error *error);
/* Damage to compressed data often shows first as a bad record. If it finds damage, it gives that as the error instead.
 * Returns false. */
bool reader_blame_damage(struct input *input, struct error *error);
void reader_warn_unverified(struct warnings *warnings, const char *name);
/* Warns if nothing can show damage to this compressed input. */
void reader_warn_unchecked(struct warnings *warnings, const char *name, const struct input *input);

/* For a binary format at a record's start: fills the window as input_fill does, and sets `finished` at the end. */
static inline bool reader_fill(struct reader *reader, size_t wanted, struct error *error) {
    if (!input_fill(reader->input, wanted, error))
        return false;
    reader->finished = !input_available(reader->input);
    return true;
}

static inline void reader_pass(struct reader *reader, size_t record_size) {
    reader->input->next += record_size;
    reader->records++;
}

/* These fail at the record that the input has reached. */
bool reader_cut(const struct reader *reader, struct error *error);
bool reader_damaged(const struct reader *reader, const char *cause, struct error *error);
