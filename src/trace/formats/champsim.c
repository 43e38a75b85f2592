/* ChampSim: fixed records with no header, of 64 bytes, or of 96 in CloudSuite traces. Register numbers and their
 * order are kept, and a branch's kind comes from its registers, as in ChampSim.
 *
 * Each execution of a block is only outlined and looked up. A block is decoded once and given an id, so that the
 * consumer decodes it once too. */
#include "base/memory.h"
#include "trace/champsim_layout.h"
#include "trace/formats/reader.h"

#include <stdlib.h>

enum { SAMPLE_RECORDS = 500, FORK_RECORDS_MIN = 16, FORK_SIZE_MIN = 24, FORK_SIZE_MAX = 1024 };
enum { KEPT_RECORDS = 1 << 17 }; /* 9 MiB; blocks that come later get no id */

/* What is the same in each execution of an instruction. */
struct outline {
    uint64_t ip;
    uint8_t registers[8]; /* destinations, then sources */
    uint64_t used_slots;  /* a bit for each address, the loads' highest */
};

struct champsim {
    struct map ids;       /* by a hash of the outlines */
    struct block *blocks; /* by id, less one */
    size_t block_count, block_capacity;
    struct instruction *code;
    struct outline *outlines; /* of that code, and then of the block in hand */
    size_t kept, most_kept;
};

static unsigned roles_of(const uint8_t *registers, size_t count) {
    unsigned roles = 0;
    for (size_t i = 0; i < count; i++)
        roles |= role_of(registers[i]);
    return roles;
}

/* For an instruction that writes the instruction pointer. */
static enum branch_kind branch_kind(const struct instruction *instruction) {
    unsigned reads = roles_of(instruction->sources, instruction->source_count);
    bool writes_stack = roles_of(instruction->destinations, instruction->destination_count) & ROLE_STACK;
    if (!(reads & ~ROLE_IP))
        return BRANCH_JUMP;
    if (reads == ROLE_OTHER)
        return BRANCH_INDIRECT_JUMP;
    if ((reads & ROLE_IP) && !(reads & ROLE_STACK) && !writes_stack)
        return BRANCH_CONDITIONAL;
    if (!writes_stack || !(reads & ROLE_STACK))
        return BRANCH_OTHER;
    if (!(reads & ROLE_IP))
        return BRANCH_RETURN;
    return reads & ROLE_FLAGS ? BRANCH_OTHER : reads & ROLE_OTHER ? BRANCH_INDIRECT_CALL : BRANCH_CALL;
}

static uint8_t copy_registers(uint8_t *registers, const uint8_t *slots, size_t slot_count) {
    uint8_t count = 0;
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i])
            registers[count++] = slots[i];
    return count;
}

static struct instruction decode(const struct outline *outline, size_t slots) {
    struct instruction code = {.pc = outline->ip};
    code.destination_count = copy_registers(code.destinations, outline->registers, slots);
    code.source_count = copy_registers(code.sources, outline->registers + slots, SOURCE_SLOTS);
    for (size_t slot = SOURCE_SLOTS + slots; slot--;)
        if (outline->used_slots >> slot & 1)
            code.operands[code.operand_count++].kind = slot < slots ? ACCESS_STORE : ACCESS_LOAD;
    if (roles_of(code.destinations, code.destination_count) & ROLE_IP)
        code.branch = branch_kind(&code);
    return code;
}

/* `id` is the map's entry for the block in hand, if the block can be kept. */
static NEVER_INLINE struct block decode_block(struct reader *reader, size_t slots, size_t length, uint64_t *id) {
    struct champsim *trace = reader->state;
    struct instruction *code = id ? trace->code + trace->kept : reader->builder.record;
    struct block block = {.code = code, .length = (uint8_t)length};
    for (size_t i = 0; i < length; i++) {
        code[i] = decode(&trace->outlines[trace->kept + i], slots);
        block.address_count += code[i].operand_count;
    }
    if (!id) {
        reader->builder.record += length;
        return block;
    }
    trace->kept += length;
    *id = block.id = (uint32_t)trace->block_count + 1;
    return APPEND(trace->blocks, trace->block_count, trace->block_capacity) = block;
}

static ALWAYS_INLINE struct block find_block(struct reader *reader, size_t slots, size_t length, uint64_t hash) {
    struct champsim *trace = reader->state;
    const uint64_t *id = map_find(&trace->ids, hash);
    if (UNLIKELY(!id))
        return decode_block(reader, slots, length,
                            trace->kept + length <= trace->most_kept ? map_insert(&trace->ids, hash) : NULL);
    const struct block *block = &trace->blocks[*id - 1];
    bool same = block->length == length && memcmp(trace->outlines + (block->code - trace->code),
                                                  trace->outlines + trace->kept, length * sizeof(struct outline)) == 0;
    return LIKELY(same) ? *block : decode_block(reader, slots, length, NULL);
}

static bool has_sound_flags(const uint8_t *record) {
    return (record[IS_BRANCH_AT] | record[TAKEN_AT]) <= 1;
}

/* Appends the addresses in use, with no branch, and a bit for each slot. */
static ALWAYS_INLINE uint64_t *take_addresses(uint64_t *next, const uint8_t *slots, size_t count, uint64_t *used) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t address = *next = input_number(slots + 8 * i, 8);
        next += address != 0;
        *used = 2 * *used + (address != 0);
    }
    return next;
}

/* Outlines up to `most` records, the first of them sound, and adds their addresses. A branch ends the block. */
static ALWAYS_INLINE size_t outline_block(struct reader *reader, const struct layout *layout, size_t most,
                                          uint64_t *hash) {
    const struct champsim *trace = reader->state;
    struct outline *outlines = trace->outlines + trace->kept;
    const uint8_t *record = reader->input->next;
    uint64_t *address = reader->builder.address, sum = 0;
    size_t length = 0, slots = layout->destination_slots;
    bool branches = false;
    do {
        uint64_t ip = input_number(record, 8), used = 0;
        uint64_t registers = input_number(record + DESTINATIONS_AT, 8) & low_mask(8 * (slots + SOURCE_SLOTS));
        address = take_addresses(address, record + layout->stores_at + 8 * slots, SOURCE_SLOTS, &used);
        address = take_addresses(address, record + layout->stores_at, slots, &used);
        outlines[length].ip = ip;
        outlines[length].used_slots = used;
        memcpy(outlines[length].registers, &registers, sizeof registers);
        sum = (sum ^ sum >> 32) * UINT64_C(0x9e3779b97f4a7c15) + ((ip << 8 | used) ^ __builtin_bswap64(registers));
        for (size_t i = 0; i < slots; i++)
            branches |= record[DESTINATIONS_AT + i] == INSTRUCTION_POINTER;
        record += layout->size;
    } while (++length < most && !branches && has_sound_flags(record));
    reader->builder.address = address;
    *hash = sum;
    return length;
}

static ALWAYS_INLINE bool read_blocks(struct reader *reader, const struct layout *layout, struct error *error) {
    struct input *input = reader->input;
    struct builder *builder = &reader->builder;
    while (reader_fill(reader, MAX_BLOCK_LENGTH * layout->size + 8, error)) {
        if (reader->finished)
            return true;
        if (input_available(input) < layout->size)
            return reader_cut(reader, error);
        if (!has_sound_flags(input->next))
            return reader_damaged(reader, "a branch flag is neither 0 nor 1", error);
        struct block *block = builder_long_block(builder);
        if (!block)
            return true;
        uint64_t hash;
        size_t length =
            outline_block(reader, layout, min_u64(input_available(input) / layout->size, MAX_BLOCK_LENGTH), &hash);
        *block = find_block(reader, layout->destination_slots, length, hash);
        if (UNLIKELY(length == MAX_BLOCK_LENGTH) && !block->code[0].pc && !block->code[length - 1].pc)
            return reader_damaged(reader, "from here on the instruction pointers are 0", error);
        input->next += length * layout->size;
        reader->records += length;
        enum branch_kind kind = block->code[length - 1].branch;
        bool flagged = (input->next - layout->size)[TAKEN_AT];
        block->taken = (kind != BRANCH_NONE) & (flagged | ((kind != BRANCH_CONDITIONAL) & (kind != BRANCH_OTHER)));
        block->target = input_number(input->next, 8) & -(uint64_t)(block->taken & (input_available(input) >= 8));
    }
    return false;
}

static size_t empty_words(const uint8_t *record, size_t size) {
    size_t count = 0;
    for (size_t at = 0; at + 8 <= size; at += 8)
        count += !input_number(record + at, 8);
    return count;
}

/* Code runs on from one instruction to the next, or comes back to where it has been. */
static bool follows_on(const uint8_t *first, size_t index, size_t size) {
    enum { NEAR = 4096, LOOK_BACK = 64 };
    uint64_t ip = input_number(first + index * size, 8);
    for (size_t back = 1; back <= min_u64(index, LOOK_BACK); back++) {
        uint64_t earlier = input_number(first + (index - back) * size, 8);
        if (back == 1 ? ip - earlier + NEAR <= 2 * NEAR : ip == earlier)
            return true;
    }
    return false;
}

/* At a wrong stride, the instruction pointers fall on empty slots and the flags on parts of addresses. Any array of
 * small numbers passes that test, but it has no empty slots, or nothing that moves like an instruction pointer. */
static bool has_records_of(const struct input *input, size_t size) {
    enum { FLOW_RECORDS_MIN = 4 };
    size_t count = min_u64(input_available(input) / size, SAMPLE_RECORDS), sound = 0, empty = 0, flowing = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *record = input->next + i * size;
        sound += has_sound_flags(record) && (input_number(record, 8) || (i == 0 && count > 2));
    }
    if (!count || sound < count - count / 10)
        return false;
    for (size_t i = 0; i < count; i++) {
        empty += empty_words(input->next + i * size, size);
        flowing += follows_on(input->next, i, size);
    }
    return 3 * empty >= count * (size / 8) && (count < FLOW_RECORDS_MIN || 4 * flowing >= count);
}

static enum fit fit_of(const struct input *input, const struct layout *layout) {
    if (!has_records_of(input, layout->size))
        return FIT_NONE;
    bool cut = input->ended && input_available(input) % layout->size;
    return !cut ? FIT_GOOD : layout == &standard ? FIT_LOOSE : FIT_POOR;
}

static size_t fork_record_size(const struct input *input) {
    for (size_t size = FORK_SIZE_MIN; size <= FORK_SIZE_MAX && size * FORK_RECORDS_MIN <= input_available(input);
         size++)
        if (has_records_of(input, size))
            return size;
    return 0;
}

static bool excuse_fork(const struct input *input, struct error *error) {
    size_t size = fork_record_size(input);
    return !size || size == standard.size || size == cloudsuite.size ||
           error_set(
               error,
               "%s: this looks like a trace from a ChampSim fork with %zu-byte records, and only the standard "
               "64-byte and CloudSuite's 96-byte records can be read; trace the program with ChampSim's own tracer",
               input->name, size);
}

static bool start(struct reader *reader, struct error *error) {
    struct trace_info *info = &reader->source.info;
    info->stack_pointer = STACK_POINTER;
    info->flags_register = FLAGS;
    info->pc_register = INSTRUCTION_POINTER;
    struct champsim *trace = reader->state;
    const struct input *input = reader->input;
    trace->most_kept = input->ended ? 1 + input_available(input) / standard.size : KEPT_RECORDS;
    trace->code = reallocate(NULL, trace->most_kept, sizeof *trace->code);
    trace->outlines = reallocate(NULL, trace->most_kept + MAX_BLOCK_LENGTH, sizeof *trace->outlines);
    return reader->format->recognise(reader->input) != FIT_NONE || excuse_fork(reader->input, error);
}

static void stop(struct reader *reader) {
    struct champsim *trace = reader->state;
    map_free(&trace->ids);
    free(trace->blocks);
    free(trace->code);
    free(trace->outlines);
}

static enum fit recognise_standard(const struct input *input) {
    return fit_of(input, &standard);
}

/* At this stride, standard records that all load have an address where every second instruction pointer would be. */
static enum fit recognise_cloudsuite(const struct input *input) {
    if (input_available(input) >= 2 * cloudsuite.size && has_records_of(input, standard.size))
        return FIT_NONE;
    return fit_of(input, &cloudsuite);
}

static bool read_standard(struct reader *reader, struct error *error) {
    return read_blocks(reader, &standard, error);
}

static bool read_cloudsuite(struct reader *reader, struct error *error) {
    return read_blocks(reader, &cloudsuite, error);
}

enum {
    FACTS = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_REGISTERS | TRACE_HAS_BRANCHES | TRACE_HAS_ADDRESSES
};

const struct format format_champsim = {
    .name = "champsim",
    .state_size = sizeof(struct champsim),
    .facts = FACTS,
    .recognise = recognise_standard,
    .excuse = excuse_fork,
    .start = start,
    .read = read_standard,
    .stop = stop,
};

const struct format format_cloudsuite = {
    .name = "champsim-cloudsuite",
    .alias = "cloudsuite",
    .state_size = sizeof(struct champsim),
    .facts = FACTS,
    .recognise = recognise_cloudsuite,
    .start = start,
    .read = read_cloudsuite,
    .stop = stop,
};
