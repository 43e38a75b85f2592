#include "cache/tags.h"

static void init_narrow(struct tags *tags, struct component *owner) {
    uint32_t ways = tags->shape.ways;
    struct narrow_set empty = narrow_empty(ways);
    tags->way_mask = (uint32_t)low_mask(ways);
    tags->narrow = component_state(owner, tags->shape.sets, sizeof *tags->narrow);
    for (uint32_t set = 0; set < tags->shape.sets; set++)
        tags->narrow[set] = empty;
    if (tags->shape.stamped)
        tags->stamps = component_state(owner, tags_count(tags), sizeof *tags->stamps);
}

static void init_wide(struct tags *tags, struct component *owner) {
    uint32_t ways = tags->shape.ways;
    uint64_t buckets = round_up_to_power_of_two(2 * tags_count(tags));
    tags->bucket_shift = 64 - log2_floor(buckets);
    tags->buckets = component_state(owner, buckets, sizeof *tags->buckets);
    tags->links = component_state(owner, tags_count(tags), sizeof *tags->links);
    tags->newest = component_state(owner, tags->shape.sets, sizeof *tags->newest);
    for (uint32_t set = 0; set < tags->shape.sets; set++) {
        uint32_t first = set * ways, last = first + ways - 1;
        for (uint32_t slot = first; slot <= last; slot++)
            tags->links[slot] =
                (struct wide_links){.newer = slot == last ? first : slot + 1, .older = slot == first ? last : slot - 1};
        tags->newest[set] = last;
    }
}

void tags_init(struct tags *tags, struct component *owner, struct tags_shape shape) {
    *tags = (struct tags){
        .shape = shape,
        .set_mask = shape.sets - 1,
        .slice_shift = log2_floor(shape.slices),
        .masked_index = is_power_of_two(shape.sets) && is_power_of_two(shape.slices) && !shape.hashed,
    };
    tags->lines = component_state(owner, tags_count(tags), sizeof *tags->lines);
    for (uint32_t set = 0; set < shape.sets; set++)
        for (uint32_t way = 0; way < shape.ways; way++)
            *tags_line(tags, set, way) = (struct line){.number = NO_LINE, .set = set, .way = (uint8_t)way};
    if (shape.ways <= NARROW_WAYS)
        init_narrow(tags, owner);
    else
        init_wide(tags, owner);
}

/* The hash rotates each run of `sets` lines, so that consecutive lines still fill the sets evenly. */
uint32_t tags_computed_set(const struct tags *tags, uint64_t number) {
    uint64_t local = tags->shape.slices == 1 ? number : number / tags->shape.slices;
    if (tags->shape.hashed)
        local += mix64(local / tags->shape.sets) >> 32;
    return (uint32_t)(local % tags->shape.sets);
}

static uint32_t *bucket_of(const struct tags *tags, uint64_t number) {
    return &tags->buckets[spread_bits(number ^ number >> 29) >> tags->bucket_shift];
}

struct line *tags_wide_find(const struct tags *tags, uint64_t number) {
    for (uint32_t link = *bucket_of(tags, number); link; link = tags->links[link - 1].chain)
        if (tags->lines[link - 1].number == number)
            return &tags->lines[link - 1];
    return NULL;
}

void tags_wide_touch(struct tags *tags, const struct line *line) {
    struct wide_links *links = tags->links;
    uint32_t slot = tags_slot(tags, line), newest = tags->newest[line->set], oldest = links[newest].newer;
    tags->newest[line->set] = slot;
    if (slot == newest || slot == oldest)
        return;
    links[links[slot].older].newer = links[slot].newer;
    links[links[slot].newer].older = links[slot].older;
    links[slot].older = newest;
    links[slot].newer = oldest;
    links[newest].newer = links[oldest].older = slot;
}

void tags_wide_replace(struct tags *tags, struct line *line, uint64_t number) {
    uint32_t slot = tags_slot(tags, line);
    if (line->number != NO_LINE) {
        uint32_t *link = bucket_of(tags, line->number);
        while (*link != slot + 1)
            link = &tags->links[*link - 1].chain;
        *link = tags->links[slot].chain;
    }
    if (number != NO_LINE) {
        uint32_t *bucket = bucket_of(tags, number);
        tags->links[slot].chain = *bucket;
        *bucket = slot + 1;
    }
}

static void make_oldest(struct tags *tags, const struct line *line) {
    if (tags->stamps) {
        tags->stamps[tags_slot(tags, line)] = 0;
        return;
    }
    if (!tags->narrow) {
        tags_wide_touch(tags, line);
        tags->newest[line->set] = tags->links[tags_slot(tags, line)].older;
        return;
    }
    struct narrow_set *set = &tags->narrow[line->set];
    uint32_t way = tags_way(tags, line);
    int8_t rank = set->ranks[way], ways = (int8_t)tags->shape.ways;
    set->ranks += (set->ranks > rank) & (set->ranks < ways);
    set->ranks[way] = (int8_t)(ways - 1);
}

void tags_remove(struct tags *tags, struct line *line) {
    if (!tags->narrow)
        tags_wide_replace(tags, line, NO_LINE);
    line->number = NO_LINE;
    line->flags = 0;
    make_oldest(tags, line);
}

struct line *tags_oldest_among(const struct tags *tags, uint32_t set, uint64_t ways) {
    if (!tags->narrow) {
        struct line *line = tags_oldest(tags, set);
        while (!(ways >> tags_way(tags, line) & 1))
            line = &tags->lines[tags->links[tags_slot(tags, line)].newer];
        return line;
    }
    uint32_t oldest = (uint32_t)__builtin_ctzll(ways);
    const tick_t *stamps = tags->stamps ? &tags->stamps[(size_t)set * tags->shape.ways] : NULL;
    for (uint32_t way = oldest + 1; way < tags->shape.ways; way++)
        if ((ways >> way & 1) &&
            (stamps ? stamps[way] < stamps[oldest] : tags->narrow[set].ranks[way] > tags->narrow[set].ranks[oldest]))
            oldest = way;
    return tags_line(tags, set, oldest);
}
