/* Spike's logs: the commit lines of --log-commits, old and new, or, if there are none, the lines of -l, which have no
 * addresses. Only a hart's next line tells where a branch went, so each hart's last branch is held back until then. */
#include "trace/formats/riscv_steps.h"
#include "trace/formats/text.h"

struct held_branch {
    uint64_t pc;
    uint32_t encoding; /* 0 if none is held */
};

struct spike {
    bool commits;
    uint64_t last_hart;
    uint32_t last_thread;
    struct held_branch held[TRACE_MAX_THREADS];
    struct riscv_steps steps;
};

struct head {
    uint64_t hart, pc, encoding;
    size_t pc_digits;
    bool commit;
};

/* "core   0:", after any prompts. Commit lines had none before September 2020. */
static ALWAYS_INLINE bool scan_hart(const char **line, uint64_t *hart) {
    const char *at = scan_past(*line, SCAN_BLANKS);
    while (*at == '(' && scan_text(&at, "(spike)"))
        at = scan_past(at, SCAN_BLANKS);
    *line = at;
    *hart = 0;
    if (scan_is_digit(*at) || !scan_text(&at, "core"))
        return false;
    at = scan_past(at, SCAN_BLANKS);
    if (!scan_count(&at, hart) || !scan_char(&at, ':'))
        return false;
    *line = scan_past(at, SCAN_BLANKS);
    return true;
}

/* "core   0: 3 0xPC (0xENCODING)"; a line of -l lacks the privilege digit. */
static ALWAYS_INLINE bool scan_head(const char **line, struct head *head) {
    const char *at = *line;
    bool has_hart = scan_hart(&at, &head->hart);
    head->commit = scan_is_digit(at[0]) && scan_is_one_of(at[1], SCAN_BLANKS);
    if (head->commit)
        at = scan_past(at + 2, SCAN_BLANKS);
    const char *pc = at;
    if (!(has_hart || head->commit) || !scan_hex(&at, &head->pc))
        return false;
    head->pc_digits = (size_t)(at - pc) - (scan_has_hex_prefix(pc) ? 2 : 0);
    at = scan_past(at, SCAN_BLANKS);
    if (!scan_char(&at, '(') || !scan_hex(&at, &head->encoding) || !scan_char(&at, ')'))
        return false;
    *line = at;
    return true;
}

static ALWAYS_INLINE const char *item_end(const char *at) {
    for (;; at += 16) {
        unsigned length = scan_first((scan_bytes)(scan_load(at) <= ' '));
        if (length < 16)
            return at + length;
    }
}

/* For the loads that the instruction table lacks: a vector's element size, or 0. */
static uint64_t element_size(uint32_t encoding, uint64_t element_bits) {
    enum { OPCODE = 0x7f, LOAD_FP = 0x07, WIDTH_AT = 12, INDEXED = 1 << 26 };
    static const uint8_t sizes[8] = {1, 2, 4, 8, 16, 2, 4, 8};
    if ((encoding & OPCODE) != LOAD_FP)
        return 0;
    return encoding & INDEXED && element_bits ? element_bits / 8 : sizes[encoding >> WIDTH_AT & 7];
}

/* Notes each "mem 0xADDRESS [0xDATA]", passes over the register writes, and returns the next line. */
static ALWAYS_INLINE const char *scan_items(struct riscv_steps *steps, const char *at, uint32_t encoding) {
    uint64_t element_bits = 0, address;
    while (!scan_is_one_of(*(at = scan_past(at, SCAN_SEPARATORS)), SCAN_LINE_ENDS) && *at != '#') {
        if ((*at | 0x20) != 'm' || !scan_text(&at, "mem")) {
            const char *digits = at + 1;
            if ((*at | 0x20) == 'e')
                scan_count(&digits, &element_bits);
            at = item_end(at + 1);
            continue;
        }
        if (!scan_separator(&at) || !scan_hex(&at, &address))
            return NULL;
        const char *data = scan_past(at, SCAN_BLANKS);
        if (scan_is_digit(*data)) {
            at = item_end(data);
            riscv_steps_note_access(steps, ACCESS_STORE, (size_t)(at - data) / 2 - scan_has_hex_prefix(data), address);
        } else {
            riscv_steps_note_access(steps, ACCESS_LOAD, element_size(encoding, element_bits), address);
        }
    }
    return scan_next_line(at);
}

/* `next_pc` is 0 at the end of the log. */
static bool release_branch(struct spike *spike, struct builder *builder, struct held_branch *held, uint64_t next_pc) {
    const struct instruction *decoded = riscv_steps_decode(&spike->steps, held->encoding);
    if (!riscv_steps_add_instruction(builder, held->pc, decoded))
        return false;
    bool leaves = next_pc && next_pc != held->pc + decoded->length;
    builder_branch(builder, leaves || decoded->branch != BRANCH_CONDITIONAL, next_pc);
    held->encoding = 0;
    return true;
}

static ALWAYS_INLINE const char *parse_record(struct reader *reader, const char *at) {
    struct spike *spike = reader->state;
    struct builder *builder = &reader->builder;
    struct head head;
    if (!scan_head(&at, &head) || head.commit != spike->commits)
        return NULL;
    uint32_t encoding = (uint32_t)head.encoding;
    spike->steps.access_count = 0;
    const char *next = head.commit ? scan_items(&spike->steps, at, encoding) : scan_next_line(at);
    if (!next)
        return NULL;
    if (UNLIKELY(head.hart != spike->last_hart || !reader->thread_numbers.count)) {
        if (!reader_thread_number(reader, head.hart, &spike->last_thread))
            return text_complain(reader, reader_too_many_threads);
        spike->last_hart = head.hart;
    }
    struct held_branch *held = &spike->held[spike->last_thread];
    if (!builder_thread(builder, spike->last_thread) ||
        (held->encoding && !release_branch(spike, builder, held, head.pc)))
        return NULL;
    const struct instruction *decoded = riscv_steps_decode(&spike->steps, encoding);
    if (!decoded->branch)
        return riscv_steps_add(&spike->steps, builder, head.pc, decoded) ? next : NULL;
    *held = (struct held_branch){head.pc, encoding};
    return next;
}

/* A message with no line end of its own runs into the next record. */
static NEVER_INLINE const char *parse_after_message(struct reader *reader, const char *line) {
    const char *record = memmem(line, (size_t)(scan_line_end(line) - line), "core  ", 6);
    return record && record != line ? parse_record(reader, record) : NULL;
}

static ALWAYS_INLINE const char *parse_line(struct reader *reader, const char *line) {
    const char *next = parse_record(reader, line);
    return LIKELY(next) || reader->builder.full ? next : parse_after_message(reader, line);
}

/* Anything may lie between records, but a line that starts like one must be whole. */
static bool expects(struct reader *reader, const char *line) {
    const struct spike *spike = reader->state;
    struct head head;
    const char *at = line;
    if (scan_head(&at, &head))
        return head.commit != spike->commits;
    bool has_hart = scan_hart(&at, &head.hart);
    if (has_hart && !spike->commits && scan_text(&at, "executed"))
        warnings_add(reader->options.warnings, "%s: a jump to itself is logged once by -l, and so counts once here",
                     reader->input->name);
    if (has_hart)
        return !scan_is_digit(*at) && !scan_is_one_of(*at, SCAN_LINE_ENDS);
    return !(scan_is_digit(at[0]) && at[1] == ' ' && scan_has_hex_prefix(at + 2));
}

static bool read_lines(struct reader *reader, struct error *error) {
    if (!text_read(reader, parse_line, error))
        return false;
    struct spike *spike = reader->state;
    for (uint32_t thread = 0; reader->finished && thread < reader->thread_numbers.count; thread++)
        if (spike->held[thread].encoding)
            reader->finished = builder_thread(&reader->builder, thread) &&
                               release_branch(spike, &reader->builder, &spike->held[thread], 0);
    return true;
}

static bool start(struct reader *reader, struct error *error) {
    struct spike *spike = reader->state;
    struct head head;
    TEXT_FOR_SAMPLE(line, reader->input) {
        const char *at = line;
        if (!scan_head(&at, &head))
            continue;
        spike->steps.xlen = head.pc_digits <= 8 ? 32 : 64;
        if ((spike->commits = head.commit))
            break;
    }
    if (!spike->steps.xlen)
        return error_set(error, "%s: no instruction is logged in the first 256 KiB; run Spike with --log-commits",
                         reader->input->name);
    riscv_describe(&reader->source.info, spike->steps.xlen);
    if (!spike->commits)
        reader->source.info.facts &= ~(TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES);
    reader->text.fit = FIT_CERTAIN;
    return true;
}

static void stop(struct reader *reader) {
    riscv_steps_free(&((struct spike *)reader->state)->steps);
}

const struct format format_spike = {
    .name = "spike",
    .state_size = sizeof(struct spike),
    .threaded = true,
    .start = start,
    .read = read_lines,
    .stop = stop,
    .shape = "core N: PRIVILEGE 0xPC (0xENCODING) ...",
    .expects = expects,
};
