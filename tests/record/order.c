#include "record/order.h"
#include "record/pipes.h"

#include <criterion/criterion.h>

static bool acquires(struct order *order, uint32_t thread, uint64_t address, struct marker *marker) {
    return order_wait(order, thread, order_last_release(order, address), marker);
}

Test(order, a_thread_waits_once_for_the_latest_release_of_a_word) {
    struct order order = {0};
    struct marker marker;
    cr_expect_not(acquires(&order, 1, 0x1000, &marker));
    order_release(&order, 0x2000, order_signal(&order, 1023, &marker));
    order_release(&order, 0x1000, order_signal(&order, 1023, &marker));
    cr_expect(marker.kind == MARKER_SIGNAL && marker.value == 2);

    cr_expect_not(acquires(&order, 1023, 0x1000, &marker), "its own release");
    cr_expect_not(acquires(&order, 1, 0x1004, &marker), "the next word");
    cr_assert(acquires(&order, 1, 0x1003, &marker));
    cr_expect(marker.kind == MARKER_WAIT && marker.thread == 1023 && marker.value == 2);
    cr_expect_not(acquires(&order, 1, 0x2000, &marker), "an earlier point of the same thread");
    cr_expect(acquires(&order, 0, 0x2000, &marker));
    order_free(&order);
}

static bool always(const void *context, uint32_t thread) {
    (void)context;
    return thread > 0;
}

Test(order, reaping_a_child_frees_the_numbers_of_the_children_that_it_reaped) {
    struct order order = {0};
    struct marker marker;
    cr_expect(order_reap(&order, 2, order_signal(&order, 1, &marker), &marker));
    struct sync_point end = order_signal(&order, 2, &marker);
    cr_expect_eq(order_free_number(&order, 0, 3, always, NULL), 3);
    cr_assert(order_reap(&order, 0, end, &marker));
    cr_expect(marker.kind == MARKER_WAIT && marker.thread == 2 && marker.value == 1);
    cr_expect_eq(order_free_number(&order, 0, 3, always, NULL), 1);
    order_free(&order);
}

Test(order, the_ends_of_a_pipe_wait_for_the_bytes_and_the_room_that_they_need) {
    enum { KEY = 7, WRITER = 1, READER = 2, HALF = PIPE_CAPACITY / 2 };
    struct pipes pipes = {0};
    for (uint64_t write = 1; write <= 2; write++) {
        pipes_begin_write(&pipes, KEY, (struct sync_point){WRITER, write});
        cr_expect_eq(pipes_end_write(&pipes, KEY, HALF).count, 0, "there is room");
    }
    const uint64_t sizes[] = {HALF - 1, 1, 1}, writes[] = {1, 1, 2};
    for (uint64_t read = 0; read < COUNT_OF(sizes); read++) {
        cr_expect_eq(pipes_read(&pipes, KEY, sizes[read]).count, writes[read]);
        pipes_end_read(&pipes, KEY, (struct sync_point){READER, read + 1});
    }
    pipes_begin_write(&pipes, KEY, (struct sync_point){WRITER, 3});
    struct sync_point room = pipes_end_write(&pipes, KEY, HALF);
    cr_expect(room.thread == READER && room.count == 2);
    cr_expect_eq(pipes_read(&pipes, KEY + 1, 1).count, 0, "another pipe");

    size_t count;
    pipes_close(&pipes, KEY, (struct sync_point){WRITER, 4});
    pipes_close(&pipes, KEY, (struct sync_point){0, 1});
    pipes_close(&pipes, KEY, (struct sync_point){WRITER, 5});
    const struct sync_point *closings = pipes_closings(&pipes, KEY, &count);
    cr_expect(count == 2 && closings[0].count == 5 && closings[1].thread == 0);
    pipes_free(&pipes);
}
