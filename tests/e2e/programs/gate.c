/* Usage: gate PASSES [fail|abort]   Sums an array so many times, or gives up before it starts. */
#include <stdlib.h>
#include <strata/roi.h>

static volatile long values[2048];

int main(int argc, char **argv) {
    if (argc > 2 && argv[2][0] == 'a')
        abort();
    if (argc != 2)
        return 3;
    long sum = 0;
    STRATA_ROI_BEGIN(0);
    for (long pass = strtol(argv[1], NULL, 10); pass > 0; pass--)
        for (int i = 0; i < 2048; i++)
            sum += values[i];
    STRATA_ROI_END(0);
    return sum != 0;
}
