/* gem5's packet traces: "gem5", then protocol-buffer messages, each after its length. The first is the header. A trace
 * with commands that only caches send was taken below one, and so is filtered. */
#include "trace/formats/text.h"

#include <inttypes.h>

enum { HEADER_TICK_RATE = 3, HEADER_WINDOW = 4 };
enum { PACKET_TICK = 1, PACKET_COMMAND, PACKET_ADDRESS, PACKET_SIZE, PACKET_FLAGS, PACKET_PC = 7, FIELD_COUNT };
enum { WIRE_VARINT = 0, WIRE_8_BYTES = 1, WIRE_BYTES = 2, WIRE_4_BYTES = 5 };
enum { MAGIC_SIZE = 4, FLAG_FETCH = 0x100, MESSAGE_MAX = INPUT_WINDOW_MAX / 2, PACKETS_PER_CALL = 1 << 16 };
enum { READ_REQUEST = 1, WRITE_REQUEST = 4, OLD_WRITE_BACK = 6 }; /* 6 has been a response since 2020 */

/* As gem5 numbered them in 2024. Only plain reads and writes keep their numbers between versions. */
static const struct command {
    bool moves_data, from_cache;
    uint8_t kind;
    bool only_orders; /* a request that neither moves data nor shows a cache */
} commands[] = {
    [READ_REQUEST] = {.kind = ACCESS_LOAD, .moves_data = true},
    [WRITE_REQUEST] = {.kind = ACCESS_STORE, .moves_data = true},
    [OLD_WRITE_BACK] = {.kind = ACCESS_STORE, .moves_data = true, .from_cache = true},
    [7] = {.kind = ACCESS_STORE, .moves_data = true, .from_cache = true}, /* dirty write-back */
    [8] = {.from_cache = true},                                           /* clean write-back */
    [9] = {.kind = ACCESS_STORE, .moves_data = true, .from_cache = true}, /* write and keep */
    [10] = {.from_cache = true},                                          /* clean eviction */
    [11] = {.kind = ACCESS_PREFETCH, .moves_data = true},                 /* by software */
    [12] = {.kind = ACCESS_PREFETCH, .moves_data = true},                 /* by software, for writing */
    [13] = {.kind = ACCESS_LOAD, .moves_data = true, .from_cache = true}, /* hardware prefetch */
    [16] = {.kind = ACCESS_STORE, .moves_data = true},                    /* a whole line */
    [17] = {.from_cache = true},                                          /* upgrade */
    [18] = {.from_cache = true},                                          /* upgrade for a store-conditional */
    [20] = {.kind = ACCESS_LOAD, .moves_data = true, .from_cache = true}, /* the same, failed, which reads the line */
    [22] = {.kind = ACCESS_LOAD, .moves_data = true, .from_cache = true}, /* read exclusive */
    [24] = {.kind = ACCESS_LOAD, .moves_data = true, .from_cache = true}, /* read clean */
    [25] = {.kind = ACCESS_LOAD, .moves_data = true, .from_cache = true}, /* read shared */
    [26] = {.kind = ACCESS_LOAD, .moves_data = true},                     /* load-locked */
    [27] = {.kind = ACCESS_STORE, .moves_data = true},                    /* store-conditional */
    [28] = {.only_orders = true},                                         /* store-conditional that failed */
    [30] = {.kind = ACCESS_LOAD, .moves_data = true},                     /* the read of a locked read-modify-write */
    [32] = {.kind = ACCESS_STORE, .moves_data = true},                    /* its write */
    [34] = {.kind = ACCESS_MODIFY, .moves_data = true},                   /* swap */
    [38] = {.only_orders = true},                                         /* fence */
    [39] = {.only_orders = true},                                         /* synchronisation */
    [42] = {.kind = ACCESS_CLEAN, .moves_data = true},
    [44] = {.kind = ACCESS_INVALIDATE, .moves_data = true}, /* clean and invalidate */
    [53] = {.kind = ACCESS_INVALIDATE, .moves_data = true}, /* flush */
    [54] = {.from_cache = true},                            /* invalidate other copies */
};

/* The varint fields of a message. */
struct message {
    uint64_t fields[FIELD_COUNT];
    unsigned present; /* a bit for each */
    size_t bytes;
};

struct gem5 {
    uint64_t other_commands, dropped, old_write_backs;
};

static ALWAYS_INLINE bool take_varint(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_field(const uint8_t **at, const uint8_t *end, struct message *message) {
    uint64_t key, value = 0;
    if (!take_varint(at, end, &key))
        return false;
    unsigned wire = key & 7;
    if (wire == WIRE_8_BYTES || wire == WIRE_4_BYTES)
        value = wire == WIRE_8_BYTES ? 8 : 4;
    else if ((wire != WIRE_VARINT && wire != WIRE_BYTES) || !take_varint(at, end, &value))
        return false;
    if (wire != WIRE_VARINT) {
        if (value > (size_t)(end - *at))
            return false;
        *at += value;
    } else if (key >> 3 < FIELD_COUNT) {
        message->fields[key >> 3] = value;
        message->present |= 1u << (key >> 3);
    }
    return true;
}

enum verdict { SOUND, CUT, DAMAGED };

static enum verdict parse(const uint8_t *start, const uint8_t *end, struct message *message) {
    *message = (struct message){0};
    const uint8_t *at = start;
    uint64_t size;
    if (!take_varint(&at, end, &size))
        return at == end ? CUT : DAMAGED;
    if (size > MESSAGE_MAX / 2)
        return DAMAGED;
    if (size > (size_t)(end - at))
        return CUT;
    for (end = at + size; at < end;)
        if (!take_field(&at, end, message))
            return DAMAGED;
    message->bytes = (size_t)(end - start);
    return SOUND;
}

static bool take_message(struct reader *reader, struct message *message, struct error *error) {
    enum verdict verdict = parse(reader->input->next, reader->input->end, message);
    return verdict == SOUND ||
           (verdict == CUT ? reader_cut(reader, error)
                           : reader_damaged(reader, "it is not a protocol-buffer message of at most 64 KiB", error));
}

static struct command command_of(const struct message *packet) {
    uint64_t number = packet->fields[PACKET_COMMAND];
    return number < COUNT_OF(commands) ? commands[number] : (struct command){0};
}

static bool is_fetch(const struct message *packet) {
    return packet->fields[PACKET_COMMAND] == READ_REQUEST && packet->fields[PACKET_FLAGS] & FLAG_FETCH;
}

static void warn_of_commands(struct reader *reader) {
    const struct gem5 *gem5 = reader->state;
    if (gem5->other_commands)
        warnings_add(reader->options.warnings,
                     "%s: packets other than plain reads and writes (%" PRIu64
                     ") were read by gem5's command numbers of "
                     "2024, and those that move no data (%" PRIu64 ") were left out",
                     reader->input->name, gem5->other_commands, gem5->dropped);
}

/* A number that is now a response's shows an older numbering, in which the rest cannot be trusted. */
static bool check_command(struct reader *reader, uint64_t number, struct command command, struct error *error) {
    const struct gem5 *gem5 = reader->state;
    bool known = command.moves_data || command.from_cache || command.only_orders;
    if (known && !(number == OLD_WRITE_BACK ? gem5->other_commands : gem5->old_write_backs))
        return true;
    return error_at_byte(error, reader->input->name, input_offset(reader->input),
                         "command %" PRIu64 " does not fit gem5's numbering of requests since 2022; record requests, "
                         "not responses, with gem5 22 or later",
                         number);
}

static bool read_packets(struct reader *reader, struct error *error) {
    enum { REQUIRED = 1 << PACKET_TICK | 1 << PACKET_COMMAND | 1 << PACKET_ADDRESS | 1 << PACKET_SIZE };
    struct gem5 *gem5 = reader->state;
    for (size_t i = 0; i < PACKETS_PER_CALL; i++) {
        struct message packet;
        if (!reader_fill(reader, MESSAGE_MAX, error) || (!reader->finished && !take_message(reader, &packet, error)))
            return false;
        if (reader->finished) {
            warn_of_commands(reader);
            return true;
        }
        const uint64_t *fields = packet.fields;
        struct command command = command_of(&packet);
        int kind = is_fetch(&packet) && !(reader->source.info.facts & TRACE_IS_FILTERED) ? TEXT_FETCH : command.kind;
        const char *fault = (packet.present & REQUIRED) != REQUIRED
                                ? "a packet's field is missing"
                                : text_reference_fault(reader, kind, fields[PACKET_SIZE]);
        if (fault)
            return reader_damaged(reader, fault, error);
        uint64_t number = fields[PACKET_COMMAND];
        bool plain = number == READ_REQUEST || number == WRITE_REQUEST;
        if (!plain && !check_command(reader, number, command, error))
            return false;
        if (command.moves_data) {
            if (!text_add_reference(&reader->builder, kind, fields[PACKET_ADDRESS], fields[PACKET_SIZE],
                                    fields[PACKET_PC]))
                return true;
            if (kind != TEXT_FETCH)
                builder_time(&reader->builder, fields[PACKET_TICK]);
        }
        if (!plain) {
            ++*(number == OLD_WRITE_BACK ? &gem5->old_write_backs : &gem5->other_commands);
            gem5->dropped += !command.moves_data;
        }
        reader_pass(reader, packet.bytes);
    }
    return true;
}

static uint32_t sampled_facts(const struct input *input) {
    uint32_t facts = 0;
    bool fetches = false;
    struct message packet;
    for (const uint8_t *at = input->next; parse(at, input->end, &packet) == SOUND; at += packet.bytes) {
        facts |=
            (command_of(&packet).from_cache ? TRACE_IS_FILTERED : 0) | (packet.fields[PACKET_PC] ? TRACE_HAS_PCS : 0);
        fetches |= is_fetch(&packet);
    }
    return facts | (fetches && !(facts & TRACE_IS_FILTERED) ? TEXT_FETCH_FACTS : 0);
}

/* The header opens with the tracer's name. A text file may also start with "gem5". */
static enum fit recognise(const struct input *input) {
    enum { NAME_KEY = 1 << 3 | WIRE_BYTES };
    struct message header;
    if (input_available(input) <= MAGIC_SIZE || memcmp(input->next, "gem5", MAGIC_SIZE) != 0)
        return FIT_NONE;
    const uint8_t *at = input->next + MAGIC_SIZE;
    uint64_t size;
    return parse(at, input->end, &header) != DAMAGED && take_varint(&at, input->end, &size) && *at == NAME_KEY
               ? FIT_CERTAIN
               : FIT_NONE;
}

static bool start(struct reader *reader, struct error *error) {
    struct input *input = reader->input;
    if (!recognise(input))
        return reader_damaged(reader, "it is not a gem5 trace's header", error);
    input->next += MAGIC_SIZE;
    struct message header;
    if (!take_message(reader, &header, error))
        return false;
    if (header.present & 1 << HEADER_WINDOW)
        return error_set(error,
                         "%s: this is the dependency half of a gem5 elastic trace, and only packet traces can be read; "
                         "record one with a MemTraceProbe",
                         input->name);
    if (!header.fields[HEADER_TICK_RATE])
        return reader_damaged(reader, "the header gives no tick rate", error);
    reader_pass(reader, header.bytes);
    reader->source.info.times_per_second = header.fields[HEADER_TICK_RATE];
    reader->source.info.facts |= sampled_facts(input);
    return true;
}

const struct format format_gem5 = {
    .name = "gem5",
    .state_size = sizeof(struct gem5),
    .facts = TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES | TRACE_HAS_TIMES,
    .recognise = recognise,
    .start = start,
    .read = read_packets,
};
