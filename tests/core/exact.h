/* What the hand-worked tests share. Each file has a rig of its own, which its suite frees after each test. */
#pragma once

#include "core/rig.h"

#include <criterion/criterion.h>
#include <inttypes.h>

static struct rig rig;

static inline void free_rig(void) {
    rig_free(&rig);
}

#define EXPECT_CYCLES(stage, ...)                                                                                      \
    do {                                                                                                               \
        const uint64_t expected[] = {__VA_ARGS__};                                                                     \
        cr_assert_eq(COUNT_OF(expected), rig.count);                                                                   \
        for (size_t i = 0; i < rig.count; i++)                                                                         \
            cr_expect_eq(rig.retired[i].stage, expected[i], "%zu is " #stage " in %" PRIu64, i, rig.retired[i].stage); \
    } while (0)

#define EXPECT_STAT(name, value) cr_expect_eq(rig_stat(&rig, name), value, name " is %g", rig_stat(&rig, name))

static inline void rerun(const char *settings) {
    rig_set(&rig, settings);
    rig_run(&rig);
}

static inline void add_independent(enum op_class op, unsigned count) {
    while (count--)
        add_op(&rig, op, 9, 0, 0);
}
