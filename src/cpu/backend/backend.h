/* The back end turns the front end's micro-ops into time. docs/core-internals.md follows a load through it.
 *
 * It goes from micro-op to micro-op, not from cycle to cycle: dispatch visits each once and works out its issue and
 * result from its operands' times. Only one whose operands are not known yet has to wait and be visited again.
 *
 * Timestamps run ahead of the clock; packets do not. The stages run only in cycles that follow from the simulated
 * machine's own state, so pausing a core, or watching it, changes nothing. */
#pragma once

#include "cpu/backend/accounts.h"
#include "cpu/backend/dispatch.h"
#include "cpu/backend/fetch.h"
#include "cpu/backend/lsq.h"
#include "cpu/backend/memory.h"
#include "cpu/backend/ports.h"
#include "cpu/backend/scoreboard.h"
#include "cpu/backend/speculation.h"
#include "cpu/backend/staged.h"
#include "cpu/backend/timers.h"
#include "cpu/backend/waiting.h"
#include "cpu/backend/wakeup.h"
#include "cpu/core_stats.h"
#include "cpu/mmu/mmu.h"
#include "cpu/sync.h"

struct backend {
    uint64_t now; /* the cycle of the clock while the stages run */
    uint64_t due; /* the next cycle in which they must */

    struct component *component;
    uint64_t booking_limit; /* now + BOOKING_LEAD */
    uint64_t period;
    uint64_t issue_delay;   /* from dispatch to the earliest issue */
    uint64_t shortest_stay; /* from dispatch to the earliest commit of an operation */
    uint64_t load_to_use;   /* for a hit */
    uint64_t read_ahead;    /* the places in the ring that the front end may use beyond the ROB's tail */
    uint8_t number, space;
    struct frontend *frontend;
    struct mmu *mmu;
    struct staged *staged; /* NULL unless the core is of that kind */

    struct dispatch dispatch;
    struct rob rob;
    struct wakeup wakeup;
    struct store_sets store_sets;
    struct timers timers;
    struct fetch fetch;
    struct memory memory;
    struct core_stats stats;
    struct scoreboard scoreboard;
    struct lsq lsq;
    struct ports ports;
    struct accounts accounts;
    struct core_config config;
    struct speculation speculation;
    struct waiting waiting;
};

/* The sizes of the front end's rings that these settings need. */
uint64_t backend_uop_places(const struct core_config *config);
uint64_t backend_bundle_places(const struct core_config *config);

/* `config`, `frontend`, `mmu`, `number` and `space` must be set. */
void backend_init(struct backend *backend, struct component *core, const struct port_table *ports);
/* Once its ports are connected. */
void backend_learn_latencies(struct backend *backend);
/* Runs until it must wait. It moves the clock on only up to `*horizon`. Returns when to step it again. */
tick_t backend_step(struct backend *backend, const tick_t *horizon);
/* Once the front end has spent its allowance: the cycle by which all that it read is done. NEVER until that is known.
 */
uint64_t backend_empty_cycle(const struct backend *backend);
void backend_dump(const struct backend *backend, FILE *stream);
/* Asserts the invariants. */
void backend_check(const struct backend *backend);

/* These two are the core's. The second has the stages run on the next clock edge, and returns that cycle. */
struct backend *backend_of(struct component *core);
uint64_t backend_wake(struct backend *backend);

/* Has the front end read some more, if its rings have room. */
void backend_read(struct backend *backend);
/* The same until that bundle is there. Returns false if it cannot be. */
bool backend_read_on(struct backend *backend, uint64_t bundle);

static inline struct packet backend_packet(const struct backend *backend, enum packet_kind kind,
                                           enum packet_cause cause, uint64_t address, uint64_t physical, uint64_t pc) {
    return (struct packet){.address = physical,
                           .virtual_address = address,
                           .pc = pc,
                           .id = component_new_packet_id(backend->component),
                           .core = backend->number,
                           .space = backend->space,
                           .kind = kind,
                           .cause = cause};
}

/* The one way to a hit in a first-level cache, for an access in that cycle. */
static ALWAYS_INLINE bool backend_probe(const struct backend *backend, const struct port *port, uint64_t physical,
                                        uint64_t address, uint64_t pc, enum packet_cause cause, uint64_t cycle) {
    DEBUG_ASSERT(cycle >= backend->now && cycle <= backend->now + HIT_LEAD);
    struct port *cache = port->peer;
    return cache->ops->try_hit && cache->ops->try_hit(cache, physical, address, pc, cause, cycle * backend->period);
}

/* Settles a data access if it is soon, lies in one line, and hits. If not, `*physical` is what memory_defer needs. */
static ALWAYS_INLINE bool memory_try_hit(struct backend *backend, uint64_t address, unsigned size, uint64_t pc,
                                         enum packet_cause cause, uint64_t cycle, uint64_t *physical) {
    *physical = UNTRANSLATED;
    return LIKELY(cycle <= backend->now + HIT_LEAD) &&
           LIKELY((address ^ (address + size - 1)) <= backend->memory.line_mask) &&
           LIKELY(mmu_try(backend->mmu, MMU_DATA, address, physical)) &&
           backend_probe(backend, &backend->memory.cache_port, *physical, address, pc, cause, cycle);
}
