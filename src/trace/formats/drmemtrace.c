/* One file of a DynamoRIO drmemtrace: 12-byte records of type, size and value. Data records follow their instruction.
 * The tracer keeps a branch next to its target, so a short look ahead finds where it went. */
#include "trace/formats/drmemtrace.h"

enum type {
    TYPE_READ = 0,
    TYPE_WRITE = 1,
    TYPE_CODE_PREFETCH = 9,
    TYPE_INSTRUCTION = 10,
    TYPE_JUMP = 11,
    TYPE_INDIRECT_JUMP = 12,
    TYPE_CONDITIONAL = 13,
    TYPE_CALL = 14,
    TYPE_INDIRECT_CALL = 15,
    TYPE_RETURN = 16,
    TYPE_BUNDLE = 17,
    TYPE_DATA_FLUSH = 20,
    TYPE_THREAD = 22,
    TYPE_HEADER = 25,
    TYPE_FOOTER = 26,
    TYPE_MARKER = 28,
    TYPE_MAYBE_FETCHED = 30,
    TYPE_SYSENTER = 31,
    TYPE_FIRST_LEVEL_PREFETCH = 32,
    TYPE_LAST_LEVEL_PREFETCH = 46,
    TYPE_TAKEN = 48,
    TYPE_NOT_TAKEN = 49,
    TYPE_COUNT,
};
enum { MARKER_SIGNAL_ENTRY = 0, MARKER_TIMESTAMP = 2, MARKER_FILE_TYPE = 9 };
enum { FILE_FILTERED = 0x181, FILE_AARCH64 = 0x08, FILE_X86_64 = 0x40, FILE_OF_CORE = 0x10000 };
enum { ENTRY_SIZE = 12, LOOK_AHEAD = 256 * ENTRY_SIZE, ENTRIES_PER_CALL = 1 << 16, BUNDLE_MAX = 8 };
enum { VERSION_WITH_SIGNAL_PCS = 3, VERSION_MAX = 63 };

static const uint8_t branch_kinds[TYPE_COUNT] = {
    [TYPE_JUMP] = BRANCH_JUMP,
    [TYPE_INDIRECT_JUMP] = BRANCH_INDIRECT_JUMP,
    [TYPE_CONDITIONAL] = BRANCH_CONDITIONAL,
    [TYPE_CALL] = BRANCH_CALL,
    [TYPE_INDIRECT_CALL] = BRANCH_INDIRECT_CALL,
    [TYPE_RETURN] = BRANCH_RETURN,
    [TYPE_TAKEN] = BRANCH_CONDITIONAL,
    [TYPE_NOT_TAKEN] = BRANCH_CONDITIONAL,
};

struct drmemtrace {
    uint64_t version, time, pc;
    unsigned length, bundled; /* of the last instruction; how many of a bundle a full builder has taken */
    bool of_core;
    bool closed; /* the last record was the footer */
};

struct entry {
    unsigned type, size;
    uint64_t value;
};

static struct entry entry_at(const uint8_t *bytes) {
    return (struct entry){input_number(bytes, 2), input_number(bytes + 2, 2), input_number(bytes + 4, 8)};
}

static bool is_instruction(unsigned type) {
    return type == TYPE_INSTRUCTION || type == TYPE_MAYBE_FETCHED || type == TYPE_SYSENTER ||
           (type < TYPE_COUNT && branch_kinds[type]);
}

/* ACCESS_KIND_COUNT if the record is no access. */
static enum access_kind access_of(const struct entry *entry) {
    if (entry->type <= TYPE_WRITE)
        return entry->type == TYPE_READ ? ACCESS_LOAD : ACCESS_STORE;
    if (entry->type < TYPE_CODE_PREFETCH ||
        (entry->type >= TYPE_FIRST_LEVEL_PREFETCH && entry->type <= TYPE_LAST_LEVEL_PREFETCH))
        return ACCESS_PREFETCH;
    return entry->type == TYPE_DATA_FLUSH && entry->size ? ACCESS_INVALIDATE : ACCESS_KIND_COUNT;
}

/* Where the thread goes after the record at the input's position; 0 if the file does not say. */
static uint64_t next_pc(const struct reader *reader) {
    const struct drmemtrace *trace = reader->state;
    const struct input *input = reader->input;
    size_t limit = min_u64(input_available(input), LOOK_AHEAD);
    for (size_t offset = ENTRY_SIZE; offset + ENTRY_SIZE <= limit; offset += ENTRY_SIZE) {
        struct entry entry = entry_at(input->next + offset);
        if (entry.type == TYPE_THREAD)
            break;
        if (is_instruction(entry.type) || (entry.type == TYPE_MARKER && entry.size == MARKER_SIGNAL_ENTRY &&
                                           trace->version >= VERSION_WITH_SIGNAL_PCS))
            return entry.value;
    }
    return 0;
}

static bool add_instruction(struct reader *reader, const struct entry *entry) {
    struct drmemtrace *trace = reader->state;
    if (entry->type == TYPE_MAYBE_FETCHED && entry->value == trace->pc)
        return true; /* another round of a repeated string instruction */
    struct instruction *instruction = builder_instruction(&reader->builder, entry->value, entry->size);
    if (!instruction)
        return false;
    trace->pc = entry->value;
    trace->length = entry->size;
    if ((instruction->branch = branch_kinds[entry->type])) {
        uint64_t target = next_pc(reader);
        bool taken = entry->type == TYPE_CONDITIONAL ? target && target != trace->pc + trace->length
                                                     : entry->type != TYPE_NOT_TAKEN;
        builder_branch(&reader->builder, taken, target);
    }
    return true;
}

/* The lengths of instructions that follow on from the last. */
static bool add_bundle(struct reader *reader, const struct entry *entry) {
    struct drmemtrace *trace = reader->state;
    for (; trace->bundled < entry->size; trace->bundled++) {
        struct entry member = {TYPE_INSTRUCTION, entry->value >> 8 * trace->bundled & 0xff, trace->pc + trace->length};
        if (!add_instruction(reader, &member))
            return false;
    }
    trace->bundled = 0;
    return true;
}

/* Returns false if the builder is full. A batch ends at a timestamp, so that files can be merged. */
static bool add_entry(struct reader *reader, const struct entry *entry) {
    struct drmemtrace *trace = reader->state;
    enum access_kind kind = access_of(entry);
    if (kind != ACCESS_KIND_COUNT)
        return builder_access(&reader->builder, trace->pc, kind, min_u64(entry->size, MAX_ACCESS_SIZE), entry->value);
    if (is_instruction(entry->type))
        return add_instruction(reader, entry);
    if (entry->type == TYPE_BUNDLE)
        return add_bundle(reader, entry);
    if (entry->type == TYPE_MARKER && entry->size == MARKER_TIMESTAMP && entry->value != trace->time) {
        trace->time = entry->value;
        reader->builder.full = true;
        return false;
    }
    return true;
}

static const char *fault_of(const struct entry *entry) {
    if (entry->type >= TYPE_COUNT)
        return "its type is unknown";
    if (is_instruction(entry->type) ? entry->size > UINT8_MAX : entry->type == TYPE_BUNDLE && entry->size > BUNDLE_MAX)
        return "its size is out of range";
    return NULL;
}

static bool read_entries(struct reader *reader, struct error *error) {
    struct drmemtrace *trace = reader->state;
    for (size_t i = 0; i < ENTRIES_PER_CALL; i++) {
        if (!reader_fill(reader, LOOK_AHEAD, error))
            return false;
        if (input_available(reader->input) < ENTRY_SIZE)
            return (reader->finished && trace->closed) || reader_cut(reader, error);
        struct entry entry = entry_at(reader->input->next);
        const char *fault = fault_of(&entry);
        uint32_t thread = reader->builder.thread;
        if (entry.type == TYPE_THREAD && !reader_thread_number(reader, entry.value, &thread))
            fault = reader_too_many_threads;
        if (fault)
            return reader_damaged(reader, fault, error);
        if (!builder_thread(&reader->builder, thread) || !add_entry(reader, &entry))
            return true;
        trace->closed = entry.type == TYPE_FOOTER;
        reader_pass(reader, ENTRY_SIZE);
    }
    return true;
}

static enum fit recognise(const struct input *input) {
    struct entry first = entry_at(input->next);
    if (input_available(input) < ENTRY_SIZE || first.type != TYPE_HEADER || first.size || !first.value ||
        first.value > VERSION_MAX)
        return FIT_NONE;
    return FIT_CERTAIN;
}

static bool start(struct reader *reader, struct error *error) {
    struct drmemtrace *trace = reader->state;
    const struct input *input = reader->input;
    if (!recognise(input))
        return error_set(
            error,
            "%s: this is not a 64-bit drmemtrace file; those of a raw folder must first pass through drraw2trace",
            input->name);
    trace->version = entry_at(input->next).value;
    uint64_t file_type = 0;
    for (const uint8_t *at = input->next; at + ENTRY_SIZE <= input->end && !trace->time; at += ENTRY_SIZE) {
        struct entry entry = entry_at(at);
        if (entry.type == TYPE_MARKER && entry.size == MARKER_FILE_TYPE)
            file_type = entry.value;
        else if (entry.type == TYPE_MARKER && entry.size == MARKER_TIMESTAMP)
            trace->time = entry.value;
    }
    trace->of_core = file_type & FILE_OF_CORE;
    reader->source.info.isa = file_type & FILE_AARCH64  ? ISA_AARCH64
                              : file_type & FILE_X86_64 ? ISA_X86_64
                                                        : ISA_UNKNOWN;
    if (file_type & FILE_FILTERED)
        return error_set(error,
                         "%s: DynamoRIO filtered this trace through a cache, so instructions and accesses are missing; "
                         "trace again without -L0_filter",
                         input->name);
    return true;
}

bool drmemtrace_is_of_core(const struct reader *reader) {
    return ((const struct drmemtrace *)reader->state)->of_core;
}

uint64_t drmemtrace_time(const struct reader *reader) {
    return ((const struct drmemtrace *)reader->state)->time;
}

const struct format format_drmemtrace = {
    .name = "drmemtrace",
    .alias = "dynamorio",
    .state_size = sizeof(struct drmemtrace),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_LENGTHS | TRACE_HAS_BRANCHES | TRACE_HAS_ADDRESSES |
             TRACE_HAS_SIZES,
    .threaded = true,
    .recognise = recognise,
    .start = start,
    .read = read_entries,
};
