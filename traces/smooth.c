/* The program of docs/worked-example.md: it makes an image, smooths it, and adds it up. One of the three is slow. */
#include <stdio.h>

enum { SIZE = 512 };

static int image[SIZE][SIZE], smoothed[SIZE][SIZE];

__attribute__((noinline)) static void paint(void) {
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            image[y][x] = (x * y) & 255;
}

__attribute__((noinline)) static void smooth(void) {
    for (int x = 1; x < SIZE - 1; x++)
        for (int y = 1; y < SIZE - 1; y++)
            smoothed[y][x] = (image[y][x - 1] + 2 * image[y][x] + image[y][x + 1]) >> 2;
}

__attribute__((noinline)) static long brightness(void) {
    long sum = 0;
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            sum += smoothed[y][x];
    return sum;
}

int main(void) {
    paint();
    smooth();
    printf("brightness %ld\n", brightness());
    return 0;
}
