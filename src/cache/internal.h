/* What the files of the cache model share.
 *
 * lines.c decides what an access does to the contents, for both modes. timing.c adds MSHRs, queues and latencies;
 * functional.c does the same work at once. A request is looked up when it is accepted, and a line is installed when
 * it arrives; the latencies delay only the packets that follow. snoop.c and directory.c are the two sides of MESI. */
#pragma once

#include "cache/cache.h"
#include "cache/classify.h"
#include "cache/mshr.h"
#include "kernel/leases.h"

enum { DEFAULT_PAGE_BYTES = 4096 };

/* Each has an event of the same kind that sends what is due. */
enum cache_queue {
    QUEUE_ANSWERS,  /* up */
    QUEUE_REQUESTS, /* down */
    QUEUE_ARRIVALS, /* lines that wait for the link from below */
    QUEUE_SNOOPS,   /* up, from a directory */
    QUEUE_ACKS,     /* down, to a directory */
    QUEUE_COUNT,
};
enum { EVENT_WAKE = QUEUE_COUNT, CACHE_EVENT_COUNT };

struct cache_state {
    uint64_t requests[CAUSE_COUNT], missed[CAUSE_COUNT];
    uint64_t waited_cycles;      /* of demand accesses, beyond what `latency` for each hit covers */
    uint64_t prefetches_carried; /* counted twice by cache_start_measuring */
    uint64_t spanning_id;        /* the last access over several lines, and whether it has missed */
    bool spanning_missed;
    tick_t link_down_free, link_up_free;
    tick_t next_lookup, last_departure;
    uint32_t lookups_started;      /* at that edge */
    uint8_t last_core, last_space; /* for the prefetches of a fast hit, which names neither */
    uint32_t writes_waiting;       /* entries of the write buffer in use */
    uint32_t next_retry;           /* the upper port that is offered room first */
    uint8_t stalled;               /* a bit for each queue that waits for a retry */
    bool wants_wake;               /* something waits for an MSHR, a write buffer or a place in a queue */
};

struct cache {
    struct component component;
    struct tags tags;
    unsigned line_shift;
    bool plain; /* a hit on a line that is not newly prefetched needs only its count and the LRU order */
    bool plain_but_for_classes; /* the same, except that a classifier may watch it */
    bool grants_leases;         /* if it is plain; a leased hit always refreshes its line, and is never logged */
    bool quick;                 /* it takes the short cuts of quick.c */
    bool blocked;               /* it refuses even hits */
    bool refreshes[CAUSE_COUNT];
    tick_t *held_until;    /* for each line of a first-level cache */
    struct leases *leases; /* NULL below the first level */
    struct cache_state state;

    struct cache_config config;
    unsigned level;
    struct cache_route route;
    uint16_t request_flags;
    unsigned page_shift; /* from a line's number to its page's */
    tick_t latency, miss_latency, fill_latency;
    tick_t line_transfer; /* how long a line occupies the link below */
    uint32_t prefetch_mshrs;
    bool untimed; /* inside a functional call */
    bool watched; /* by a classifier or the optimum */
    bool coherent, under_directory, above_cache, above_exclusive;
    bool needs_grants; /* the level below says what may be written, or must know what is held here */

    struct mshr_file mshrs;
    struct packet_queue queues[QUEUE_COUNT];
    struct event events[CACHE_EVENT_COUNT];
    struct port lower;
    const struct cache *below; /* if it is wired straight to one */
    struct port *uppers;
    unsigned upper_count;

    const struct strata_replacement *replacement; /* NULL for LRU and FIFO, which the tags' own order gives */
    const struct strata_prefetcher *prefetcher;
    struct strata_context replacement_context, prefetcher_context;
    struct packet_queue prefetches;

    struct cache *agent;  /* this core's cache that talks to a directory, if any; perhaps this one */
    struct map departing; /* an agent's evictions that the directory has yet to acknowledge, and whether dirty */
    struct map contested; /* lines that another core took or downgraded, and which bytes it wanted */
    struct directory *directory;

    struct classifier classifier;
    struct optimum optimum;
    struct cache_stats stats;
    struct sharing_stats sharing;
};

static inline struct cache *cache_of(struct component *component) {
    return CONTAINER_OF(component, struct cache, component);
}

static inline bool cache_is_under_directory(const struct cache_setup *setup) {
    return setup->place == CACHE_LAST_PRIVATE && setup->below &&
           (setup->coherent || setup->below->inclusion == INCLUSION_INCLUSIVE);
}

static inline uint64_t line_number(const struct cache *cache, const struct packet *packet) {
    return packet->address >> cache->line_shift;
}

static inline bool is_demand(const struct cache *cache, const struct packet *packet) {
    return packet->cause <= CAUSE_STORE || (packet->cause >= CAUSE_WRONG_FETCH && cache->config.counts_wrong_path);
}

static inline bool is_store(const struct packet *packet) {
    return packet->kind == PACKET_WRITE || (packet->flags & PACKET_PARTIAL);
}

/* A whole line, or word of one, from a cache above that no longer holds it. */
static inline bool is_victim(const struct packet *packet) {
    return packet->cause == CAUSE_WRITEBACK && packet_channel(packet) == CHANNEL_REQUEST;
}

/* A prefetch that this cache treats as its own. */
static inline bool is_prefetch_order(const struct cache *cache, const struct packet *packet) {
    return packet->cause == CAUSE_PREFETCH && (cache->level == 0 || (packet->flags & PACKET_UNANSWERED));
}

static inline bool needs_right_to_write(const struct cache *cache, const struct packet *packet) {
    return packet->kind == PACKET_READ_EXCLUSIVE || (is_store(packet) && cache->config.write_policy != WRITE_THROUGH);
}

static inline bool satisfies(const struct cache *cache, const struct line *line, const struct packet *packet) {
    return line && (LIKELY(line->flags & LINE_WRITABLE) || !needs_right_to_write(cache, packet));
}

/* Whether the cache gives the line up to this request. */
static inline bool hands_over(const struct cache *cache, const struct packet *packet) {
    return cache->config.inclusion == INCLUSION_EXCLUSIVE && !is_store(packet) && !(packet->flags & PACKET_SHARED);
}

/* Between caches, `tag` carries the size of the access that started it all. */
static inline uint32_t access_bytes(const struct cache *cache, const struct packet *packet) {
    return cache->level ? packet->tag : packet->size;
}

/* The first edge of the cache's clock that is not before now. */
static inline tick_t cache_edge(const struct cache *cache) {
    return component_cycle(&cache->component) * cache->component.period;
}

static inline void note_wait(struct cache *cache, const struct packet *packet, tick_t ticks) {
    if (ticks && is_demand(cache, packet))
        cache->state.waited_cycles += component_cycles_in(&cache->component, ticks);
}

/* Starts the host's own cache misses for the look-up that the packet will cause below. */
static ALWAYS_INLINE void expect_below(const struct cache *cache, const struct packet *packet) {
    if (cache->below)
        tags_expect(&cache->below->tags, line_number(cache->below, packet));
}

/* Whether it keeps the lines that it is asked for, in LRU or FIFO order, with no regard to other caches. */
static inline bool cache_is_simple(const struct cache *cache) {
    const struct cache_config *config = &cache->config;
    return cache->plain_but_for_classes && !cache->needs_grants && !cache->directory &&
           config->inclusion == INCLUSION_NEITHER && config->write_allocate && config->full_writes_fetch &&
           !config->eviction_notices && !config->dirty_moves_up;
}

static inline bool writes_are_full(const struct cache *cache) {
    return cache->state.writes_waiting >= cache->config.write_buffers;
}

static inline void cache_update_blocked(struct cache *cache) {
    if (cache->config.blocking != BLOCK_ALL)
        return;
    cache->blocked = cache->mshrs.busy == cache->mshrs.size || writes_are_full(cache);
    if (cache->leases && UNLIKELY(cache->leases->suspended != cache->blocked)) {
        cache->leases->suspended = cache->blocked;
        leases_review(cache->leases);
    }
}

/* Before the line leaves, or loses a right or its dirt. */
static inline void revoke_lease(struct cache *cache, const struct line *line) {
    if (cache->leases)
        lease_revoke(cache->leases, line->number);
}

/* Whether a plain cache can serve the access with plain_hit. */
static ALWAYS_INLINE bool line_is_ready(const struct line *line, enum packet_cause cause) {
    uint32_t needed = cause == CAUSE_STORE ? LINE_WRITABLE : 0;
    return (line->flags & (needed | LINE_PREFETCHED)) == needed;
}

static ALWAYS_INLINE void plain_hit(struct cache *cache, struct line *line, uint32_t set, unsigned way,
                                    enum packet_cause cause) {
    cache->state.requests[cause]++;
    line->flags |= cause == CAUSE_STORE ? LINE_DIRTY : 0;
    if (LIKELY(cache->refreshes[cause]))
        narrow_touch(&cache->tags.narrow[set], way);
}

/* config.c */
struct strata_context cache_policy_geometry(const struct cache_setup *setup);

/* cache.c */
/* The cache wired straight to this upper port, or NULL. */
struct cache *cache_above(const struct cache *cache, unsigned port);
const char *packet_kind_name(const struct packet *packet);

/* lines.c */
/* Shows an access to the classifier, and returns the class it has if it missed. */
enum miss_class cache_classify(struct cache *cache, uint64_t number, bool is_store);
struct strata_access policy_view(const struct cache *cache, const struct packet *packet, uint64_t number);
/* `line` is the line if it is present, though perhaps without the right to write. */
void count_miss(struct cache *cache, const struct packet *packet, const struct line *line);
void count_merge(struct cache *cache, const struct packet *packet);
/* Counts a hit and tells the replacement policy. Returns whether it is the first use of a prefetched line. */
bool count_hit(struct cache *cache, const struct packet *packet, struct line *line);
/* Does the read or store to the line, and turns the packet into its answer. */
void serve(struct cache *cache, struct line *line, struct packet *packet, tick_t when);
/* The same for a line in the tags, which an exclusive cache then gives up. */
void serve_resident(struct cache *cache, struct line *line, struct packet *packet, tick_t when);
/* Whether a store that misses can be served with no read from below. */
bool skips_fetch(const struct cache *cache, const struct packet *packet, const struct line *line);
void serve_without_fetch(struct cache *cache, struct packet *packet, tick_t when);
/* The read that brings in the line for a request. */
void make_request(const struct cache *cache, struct packet *request, const struct packet *origin, bool present);
/* The line flags that an answer from below grants. */
uint32_t granted_flags(const struct cache *cache, const struct packet *data);
/* Adds the flags to the line, bringing it in if it is absent. */
struct line *install(struct cache *cache, const struct packet *packet, uint32_t flags);
void remove_line(struct cache *cache, struct line *line);
/* Sends below whatever must follow the line's leaving. */
void send_victim(struct cache *cache, struct line victim, const struct packet *origin, tick_t when);
/* A directory lists exactly the lines that a core holds, so it hears when the last copy goes. */
void report_if_last(struct cache *cache, uint64_t number, const struct packet *origin, tick_t when);
void absorb_victim(struct cache *cache, const struct packet *packet);
void address_below(const struct cache *cache, struct packet *packet);
void note_sent_down(struct cache *cache, const struct packet *packet);

/* timing.c */
bool cache_receive_from_above(struct port *port, const struct packet *packet);
bool cache_receive_from_below(struct port *port, const struct packet *packet);
/* Takes a request that any directory has cleared, or refuses it and changes nothing. */
bool cache_accept(struct cache *cache, const struct packet *packet, uint32_t port);
bool cache_refuse(struct cache *cache);
void cache_take_line(struct cache *cache, const struct packet *data);
void cache_answer(struct cache *cache, const struct packet *answer, uint32_t port, tick_t when);
void cache_close_mshr(struct cache *cache, struct mshr_place *place, const struct packet *data, tick_t done);
/* Opens an MSHR for the line and sends for it. */
struct mshr *cache_send_for(struct cache *cache, const struct packet *origin, bool present, tick_t start);

/* quick.c */
bool cache_can_be_quick(const struct cache *cache);
bool cache_accept_quickly(struct cache *cache, const struct packet *packet, uint32_t port);
void cache_take_line_quickly(struct cache *cache, const struct packet *data);

/* hits.c */
/* Shows the classifier the leased hits that it has not seen. */
void cache_follow_trail(struct cache *cache);
void cache_grant_lease(struct cache *cache, const struct line *line);
bool cache_try_hit(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc, enum packet_cause cause,
                   tick_t when);

/* links.c */
void cache_retry(struct port *port, enum channel channel);
void cache_fire(struct component *component, struct event *event);
/* Returns the queued copy, which the caller may still change. */
struct packet *cache_enqueue(struct cache *cache, enum cache_queue queue, const struct packet *packet, uint32_t port,
                             tick_t when);
/* A place in the queue of requests, for the caller to fill in. */
struct packet *cache_reserve_down(struct cache *cache, tick_t when);
/* Sends a request or a victim below: at `when`, or at once inside a functional call. */
void cache_send_down(struct cache *cache, struct packet *packet, tick_t when);
/* Room appears at `when`: wakes whatever waits for it. */
void cache_room_at(struct cache *cache, tick_t when);
void cache_eviction_acknowledged(struct cache *cache, uint64_t number);

/* functional.c */
void cache_functional_from_above(struct port *port, struct packet *packet);
void cache_functional_from_below(struct port *port, struct packet *packet);
/* Does a request that any directory has cleared. */
void cache_perform(struct cache *cache, struct packet *packet);
void cache_fetch_now(struct cache *cache, const struct packet *origin, bool present, struct packet *data);

/* prefetching.c */
void prefetch_train(struct cache *cache, const struct packet *packet, bool hit, bool first_use, tick_t when);
void prefetch_line(struct cache *cache, const struct packet *origin, uint64_t number, tick_t when);
void prefetch_drain(struct cache *cache);

/* snoop.c */
/* Takes the line from every cache above an inclusive one. Returns whether a copy was dirty. */
bool snoop_back_invalidate(struct cache *cache, uint64_t number, tick_t *when);
/* Applies a directory's snoop to all of the core's caches, turns it into its answer, and says when that may leave. */
tick_t snoop_apply(struct cache *cache, struct packet *packet);
/* Whether this cache or any above it holds the line, or will without asking the directory again. */
bool snoop_finds(const struct cache *cache, uint64_t number);
/* Counts the miss if it is one of coherence. */
bool snoop_explains_miss(struct cache *cache, const struct packet *packet, bool upgrade);

/* directory.c */
struct directory *directory_create(struct cache *cache);
void directory_destroy(struct directory *directory);
void directory_checkpoint(struct directory *directory, struct snapshot *snapshot);
bool directory_is_busy(const struct directory *directory);
void directory_dump(const struct directory *directory, FILE *stream);
bool directory_receive(struct directory *directory, const struct packet *packet, uint32_t port);
void directory_perform(struct directory *directory, struct packet *packet, uint32_t port);
/* The cache has the answer to a request that the directory passed on. */
void directory_grant(struct directory *directory, const struct packet *answer);
/* The inclusive cache has evicted the line. */
void directory_recall(struct directory *directory, uint64_t number, const struct packet *origin);
/* Goes on with transactions that waited for the cache. */
void directory_resume(struct directory *directory);
/* What the directory believes that the agent at this port and endpoint holds. */
enum line_state directory_state(struct directory *directory, uint64_t number, uint32_t port, uint16_t endpoint);
