#include "record/hart/ranges.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

size_t ranges_after(const struct ranges *ranges, uint64_t address) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address) {
    size_t i = ranges_after(ranges, address);
    return i < ranges->count && ranges->items[i].start <= address ? &ranges->items[i] : NULL;
}

bool ranges_overlap(const struct ranges *ranges, uint64_t start, uint64_t end) {
    size_t i = ranges_after(ranges, start);
    return i < ranges->count && ranges->items[i].start < end;
}

bool ranges_cover(const struct ranges *ranges, uint64_t start, uint64_t end) {
    for (size_t i = ranges_after(ranges, start); start < end && i < ranges->count && ranges->items[i].start <= start;
         i++)
        start = ranges->items[i].end;
    return start >= end;
}

uint64_t ranges_find_gap(const struct ranges *ranges, uint64_t size, uint64_t floor, uint64_t ceiling) {
    for (size_t i = min_u64(ranges_after(ranges, ceiling) + 1, ranges->count); i-- > 0;) {
        if (ranges->items[i].end + size <= ceiling)
            break;
        ceiling = min_u64(ceiling, ranges->items[i].start);
    }
    return ceiling >= floor + size ? ceiling - size : 0;
}

static void insert(struct ranges *ranges, size_t index, struct range range) {
    ranges->items = reserve(ranges->items, &ranges->capacity, ranges->count + 1, sizeof range);
    memmove(&ranges->items[index + 1], &ranges->items[index], (ranges->count++ - index) * sizeof range);
    ranges->items[index] = range;
}

static void erase(struct ranges *ranges, size_t first, size_t end) {
    if (first == end)
        return;
    memmove(&ranges->items[first], &ranges->items[end], (ranges->count - end) * sizeof *ranges->items);
    ranges->count -= end - first;
}

/* Makes `address` a boundary, and returns the index of the first range from there on. */
static size_t split(struct ranges *ranges, uint64_t address) {
    size_t i = ranges_after(ranges, address);
    if (i == ranges->count || ranges->items[i].start >= address)
        return i;
    insert(ranges, i, ranges->items[i]);
    ranges->items[i].end = ranges->items[i + 1].start = address;
    return i + 1;
}

void ranges_remove(struct ranges *ranges, uint64_t start, uint64_t end) {
    size_t first = split(ranges, start);
    erase(ranges, first, split(ranges, end));
}

static void merge_with_previous(struct ranges *ranges, size_t index) {
    if (index == 0 || index >= ranges->count)
        return;
    struct range *low = &ranges->items[index - 1], *high = low + 1;
    if (low->end == high->start && low->tag == high->tag && low->file == high->file &&
        (low->file < 0 || low->file_delta == high->file_delta)) {
        low->end = high->end;
        erase(ranges, index, index + 1);
    }
}

void ranges_put(struct ranges *ranges, struct range range) {
    if (range.start == range.end)
        return;
    ranges_remove(ranges, range.start, range.end);
    size_t index = ranges_after(ranges, range.start);
    insert(ranges, index, range);
    merge_with_previous(ranges, index + 1);
    merge_with_previous(ranges, index);
}

void ranges_free(struct ranges *ranges) {
    free(ranges->items);
    *ranges = (struct ranges){0};
}
