/* Page faults. The kernel serves one at a time while the core dispatches nothing. It spends `fault_latency` cycles, and
 * then zeroes a data page by writing whole lines, which leaves the page dirty in the caches.
 *
 * A trace does not say what backs a page, so every page that is first touched as data is taken to be anonymous. The
 * kernel's own instructions and data are not modelled. */
#include "cpu/mmu/internal.h"

#include <string.h>

enum { ZEROED_BYTES_PER_CYCLE = 16 };

void mmu_expect_faults(struct mmu *mmu, const struct trace_source *source) {
    struct translator *translator = translator_of(&mmu->component);
    bool is_recording = strncmp(source->info.origin, RECORDING_ORIGIN, strlen(RECORDING_ORIGIN)) == 0;
    if (is_recording && !trace_ending(source).skipped && !trace_ending(source).only_regions)
        translator->fault_latency = translator->config.fault_latency;
}

bool mmu_takes_faults(const struct mmu *mmu) {
    return translator_of(&mmu->component)->fault_latency;
}

void mmu_share_faults(struct mmu *mmu, struct first_touchers *touchers) {
    translator_of(&mmu->component)->touchers = touchers;
}

bool translator_faults_on(struct translator *translator, uint64_t page) {
    uint64_t frame, address = page << translator->mmu.page_bits;
    return translator->fault_latency && !pages_find(&translator->pages, page, &frame) &&
           !(translator->touchers && first_toucher_is_another(translator->touchers, address, translator->core));
}

static uint64_t line_bytes(const struct translator *translator) {
    uint32_t bytes = translator->walk_port.peer->line_bytes;
    return bytes ? bytes : LINE_WITHOUT_CACHE;
}

uint64_t fault_line_cycles(const struct translator *translator) {
    return divide_up(line_bytes(translator), ZEROED_BYTES_PER_CYCLE);
}

uint64_t fault_lines(const struct translator *translator, enum mmu_side side) {
    return side == MMU_DATA ? translator->config.page_size / line_bytes(translator) : 0;
}

uint64_t fault_enter(struct translator *translator, enum mmu_side side) {
    struct mmu *mmu = &translator->mmu;
    uint64_t now = component_cycle(&mmu->component);
    uint64_t zeroing_starts = max_u64(mmu->in_kernel_until, now) + translator->fault_latency;
    mmu->in_kernel_until = zeroing_starts + fault_lines(translator, side) * fault_line_cycles(translator);
    return zeroing_starts - now;
}

struct packet fault_zeroing(struct translator *translator, uint64_t page, uint64_t frame, uint64_t line) {
    uint64_t bytes = line_bytes(translator);
    return (struct packet){
        .address = frame + line * bytes,
        .virtual_address = (page << translator->mmu.page_bits) + line * bytes,
        .id = component_new_packet_id(&translator->mmu.component),
        .size = (uint16_t)bytes,
        .core = translator->core,
        .space = translator->space,
        .kind = PACKET_WRITE,
        .cause = CAUSE_KERNEL,
    };
}

void fault_functional(struct translator *translator, enum mmu_side side, uint64_t page) {
    struct port *cache = translator->walk_port.peer;
    uint64_t frame = translator_frame_of(translator, page);
    translator->stats.faults++;
    for (uint64_t line = 0; line < fault_lines(translator, side); line++) {
        struct packet write = fault_zeroing(translator, page, frame, line);
        cache->ops->functional(cache, &write);
    }
}
