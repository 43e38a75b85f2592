#include "cpu/frontend/frontend.h"

#include "cpu/frontend/ahead.h"

#include <string.h>

static ALWAYS_INLINE struct bundle *newest_bundle(const struct frontend *frontend) {
    return &frontend->bundles[frontend->stream.newest & frontend->bundle_mask];
}

void frontend_init(struct frontend *frontend, const struct frontend_setup *setup) {
    const struct core_config *config = setup->config;
    frontend->uops = component_state(setup->core, setup->uop_places + MAX_STEP_UOPS, sizeof *frontend->uops);
    frontend->bundles = component_state(setup->core, setup->bundle_places, sizeof *frontend->bundles);
    frontend->uop_mask = setup->uop_places - 1;
    frontend->bundle_mask = setup->bundle_places - 1;
    frontend->stream = (struct stream){.uop_tail = setup->uop_places,
                                       .bundle_tail = setup->bundle_places,
                                       .line = UINT64_MAX,
                                       .jumped = UINT64_MAX,
                                       .allowance = UINT64_MAX,
                                       .newest = setup->bundle_places - 1,
                                       .next_marks = BUNDLE_IS_APART};
    newest_bundle(frontend)->end = setup->uop_places;
    component_keep(setup->core, &frontend->stream, sizeof frontend->stream);

    frontend->fetch_width = min_u64(config->fetch_width, config->fetch_queue);
    frontend->decode_width = min_u64(frontend->fetch_width, config->decode_width ? config->decode_width : UINT64_MAX);
    frontend->further_blocks = config->fetch_blocks - 1;
    frontend->block_mask = config->fetch_block ? config->fetch_block - 1 : INT64_MAX;
    frontend->window_mask = config->decoded_cache_sets ? config->decoded_cache_window - 1 : UINT64_MAX;
    frontend->predicts = config->kind != CORE_BLOCKING;
    if (config->call_penalty)
        frontend->marks_after[BRANCH_CALL] = frontend->marks_after[BRANCH_INDIRECT_CALL] =
            frontend->marks_after[BRANCH_RETURN] = BUNDLE_FOLLOWS_CALL | BUNDLE_STARTS_CYCLE;
    frontend->has_team = setup->has_team;
    frontend->cursor.source = setup->source;
    frontend->branch_unit = branch_unit_create(setup->core, setup->branch, &setup->source->info);
    if (!config->decoded_cache_sets)
        return;
    frontend->decoded_cache = (struct decoded_cache){
        .sets = component_state(setup->core, config->decoded_cache_sets, sizeof(struct decoded_set)),
        .set_mask = config->decoded_cache_sets - 1,
        .window_shift = log2_floor(config->decoded_cache_window),
        .last_rank = (way_bytes){0} + (int8_t)(config->decoded_cache_ways - 1),
    };
    for (uint64_t set = 0; set < config->decoded_cache_sets; set++)
        frontend->decoded_cache.sets[set].order = narrow_empty((unsigned)config->decoded_cache_ways);
}

void frontend_start(struct frontend *frontend, const struct core_config *config, const struct port_table *ports,
                    uint64_t line_bytes) {
    frontend->line_mask = line_bytes - 1;
    code_cache_init(&frontend->code, (struct decoder){config, ports, &frontend->cursor.source->info},
                    frontend->line_mask & frontend->block_mask & frontend->window_mask);
}

void frontend_free(struct frontend *frontend) {
    frontend_stop_ahead(frontend);
    branch_unit_destroy(frontend->branch_unit);
    code_cache_free(&frontend->code);
}

void frontend_checkpoint(struct frontend *frontend, struct snapshot *snapshot) {
    uint64_t passed = frontend->cursor.passed;
    snapshot_bytes(snapshot, &passed, sizeof passed);
    code_cache_checkpoint(&frontend->code, snapshot);
    struct error error;
    if (snapshot_is_restoring(snapshot) && !frontend->stream.ended &&
        !cursor_catch_up(&frontend->cursor, passed, &error))
        snapshot_fail(snapshot, &error);
}

/* Bundles. */

/* Adds an empty bundle after the newest. */
static ALWAYS_INLINE struct bundle *add_bundle(struct frontend *frontend, const struct bundle *before, unsigned marks,
                                               uint64_t address) {
    struct stream *stream = &frontend->stream;
    struct bundle *bundle = &frontend->bundles[++stream->newest & frontend->bundle_mask];
    *bundle = (struct bundle){.end = before->end, .address = address, .marks = (uint16_t)marks};
    stream->next_marks = 0;
    if (marks & BUNDLE_STARTS_CYCLE) {
        stream->free_slots = marks & BUNDLE_DECODED ? frontend->fetch_width : frontend->decode_width;
        stream->free_blocks = frontend->further_blocks;
    }
    return bundle;
}

/* What fetch must do in order to reach that address. `looked_up` says whether it asks the decoded-instruction cache. */
static ALWAYS_INLINE unsigned move_to(struct frontend *frontend, uint64_t address, bool *looked_up) {
    struct stream *stream = &frontend->stream;
    uint64_t moved = (address ^ stream->address) | stream->jumped;
    unsigned marks = 0;
    stream->address = address;
    stream->jumped = 0;
    if ((*looked_up = moved > frontend->window_mask)) {
        unsigned source = decoded_cache_access(&frontend->decoded_cache, address) ? BUNDLE_DECODED : 0;
        marks = source != stream->source ? BUNDLE_IS_APART : 0;
        stream->source = source;
    }
    if (stream->source) {
        stream->line = UINT64_MAX;
        return moved > frontend->block_mask && !stream->free_blocks-- ? BUNDLE_STARTS_CYCLE : marks;
    }
    marks |= (address ^ stream->line) > frontend->line_mask ? BUNDLE_READS_LINE : 0;
    stream->line = address;
    return moved > frontend->block_mask ? marks | BUNDLE_STARTS_CYCLE : marks;
}

/* Adds a segment, whose block's first micro-op has the number `first`, to the newest bundle or to new ones. */
static ALWAYS_INLINE struct bundle *bundle_segment(struct frontend *frontend, struct bundle *bundle,
                                                   const struct segment *segment, uint64_t first) {
    struct stream *stream = &frontend->stream;
    bool looked_up = false;
    unsigned marks = stream->next_marks | segment->marks;
    if (LIKELY(segment->fetched))
        marks |= move_to(frontend, segment->address, &looked_up);
    if (!stream->free_slots)
        marks |= BUNDLE_STARTS_CYCLE;
    if (marks)
        bundle = add_bundle(frontend, bundle, marks | stream->source, segment->address);
    bundle->decoded_hits += looked_up & !!stream->source;
    bundle->decoded_misses += looked_up & !stream->source;

    uint64_t slots = segment->slots;
    while (slots > stream->free_slots) {
        uint64_t end = bundle->end;
        const struct uop *start = frontend_uop(frontend, end), *uop = start;
        for (uint64_t left = stream->free_slots; left;)
            left -= uop++->slots;
        bundle->end = end + (uint64_t)(uop - start);
        bundle->slots += stream->free_slots;
        slots -= stream->free_slots;
        bundle = add_bundle(frontend, bundle, BUNDLE_STARTS_CYCLE | stream->source, segment->address);
    }
    bundle->slots += slots;
    bundle->end = first + segment->end;
    stream->free_slots -= slots;
    return bundle;
}

/* Branches. */

static NEVER_INLINE void note_misprediction(struct frontend *frontend, const struct code_block *code,
                                            const struct block *block, enum prediction prediction) {
    struct stream *stream = &frontend->stream;
    struct bundle *bundle = newest_bundle(frontend);
    frontend->uops[(stream->uop_tail - 1) & frontend->uop_mask].tally |= TALLY_MISPREDICTED;
    /* A branch that comes from the decoded-instruction cache does not pass the decoder. */
    bool repaired = prediction == PREDICTION_FIXED_AT_DECODE && !stream->source;
    bundle->marks |= repaired ? BUNDLE_AWAITS_DECODE : BUNDLE_AWAITS_RESULT;

    uint64_t right_path = block->taken ? block->target : code->last_pc + max_u64(code->branch_length, 1);
    bundle->marks |= (right_path ^ code->last_pc) > frontend->line_mask ? BUNDLE_LEAVES_LINE : 0;
    /* A branch with a wrong target is taken to have gone where it went last time. */
    bundle->wrong_path = code->target && code->target != block->target ? code->target
                         : block->taken                                ? code->fall_through
                                                                       : 0;
    stream->next_marks = BUNDLE_FOLLOWS_MISPREDICTION | BUNDLE_STARTS_CYCLE;
}

static ALWAYS_INLINE enum prediction ask_branch_unit(struct frontend *frontend, const struct code_block *code,
                                                     const struct block *block) {
    return branch_unit_predict(frontend->branch_unit, code->last_pc, code->branch_length, code->branch, block->taken,
                               block->target);
}

/* Keeps what a wrong path needs in order to follow the branch. */
static ALWAYS_INLINE void note_guess(struct code_block *code, const struct block *block, enum prediction prediction) {
    code->guesses = (uint8_t)(code->guesses << 1 | (block->taken ^ (prediction != PREDICTION_RIGHT)));
    code->target = block->taken ? block->target : code->target;
}

static ALWAYS_INLINE void predict(struct frontend *frontend, struct code_block *code, const struct block *block) {
    struct stream *stream = &frontend->stream;
    stream->jumped = -(uint64_t)block->taken;
    if (UNLIKELY(!frontend->predicts))
        return;
    enum prediction prediction = ask_branch_unit(frontend, code, block);
    if (UNLIKELY(prediction != PREDICTION_RIGHT))
        note_misprediction(frontend, code, block, prediction);
    else
        stream->next_marks |= frontend->marks_after[code->branch];
    note_guess(code, block, prediction);
}

/* Blocks. */

static ALWAYS_INLINE void copy_uop(struct uop *copy, const struct uop *uop, const uint64_t *addresses) {
    *copy = *uop;
    copy->address = addresses[uop->address];
}

/* A block is written side by side, into spare places past the ring's end if need be. This moves those to its start. */
static ALWAYS_INLINE void advance_tail(struct frontend *frontend, uint64_t count) {
    uint64_t places = frontend->uop_mask + 1, end = (frontend->stream.uop_tail & frontend->uop_mask) + count;
    if (UNLIKELY(end > places))
        memcpy(frontend->uops, frontend->uops + places, (end - places) * sizeof *frontend->uops);
    frontend->stream.uop_tail += count;
}

/* A string move starts once, and then makes an access only where an iteration enters a new `string_width` of memory.
 * An iteration that finds the count at zero does nothing. */
static NEVER_INLINE void add_iteration(struct frontend *frontend, const struct code_block *code,
                                       const uint64_t *addresses) {
    struct stream *stream = &frontend->stream;
    const struct uop *uops = &frontend->code.uops[code->first_uop], *last = uops + code->uop_count - 1;
    const struct segment *segments = &frontend->code.segments[code->first_segment];
    uint64_t first = stream->uop_tail, width = frontend->code.decoder.config->string_width;
    bool starts = stream->string_pc != code->pc;
    struct segment segment = segments[code->segment_count - 1];
    struct uop *first_copy = &frontend->uops[first & frontend->uop_mask], *copy = first_copy;
    segment.slots = 0;
    segment.fetched &= starts;
    for (const struct uop *uop = uops; uop <= last; uop++) {
        bool enters = uop->kind != UOP_COMPUTE && addresses[uop->address] % width < uop->size;
        if (!starts && !enters && uop < last)
            continue;
        copy_uop(copy++, uop, addresses);
        segment.slots += uop->slots;
    }
    if (!code->is_string_move) {
        *first_copy = (struct uop){.pc = last->pc,
                                   .destinations = {NO_DESTINATION, NO_DESTINATION},
                                   .demand = DEMAND_NOTHING,
                                   .tally = last->tally};
        segment.slots = 0;
    }
    segment.end = (uint16_t)(copy - first_copy);
    advance_tail(frontend, segment.end);
    struct bundle *bundle = newest_bundle(frontend);
    if (starts && code->segment_count > 1)
        bundle = bundle_segment(frontend, bundle, segments, first);
    bundle_segment(frontend, bundle, &segment, first);
    stream->string_pc = code->pc;
}

static ALWAYS_INLINE void add_block(struct frontend *frontend, struct code_block *code, const struct block *block,
                                    const uint64_t *addresses) {
    static const uint64_t no_address = 0;
    struct stream *stream = &frontend->stream;
    addresses = block->address_count ? addresses : &no_address;
    if (UNLIKELY(code->repeats) && (code->is_string_move || (stream->string_pc == code->pc && !block->address_count))) {
        add_iteration(frontend, code, addresses);
        return;
    }
    stream->string_pc = 0;

    uint64_t first = stream->uop_tail;
    struct uop *copy = &frontend->uops[first & frontend->uop_mask];
    const struct uop *uop = &frontend->code.uops[code->first_uop], *uops_end = uop + code->uop_count;
    do
        copy_uop(copy++, uop, addresses);
    while (++uop < uops_end);
    copy[-1].marks |= block->taken ? UOP_TAKEN : 0;
    advance_tail(frontend, code->uop_count);

    struct bundle *bundle = newest_bundle(frontend);
    const struct segment *segment = &frontend->code.segments[code->first_segment];
    const struct segment *segments_end = segment + code->segment_count;
    do
        bundle = bundle_segment(frontend, bundle, segment, first);
    while (++segment < segments_end);
    if (LIKELY(code->branch))
        predict(frontend, code, block);
}

/* In a trace with no lengths, only the next block tells where one falls through to. */
static ALWAYS_INLINE void learn_fall_through(struct frontend *frontend, const struct code_block *code,
                                             const struct block *block) {
    struct stream *stream = &frontend->stream;
    if (UNLIKELY(stream->last_block) && stream->last_block < frontend->code.used.blocks)
        frontend->code.blocks[stream->last_block].fall_through = code->pc;
    stream->last_block = UNLIKELY(!(code->fall_through | block->taken)) ? (uint32_t)(code - frontend->code.blocks) : 0;
}

static void add_marker(struct frontend *frontend, struct marker marker) {
    cursor_pass_marker(&frontend->cursor);
    frontend->stream.ended = marker.kind == MARKER_END;
    bool waits = marker.kind == MARKER_WAIT || marker.kind == MARKER_POLL;
    bool concerns_others = frontend->has_team && (waits || marker.kind == MARKER_SIGNAL);
    bool takes_time = marker.kind == MARKER_KERNEL_COPY && frontend->code.decoder.config->kernel_copy_width;
    if (!frontend->stream.ended && !concerns_others && !takes_time)
        return;
    unsigned awaits = waits ? 0 : BUNDLE_AWAITS_COMMITS | BUNDLE_AWAITS_STORES;
    unsigned kept = frontend->stream.next_marks;
    add_bundle(frontend, newest_bundle(frontend), BUNDLE_IS_MARKER | BUNDLE_STARTS_CYCLE | awaits, 0)->marker = marker;
    frontend->stream.next_marks = kept | BUNDLE_IS_APART;
}

static NEVER_INLINE INLINES_ALL bool read_blocks(struct frontend *frontend, struct error *error) {
    struct stream *stream = &frontend->stream;
    uint64_t uop_end = stream->uop_tail + CHUNK_UOPS, bundle_end = stream->newest + CHUNK_BUNDLES;
    struct cursor *cursor = &frontend->cursor;
    while (stream->uop_tail < uop_end && stream->newest < bundle_end && stream->allowance) {
        const struct block *block = cursor_source_block(cursor);
        struct code_block *code = block ? code_cache_by_id(&frontend->code, block->id) : NULL;
        const uint64_t *addresses = cursor->address;
        struct block part;
        if (LIKELY(code)) {
            cursor_pass_source_block(cursor);
        } else {
            if (!cursor_gather(cursor, error))
                return false;
            if (!cursor->gathered.length) {
                add_marker(frontend, cursor_marker(cursor));
                if (stream->ended)
                    break;
                continue;
            }
            code = code_cache_decode(&frontend->code, &cursor->gathered, cursor->gathered.length);
            part = cursor_gathered_part(cursor, code->length);
            block = &part;
            addresses = cursor->addresses;
        }
        if (UNLIKELY(frontend->visited))
            *frontend->visited++ = code_cache_lesson(&frontend->code, (uint32_t)(code - frontend->code.blocks));
        learn_fall_through(frontend, code, block);
        add_block(frontend, code, block, addresses);
        stream->allowance -= min_u64(stream->allowance, code->instructions);
        if (UNLIKELY(block == &part))
            cursor_pass(cursor, code->length);
    }
    return true;
}

bool frontend_read(struct frontend *frontend, struct error *error) {
    struct stream *stream = &frontend->stream;
    if (stream->ended)
        return true;
    if (frontend->ahead)
        return ahead_take_chunk(frontend, error);
    if (!read_blocks(frontend, error)) {
        stream->ended = true;
        return false;
    }
    if (stream->uop_tail >= frontend_bundle(frontend, stream->newest - 1)->end + LONG_BUNDLE_UOPS || !stream->allowance)
        stream->next_marks |= BUNDLE_IS_APART;
    stream->bundle_tail = stream->newest + (stream->next_marks != 0);
    return true;
}

void frontend_allow(struct frontend *frontend, uint64_t instructions) {
    struct stream *stream = &frontend->stream;
    stream->allowance = instructions;
    stream->line = stream->jumped = UINT64_MAX;
    stream->free_slots = stream->string_pc = stream->last_block = 0;
}

/* Training. */

static ALWAYS_INLINE void train(struct frontend *frontend, struct code_block *code, const struct block *block) {
    learn_fall_through(frontend, code, block);
    const struct segment *segments = &frontend->code.segments[code->first_segment];
    for (unsigned i = 0; frontend->decoded_cache.sets && i < code->segment_count; i++)
        if (LIKELY(segments[i].fetched))
            decoded_cache_access(&frontend->decoded_cache, segments[i].address);
    if (LIKELY(code->branch && frontend->predicts))
        note_guess(code, block, ask_branch_unit(frontend, code, block));
}

/* For the source's own blocks, for as long as they are known and fit. */
static INLINES_ALL void train_in_place(struct frontend *frontend, uint64_t *instructions, struct block_taker taker) {
    struct cursor *cursor = &frontend->cursor;
    const struct block *first = cursor->block;
    const uint64_t *addresses = cursor->address;
    for (const struct block *block; (block = cursor_source_block(cursor));) {
        struct code_block *code = code_cache_by_id(&frontend->code, block->id);
        if (!code || code->instructions >= *instructions)
            break;
        cursor_pass_source_block(cursor);
        train(frontend, code, block);
        *instructions -= code->instructions;
    }
    if (cursor->block != first)
        taker.take(taker.context, first, (size_t)(cursor->block - first), addresses);
}

bool frontend_train(struct frontend *frontend, uint64_t *instructions, struct block_taker taker, struct error *error) {
    struct cursor *cursor = &frontend->cursor;
    frontend->stream.last_block = 0;
    while (*instructions) {
        train_in_place(frontend, instructions, taker);
        if (!cursor_gather(cursor, error))
            return false;
        if (!cursor->gathered.length)
            break;
        struct block part = cursor_gathered_part(cursor, cursor_gathered_within(cursor, *instructions));
        /* The head of a block is not decoded, or wrong paths would find it in place of the whole. */
        if (part.length == cursor->gathered.length) {
            struct code_block *code = code_cache_decode(&frontend->code, &part, part.length);
            part = cursor_gathered_part(cursor, code->length);
            train(frontend, code, &part);
        }
        taker.take(taker.context, &part, 1, cursor->addresses);
        *instructions -= cursor_pass(cursor, part.length);
    }
    return true;
}
