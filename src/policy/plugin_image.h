/* A plugin's file in memory, checked and made fit to be loaded many times over. */
#pragma once

#include "base/error.h"

#define PLUGIN_HOW_TO_BUILD "cc -shared -fPIC $(pkg-config --cflags strata) FILE.c -o FILE.so"

struct plugin_image {
    char *bytes; /* release with free */
    size_t size;
    bool may_hide_state; /* it may keep some outside its globals: on the heap, in a thread or in a library */
};

bool plugin_image_read(struct plugin_image *image, const char *path, struct error *error);
