/* Models meet only through ports. Sending is a call that the receiver accepts or refuses at once; whatever follows
 * from an accepted packet happens at least a tick later, in the receiver's own event. After a refusal the sender sends
 * nothing more on that channel until its `retry` is called. */
#pragma once

#include "kernel/component.h"

struct port;

/* What a core takes a line to be when its port leads to no cache. */
enum { LINE_WITHOUT_CACHE = 64 };

enum cache_upkeep { UPKEEP_CLEAN, UPKEEP_INVALIDATE };

enum prefetch_translation {
    PREFETCH_TRANSLATED, /* the packet has its physical address */
    PREFETCH_UNMAPPED,
    PREFETCH_HELD,    /* a copy comes back with its physical address, as a request */
    PREFETCH_REFUSED, /* until the next retry */
};

/* For a cache in which an untimed hit does no more than `stamps[slot] = (*clock)++`, and is counted. */
struct stamping {
    tick_t *stamps, *clock;
    size_t slots;
};

/* Where a line is, and whether a hit that reads it, or writes it, would do no more than stamp it. */
struct line_place {
    uint32_t slot;
    bool is_present, may_read, may_write;
};

struct port_ops {
    bool (*receive)(struct port *port, const struct packet *packet);
    /* The peer may now have room on the channel. Sending from inside this call is allowed. */
    void (*retry)(struct port *port, enum channel channel);
    /* The fast path of a first-level cache, for a fetch, load or store that will happen at `when`, now or soon. On a
     * hit it counts the access, holds the line until then and returns true; the data comes `hit_latency` after `when`.
     * Otherwise it changes nothing. Calls need not come in order of `when`. A hit may schedule an event. */
    bool (*try_hit)(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc, enum packet_cause cause,
                    tick_t when);
    /* If present, a cache hands its answers over as soon as it knows their time, which spares each an event. */
    void (*receive_at)(struct port *port, const struct packet *answer, tick_t when);
    /* If present, a first-level cache says when another core's write takes a line that it holds or has asked for. */
    void (*lose_line)(struct port *port, uint64_t address);
    /* Does all that the packet would do, at once and with no timing, and turns it into its answer. */
    void (*functional)(struct port *port, struct packet *packet);

    /* The rest are a first-level cache's, and otherwise NULL. This is `try_hit` with no timing: a hit is complete when
     * it returns. After a failure, which changes nothing, the caller gives the access to `functional`. Every hit that
     * `try_hit` promised should be past. */
    bool (*try_hit_untimed)(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                            enum packet_cause cause, unsigned core);
    /* Once the simulation has started: a number of sets, a power of two, or 0. If it is not 0, then after an untimed
     * hit, the same cause on the same line is a hit that changes nothing, until the next access to a line whose number
     * is equal modulo the sets, or the next prefetch. The caller may skip such repeats, and report how many. */
    uint32_t (*repeat_sets)(const struct port *port);
    void (*count_repeats)(struct port *port, enum packet_cause cause, uint64_t count);
    /* With repeat sets, and while the time is 0, the caller may make any such hit itself and report it as a repeat. The
     * stamping is zeroed if the cache has none. A line leaves its slot only when an access brings in another. */
    struct stamping (*stamping)(struct port *port);
    struct line_place (*place_of)(struct port *port, uint64_t address);

    /* An MMU's, for the prefetches of the cache that it walks through. Returns false if the page is not mapped. A timed
     * call also starts to bring the page into the TLBs, but does not wait for that. */
    bool (*translate_ahead)(struct port *port, uint64_t virtual_address, uint64_t *physical, bool timed);
    /* The same for a prefetch that waits for its translation, as a PACKET_TRANSLATE. Fetch has this one too. */
    enum prefetch_translation (*translate_prefetch)(struct port *port, struct packet *prefetch, bool timed);
    /* A first-level cache's, if its prefetcher watches branches: fetch takes one at `when`. The packet's `tag` is its
     * enum branch_kind, and its `virtual_address` is the guessed target, or 0 for a guess of not taken. */
    void (*show_branch)(struct port *port, const struct packet *branch, tick_t when);

    /* These are any cache's, with no timing. They serve the counting rules of other tools. */
    bool (*holds)(const struct port *port, uint64_t address);
    /* Reads the line from below although it is present, as the other part of an access that spans lines and missed. */
    void (*refetch)(struct port *port, const struct packet *packet);
    /* Writes back, or drops unwritten, the lines of these bytes; of the whole cache if `size` is 0. */
    void (*maintain)(struct port *port, enum cache_upkeep upkeep, uint64_t address, uint64_t size);
};

struct port {
    const struct port_ops *ops;
    struct component *owner;
    struct port *peer;
    uint32_t index;      /* the owner's own */
    uint32_t line_bytes; /* a request to this port stays within one such line */
    tick_t hit_latency;
    uint8_t refused; /* a bit for each channel on which this port owes its peer a retry */
};

/* Once, when the owner is created; checkpoints then save the port. */
void port_init(struct port *port, struct component *owner, const struct port_ops *ops, uint32_t index);
void port_connect(struct port *first, struct port *second);

static inline bool port_is_blocked(const struct port *port, enum channel channel) {
    return port->peer->refused & 1U << channel;
}

static inline bool port_send(struct port *port, const struct packet *packet) {
    if (LIKELY(port->peer->ops->receive(port->peer, packet)))
        return true;
    port->peer->refused |= 1U << packet_channel(packet);
    return false;
}

/* The receiver calls this whenever room appears; it does nothing unless a retry is owed. */
static inline void port_offer_retry(struct port *port, enum channel channel) {
    if (port->refused & 1U << channel) {
        port->refused &= ~(1U << channel);
        port->peer->ops->retry(port->peer, channel);
    }
}
