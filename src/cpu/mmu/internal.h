/* The whole of an MMU, shared by its contents (mmu.c), its timing (misses.c) and its page faults (faults.c). */
#pragma once

#include "cpu/mmu/mmu.h"
#include "cpu/mmu/walker.h"
#include "policy/policy.h"

/* Requests that may wait on one side's misses. Index 0 stands for none. */
enum { MMU_MAX_WAITERS = 256 };

enum miss_state { MISS_FREE, MISS_LOOKING_UP, MISS_WANTS_WALKER, MISS_WALKING };

/* A first-level MSHR. */
struct miss {
    uint64_t page;
    uint64_t arrival;                   /* numbers the misses, so that the oldest gets the next free walker */
    uint16_t first_waiter, last_waiter; /* a prefetch's miss starts with none */
    uint8_t state;                      /* enum miss_state */
};

struct waiters {
    struct packet requests[MMU_MAX_WAITERS + 1];
    uint16_t next[MMU_MAX_WAITERS + 1]; /* links each miss's list, and from next[0] the free list */
};

enum walk_state { WALK_FREE, WALK_WAITING, WALK_WANTS_PORT };

struct timed_walk {
    struct walk walk;
    struct packet read; /* or, after a fault, the write that zeroes a line */
    tick_t started;
    uint64_t zeroed; /* lines */
    uint8_t side;    /* enum mmu_side */
    uint8_t state;   /* enum walk_state */
};

struct translator {
    struct mmu mmu;
    struct mmu_config config;
    struct pages pages;
    struct walker walker;
    struct tlb stlb;
    struct tlb_stats stlb_stats;
    struct walker_stats walker_stats;
    struct mmu_stats stats;
    uint64_t fault_latency;          /* 0 if this run takes no faults */
    struct first_touchers *touchers; /* NULL unless other cores share the space */
    uint8_t core, space;

    struct port ports[MMU_SIDES], walk_port;
    struct miss *misses; /* side S has those from first_miss[S] up to first_miss[S + 1] */
    unsigned first_miss[MMU_SIDES + 1];
    struct waiters *waiters; /* one for each side */
    struct timed_walk *walks;
    struct {
        uint64_t arrivals;
        uint32_t misses, wanting_walker;
        uint32_t waiters[MMU_SIDES];
        uint32_t misses_end, walks_end; /* all from these on are free, so searches stop there */
    } counts;
    const struct strata_tlb_prefetcher *prefetcher; /* may be NULL */
    struct strata_context prefetcher_context;
};

static inline struct translator *translator_of(const struct component *component) {
    return CONTAINER_OF(component, struct translator, mmu.component);
}

/* Whether so many accesses wait for misses that the side's TLB takes no others. It then has no shortcuts. */
static inline bool translator_is_clogged(const struct translator *translator, enum mmu_side side) {
    uint64_t limit = translator->config.dtlb.waiters;
    return UNLIKELY(limit) && side == MMU_DATA && translator->counts.waiters[side] >= limit;
}

/* Counts only a hit. */
bool translator_try_second_level(struct translator *translator, uint64_t page, uint64_t *frame);
void translator_begin_walk(struct translator *translator, struct walk *walk, uint64_t page);
struct packet translator_walk_read(struct translator *translator, const struct walk *walk, uint64_t address);
/* Maps the page if need be, and returns its frame's address. */
uint64_t translator_frame_of(struct translator *translator, uint64_t page);
/* Maps the page if need be and puts it in the second level. Returns its frame's address. */
uint64_t translator_end_walk(struct translator *translator, uint64_t page);
void translator_fill_first_level(struct translator *translator, enum mmu_side side, uint64_t page, uint64_t frame);

/* Shows the prefetcher a miss, and has `fetch` bring each page that it names, if that is mapped and not in the TLB. */
void translator_prefetch(struct translator *translator, uint64_t page,
                         void (*fetch)(struct translator *, uint64_t page));

/* Whether this core's touch of the page is the first of any, in a run that takes faults. */
bool translator_faults_on(struct translator *translator, uint64_t page);
/* Takes a fault now. Returns the cycles until the kernel starts to zero its page. */
uint64_t fault_enter(struct translator *translator, enum mmu_side side);
/* How many lines a fault zeroes, the cycles for each, and the write for one of them. */
uint64_t fault_lines(const struct translator *translator, enum mmu_side side);
uint64_t fault_line_cycles(const struct translator *translator);
struct packet fault_zeroing(struct translator *translator, uint64_t page, uint64_t frame, uint64_t line);
/* A whole fault with no timing. */
void fault_functional(struct translator *translator, enum mmu_side side, uint64_t page);

void misses_init(struct translator *translator);
void misses_fire(struct component *component, struct event *event);
bool misses_busy(const struct component *component);
void misses_dump(const struct component *component, FILE *stream);
