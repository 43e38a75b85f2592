/* Three loops whose CPIs are far apart, in turn. */
#include <stdint.h>

static volatile uint64_t divisor = 3, sink, table[1 << 12];

int main(void) {
    for (int round = 0; round < 3; round++) {
        uint64_t value = sink;
        for (int i = 0; i < 60000; i++)
            value = (value + UINT64_C(0xffffffffffff)) / divisor;
        for (int i = 0; i < 100000; i++)
            table[i % (1 << 12)] = i;
        for (int i = 0; i < 50000; i++)
            value = value * value + 12345;
        sink = value;
    }
    return 0;
}
