#include "record/hart/memory.h"
#include "base/random.h"

#include <criterion/criterion.h>

enum { PAGES = 48, UNMAPPED = -1 };

/* The pages straddle two leaves of the page table. */
static uint64_t address_of(uint64_t page) {
    return (LEAF_PAGES - PAGES / 2 + page) * GUEST_PAGE;
}

struct model {
    int access[PAGES];
    uint8_t content[PAGES];
};

static bool all_mapped(const struct model *model, uint64_t first, uint64_t end, bool mapped) {
    for (uint64_t page = first; page < end; page++)
        if ((model->access[page] != UNMAPPED) != mapped)
            return false;
    return true;
}

static void change_at_random(struct memory *memory, struct model *model, uint64_t *random) {
    enum { MAP, UNMAP, PROTECT, DISCARD, CHANGES };
    uint64_t first = random_below(random, PAGES), end = min_u64(first + 1 + random_below(random, 6), PAGES);
    uint64_t change = random_below(random, CHANGES), from = address_of(first), to = address_of(end);
    int access = (int)random_below(random, 4);
    cr_assert_eq(ranges_cover(&memory->ranges, from, to), all_mapped(model, first, end, true));
    cr_assert_eq(ranges_overlap(&memory->ranges, from, to), !all_mapped(model, first, end, false));
    if (change >= PROTECT && !all_mapped(model, first, end, true))
        return;
    switch (change) {
    case MAP: memory_map_zeros(memory, from, to, access); break;
    case UNMAP: memory_unmap(memory, from, to); break;
    case PROTECT: memory_protect(memory, from, to, access); break;
    default: memory_discard(memory, from, to);
    }
    for (uint64_t page = first; page < end; page++) {
        if (change != DISCARD)
            model->access[page] = change == UNMAP ? UNMAPPED : access;
        if (change != PROTECT)
            model->content[page] = 0;
    }
}

static void check_pages(struct memory *memory, struct model *model, uint64_t *random) {
    for (uint64_t page = 0; page < PAGES; page++) {
        uint64_t address = address_of(page) + 5;
        bool readable = model->access[page] > 0, writable = readable && (model->access[page] & MEMORY_WRITE);
        uint8_t byte = model->content[page];
        bool holds = (readable || !tlb_hit(&memory->readable[tlb_index(address)], address, 1)) &&
                     (writable || !tlb_hit(&memory->writable[tlb_index(address)], address, 1)) &&
                     memory_read(memory, address, &byte, 1) == readable && byte == model->content[page];
        byte = (uint8_t)random_next(random);
        if (!holds || memory_write(memory, address, &byte, 1) != writable)
            cr_assert_fail("page %d", (int)page);
        if (writable)
            model->content[page] = byte;
    }
}

static void check_gap(const struct memory *memory, const struct model *model, uint64_t pages, uint64_t ceiling) {
    uint64_t expected = 0;
    for (uint64_t first = 0; first + pages <= ceiling; first++)
        if (all_mapped(model, first, first + pages, false))
            expected = address_of(first);
    cr_assert_eq(ranges_find_gap(&memory->ranges, pages * GUEST_PAGE, address_of(0), address_of(ceiling)), expected);
}

Test(guest_memory, agrees_with_an_array_of_pages) {
    struct memory *memory = memory_create();
    struct model model = {0};
    for (size_t page = 0; page < PAGES; page++)
        model.access[page] = UNMAPPED;
    uint64_t random = 1;
    for (int step = 0; step < 3000; step++) {
        change_at_random(memory, &model, &random);
        check_pages(memory, &model, &random);
        check_gap(memory, &model, 1 + step % 4, random_below(&random, PAGES + 1));
    }
    memory_destroy(memory);
}

Test(guest_memory, no_access_passes_the_end_or_wraps) {
    struct memory *memory = memory_create();
    memory_map_zeros(memory, 0, MEMORY_END, MEMORY_ACCESS);
    uint64_t word;
    cr_expect(memory_read(memory, MEMORY_END - 8, &word, 8));
    cr_expect_not(memory_read(memory, MEMORY_END - 7, &word, 8));
    cr_expect_not(memory_write(memory, UINT64_MAX - 3, &word, 8));
    cr_expect_not(tlb_hit(&memory->readable[tlb_index(UINT64_MAX - GUEST_PAGE)], UINT64_MAX, 1));
    memory_destroy(memory);
}
