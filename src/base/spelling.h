/* Finds the known word that a mistyped one was probably meant to be. */
#pragma once

#include "base/util.h"

/* Start with only `typed` set, then offer every known word. */
struct spelling {
    const char *typed;
    char nearest[128]; /* empty until a word has been offered */
    unsigned distance;
};

void spelling_offer(struct spelling *spelling, const char *word);
