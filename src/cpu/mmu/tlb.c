#include "cpu/mmu/tlb.h"

void tlb_init(struct tlb *tlb, struct component *owner, uint64_t entries, uint64_t ways) {
    uint64_t slots = max_u64(entries, 1);
    uint64_t *arrays = component_state(owner, 3 * slots, sizeof *arrays);
    *tlb = (struct tlb){
        .keys = arrays,
        .values = arrays + slots,
        .stamps = arrays + 2 * slots,
        .set_mask = entries ? entries / ways - 1 : 0,
        .ways = entries ? ways : 0,
    };
    component_keep(owner, &tlb->clock, sizeof tlb->clock);
}

int tlb_find(struct tlb *tlb, uint64_t number) {
    unsigned first = (number & tlb->set_mask) * tlb->ways;
    int found = TLB_ABSENT;
    for (unsigned slot = first; slot < first + tlb->ways; slot++)
        found = tlb->keys[slot] == number + 1 ? (int)slot : found;
    if (found != TLB_ABSENT)
        tlb->stamps[found] = ++tlb->clock;
    return found;
}

bool tlb_insert(struct tlb *tlb, uint64_t number, uint64_t value, uint64_t *victim) {
    if (!tlb->ways)
        return false;
    unsigned first = (number & tlb->set_mask) * tlb->ways, oldest = first;
    uint64_t least = tlb->stamps[first];
    for (unsigned slot = first + 1; slot < first + tlb->ways; slot++) {
        oldest = tlb->stamps[slot] < least ? slot : oldest;
        least = min_u64(least, tlb->stamps[slot]);
    }
    *victim = tlb->keys[oldest] - 1;
    tlb->keys[oldest] = number + 1;
    tlb->values[oldest] = value;
    tlb->stamps[oldest] = ++tlb->clock;
    return least != 0;
}
