#include "dram/scheduler.h"

#include "dram/devices.h"
#include "dram/plugins.h"

/* A candidate's key is its delay, then its order, then its index. */
enum { INDEX_BITS = 10, DELAY_SHIFT = INDEX_BITS + 32, BANK_ORDER_SHIFT = 24, AGE_RANGE = 1 << 30 };
_Static_assert(3 * MAX_CHANNEL_BANKS < 1 << INDEX_BITS, "every candidate has an index");
_Static_assert(4 * (uint64_t)MAX_TIMING < UINT64_C(1) << (64 - DELAY_SHIFT), "every delay fits");

static void withdraw_all(struct dram_channel *channel, struct bank *bank) {
    for (; bank->wanted; bank->wanted &= bank->wanted - 1) {
        uint16_t index = bank->candidates[__builtin_ctz(bank->wanted)];
        const struct candidate *last = &channel->candidates[--channel->state.candidate_count];
        channel->banks[last->bank].candidates[last->command] = index;
        channel->candidates[index] = *last;
    }
}

/* `position` is the request's place among those of its bank. */
static ALWAYS_INLINE void put_forward(struct dram_channel *channel, uint32_t bank, enum dram_command command,
                                      uint16_t request, uint32_t position) {
    const struct dram_spec *spec = &channel->shared->spec;
    bool yields = command < DRAM_READ && spec->scheduler != DRAM_FCFS;
    struct bank *wanting = &channel->banks[bank];
    uint32_t index = channel->state.candidate_count++;
    channel->candidates[index] = (struct candidate){
        .bank_ready = channel->ready[bank_slot(bank) + command],
        .order = spec->arbiter == DRAM_ROUND_ROBIN ? bank << BANK_ORDER_SHIFT | position
                                                   : channel->requests[request].number + yields * AGE_RANGE,
        .group_slot = wanting->group_slot + command,
        .rank_slot = wanting->rank_slot + command,
        .bank = bank,
        .request = request,
        .command = command,
    };
    wanting->candidates[command] = index;
    wanting->wanted |= 1U << command;
}

/* The oldest read and the oldest write of the open row. Returns whether there is either. */
static bool put_forward_hits(struct dram_channel *channel, uint32_t index, uint16_t head) {
    const struct bank *bank = &channel->banks[index];
    bool found = false;
    for (uint32_t at = head, position = 0; at; at = channel->requests[at].next, position++) {
        const struct request *request = &channel->requests[at];
        if (request->row != bank->row || bank_wants(bank, DRAM_READ + request->direction))
            continue;
        put_forward(channel, index, DRAM_READ + request->direction, at, position);
        if (found || !bank->writes || !channel->shared->spec.bank_queue)
            return true;
        found = true;
    }
    return found;
}

void scheduler_review_bank(struct dram_channel *channel, uint32_t index) {
    const struct dram_spec *spec = &channel->shared->spec;
    struct bank *bank = &channel->banks[index];
    channel->state.stale = true;
    withdraw_all(channel, bank);
    uint16_t head = bank_in_view(channel, bank)->head;
    if (!head || bank->frozen)
        return;
    const struct request *oldest = &channel->requests[head];
    bool conflict = oldest->row != bank->row, capped = conflict && bank->accesses >= spec->row_hit_cap;
    bool keeps_order = spec->scheduler == DRAM_BANK_FCFS || spec->scheduler == DRAM_FCFS;
    if (!bank->open)
        put_forward(channel, index, DRAM_ACTIVATE, head, 0);
    else if (keeps_order || (capped && spec->strict_cap))
        put_forward(channel, index, conflict ? DRAM_PRECHARGE : DRAM_READ + oldest->direction, head, 0);
    else if (!put_forward_hits(channel, index, head) || capped)
        put_forward(channel, index, DRAM_PRECHARGE, head, 0);
}

static ALWAYS_INLINE uint64_t legal_from(const uint64_t *ready, const struct candidate *candidate, uint64_t earliest) {
    return max_u64(max_u64(candidate->bank_ready, earliest),
                   max_u64(ready[candidate->group_slot], ready[candidate->rank_slot]));
}

/* The index of the candidate with the least key. */
static ALWAYS_INLINE uint64_t find_winner(const struct dram_channel *channel, uint64_t earliest, uint32_t base,
                                          bool heeds_delay) {
    uint64_t best = UINT64_MAX, index = channel->state.candidate_count;
    while (index--) {
        const struct candidate *candidate = &channel->candidates[index];
        uint64_t delay = heeds_delay ? legal_from(channel->ready, candidate, earliest) - earliest : 0;
        best = min_u64(best, (delay << DELAY_SHIFT) + ((uint64_t)(candidate->order - base) << INDEX_BITS) + index);
    }
    return best & low_mask(INDEX_BITS);
}

/* A booking scheduler wants no gap on the data bus. So it picks the oldest hit that leaves none; or else the request
 * whose row can be opened soonest, if that hides behind the bursts already booked or starts now; or else any hit. */
static NEVER_INLINE void choose_to_book(const struct dram_channel *channel, uint64_t earliest, struct choice *choice) {
    const struct channel_state *state = &channel->state;
    const uint32_t *clocks = channel->shared->spec.clocks;
    uint64_t cycle = max_u64(earliest, state->next_pick), best = UINT64_MAX;
    uint64_t seamless = max_u64(cycle, state->next_pick + clocks[DRAM_trp] + clocks[DRAM_trcd]);
    uint64_t hidden = max_u64(cycle + clocks[DRAM_trcd], seamless) - clocks[DRAM_trcd];
    for (const struct candidate *at = channel->candidates; at < channel->candidates + state->candidate_count; at++) {
        enum { SEAMLESS_HIT, HIDDEN_MISS, LATE_HIT, LATE_MISS };
        uint64_t legal = legal_from(channel->ready, at, cycle), rank = legal <= seamless ? SEAMLESS_HIT : LATE_HIT;
        if (at->command < DRAM_READ) {
            uint64_t opens = legal + (at->command == DRAM_PRECHARGE ? clocks[DRAM_trp] : 0);
            rank = opens <= hidden ? HIDDEN_MISS : LATE_MISS + opens - hidden;
        }
        uint64_t key = rank << 32 | (uint32_t)(channel->requests[at->request].number - state->arrivals + AGE_RANGE);
        if (key < best)
            *choice = (struct choice){cycle, at->bank, at->request, at->command};
        best = min_u64(best, key);
    }
}

void scheduler_choose(const struct dram_channel *channel, uint64_t earliest, struct choice *choice) {
    const struct dram_spec *spec = &channel->shared->spec;
    const struct channel_state *state = &channel->state;
    if (!state->candidate_count) {
        choice->cycle = CYCLE_NEVER;
        return;
    }
    if (spec->scheduler >= DRAM_BOOKING) {
        (spec->scheduler == DRAM_BOOKING ? choose_to_book : plugins_pick)(channel, earliest, choice);
        return;
    }
    uint32_t base =
        spec->arbiter == DRAM_ROUND_ROBIN ? state->next_in_turn << BANK_ORDER_SHIFT : state->arrivals - AGE_RANGE;
    const struct candidate *winner =
        &channel->candidates[spec->scheduler == DRAM_FCFS ? find_winner(channel, earliest, base, false)
                                                          : find_winner(channel, earliest, base, true)];
    *choice =
        (struct choice){legal_from(channel->ready, winner, earliest), winner->bank, winner->request, winner->command};
}
