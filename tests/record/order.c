#include "record/order.h"

#include <criterion/criterion.h>

Test(order, a_thread_waits_once_for_the_latest_release_of_a_word) {
    struct order order = {0};
    struct marker marker;
    cr_expect_not(order_acquire(&order, 1, 0x1000, &marker));
    order_release(&order, 0x2000, order_signal(&order, 1023, &marker));
    order_release(&order, 0x1000, order_signal(&order, 1023, &marker));
    cr_expect(marker.kind == MARKER_SIGNAL && marker.value == 2);

    cr_expect_not(order_acquire(&order, 1023, 0x1000, &marker), "its own release");
    cr_expect_not(order_acquire(&order, 1, 0x1004, &marker), "the next word");
    cr_assert(order_acquire(&order, 1, 0x1003, &marker));
    cr_expect(marker.kind == MARKER_WAIT && marker.thread == 1023 && marker.value == 2);
    cr_expect_not(order_acquire(&order, 1, 0x2000, &marker), "an earlier point of the same thread");
    cr_expect(order_acquire(&order, 0, 0x2000, &marker));
    order_free(&order);
}
