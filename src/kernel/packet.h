/* What travels between components. Packets are copied by value and hold no pointers, so checkpoints copy them too. */
#pragma once

#include "base/random.h"
#include "base/util.h"

/* Each channel has its own back-pressure. A later channel never waits on an earlier one, so there is no deadlock. */
enum channel { CHANNEL_REQUEST, CHANNEL_SNOOP, CHANNEL_RESPONSE, CHANNEL_COUNT };

enum packet_kind {
    /* Requests travel down. Each is answered by one PACKET_DATA that repeats its fields, unless noted. */
    PACKET_READ,
    PACKET_WRITE,          /* from a core: a store */
    PACKET_READ_EXCLUSIVE, /* from a cache: a line to write in */
    PACKET_WRITEBACK,      /* a whole dirty line; not answered */
    PACKET_EVICT,          /* a clean line has left a cache, with or without its data; not answered */
    PACKET_TRANSLATE,      /* from a core to its MMU; the answer's address is physical */
    /* Snoops travel up. */
    PACKET_INVALIDATE,
    PACKET_DOWNGRADE,
    /* Responses. */
    PACKET_DATA,
    PACKET_SNOOP_ACK, /* to a directory; `state` is what the sender held */
    PACKET_UNBLOCK,   /* to a directory: its answer has arrived */
    PACKET_EVICT_ACK, /* from a directory: it has seen a write-back or an eviction */
    PACKET_KIND_COUNT,
};

/* Why the first request was made; the packets that follow from it keep this. */
enum packet_cause {
    CAUSE_FETCH,
    CAUSE_LOAD,
    CAUSE_STORE,
    CAUSE_WALK,
    CAUSE_PREFETCH,
    CAUSE_WRITEBACK,
    /* Made after a mispredicted branch. Hardware cannot tell them from a fetch and a load, so only the counts do. */
    CAUSE_WRONG_FETCH,
    CAUSE_WRONG_LOAD,
    CAUSE_KERNEL, /* a store that zeroes a whole line of a new page, and so need not read it first */
    CAUSE_COUNT,
};

/* The cause as the hardware sees it. */
static inline enum packet_cause apparent_cause(enum packet_cause cause) {
    return cause >= CAUSE_WRONG_FETCH ? cause - CAUSE_WRONG_FETCH + CAUSE_FETCH : cause;
}

enum line_state { LINE_INVALID, LINE_SHARED, LINE_EXCLUSIVE, LINE_MODIFIED };

enum packet_flag {
    PACKET_DIRTY = 1 << 0,      /* the data is newer than the level below's */
    PACKET_PARTIAL = 1 << 1,    /* a write-back that is a store passed on, not an eviction */
    PACKET_HAS_COPY = 1 << 2,   /* the sender's caches hold the line: an upgrade, or an eviction that leaves a copy */
    PACKET_SHARED = 1 << 3,     /* a read of a line that other cores hold */
    PACKET_UNANSWERED = 1 << 4, /* a prefetch handed to the cache below */
    PACKET_SPANNING = 1 << 5,   /* one line of an access that counts once; its parts have one id */
    PACKET_REFRESHES = 1 << 6,  /* an eviction that counts as a use of the line below */
    /* A request from a shared cache. The network must not queue it behind requests to one, or the two deadlock. */
    PACKET_FROM_SHARED = 1 << 7,
    PACKET_UNTRAINED = 1 << 8, /* an access that the first cache's prefetcher does not see */
};

/* Where a request was served. Caches count from 0, the first level. */
enum { MAX_CACHE_LEVELS = 6, LEVEL_MEMORY = MAX_CACHE_LEVELS, LEVEL_REMOTE, LEVEL_COUNT };

struct packet {
    uint64_t address;         /* physical; distinct address spaces never share one */
    uint64_t virtual_address; /* of the access that caused it, for profiles */
    uint64_t pc;
    uint64_t id;                  /* from component_new_packet_id; kept all the way down and back, for timelines */
    uint32_t tag;                 /* the requester's own; the answer repeats it */
    uint16_t size;                /* bytes asked for, within one line */
    uint16_t data_bytes;          /* bytes carried, which set the time on a link */
    uint16_t source, destination; /* network endpoints: the network sets `source`, and an answer goes back to it */
    uint8_t core, space;
    uint8_t kind;  /* enum packet_kind */
    uint8_t cause; /* enum packet_cause */
    uint8_t level; /* in an answer: who served it */
    uint8_t state; /* in an answer: the enum line_state granted */
    uint16_t flags;
    uint32_t metadata; /* from one level's prefetcher to another's */
};

static inline enum channel packet_channel(const struct packet *packet) {
    return packet->kind >= PACKET_DATA         ? CHANNEL_RESPONSE
           : packet->kind >= PACKET_INVALIDATE ? CHANNEL_SNOOP
                                               : CHANNEL_REQUEST;
}

/* Which of `homes` slices or controllers owns a line. Each run of `homes` lines has one line in each, so
 * `line / homes` numbers a home's lines densely; the hash keeps strides from piling on one home. */
static inline uint64_t line_home(uint64_t line, uint64_t homes) {
    return homes == 1 ? 0 : (line % homes + (uint32_t)mix64(line / homes)) % homes;
}
