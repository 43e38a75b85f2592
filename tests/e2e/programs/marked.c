/* Three marked regions of a hundred stores each, and as many stores between them. */
#include <strata/roi.h>

static volatile int cell;

static inline void store_a_hundred_times(void) {
    for (int i = 0; i < 100; i++)
        cell = i;
}

int main(void) {
    for (int round = 0; round < 3; round++) {
        store_a_hundred_times();
        STRATA_ROI_BEGIN(1);
        store_a_hundred_times();
        STRATA_ROI_END(1);
    }
    return 0;
}
