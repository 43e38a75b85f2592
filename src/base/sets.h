/* The shape of a set-associative table that is indexed by a mask. */
#pragma once

#include "base/error.h"

/* Passes no entries at all, or a power of two of whole sets. The keys are SECTION.PREFIXentries and ...ways. */
bool sets_check(uint64_t entries, uint64_t ways, const char *section, const char *prefix, struct error *error);
