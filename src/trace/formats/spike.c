/* Spike's logs: the commit lines of --log-commits, old and new, or, if there are none, the lines of -l, which have no
 * addresses. RTL cores' tracers imitate both. Only a hart's next line tells where a branch went, so each hart's last
 * branch is held back until then. */
#include "trace/formats/riscv_steps.h"
#include "trace/formats/text.h"

#include <inttypes.h>

enum { HEAD_BYTES = 48, KNOWN_HEAD_BITS = 12 };
enum { HART_NUMBER_MAX = 64 }; /* higher ids encode a place in a cluster, and are numbered afresh */

/* The start of a line that has been seen, and what it came to. Loops repeat theirs: reading takes a quarter less time.
 */
struct known_head {
    char text[HEAD_BYTES];
    uint32_t length; /* 0 if the slot is empty */
    uint32_t thread;
    struct instruction decoded;
};

struct spike {
    bool commits;
    uint64_t unlogged; /* loads and stores whose commit lines have no address */
    uint64_t counted_records;
    struct known_head heads[1 << KNOWN_HEAD_BITS];
    struct instruction held[TRACE_MAX_THREADS]; /* BRANCH_NONE if none is held */
    struct riscv_steps steps;
};

struct head {
    uint64_t hart, pc, encoding;
    size_t pc_digits;
    bool commit;
};

/* "core   0:", after any prompts. Commit lines had none before September 2020. */
static bool scan_hart(const char **line, uint64_t *hart) {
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

/* "CYCLE 0xPC M (0xENCODING)", from CVA6's older tracer, says as much as a line of -l. */
static bool scan_timed_head(const char **line, struct head *head) {
    const char *at = scan_past(*line, SCAN_BLANKS);
    uint64_t cycle;
    *head = (struct head){.pc_digits = 16}; /* it does not pad them, and the core is usually RV64 */
    if (!scan_count(&at, &cycle) || !scan_separator(&at) || !scan_hex(&at, &head->pc) || !scan_separator(&at) ||
        scan_word_length(at++) != 1 || !scan_separator(&at) || !scan_char(&at, '(') ||
        !scan_hex(&at, &head->encoding) || !scan_char(&at, ')'))
        return false;
    *line = at;
    return true;
}

/* "core   0: 3 0xPC (0xENCODING)"; a line of -l lacks the privilege digit. */
static bool scan_spike_head(const char **line, struct head *head) {
    const char *at = *line;
    bool has_hart = scan_hart(&at, &head->hart);
    head->commit = scan_is_digit(at[0]) && scan_is_one_of(at[1], SCAN_BLANKS);
    if (head->commit)
        at = scan_past(at + 2, SCAN_BLANKS);
    const char *pc = at;
    if (!(has_hart || head->commit) || !scan_hex(&at, &head->pc))
        return false;
    head->pc_digits = (size_t)(at - pc) - (scan_has_hex_prefix(pc) ? 2 : 0);
    scan_separator(&at);
    if (!scan_char(&at, '(') || !scan_hex(&at, &head->encoding) || !scan_char(&at, ')'))
        return false;
    *line = at;
    return true;
}

static bool scan_head(const char **line, struct head *head) {
    return scan_spike_head(line, head) || scan_timed_head(line, head);
}

/* For the loads that the instruction table lacks: a vector's element size, or 0. */
static uint64_t element_size(uint32_t encoding, const char *items) {
    enum { OPCODE = 0x7f, LOAD_FP = 0x07, WIDTH_AT = 12, INDEXED = 1 << 26 };
    static const uint8_t sizes[8] = {1, 2, 4, 8, 16, 2, 4, 8};
    uint64_t bits;
    items = scan_past(items, SCAN_BLANKS);
    if (encoding & INDEXED && scan_text(&items, "e") && scan_count(&items, &bits))
        return bits / 8;
    return (encoding & OPCODE) == LOAD_FP ? sizes[encoding >> WIDTH_AT & 7] : 0;
}

/* The next letter M, or the line's end. Register writes are mostly digits, which this passes quickly. */
static ALWAYS_INLINE const char *next_m(const char *at) {
    for (;; at += 32) {
        uint32_t found = scan_line_end_bits(at) | scan_bits((scan_bytes)((scan_load(at) | 0x20) == 'm')) |
                         (scan_line_end_bits(at + 16) | scan_bits((scan_bytes)((scan_load(at + 16) | 0x20) == 'm')))
                             << 16;
        if (LIKELY(found))
            return at + __builtin_ctz(found);
    }
}

/* A store-conditional that fails makes no access. A line is offered again if the builder is full, but counts once. */
static NEVER_INLINE void count_unlogged(struct reader *reader, const struct instruction *decoded) {
    struct spike *spike = reader->state;
    spike->unlogged += decoded->operand_count && decoded->op != OP_ATOMIC && spike->counted_records <= reader->records;
    spike->counted_records = reader->records + 1;
}

/* Notes each "mem 0xADDRESS [0xDATA]". */
static ALWAYS_INLINE bool scan_accesses(struct reader *reader, const char *items, const struct instruction *decoded) {
    struct riscv_steps *steps = &((struct spike *)reader->state)->steps;
    for (const char *at = items; *at != '\n' && !scan_is_one_of(*(at = next_m(at)), SCAN_LINE_ENDS);) {
        uint64_t address, data;
        if (!scan_is_one_of(at[-1], SCAN_BLANKS) || !scan_text(&at, "mem")) {
            at++;
            continue;
        }
        if (!scan_separator(&at) || !scan_hex(&at, &address))
            return false;
        if (steps->access_count == RISCV_ACCESSES_MAX)
            return text_complain(reader, RISCV_TOO_MANY_ACCESSES);
        /* The instruction knows best: RTL tracers put a mask after a load, and log an atomic once, not twice. */
        if (LIKELY(decoded->operand_count)) {
            if (decoded->operands[0].kind != ACCESS_MODIFY || !steps->access_count)
                riscv_steps_note_access(steps, decoded->operands[0].kind, 0, address);
        } else if (scan_separator(&at) && scan_is_digit(*at)) {
            const char *digits = at + (scan_has_hex_prefix(at) ? 2 : 0);
            while (scan_hex(&at, &data))
                continue;
            riscv_steps_note_access(steps, ACCESS_STORE, at > digits ? (size_t)(at - digits) / 2 : 0, address);
        } else {
            riscv_steps_note_access(steps, ACCESS_LOAD, element_size(decoded->encoding, items), address);
        }
    }
    if (UNLIKELY(!steps->access_count))
        count_unlogged(reader, decoded);
    return true;
}

/* `next_pc` is 0 at the end of the log. */
static bool release_branch(struct builder *builder, struct instruction *held, uint64_t next_pc) {
    if (!riscv_steps_add_instruction(builder, held->pc, held))
        return false;
    bool leaves = next_pc && next_pc != held->pc + held->length;
    builder_branch(builder, leaves || held->branch != BRANCH_CONDITIONAL, next_pc);
    held->branch = BRANCH_NONE;
    return true;
}

static ALWAYS_INLINE bool starts_with_head(const char *line, const struct known_head *known) {
    uint64_t equal = 0;
#pragma GCC unroll 3
    for (unsigned i = 0; i < HEAD_BYTES; i += 16)
        equal |= (uint64_t)scan_bits((scan_bytes)(scan_load(line + i) == scan_load(known->text + i))) << i;
    return known->length - 1 < (unsigned)__builtin_ctzll(~equal);
}

static bool learn_head(struct reader *reader, const char *line, struct known_head *known) {
    struct spike *spike = reader->state;
    const char *end = line;
    struct head head;
    if (!scan_head(&end, &head) || head.commit != spike->commits)
        return false;
    if (!reader_thread_number(reader, head.hart, &known->thread))
        return text_complain(reader, reader_too_many_threads);
    memcpy(known->text, line, HEAD_BYTES);
    known->length = (uint32_t)(end - line);
    known->decoded = *riscv_steps_decode(&spike->steps, (uint32_t)head.encoding);
    known->decoded.pc = head.pc;
    return true;
}

static ALWAYS_INLINE bool parse_record(struct reader *reader, const char *line) {
    struct spike *spike = reader->state;
    struct builder *builder = &reader->builder;
    uint64_t digits = scan_load_word(line + 16) * 31 + scan_load_word(line + 24); /* the PC ends among these */
    struct known_head *known = &spike->heads[digits * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_HEAD_BITS)];
    if (UNLIKELY(!starts_with_head(line, known)) && !learn_head(reader, line, known))
        return false;
    const struct instruction *decoded = &known->decoded;
    spike->steps.access_count = 0;
    if ((decoded->operand_count || decoded->flags) && spike->commits &&
        !scan_accesses(reader, line + known->length, decoded))
        return false;
    struct instruction *held = &spike->held[known->thread];
    if (!builder_thread(builder, known->thread) || (held->branch && !release_branch(builder, held, decoded->pc)))
        return false;
    if (!decoded->branch)
        return riscv_steps_add(&spike->steps, builder, decoded->pc, decoded);
    *held = *decoded;
    return true;
}

/* A message with no line end of its own runs into the next record. */
static NEVER_INLINE bool parse_after_message(struct reader *reader, const char *line) {
    const char *record = memmem(line, (size_t)(scan_line_end(line) - line), "core  ", 6);
    return record && record != line && parse_record(reader, record);
}

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    return LIKELY(parse_record(reader, line)) || (!reader->builder.full && parse_after_message(reader, line));
}

/* Where "core" stands before an encoding in brackets, or NULL. */
static const char *find_likely_record(const char *line) {
    const char *end = scan_line_end(line), *encoding = memmem(line, (size_t)(end - line), "(0x", 3);
    for (const char *at = encoding; at && at-- > line;)
        if (memcmp(at, "core", 4) == 0)
            return at;
    return NULL;
}

/* Anything may lie between records, but a line that looks like one must be whole. */
static bool expects(struct reader *reader, const char *line) {
    const struct spike *spike = reader->state;
    struct head head;
    const char *likely = find_likely_record(line), *at = likely ? likely : line;
    if (scan_head(&at, &head))
        return head.commit != spike->commits;
    bool has_hart = scan_hart(&at, &head.hart);
    if (has_hart && !spike->commits && scan_text(&at, "executed"))
        warnings_add(reader->options.warnings, "%s: a jump to itself is logged once by -l, and so counts once here",
                     reader->input->name);
    if (has_hart)
        return !scan_is_digit(*at) && !scan_is_one_of(*at, SCAN_LINE_ENDS);
    return !likely && !(scan_is_digit(at[0]) && at[1] == ' ' && scan_has_hex_prefix(at + 2));
}

static bool read_lines(struct reader *reader, struct error *error) {
    if (!text_read(reader, parse_line, error))
        return false;
    struct spike *spike = reader->state;
    for (uint32_t thread = 0; reader->finished && thread < TRACE_MAX_THREADS; thread++)
        if (spike->held[thread].branch)
            reader->finished =
                builder_thread(&reader->builder, thread) && release_branch(&reader->builder, &spike->held[thread], 0);
    if (reader->finished && spike->unlogged)
        warnings_add(reader->options.warnings,
                     "%s: %" PRIu64 " loads and stores are logged with no address, so the caches never see them; "
                     "use a tracer that logs \"mem ADDRESS\" for each",
                     reader->input->name, spike->unlogged);
    return true;
}

static bool start(struct reader *reader, struct error *error) {
    struct spike *spike = reader->state;
    struct head head;
    TEXT_FOR_SAMPLE(line, reader->input) {
        const char *at = line;
        if (!scan_head(&at, &head))
            continue;
        reader->keeps_thread_ids = head.hart < HART_NUMBER_MAX;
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

const struct format format_spike = {
    .name = "spike",
    .state_size = sizeof(struct spike),
    .threaded = true,
    .start = start,
    .read = read_lines,
    .shape = "core N: PRIVILEGE 0xPC (0xENCODING) ...",
    .expects = expects,
};
