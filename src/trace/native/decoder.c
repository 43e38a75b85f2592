/* Blocks are decoded first, listing the slots of their operands; addresses follow in one flat loop. So the host takes a
 * branch only where the trace has a surprise, and none for the length of each block. */
#include "trace/native/decoder.h"

#include "trace/native/code.h"
#include "trace/native/upgrade.h"

#include <stdlib.h>

struct node {
    struct block block;
    uint16_t likely, other;
    uint16_t first_slot;
    uint8_t units;
};

struct decoder {
    struct cursor flow, times;
    const uint8_t *tokens, *differences;
    struct column *columns; /* where each slot has got to */
    bool has_times;
    struct instruction *code;
    struct node *nodes;
    struct slot *slots;
    uint32_t node_count, slot_count;
    uint32_t current;
    uint64_t flow_run;
    unsigned flow_surprise; /* what follows the run */
    uint64_t last_time;
    uint64_t units_left;
};

/* The state of reading a part's definitions. */
struct definitions {
    struct cursor cursor;
    uint32_t version;
    const struct trace_info *info;
    struct catalogue *catalogue;
    struct instruction *next_record;
    size_t records_left;
    uint16_t *shapes; /* each as the first node that has it */
    size_t shape_count;
    uint64_t expected_pc;
};

static bool take_shape(struct decoder *decoder, struct definitions *definitions, struct node *node) {
    struct cursor *cursor = &definitions->cursor;
    struct block *block = &node->block;
    block->length = take_byte(cursor);
    if (!block->length || block->length > definitions->records_left)
        return false;
    uint64_t pc = definitions->expected_pc + take_difference(cursor);
    const uint8_t *bytes = cursor->next;
    block->code = definitions->next_record;
    block->address_count = code_take(cursor, definitions->version, pc, definitions->next_record, block->length);
    if (cursor->failed || decoder->slot_count + block->address_count > PART_MAX_SLOTS)
        return false;
    if (definitions->version == 1)
        upgrade_code(definitions->info, definitions->next_record, block->length);
    block->id = catalogue_id(definitions->catalogue, pc, bytes, (size_t)(cursor->next - bytes));
    node->units = trace_units(definitions->info, block);
    node->first_slot = decoder->slot_count;
    decoder->slot_count += block->address_count;
    definitions->next_record += block->length;
    definitions->records_left -= block->length;
    definitions->shapes[definitions->shape_count++] = node - decoder->nodes;
    return true;
}

static bool take_node(struct decoder *decoder, struct definitions *definitions, struct node *node) {
    struct cursor *cursor = &definitions->cursor;
    size_t back = take_at_most(cursor, definitions->shape_count);
    if (back)
        *node = decoder->nodes[definitions->shapes[definitions->shape_count - back]];
    else if (!take_shape(decoder, definitions, node))
        return false;
    uint64_t end = code_end(node->block.code, node->block.length), way_out = take_at_most(cursor, 3);
    node->block.taken = way_out & 1;
    node->block.target = way_out & 2 ? end + take_difference(cursor) : 0;
    definitions->expected_pc = node->block.target ? node->block.target : end;
    return !cursor->failed;
}

static void take_flow_token(struct decoder *decoder) {
    uint64_t token = take_number(&decoder->flow);
    decoder->flow_run = token >> FLOW_RUN_SHIFT;
    decoder->flow_surprise = token & low_mask(FLOW_RUN_SHIFT);
}

static void reset_flow(struct decoder *decoder) {
    for (uint32_t i = 0; i <= decoder->node_count; i++)
        decoder->nodes[i].likely = decoder->nodes[i].other = min_u64(i + 1, decoder->node_count);
    take_flow_token(decoder);
}

/* Finds where each slot's column starts, and that all of them lie within the streams. */
static bool reset_slots(struct decoder *decoder, size_t token_bytes, size_t difference_bytes) {
    decoder->slots = allocate(decoder->slot_count, sizeof *decoder->slots);
    decoder->columns = allocate(decoder->slot_count, sizeof *decoder->columns);
    size_t tokens = 0, differences = 0;
    for (uint32_t i = 1; i < decoder->slot_count; i++) {
        decoder->slots[i] = (struct slot){.base = i, .run = decoder->tokens[tokens]};
        decoder->columns[i] = (struct column){tokens, differences};
        for (uint8_t head = 0; head != TOKEN_END; tokens += token_size(head)) {
            if (tokens >= token_bytes)
                return false;
            head = decoder->tokens[tokens + 1];
            differences += head & TOKEN_SIZE_MASK;
        }
    }
    return tokens == token_bytes && differences == difference_bytes;
}

struct decoder *decoder_create(const struct part_summary *summary, const struct cursor *streams, uint32_t version,
                               const struct trace_info *info, struct catalogue *catalogue) {
    struct decoder *decoder = allocate(1, sizeof *decoder);
    *decoder = (struct decoder){.flow = streams[PART_FLOW],
                                .tokens = streams[PART_TOKENS].next,
                                .differences = streams[PART_DIFFERENCES].next,
                                .times = streams[PART_TIMES],
                                .has_times = info->facts & TRACE_HAS_TIMES,
                                .code = allocate(summary->code, sizeof *decoder->code),
                                .nodes = allocate(summary->nodes + 1, sizeof *decoder->nodes),
                                .node_count = summary->nodes,
                                .slot_count = 1,
                                .units_left = summary->units};
    struct definitions definitions = {.cursor = streams[PART_CODE],
                                      .version = version,
                                      .info = info,
                                      .catalogue = catalogue,
                                      .next_record = decoder->code,
                                      .records_left = summary->code,
                                      .shapes = allocate(summary->nodes, sizeof *definitions.shapes)};
    bool sound = true;
    for (uint32_t i = 1; sound && i <= summary->nodes; i++)
        sound = take_node(decoder, &definitions, &decoder->nodes[i]);
    free(definitions.shapes);
    if (!sound || !cursor_finished(&definitions.cursor) ||
        !reset_slots(decoder, cursor_left(&streams[PART_TOKENS]), cursor_left(&streams[PART_DIFFERENCES]))) {
        decoder_free(decoder);
        return NULL;
    }
    reset_flow(decoder);
    return decoder;
}

void decoder_free(struct decoder *decoder) {
    if (!decoder)
        return;
    free(decoder->code);
    free(decoder->nodes);
    free(decoder->slots);
    free(decoder->columns);
    free(decoder);
}

static ALWAYS_INLINE uint32_t follow_surprise(struct decoder *decoder, struct node *node) {
    if (decoder->flow_surprise & FLOW_NAMED) {
        uint16_t named = 0;
        take_bytes(&decoder->flow, &named, sizeof named);
        if (LIKELY(named - 1U < decoder->node_count))
            node->other = named;
        else
            cursor_fail(&decoder->flow);
    }
    uint16_t next = node->other, swap = decoder->flow_surprise & FLOW_PROMOTE ? node->likely ^ next : 0;
    node->likely ^= swap;
    node->other ^= swap;
    take_flow_token(decoder);
    return next;
}

/* Writes eight at a time, perhaps past the count. */
static ALWAYS_INLINE uint16_t *list_slots(uint16_t *list, uint16_t first, unsigned count) {
    typedef uint16_t eight __attribute__((vector_size(16)));
    eight slots = (eight){0, 1, 2, 3, 4, 5, 6, 7} + first;
    memcpy(list, &slots, sizeof slots);
    for (unsigned done = 8; UNLIKELY(done < count); done += 8) {
        slots += 8;
        memcpy(list + done, &slots, sizeof slots);
    }
    return list + count;
}

static NEVER_INLINE void decode_blocks(struct decoder *decoder, uint64_t most, struct batch_storage *storage,
                                       struct batch *batch) {
    struct block *block = storage->blocks, *end = block + min_u64(most, BATCH_BLOCKS);
    uint16_t *slot = storage->slots;
    struct node *nodes = decoder->nodes, *node = &nodes[decoder->current];
    uint64_t run = decoder->flow_run, units = 0;
    uint32_t likely = node->likely;
    do {
        if (LIKELY(run--)) {
            node = &nodes[likely];
        } else {
            node = &nodes[follow_surprise(decoder, node)];
            run = decoder->flow_run;
        }
        likely = node->likely;
        units += node->units;
        unsigned first_slot = node->first_slot, address_count = node->block.address_count;
        *block = node->block;
        slot = list_slots(slot, first_slot, address_count);
    } while (++block < end && slot < storage->slots + BATCH_ADDRESSES);
    decoder->flow_run = run;
    decoder->current = (uint32_t)(node - nodes);
    decoder->units_left -= storage->units = units;
    batch->block_count = (size_t)(block - storage->blocks);
    batch->address_count = (size_t)(slot - storage->slots);
}

/* For any token, though most need less. It selects rather than branches, as these are what is hard to predict. */
static ALWAYS_INLINE bool apply_token(struct decoder *decoder, uint32_t self, const uint8_t *token, uint64_t difference,
                                      uint64_t *address) {
    struct slot *slot = &decoder->slots[self];
    unsigned head = token[1], kind = head >> TOKEN_BASE_SHIFT;
    uint16_t back;
    memcpy(&back, token + 2, sizeof back);
    const uint32_t bases[] = {
        [BASE_SELF] = self, [BASE_PREVIOUS] = 0, [BASE_NAMED] = (uint16_t)(self - back), [BASE_RULE] = slot->base};
    uint32_t base = bases[kind];
    if (UNLIKELY(base >= decoder->slot_count))
        return false;
    difference += (uint64_t)(int64_t)slot->difference & (0 - (uint64_t)(kind == BASE_RULE));
    *address = decoder->slots[base].last + difference;
    uint32_t adopt = 0 - head / TOKEN_ADOPT % 2;
    slot->base ^= (slot->base ^ base) & adopt;
    slot->difference ^= (int32_t)(((uint32_t)slot->difference ^ (uint32_t)difference) & adopt);
    return true;
}

static ALWAYS_INLINE void pass_token(struct slot *slot, struct column *column, const uint8_t *token, unsigned size) {
    column->tokens += size;
    slot->run = token[size];
}

static ALWAYS_INLINE bool decode_token(struct decoder *decoder, uint32_t self, uint64_t *address) {
    static const uint64_t masks[TOKEN_SIZE_MASK + 1] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, 0xffffffffffffffff};
    struct slot *slot = &decoder->slots[self];
    struct column *column = &decoder->columns[self];
    const uint8_t *token = decoder->tokens + column->tokens;
    unsigned head = token[1], size = head & TOKEN_SIZE_MASK;
    uint64_t number;
    memcpy(&number, decoder->differences + column->differences, sizeof number);
    if (UNLIKELY(head == TOKEN_END))
        return false;
    column->differences += size;
    uint64_t difference = unfold_sign(number & masks[size]) << (head / TOKEN_SCALED % 2 * 3);
    if (LIKELY(head < TOKEN_ADOPT)) { /* a step from the slot's own last address, which leaves its rule alone */
        pass_token(slot, column, token, token_size(BASE_SELF << TOKEN_BASE_SHIFT));
        *address = slot->last + difference;
        return true;
    }
    pass_token(slot, column, token, token_size(head));
    return apply_token(decoder, self, token, difference, address);
}

/* Here and above, what the next round needs is loaded before this round stores, which reads 10% faster. */
static NEVER_INLINE bool decode_addresses(struct decoder *decoder, struct batch_storage *storage, size_t count) {
    struct slot *slots = decoder->slots;
    uint32_t next = storage->slots[0], after_next = storage->slots[1];
    for (size_t i = 0; i < count; i++) {
        uint32_t self = next;
        next = after_next;
        after_next = storage->slots[i + 2];
        struct slot *slot = &slots[self];
        uint64_t address;
        if (LIKELY(slot->run--))
            address = slot_prediction(slots, slot);
        else if (!decode_token(decoder, self, &address))
            return false;
        storage->addresses[i] = slots[0].last = slot->last = address;
    }
    return true;
}

bool decoder_next(struct decoder *decoder, uint64_t most, struct batch_storage *storage, struct batch *batch) {
    if (!decoder->node_count)
        return false;
    batch->blocks = storage->blocks;
    batch->addresses = storage->addresses;
    decode_blocks(decoder, most, storage, batch);
    if (decoder->has_times) {
        batch->times = storage->times;
        for (size_t i = 0; i < batch->address_count; i++)
            storage->times[i] = decoder->last_time += take_difference(&decoder->times);
    }
    return decode_addresses(decoder, storage, batch->address_count) && !decoder->flow.failed && !decoder->times.failed;
}

bool decoder_finished(const struct decoder *decoder) {
    for (uint32_t i = 1; i < decoder->slot_count; i++)
        if (decoder->slots[i].run || decoder->tokens[decoder->columns[i].tokens + 1] != TOKEN_END)
            return false;
    return !decoder->units_left && !decoder->flow_run && cursor_finished(&decoder->flow) &&
           cursor_finished(&decoder->times);
}
