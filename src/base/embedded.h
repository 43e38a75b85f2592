/* Files compiled into the library by make/embed.mk. An array of them ends with a null name. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *name; /* without its folder */
    const char *text; /* followed by a zero byte */
    size_t size;
};
