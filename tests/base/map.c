#include "base/map.h"
#include "base/random.h"

#include <criterion/criterion.h>

Test(map, behaves_as_a_plain_array) {
    enum { KEYS = 300, STRIDE = 4096 };
    uint64_t model[KEYS] = {0}, seed = 1;
    struct map map = {0};
    for (unsigned step = 1; step <= 20000; step++) {
        uint64_t key = random_below(&seed, KEYS), *found = map_find(&map, key * STRIDE);
        cr_assert_eq(found ? *found : 0, model[key]);
        model[key] = random_below(&seed, 2) ? step : 0;
        if (model[key])
            *map_at(&map, key * STRIDE) = step;
        else
            map_remove(&map, key * STRIDE);
    }
    struct map_slot slot;
    for (size_t cursor = 0; map_next(&map, &cursor, &slot); model[slot.key / STRIDE] = 0)
        cr_assert_eq(slot.value, model[slot.key / STRIDE]);
    for (unsigned key = 0; key < KEYS; key++)
        cr_assert_eq(model[key], 0);
    map_free(&map);
}
