/* The lines of one first-level cache on which an access is known to be a plain hit, so that a walker can pass it by. */
#pragma once

#include "cpu/functional/accesses.h"

#define NO_LINE UINT64_MAX

enum { RECENT_SETS = 4096 };
enum use { USE_READ, USE_WRITE, USE_OTHER, USE_COUNT };

/* For each use, lines on which it is a repeat. Sets may share an entry; those of USE_OTHER stay empty.
 *
 * A walker that counts stamps the line at each repeat. If the cache lends it its stamps, any line that the cache holds
 * may be here. Otherwise only the latest of a set may, and the stamps go to `spare`. */
struct recent_lines {
    struct recent_set {
        uint64_t lines[USE_COUNT];
        tick_t *stamp;
    } sets[RECENT_SETS];
    uint64_t mask;
    tick_t *clock, spare;
    tick_t *lent;      /* the cache's stamps, or NULL */
    uint64_t *tenants; /* by slot of the cache, the last line that was found there */
};

/* The port's own answer, 0 if it has none, and 1 if there is no port. */
uint32_t repeat_sets_of(const struct port *port);

void recent_init(struct recent_lines *recent, struct port *port, bool warms);
void recent_free(struct recent_lines *recent);
void recent_empty(struct recent_lines *recent);
/* After a clean or an invalidation of these bytes, or of everything if there are none. */
void recent_forget_bytes(struct recent_lines *recent, const struct entrance *to, uint64_t address, uint64_t size);

static ALWAYS_INLINE uint64_t *recent_entry(struct recent_lines *recent, enum use use, uint64_t line) {
    return &recent->sets[line & recent->mask].lines[use];
}

static ALWAYS_INLINE void recent_stamp(const struct recent_lines *recent, uint64_t line, uint64_t mask, tick_t *clock) {
    *recent->sets[line & mask].stamp = (*clock)++;
}

static ALWAYS_INLINE void recent_enter(struct recent_lines *recent, uint64_t line, bool reads, bool writes) {
    *recent_entry(recent, USE_READ, line) = reads ? line : NO_LINE;
    *recent_entry(recent, USE_WRITE, line) = writes ? line : NO_LINE;
}

/* With lent stamps. The line takes the place of whichever it evicted. */
static ALWAYS_INLINE void recent_find_line(struct recent_lines *recent, const struct entrance *to, uint64_t line) {
    struct line_place place = to->port->ops->place_of(to->port, line << to->line_shift);
    if (!place.is_present)
        return;
    uint64_t evicted = recent->tenants[place.slot], *entry = recent_entry(recent, USE_READ, evicted);
    uint64_t *written = recent_entry(recent, USE_WRITE, evicted);
    *entry = *entry == evicted ? NO_LINE : *entry;
    *written = *written == evicted ? NO_LINE : *written;
    recent->tenants[place.slot] = line;
    recent->sets[line & recent->mask].stamp = &recent->lent[place.slot];
    recent_enter(recent, line, place.may_read, place.may_write);
}

/* After accesses that may have brought these lines in. */
static inline void recent_review(struct recent_lines *recent, const struct entrance *to, uint64_t first_line,
                                 uint64_t line_count) {
    for (uint64_t line = first_line; line != first_line + line_count; line++) {
        if (recent->lent)
            recent_find_line(recent, to, line);
        else
            recent_enter(recent, line, false, false);
    }
}

/* Without lent stamps, a line enters at its first hit, which many policies treat unlike a fill. */
static inline void recent_note_hit(struct recent_lines *recent, const struct entrance *to, uint64_t line,
                                   enum use use) {
    if (recent->lent)
        recent_find_line(recent, to, line);
    else
        recent_enter(recent, line, use == USE_READ || *recent_entry(recent, USE_READ, line) == line,
                     use == USE_WRITE || *recent_entry(recent, USE_WRITE, line) == line);
}
