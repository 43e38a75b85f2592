/* Sums a matrix by rows, or by columns. The work is the same, but a walk down a column uses one number from each cache
 * line that it fetches, and the line is gone before the next column needs it.
 *
 * Usage: matrix_walk [columns|rows] */
#include <stdio.h>
#include <strata/roi.h>
#include <string.h>

enum { SIZE = 1024 };

static long matrix[SIZE][SIZE];

__attribute__((noinline)) static void fill(void) {
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column += 8)
            matrix[row][column] = row + column;
}

__attribute__((noinline)) static long sum_by_columns(void) {
    long sum = 0;
    for (int column = 0; column < SIZE; column++)
        for (int row = 0; row < SIZE; row++)
            sum += matrix[row][column];
    return sum;
}

__attribute__((noinline)) static long sum_by_rows(void) {
    long sum = 0;
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            sum += matrix[row][column];
    return sum;
}

int main(int argc, char **argv) {
    const char *order = argc > 1 ? argv[1] : "columns";
    int by_rows = strcmp(order, "rows") == 0;
    if (!by_rows && strcmp(order, "columns") != 0) {
        fputs("Usage: matrix_walk [columns|rows]\n", stderr);
        return 2;
    }
    fill();
    STRATA_ROI_BEGIN(0);
    long sum = by_rows ? sum_by_rows() : sum_by_columns();
    STRATA_ROI_END(0);
    printf("sum %ld\n", sum);
    return 0;
}
