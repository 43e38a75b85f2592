/* One core's translation: first-level TLBs, a second-level TLB, the page walker, and page placement. */
#pragma once

#include "cpu/mmu/config.h"
#include "cpu/mmu/first_touchers.h"
#include "cpu/mmu/stats.h"
#include "cpu/mmu/tlb.h"
#include "kernel/port.h"
#include "trace/source.h"

enum mmu_side { MMU_FETCH, MMU_DATA, MMU_SIDES };

enum { MMU_SHORTCUTS = 1024, MMU_SLOT_MASK = 4095 };

/* Only what the inline fast path needs is public. */
struct mmu {
    struct component component;
    uint64_t offset_mask;
    unsigned page_bits;
    uint64_t in_kernel_until; /* the cycle in which the latest page fault ends */
    struct mmu_first_level {
        struct tlb tlb;
        struct tlb_stats stats;
        uint64_t other_uses; /* steps of the TLB's clock that were not hits */
        uint64_t absent;     /* the page that last missed, plus one; 0 since a fill */
        /* Finds a page's slot with no search. It names only pages that are in the TLB, or mapped if there is none. */
        struct mmu_shortcut {
            uint64_t key;        /* the virtual page plus one; 0 if empty */
            uint64_t difference; /* virtual ^ physical, with the slot in its low bits */
        } shortcuts[MMU_SHORTCUTS];
    } sides[MMU_SIDES];
};

/* Cores that share a space get equal physical addresses, whatever the order in which they run. Statistics groups:
 * "mmu", and with the TLBs on "itlb", "dtlb", "stlb" and "walker". It copies the config. */
struct mmu *mmu_create(const struct placement *placement, const struct mmu_config *config,
                       const struct trace_info *info, uint8_t core, uint8_t space, bool shares_space);

/* Turns page faults on if the trace is a recording from the program's start, which shows each page's first touch. */
void mmu_expect_faults(struct mmu *mmu, const struct trace_source *source);
bool mmu_takes_faults(const struct mmu *mmu);
/* For one of several cores that share a space. The touchers must outlive it. */
void mmu_share_faults(struct mmu *mmu, struct first_touchers *touchers);

struct policy_choice;
/* Right after mmu_create. It does nothing for no policy, or with the TLBs off. */
void mmu_attach_prefetcher(struct mmu *mmu, const struct policy_choice *choice);

/* Points the address's shortcut at its page, if that takes no time. */
bool mmu_find_shortcut(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address);

static ALWAYS_INLINE const struct mmu_shortcut *mmu_shortcut_at(const struct mmu *mmu, enum mmu_side side,
                                                                uint64_t page) {
    return &mmu->sides[side].shortcuts[page % MMU_SHORTCUTS];
}

static ALWAYS_INLINE uint64_t mmu_use_shortcut(struct mmu *mmu, enum mmu_side side, const struct mmu_shortcut *shortcut,
                                               uint64_t virtual_address) {
    struct mmu_first_level *first = &mmu->sides[side];
    uint64_t difference = shortcut->difference;
    first->tlb.stamps[difference & MMU_SLOT_MASK] = ++first->tlb.clock;
    return virtual_address ^ (difference & ~(uint64_t)MMU_SLOT_MASK);
}

/* Whether the program has touched the address's page. A wrong path takes no page fault, so it reads only such pages. */
bool mmu_is_mapped(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address);

/* Reads the page table, and changes nothing. Returns false if the page is not mapped. */
bool mmu_peek(struct mmu *mmu, uint64_t virtual_address, uint64_t *physical);

/* The fast path. On a first-level hit, which takes no time, it counts the access and returns true; otherwise it
 * changes nothing. With the TLBs off it always succeeds, unless a first touch has a cost. */
static ALWAYS_INLINE bool mmu_try(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address, uint64_t *physical) {
    uint64_t page = virtual_address >> mmu->page_bits;
    const struct mmu_shortcut *shortcut = mmu_shortcut_at(mmu, side, page);
    if (UNLIKELY(shortcut->key != page + 1) &&
        (mmu->sides[side].absent == page + 1 || !mmu_find_shortcut(mmu, side, virtual_address)))
        return false;
    *physical = mmu_use_shortcut(mmu, side, shortcut, virtual_address);
    return true;
}

/* Takes PACKET_TRANSLATE for `virtual_address` after mmu_try has failed, and answers with `address` filled in. The core
 * must accept every answer. */
struct port *mmu_port(struct mmu *mmu, enum mmu_side side);
/* Connects to the first-level data cache. */
struct port *mmu_walk_port(struct mmu *mmu);

/* The cycles that the settings give to all the first touches so far. */
uint64_t mmu_fault_cycles(struct mmu *mmu);

/* What mmu_translate_functional does after mmu_try has failed. */
uint64_t mmu_miss_functional(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address);

/* Translates with no timing, filling the TLBs and sending any walk through the caches' functional path. */
static inline uint64_t mmu_translate_functional(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address) {
    uint64_t physical;
    return LIKELY(mmu_try(mmu, side, virtual_address, &physical)) ? physical
                                                                  : mmu_miss_functional(mmu, side, virtual_address);
}
