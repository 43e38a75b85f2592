/* The inside of a core, shared by its stages.
 *
 * reader.c gives each record an entry and predicts the branches, which takes no time. fetch.c gives each a
 * cycle. dispatch.c, or for the usual ones stretch.c, visits each once and works out its issue, result and commit from
 * the times of its operands. One whose operands are not yet known is parked (park.c, followers.h), and resumed
 * (issue.c) when a miss is answered (access.c). drain.c sends on committed stores, and retire.c counts what has
 * committed.
 *
 * Timestamps run ahead of the clock; side effects do not. Only a hit may be decided early, by at most LOOKAHEAD cycles.
 * Each stage runs as far as it can whenever what it waits for changes, so waking a core needlessly changes nothing.
 * Instructions are numbered in program order. One ring of entries, indexed by such numbers under a mask, is the fetch
 * queue and the ROB: window.committing <= window.next <= fetch.cursor <= reader.tail. Behind those follow
 * window.freed and retire.cursor, in either order. */
#pragma once

#include "base/ways.h"
#include "cpu/core.h"
#include "cpu/rate.h"
#include "cpu/retirement.h"
#include "cpu/units.h"
#include "cpu/uop.h"
#include "kernel/leases.h"

#include <assert.h>

enum { LOOKAHEAD = 48, POOL_FULL = 1 << 15, FETCH_PLACES = 64 };

/* A time that is not known yet: this bit, and the number of the instruction that will give it. */
#define UNRESOLVED (UINT64_C(1) << 63)

/* The settings as the stages use them, with the core's kind applied. */
struct timing {
    uint64_t period;
    uint64_t issue_delay; /* from dispatch to the earliest issue */
    uint64_t commit_latency, release_latency, decode_latency, mispredict_penalty;
    uint64_t fetch_hit_latency, data_hit_latency, load_latency;
    uint64_t load_to_use;
    uint64_t shortest_stay; /* from dispatch to commit */
    uint64_t fetch_queue, rob, store_queue;
    uint64_t read_ahead; /* of dispatch, for the reader */
    uint64_t data_line_mask;
    uint64_t block_mask, line_mask, window_mask; /* the offset in a fetch block, a fetch line, a decoded window */
    uint64_t decoded_set_mask;
    way_bytes decoded_last_rank;
    unsigned window_shift;
    bool in_order, blocking, folds_stack;
    bool orders_stores;                      /* a store issues no earlier than the one before it */
    uint64_t fetch_width, fetch_rounding[2]; /* by MARK_NEW_GROUP */
    struct rate dispatch, commit, drain;
};

/* Who waits for an instruction's result. */
struct waiters {
    uint32_t edges;
    uint16_t first_follower, next_follower; /* places in the ring, plus one; see followers.h */
};

/* An instruction, from the reader until it is retired. */
struct entry {
    const struct uop *uop;
    uint64_t address; /* of its first operand, if it has one */
    /* When it can be dispatched. Until it is fetched, its latency from fetch to dispatch; NEVER or more on a miss. */
    uint64_t ready;
    uint64_t dispatched, issued;
    uint64_t completed; /* has the UNRESOLVED bit until known; see followers.h for the other bits */
    union {
        uint64_t commit_slot;
        struct waiters waiters; /* while it is UNRESOLVED */
    };
    struct notes notes;
};
_Static_assert(sizeof(struct entry) == 64, "one host cache line");

/* What an instruction can wait for: to issue, for a store that supplies it, or for its loads and late sources. */
enum edge_kind { EDGE_ISSUE, EDGE_FORWARD, EDGE_RESULT, EDGE_KINDS };

/* Beside the entry of an instruction on the general path. Lists are linked by index, and 0 ends them. */
struct parked {
    _Alignas(64) uint64_t times[EDGE_KINDS]; /* as far as is known */
    uint8_t waits[2];                        /* before it issues, and after */
    uint8_t supplied;                        /* a bit for each operand that a store supplies */
    bool issued;
    uint64_t first_store, supplier_pc;
    uint64_t translated; /* with MARK_MISSED_TLB: when that was answered */
};

struct edge {
    uint32_t next;
    uint16_t consumer; /* its place in the ring */
    uint8_t kind;
    int8_t delay; /* added to the producer's time */
};

struct store {
    _Alignas(64) uint64_t address;
    uint64_t pc, instruction;
    uint64_t ready;    /* its instruction's completion, perhaps UNRESOLVED */
    uint64_t written;  /* NEVER until known */
    uint64_t released; /* likewise; entries are released in order */
    uint32_t waiters;  /* edges of loads that it partly covers */
    uint16_t size;
};

enum access_owner { FOR_INSTRUCTION, FOR_STORE_QUEUE, FOR_STORE_BUFFER };

/* A data access that has to happen on the real clock. One that crosses lines takes them one after another. */
struct access {
    _Alignas(64) uint64_t address;
    uint64_t physical, pc;
    uint64_t number; /* of its instruction or store */
    uint64_t sent;   /* cycle */
    uint32_t next;
    uint16_t size; /* still to do */
    uint8_t cause, owner, level;
    bool translated, answered;
};

struct access_list {
    uint32_t first, last;
};

/* A heap of what falls due, by cycle. The low bits of the instruction's or store's number break a tie. */
struct agenda_item {
    uint64_t key;
    uint32_t access; /* 0 for an instruction that was too far ahead to book */
    uint32_t place;  /* in the ring */
};

/* A marker that dispatch must pass before the instruction with that number. */
struct placed_marker {
    uint64_t before;
    struct marker marker;
};

struct uop_cache {
    char *memory; /* untouched until it is used */
    struct uop *uops;
    size_t used;
    struct cached_block {
        struct uop *uops;        /* NULL if absent */
        struct branch_site site; /* of its last instruction */
        union tally tally;       /* of them all */
    } * blocks;                  /* by id */
    size_t id_capacity;
};

struct decoded_set {
    struct narrow_set order;
    uint64_t newest;               /* the last window asked for, plus one */
    uint64_t windows[NARROW_WAYS]; /* plus one */
};

/* The place in the source; rebuilt from `reader.passed` after a restore. */
struct trace_cursor {
    struct batch batch;
    size_t block, offset;
    size_t usual_blocks; /* the reader's tight loop may take the batch's blocks before this one */
    const uint64_t *address;
    bool marker_passed;
};

/* Tallies of any number of instructions. */
struct totals {
    uint64_t counted, loads, stores, branches, conditional;
    uint64_t mispredicted[BRANCH_KIND_COUNT];
};

struct reader {
    uint64_t tail;   /* the next instruction to read */
    uint64_t passed; /* records and markers taken from the source */
    uint64_t units_left;
    uint64_t markers; /* placed so far */
    /* Addresses in the fetch block, line and decoded window where the last instruction was. */
    uint64_t block, line, window;
    uint64_t jumped; /* all ones after a taken branch */
    bool after_misprediction, window_decoded, ended;
    struct totals totals; /* of what it has read, which is cheapest a block at a time */
};

enum fetch_wait {
    FETCH_RUNNING,
    FETCH_FOR_CYCLE,
    FETCH_FOR_BRANCH,
    FETCH_FOR_A_LINE,
    FETCH_FOR_ALL_LINES,
    FETCH_FOR_RETRY,
    FETCH_FOR_TRANSLATION,
    FETCH_FOR_READER,
};

struct fetch {
    uint64_t cursor;
    /* A cycle times FETCH_PLACES, plus the places used in it, even if those fill it. */
    uint64_t slot;
    uint64_t reach;     /* ahead of dispatch: the size of the queue, or 0 while fetch waits */
    uint64_t refill_at; /* the reader runs when the cursor gets here */
    uint64_t wake;
    uint64_t prefetched;                                 /* the first entry that fetch-directed prefetch has not seen */
    uint64_t physical;                                   /* of the line that is being read, once translated */
    uint64_t penalty;                                    /* to pay when all the lines are in */
    uint64_t stray_cycle, stray_physical, stray_address; /* a wrong-path miss still to send; NEVER if none */
    uint32_t misses;
    uint8_t wait; /* enum fetch_wait */
    bool translated;
};

/* What a memory instruction may not issue before, each perhaps UNRESOLVED. */
struct memory_order {
    uint64_t after;  /* a store that it may depend on */
    uint64_t beside; /* the completion of the store before it, with which it may issue */
};

struct window {
    uint64_t now;
    uint64_t next_action; /* nothing but dispatch is due before this cycle */
    uint64_t next;        /* the next instruction to dispatch */
    uint64_t run_end;     /* until this one, dispatch meets no marker and no end of a ring or of what is read */
    int64_t fetch_lead;   /* in the ring, from the next to dispatch to the next to fetch; 0 while fetch waits */
    uint64_t next_marker; /* the instruction that a marker stands before, or UINT64_MAX */
    uint64_t markers;     /* passed so far */
    uint64_t committing;  /* the first whose commit slot is not known */
    uint64_t watched;     /* a store or a milestone waits for this one's commit */
    uint64_t freed;       /* the first that still counts in `used` */
    union pools used;     /* of each pool, plus POOL_FULL - 1 less its size */
    union pools sizes;
    uint64_t dispatch_slot, commit_slot;
    uint64_t floor;       /* the cycle until which `floor_cause` last held dispatch back */
    uint64_t past_floor;  /* the first dispatch slot after that cycle; never reached unless the core is out-of-order */
    uint64_t barrier;     /* no memory instruction issues before this; perhaps UNRESOLVED */
    uint64_t woken;       /* bits set in the core's `woken` */
    uint64_t answered_in; /* the cycle of the list below, or NEVER */
    uint32_t answered;    /* accesses that are then finished */
    uint32_t free_edge, free_access, agenda_count, accesses;
    struct access_list waiting_for_cache, waiting_for_mmu;
    uint8_t floor_cause;
    bool stopped, finished;
};

/* Where the stretch that is under way must end; see stretch.h. */
struct stretch {
    const struct entry *end;
    uint64_t limit; /* a cycle */
};

struct store_queue {
    uint64_t released, sent, tail; /* store numbers, in that order */
    uint64_t awaited;              /* the instruction whose commit the drain waits for */
    uint64_t slot, wake, last_release;
    uint64_t buffered;
    uint64_t set_age; /* memory instructions since the store sets were forgotten */
    uint64_t physical;
    uint8_t attempt; /* enum attempt: how far the next store to send has got */
    bool sets_in_use;
};

struct retire {
    uint64_t cursor, slot; /* the first instruction not yet counted, and the commit slots counted so far */
    uint64_t warmed;       /* units passed with no timing */
    uint64_t planned_for;  /* the count that the milestone was worked out from */
    uint64_t milestone;    /* the first instruction whose commit can reach that count */
    uint64_t wake;
    uint64_t slots[STALL_COUNT];
    uint64_t totalled;    /* the cursor when the totals were last asked for */
    struct totals totals; /* of the instructions before that */
};

#define STAT STAT_FIELD
struct core_stats {
#include "cpu/stats.def"
};

struct branch_stats {
#include "cpu/branch_stats.def"
};
#undef STAT

struct cpi_stats {
    uint64_t instructions, cycles;
    uint64_t shares[STALL_COUNT]; /* slots, scaled so that cores of any width add up */
};

/* The stack's names depend on the machine's caches. */
struct cpi_table {
    struct stat_table table;
    struct stat_formula formulas[STALL_COUNT + 1];
    char level_names[MAX_CACHE_LEVELS][32];
};

enum { STORE_FILTER_BITS = 10, STORE_FILTER_SIZE = 1 << STORE_FILTER_BITS, STORE_GRANULE = 8, MARKER_RING = 64 };
enum core_port { PORT_FETCH, PORT_DATA, PORT_FETCH_MMU, PORT_DATA_MMU, PORT_COUNT };

/* Checkpoints copy the stages' structs and the rings; the rest is settings, or can be worked out again. */
struct core {
    struct component component;
    struct timing timing;
    struct window window;
    struct stretch stretch;
    struct fetch fetch;
    struct store_queue store_queue;
    struct reader reader;

    struct entry *entries;
    /* Beside the entries. */
    struct uop *own_uops;                            /* for those whose uops the uop cache does not hold */
    struct memory_operand (*operands)[MAX_OPERANDS]; /* with MARK_LISTS_OPERANDS */
    uint64_t *lines_asked;                           /* the cycle in which its miss was sent */
    struct parked *parked;
    uint64_t *woken; /* a bit for each parked instruction that can go on */

    struct store *stores;
    uint64_t mask, store_mask;
    struct edge *edges;
    struct access *accesses;
    struct agenda_item *agenda;
    uint16_t *set_of_pc;         /* a store set's number, from 1 */
    uint64_t *last_store_of_set; /* a store's number */
    struct decoded_set *decoded; /* NULL if there is no decoded-instruction cache */
    uint64_t *signals_seen;      /* by thread */

    struct port ports[PORT_COUNT];
    bool (*data_hits)(struct port *, uint64_t, uint64_t, uint64_t, enum packet_cause, tick_t);
    bool (*fetch_hits)(struct port *, uint64_t, uint64_t, uint64_t, enum packet_cause, tick_t);
    struct leases *data_leases, *fetch_leases;
    struct mmu *mmu;
    struct branch_unit *branch_unit;
    struct core_config config;
    struct core_setup setup;
    struct trace_cursor cursor;
    struct uop_cache uop_cache;
    unsigned clock_place;

    struct retire retire;
    struct count_queue commit_events;
    struct core_stats stats;
    struct branch_stats branch_stats;
    struct cpi_stats cpi_stats;

    uint64_t register_ready[REGISTER_COUNT];  /* perhaps UNRESOLVED */
    uint32_t store_filter[STORE_FILTER_SIZE]; /* by a granule's hash: the low bits of its last store's number */
    struct units units;
    struct placed_marker markers[MARKER_RING];
    bool registers_seen[REGISTER_COUNT];
    struct cpi_table cpi_table;
};

/* `sign` is 1 to add it, or -1 to take it away. */
static inline void totals_add(struct totals *totals, union tally tally, int64_t sign) {
    totals->counted += (uint64_t)(sign * tally.counted);
    totals->loads += (uint64_t)(sign * tally.loads);
    totals->stores += (uint64_t)(sign * tally.stores);
    totals->branches += (uint64_t)(sign * tally.branches);
    totals->conditional += (uint64_t)(sign * tally.conditional);
}

static inline struct entry *entry_at(const struct core *core, uint64_t number) {
    return &core->entries[number & core->mask];
}

/* Of an entry from `window.committing` on. */
static inline uint64_t number_of(const struct core *core, const struct entry *entry) {
    return core->window.committing + (((uint64_t)(entry - core->entries) - core->window.committing) & core->mask);
}

/* How many of the entries from `first` to `end` come before the ring wraps. */
static inline uint64_t side_by_side(const struct core *core, uint64_t first, uint64_t end) {
    return min_u64(end, (first | core->mask) + 1) - first;
}

static inline struct parked *parked_at(const struct core *core, uint64_t number) {
    return &core->parked[number & core->mask];
}

static inline uint64_t commit_cycle(const struct core *core, uint64_t number) {
    return slot_cycle(&core->timing.commit, entry_at(core, number)->commit_slot);
}

/* As signed numbers, UNRESOLVED times are the least. */
static ALWAYS_INLINE void raise_time(uint64_t *time, uint64_t cycle) {
    *time = (int64_t)cycle > (int64_t)*time ? cycle : *time;
}

/* Register 0 stands for none, and is always ready. */
static ALWAYS_INLINE void write_quick_destinations(struct core *core, const struct uop *uop, uint64_t time) {
    for (unsigned i = 0; i < QUICK_DESTINATIONS; i++)
        core->register_ready[uop->destinations[i]] = time;
    core->register_ready[0] = 0;
}

/* Returns the next free slot. */
static ALWAYS_INLINE uint64_t commit(const struct core *core, struct entry *entry, uint64_t completed,
                                     uint64_t next_free) {
    entry->commit_slot = slot_from(&core->timing.commit, next_free, completed + core->timing.commit_latency);
    return entry->commit_slot + 1;
}

static inline void delay_dispatch(struct core *core, uint64_t cycle) {
    core->window.dispatch_slot = slot_from(&core->timing.dispatch, core->window.dispatch_slot, cycle);
}

/* From inside the core's own step. */
static inline void core_plan(struct core *core, uint64_t cycle) {
    core->window.next_action = min_u64(core->window.next_action, cycle);
}

/* The same, for what can happen during a stretch. */
static inline void core_plan_in_stretch(struct core *core, uint64_t cycle) {
    core_plan(core, cycle);
    core->stretch.limit = min_u64(core->stretch.limit, cycle);
}

/* From outside it: has the core look at its work on the first clock edge from `when`, and returns that cycle. */
uint64_t core_wake_at(struct core *core, tick_t when);

static inline uint64_t core_wake(struct core *core) {
    return core_wake_at(core, component_now(&core->component));
}

/* Runs until it must wait. It moves time on only if it is `alone` on its clock. Returns when to step it again. */
tick_t core_step(struct core *core, bool alone);

struct packet core_packet(struct core *core, enum packet_kind kind, enum packet_cause cause, uint32_t tag);
/* Reads the latencies and line sizes of the caches that it is connected to. */
void core_learn_ports(struct core *core);
