/* Spreads heat over a plate with OpenMP. Threads share the rows at their edges and meet at a barrier after each step.
 * Build it with -fopenmp. */
#include <stdio.h>

enum { SIZE = 192, STEPS = 8 };

static double plates[2][SIZE][SIZE];

int main(void) {
    for (int column = 0; column < SIZE; column++)
        plates[0][0][column] = plates[1][0][column] = 100;
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
        double(*old)[SIZE] = plates[step % 2], (*next)[SIZE] = plates[1 - step % 2];
#pragma omp for
        for (int row = 1; row < SIZE - 1; row++)
            for (int column = 1; column < SIZE - 1; column++)
                next[row][column] =
                    (old[row - 1][column] + old[row + 1][column] + old[row][column - 1] + old[row][column + 1]) / 4;
    }
    printf("temperature %.6f\n", plates[STEPS % 2][2][SIZE / 2]);
    return 0;
}
