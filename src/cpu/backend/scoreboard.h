/* The scoreboard: when each register's newest value is ready. Renaming is implied, since a micro-op reads its sources'
 * times when it is dispatched and never looks at the registers again. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/frontend/uop.h"

struct scoreboard {
    uint64_t ready[UOP_REGISTER_COUNT]; /* perhaps UNRESOLVED */
};

static ALWAYS_INLINE uint64_t scoreboard_read(const struct scoreboard *board, const struct uop *uop) {
    return max_u64(max_u64(board->ready[uop->sources[0]], board->ready[uop->sources[1]]),
                   board->ready[uop->sources[2]]);
}

static ALWAYS_INLINE void scoreboard_write(struct scoreboard *board, const struct uop *uop, uint64_t result) {
    board->ready[uop->destinations[0]] = board->ready[uop->destinations[1]] = result;
}

/* The result of micro-op `number` has become known. A register that a younger one has written since is left alone. */
static ALWAYS_INLINE void scoreboard_resolve(struct scoreboard *board, const struct uop *uop, uint64_t number,
                                             uint64_t result) {
    for (unsigned i = 0; i < UOP_DESTINATIONS; i++) {
        uint64_t *ready = &board->ready[uop->destinations[i]];
        *ready = *ready == (UNRESOLVED | number) ? result : *ready;
    }
}
