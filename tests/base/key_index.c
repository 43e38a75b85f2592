#include "base/key_index.h"

#include <criterion/criterion.h>

Test(key_index, finds_each_item_and_no_other_as_the_array_grows_and_shrinks) {
    enum { ITEMS = 1000 };
    struct {
        uint64_t key, value;
    } items[ITEMS] = {0};
    struct key_index index = {0};
    for (uint64_t i = 0; i < ITEMS; i++) {
        cr_assert_eq(key_index_find(&index, items, sizeof *items, i << 40), KEY_ABSENT);
        items[i].key = i << 40;
        key_index_add(&index, items, sizeof *items, i + 1);
        cr_assert_eq(key_index_find(&index, items, sizeof *items, i / 2 << 40), i / 2);
    }
    key_index_rebuild(&index, items + 900, sizeof *items, 100);
    for (uint64_t i = 0; i < ITEMS; i++)
        cr_assert_eq(key_index_find(&index, items + 900, sizeof *items, i << 40), i < 900 ? KEY_ABSENT : i - 900);
    key_index_free(&index);
}
