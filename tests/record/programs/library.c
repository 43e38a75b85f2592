/* A shared library; each build has its own FACTOR. */
#ifndef FACTOR
#define FACTOR 1
#endif

int scale_in_library(int value) {
    return value * FACTOR;
}
