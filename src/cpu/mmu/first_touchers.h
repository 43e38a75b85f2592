/* Which core is the first to touch each page that several share, and so takes its fault. That goes by the recorded
 * order, and is known before they run, so no result depends on which host thread gets there first. */
#pragma once

#include "base/map.h"
#include "trace/record.h"

enum { TOUCHERS_RECENT = 1024 };

/* Set `page_bits` in a zeroed one. */
struct first_touchers {
    unsigned page_bits;
    struct map cores;                 /* by page */
    uint64_t recent[TOUCHERS_RECENT]; /* pages that are in the map, plus one; it spares most look-ups */
};

/* Takes the batches in recorded order. */
void first_touchers_add(struct first_touchers *touchers, const struct batch *batch, unsigned core);
void first_touchers_free(struct first_touchers *touchers);

/* Whether the address's page is first touched by another core. Any host thread may ask. */
bool first_toucher_is_another(struct first_touchers *touchers, uint64_t address, unsigned core);
