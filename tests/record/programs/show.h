/* Prints an expression and its value, with the error if that is negative. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SHOW(expression) (errno = 0, show(#expression, (long)(expression)))

static void show(const char *text, long value) {
    printf("%s = %ld%s%s\n", text, value, value < 0 ? ", " : "", value < 0 ? strerror(errno) : "");
}
