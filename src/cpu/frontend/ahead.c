/* Micro-ops are not copied: both threads use one ring, long enough for all that the helper can be ahead. The rest goes
 * in parcels of several chunks. Each is a `struct chunk`, then the parts that `carry` lists, then the lessons that it
 * changed. */
#include "cpu/frontend/ahead.h"

#include "base/memory.h"
#include "base/relay.h"

#include <stdlib.h>
#include <string.h>

enum {
    RING_PARCELS = 8,
    PARCEL_CHUNKS = 12,
    MOST_UOPS_AHEAD = RING_PARCELS * PARCEL_CHUNKS * (CHUNK_UOPS + MAX_STEP_UOPS)
};

/* Where the real front end stands after a chunk. */
struct chunk {
    struct stream stream;
    struct code_extent code;
    uint16_t named[POOL_COUNT];
    uint32_t lessons;
    bool failed;
};

struct parcel {
    uint8_t *bytes;
    size_t size, capacity;
};

/* The two threads' parts lie apart, so that they share no line of the host's cache. */
struct ahead {
    struct relay *relay;
    uint8_t *next, *end; /* in the parcel that the mirror holds */
    struct error failure;
    struct uop *own_uops; /* the mirror's own ring, unused meanwhile */
    uint64_t own_mask;
    struct parcel parcels[RING_PARCELS];
    struct frontend real;
    struct lesson visited[CHUNK_UOPS + 1];
};

static void pack(void *context, void *bytes, size_t size) {
    struct parcel *parcel = context;
    parcel->bytes = reserve(parcel->bytes, &parcel->capacity, parcel->size + size, 1);
    memcpy(parcel->bytes + parcel->size, bytes, size);
    parcel->size += size;
}

static void unpack(void *context, void *bytes, size_t size) {
    struct ahead *ahead = context;
    memcpy(bytes, ahead->next, size);
    ahead->next += size;
}

/* Moves what the front end has gained since it stood at `before`. Its stream and code cache give the new ends. */
static ALWAYS_INLINE void carry(mover *move, void *context, struct frontend *frontend, const struct chunk *before) {
    struct code_cache *code = &frontend->code;
    for (uint64_t first = before->stream.newest, end = frontend->stream.newest + 1, count; first < end;
         first += count) {
        count = side_by_side(first, end, frontend->bundle_mask);
        move(context, &frontend->bundles[first & frontend->bundle_mask], count * sizeof *frontend->bundles);
    }
    branch_unit_carry_counts(frontend->branch_unit, move, context);
    struct code_extent known = code_cache_kept_since(code, before->code);
    if (known.blocks == code->used.blocks)
        return;
    move(context, code->blocks + known.blocks, (code->used.blocks - known.blocks) * sizeof *code->blocks);
    move(context, code->uops + known.uops, (code->used.uops - known.uops) * sizeof *code->uops);
    move(context, code->segments + known.segments, (code->used.segments - known.segments) * sizeof *code->segments);
}

static struct chunk standing_of(const struct frontend *frontend) {
    return (struct chunk){.stream = frontend->stream, .code = frontend->code.used};
}

static void make_chunk(struct ahead *ahead, struct parcel *parcel) {
    struct frontend *real = &ahead->real;
    struct chunk before = standing_of(real);
    /* This block may yet learn where it falls through to. */
    ahead->visited[0] = code_cache_lesson(&real->code, real->stream.last_block);
    real->visited = ahead->visited + 1;
    bool failed = !frontend_read(real, &ahead->failure);

    struct chunk chunk = standing_of(real);
    struct lesson lessons[COUNT_OF(ahead->visited)];
    for (const struct lesson *old = ahead->visited; old < real->visited; old++) {
        if (old->block >= real->code.used.blocks) /* the cache has forgotten it since */
            continue;
        struct lesson now = lessons[chunk.lessons] = code_cache_lesson(&real->code, old->block);
        chunk.lessons +=
            now.fall_through != old->fall_through || now.target != old->target || now.guesses != old->guesses;
    }
    chunk.failed = failed;
    memcpy(chunk.named, real->code.named.counts, sizeof chunk.named);
    pack(parcel, &chunk, sizeof chunk);
    carry(pack, parcel, real, &before);
    pack(parcel, lessons, chunk.lessons * sizeof *lessons);
}

static bool fill(void *context, unsigned place) {
    struct ahead *ahead = context;
    struct parcel parcel = ahead->parcels[place];
    parcel.size = 0;
    for (unsigned i = 0; i < PARCEL_CHUNKS && !ahead->real.stream.ended; i++)
        make_chunk(ahead, &parcel);
    ahead->parcels[place] = parcel;
    return !ahead->real.stream.ended;
}

bool ahead_take_chunk(struct frontend *mirror, struct error *error) {
    struct ahead *ahead = mirror->ahead;
    if (ahead->next == ahead->end) {
        const struct parcel *parcel = &ahead->parcels[relay_take(ahead->relay)];
        ahead->next = parcel->bytes;
        ahead->end = parcel->bytes + parcel->size;
    }
    struct chunk before = standing_of(mirror), chunk;
    unpack(ahead, &chunk, sizeof chunk);
    mirror->stream = chunk.stream;
    memcpy(mirror->code.named.counts, chunk.named, sizeof chunk.named);
    code_cache_extend(&mirror->code, chunk.code);
    carry(unpack, ahead, mirror, &before);
    code_cache_index_since(&mirror->code, before.code);
    for (struct lesson lesson; chunk.lessons--;) {
        unpack(ahead, &lesson, sizeof lesson);
        struct code_block *block = &mirror->code.blocks[lesson.block];
        block->fall_through = lesson.fall_through;
        block->target = lesson.target;
        block->guesses = lesson.guesses;
    }
    if (chunk.failed)
        *error = ahead->failure;
    return !chunk.failed;
}

static void *copy_of(const void *items, size_t count, size_t item_bytes) {
    return memcpy(allocate(count, item_bytes), items, count * item_bytes);
}

/* Gives the front end another ring, which gets the latest `count` micro-ops. */
static void change_ring(struct frontend *frontend, struct uop *uops, uint64_t mask, uint64_t count) {
    for (uint64_t number = frontend->stream.uop_tail - count; number < frontend->stream.uop_tail; number++)
        uops[number & mask] = *frontend_uop(frontend, number);
    frontend->uops = uops;
    frontend->uop_mask = mask;
}

static void free_ahead(struct ahead *ahead) {
    for (size_t i = 0; i < RING_PARCELS; i++)
        free(ahead->parcels[i].bytes);
    free(ahead->real.uops);
    free(ahead->real.bundles);
    frontend_free(&ahead->real);
    free(ahead);
}

void frontend_run_ahead(struct frontend *frontend) {
    struct branch_unit *unit = branch_unit_hand_over(frontend->branch_unit);
    if (!unit)
        return;
    struct ahead *ahead = allocate(1, sizeof *ahead);
    struct frontend *real = &ahead->real;
    *real = *frontend;
    real->branch_unit = unit;
    ahead->own_uops = frontend->uops;
    ahead->own_mask = frontend->uop_mask;
    uint64_t places = round_up_to_power_of_two(frontend->uop_mask + 1 + MOST_UOPS_AHEAD);
    struct uop *shared = allocate(places + MAX_STEP_UOPS, sizeof *shared);
    change_ring(real, shared, places - 1, frontend->uop_mask + 1);
    real->bundles = copy_of(frontend->bundles, frontend->bundle_mask + 1, sizeof *real->bundles);
    struct code_cache mirrored = code_cache_mirror(&frontend->code);
    if (!(ahead->relay = relay_start(RING_PARCELS, fill, ahead))) {
        real->code = mirrored;
        free_ahead(ahead);
        return;
    }
    frontend->code = mirrored;
    frontend->uops = shared;
    frontend->uop_mask = places - 1;
    frontend->ahead = ahead;
}

void frontend_stop_ahead(struct frontend *frontend) {
    struct ahead *ahead = frontend->ahead;
    if (!ahead)
        return;
    relay_stop(ahead->relay);
    change_ring(frontend, ahead->own_uops, ahead->own_mask, ahead->own_mask + 1);
    free_ahead(ahead);
    frontend->ahead = NULL;
    frontend->stream.ended = true;
}
