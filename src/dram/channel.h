/* One channel: its queues, its banks and the commands between them. Times are DRAM clocks.
 *
 * A clock has three steps: refreshes fall due; a command issues; a write drain starts or ends and a request moves to
 * its bank's queue. A request takes part from the clock after the one in which it arrived. Only clocks in which
 * something happens are visited, and `next` names the first of them. The owner may visit them late, as long as it
 * catches up before adding a request: the commands are then the same as if it had woken for each.
 *
 * Requests live in a pool and are linked by index, so all that changes is free of pointers. */
#pragma once

#include "dram/spec.h"
#include "dram/stats.h"
#include "kernel/component.h"

#define CYCLE_NEVER UINT64_MAX

enum { NO_REQUEST = 0, BANK_WORDS = MAX_CHANNEL_BANKS / 64 };

/* The first two double as a request's direction. */
enum bank_list { LIST_READS, LIST_WRITES, LIST_BANK_QUEUE, LIST_COUNT };

struct request_list {
    uint16_t head, tail, length; /* the oldest comes first */
};

struct request {
    uint64_t line;
    uint64_t arrival;
    uint64_t time; /* the clock of its first command, or 0 before that; once it is an answer, the tick it is due */
    uint32_t row;
    uint32_t number; /* in order of arrival; it wraps */
    uint32_t bursts_done;
    uint16_t next;
    uint8_t direction;
    bool whole_line;
};

/* A command that a bank wants, and where to find the times that hold it back. */
struct candidate {
    uint64_t bank_ready;
    uint32_t order; /* less the arbiter's base; the least wins a tie */
    uint16_t group_slot, rank_slot;
    uint16_t bank, request;
    uint8_t command;
};

struct bank {
    uint16_t candidates[DRAM_REFRESH]; /* where each is in the channel's array */
    uint32_t row;                      /* open now, or last opened */
    uint32_t accesses;                 /* finished since it was opened */
    struct request_list lists[LIST_COUNT];
    uint16_t group_slot, rank_slot; /* the first of each, in the channel's `ready` */
    uint16_t writes;                /* in all its lists */
    uint8_t wanted;                 /* a bit for each command that has a candidate */
    uint8_t misses;                 /* a two-bit count of how often the row changed lately */
    bool open, used, frozen;
};

struct rank {
    uint64_t activates[ACTIVATES_IN_WINDOW]; /* when each of the latest leaves the window */
    uint64_t refresh_due, open_since;
    uint32_t activate_count, open_banks;
    uint32_t refresh_first, refresh_end; /* its next refresh covers these banks, in steps of refresh_round */
    bool refreshing;
};

struct choice {
    uint64_t cycle;
    uint16_t bank, request; /* a refresh and its precharges have no request */
    uint8_t command;
};

struct channel_state {
    uint64_t next;
    uint64_t accounted;   /* clocks before this are in the statistics */
    uint64_t refresh_due; /* the earliest of the ranks that are not refreshing */
    uint64_t turn_due;    /* when the direction changes, if the queues stay as they are */
    uint64_t last_read, bus_free;
    uint64_t next_pick; /* of a booking scheduler */
    struct choice choice;
    uint64_t movable[2][BANK_WORDS]; /* by direction: banks with a waiting request and room for it */
    uint64_t occupied[BANK_WORDS];   /* banks with any request; used only if they have no queues of their own */
    uint32_t waiting[2];             /* by direction: not in a bank's queue, not yet served */
    uint32_t unserved[2];            /* by direction, wherever they are */
    uint32_t in_bank_queues;
    uint32_t candidate_count;
    uint32_t arrivals, next_in_turn, ranks_refreshing;
    uint32_t turn_length, batch_size; /* requests taken since the direction last changed; the writes queued then */
    struct request_list free, read_answers, early_answers;
    uint8_t direction;
    bool stale; /* `choice` must be made again */
    bool flushing;
    struct rank ranks[MAX_RANKS];
};

/* What the channels of a controller share. */
struct dram_shared {
    struct dram_spec spec;
    struct component *component;
    tick_t early_latency, read_latency; /* added to an answer from the queue, and to one from the devices */
    struct dram_energy energy;
    struct dram_stats stats;
    struct dram_plugins *plugins; /* NULL if there are none */
};

struct dram_channel {
    struct dram_shared *shared;
    struct bank *banks;
    uint64_t *ready; /* the slots of spec.h: the ranks', then the groups', then the banks' */
    struct candidate *candidates;
    struct request *requests; /* from 1 */
    struct packet *packets;   /* beside each request */
    uint32_t index;
    struct channel_state state;
};

void channel_init(struct dram_channel *channel, struct dram_shared *shared, uint32_t index);
/* Visits every clock up to and including `cycle`. */
void channel_run(struct dram_channel *channel, uint64_t cycle);
/* Likewise, but stops after a clock that leaves room for a request in this direction. Returns where it stopped. */
uint64_t channel_run_until_room(struct dram_channel *channel, uint64_t cycle, unsigned direction);
/* The channel must have caught up with `cycle`, and have room. */
void channel_accept(struct dram_channel *channel, const struct packet *packet, struct dram_location location,
                    uint64_t cycle);
void channel_flush(struct dram_channel *channel, uint64_t cycle);
void channel_dump(const struct dram_channel *channel, FILE *stream);

/* Where to count what a request caused: `stats` or `energy`, of its core. With no request, a refresh caused it. */
#define COUNTERS_OF(channel, counters, request)                                                                        \
    (UNLIKELY((channel)->shared->component->counts_by_core) && (request) != NO_REQUEST                                 \
         ? COUNTERS_FOR((channel)->shared->component, &(channel)->shared->counters, (channel)->packets[request].core)  \
         : &(channel)->shared->counters)

static inline void list_append(struct dram_channel *channel, struct request_list *list, uint16_t request) {
    channel->requests[request].next = NO_REQUEST;
    *(list->length++ ? &channel->requests[list->tail].next : &list->head) = request;
    list->tail = request;
}

static inline uint16_t list_pop(struct dram_channel *channel, struct request_list *list) {
    uint16_t request = list->head;
    list->head = channel->requests[request].next;
    list->length--;
    return request;
}

static inline void channel_release(struct dram_channel *channel, uint16_t request) {
    channel->requests[request].next = channel->state.free.head;
    channel->state.free.head = request;
    channel->state.free.length++;
}

/* A store needs a second entry for its acknowledgement. */
static inline bool channel_has_room(const struct dram_channel *channel, unsigned direction) {
    return channel->state.waiting[direction] < channel->shared->spec.queue_size[direction] &&
           channel->state.free.length >= 2;
}

static inline bool bank_wants(const struct bank *bank, enum dram_command command) {
    return bank->wanted >> command & 1;
}

/* The requests of a bank that commands are chosen for. */
static inline struct request_list *bank_in_view(const struct dram_channel *channel, struct bank *bank) {
    return &bank->lists[channel->shared->spec.bank_queue ? LIST_BANK_QUEUE : channel->state.direction];
}

static inline bool packet_writes(const struct packet *packet) {
    return packet->kind == PACKET_WRITE || packet->kind == PACKET_WRITEBACK;
}
