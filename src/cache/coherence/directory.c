/* The MESI directory in front of the first shared cache. An agent is a cache that sends it requests.
 *
 * A line has one owner or any number of sharers, listed exactly. One transaction at a time works on a line, from its
 * snoops until the requester says that the answer has arrived; the others wait in order. So no snoop overtakes an
 * answer, and the network need keep no order. Transactions wait only on snoops, responses and the level below. */
#include "base/memory.h"
#include "cache/links.h"
#include "kernel/snapshot.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_AGENTS = 128, NO_AGENT = MAX_AGENTS };

typedef unsigned __int128 agent_set;

enum stage { STAGE_QUEUED, STAGE_SNOOPING, STAGE_WANTS_CACHE, STAGE_ANSWERING };

struct transaction {
    struct packet packet; /* a recall has CAUSE_WRITEBACK */
    uint64_t number;
    uint32_t port, agent;
    uint32_t acks_due;
    uint8_t stage;
    bool supplied, dirty; /* by the snoops */
};

struct directory {
    struct cache *cache;
    struct map owners;                /* line to agent */
    struct map sharers;               /* twice the line, plus 1 for the upper agents, to a bit for each */
    struct transaction *transactions; /* in order of arrival; a pointer lasts until the cache is next called */
    size_t count, capacity;
    struct {
        uint32_t addresses[MAX_AGENTS]; /* the port above the network endpoint */
        uint32_t count;
    } agents;
    struct directory_stats stats;
};

struct directory *directory_create(struct cache *cache) {
    struct directory *directory = allocate(1, sizeof *directory);
    directory->cache = cache;
    component_keep(&cache->component, &directory->agents, sizeof directory->agents);
    component_add_stats(&cache->component, cache->component.name, &directory_stat_table, &directory->stats);
    return directory;
}

void directory_destroy(struct directory *directory) {
    map_free(&directory->owners);
    map_free(&directory->sharers);
    free(directory->transactions);
    free(directory);
}

void directory_checkpoint(struct directory *directory, struct snapshot *snapshot) {
    snapshot_map(snapshot, &directory->owners);
    snapshot_map(snapshot, &directory->sharers);
    snapshot_count(snapshot, &directory->count, sizeof(struct transaction));
    directory->transactions =
        reserve(directory->transactions, &directory->capacity, directory->count + 1, sizeof(struct transaction));
    snapshot_bytes(snapshot, directory->transactions, directory->count * sizeof(struct transaction));
}

bool directory_is_busy(const struct directory *directory) {
    return directory->count;
}

void directory_dump(const struct directory *directory, FILE *stream) {
    static const char *const stages[] = {"queued", "snooping", "waiting for the cache", "answering"};
    for (size_t i = 0; i < directory->count; i++) {
        const struct transaction *transaction = &directory->transactions[i];
        fprintf(stream, "  directory: %s 0x%" PRIx64 " for core %u, %s, %" PRIu32 " acknowledgements due\n",
                packet_kind_name(&transaction->packet), transaction->packet.address, transaction->packet.core,
                stages[transaction->stage], transaction->acks_due);
    }
}

/* Agents are numbered as they first appear. */
static uint32_t agent_at(struct directory *directory, uint32_t port, uint16_t endpoint) {
    uint32_t address = port << 16 | (cache_above(directory->cache, port) ? 0 : endpoint);
    for (uint32_t agent = 0; agent < directory->agents.count; agent++)
        if (directory->agents.addresses[agent] == address)
            return agent;
    assert(directory->agents.count < MAX_AGENTS);
    directory->agents.addresses[directory->agents.count] = address;
    return directory->agents.count++;
}

static agent_set only(uint32_t agent) {
    return agent == NO_AGENT ? 0 : (agent_set)1 << agent;
}

static uint32_t owner_of(struct directory *directory, uint64_t number) {
    const uint64_t *owner = map_find(&directory->owners, number);
    return owner ? (uint32_t)*owner : NO_AGENT;
}

static agent_set holders_of(struct directory *directory, uint64_t number) {
    agent_set holders = only(owner_of(directory, number));
    for (unsigned half = 0; 64 * half < directory->agents.count; half++) {
        const uint64_t *bits = map_find(&directory->sharers, 2 * number + half);
        holders |= bits ? (agent_set)*bits << 64 * half : 0;
    }
    return holders;
}

static void set_state(struct directory *directory, uint64_t number, uint32_t agent, enum line_state state) {
    uint64_t key = 2 * number + agent / 64, bit = UINT64_C(1) << agent % 64;
    if (state >= LINE_EXCLUSIVE)
        *map_at(&directory->owners, number) = agent;
    else if (owner_of(directory, number) == agent)
        map_remove(&directory->owners, number);
    if (state == LINE_SHARED) {
        *map_at(&directory->sharers, key) |= bit;
        return;
    }
    uint64_t *bits = map_find(&directory->sharers, key);
    if (bits && !(*bits &= ~bit))
        map_remove(&directory->sharers, key);
}

enum line_state directory_state(struct directory *directory, uint64_t number, uint32_t port, uint16_t endpoint) {
    uint32_t agent = agent_at(directory, port, endpoint);
    return owner_of(directory, number) == agent          ? LINE_EXCLUSIVE
           : holders_of(directory, number) & only(agent) ? LINE_SHARED
                                                         : LINE_INVALID;
}

static bool is_recall(const struct transaction *transaction) {
    return transaction->agent == NO_AGENT;
}

static bool only_reads(const struct transaction *transaction) {
    return transaction->packet.kind == PACKET_READ;
}

static agent_set agents_to_snoop(struct directory *directory, const struct transaction *transaction) {
    if (is_recall(transaction) && tags_find(&directory->cache->tags, transaction->number))
        return 0; /* an earlier transaction has brought the line back */
    agent_set holders = only_reads(transaction) ? only(owner_of(directory, transaction->number))
                                                : holders_of(directory, transaction->number);
    return holders & ~only(transaction->agent);
}

/* Addresses a snoop to the first of the agents, and takes that one out of the set. Returns its port. */
static uint32_t next_snoop(struct directory *directory, const struct transaction *transaction, agent_set *agents,
                           struct packet *snoop) {
    uint32_t agent = (uint64_t)*agents ? (uint32_t)__builtin_ctzll((uint64_t)*agents)
                                       : 64 + (uint32_t)__builtin_ctzll((uint64_t)(*agents >> 64));
    *agents &= *agents - 1;
    *snoop = transaction->packet;
    snoop->kind = only_reads(transaction) ? PACKET_DOWNGRADE : PACKET_INVALIDATE;
    snoop->address = transaction->number << directory->cache->line_shift;
    snoop->data_bytes = 0;
    snoop->flags = 0;
    snoop->level = (uint8_t)agent; /* the answer repeats it */
    snoop->destination = (uint16_t)directory->agents.addresses[agent];
    if (is_recall(transaction))
        directory->stats.recalls++;
    else
        directory->stats.invalidations_sent += !only_reads(transaction);
    return directory->agents.addresses[agent] >> 16;
}

/* An eviction may have overtaken the answer, so a sharer is kept only if it is still listed. */
static void take_ack(struct directory *directory, struct transaction *transaction, const struct packet *ack) {
    uint32_t agent = ack->level;
    bool stays = (ack->flags & PACKET_HAS_COPY) && (holders_of(directory, transaction->number) & only(agent));
    set_state(directory, transaction->number, agent, stays ? LINE_SHARED : LINE_INVALID);
    transaction->supplied |= ack->data_bytes;
    transaction->dirty |= ack->flags & PACKET_DIRTY;
}

/* Data that the snoops brought goes into the cache, unless the requester becomes its owner. */
static void keep_supplied_data(struct directory *directory, const struct transaction *transaction) {
    struct cache *cache = directory->cache;
    if (!transaction->supplied || transaction->packet.kind == PACKET_READ_EXCLUSIVE)
        return;
    struct packet data = transaction->packet;
    data.kind = transaction->dirty ? PACKET_WRITEBACK : PACKET_EVICT;
    data.tag = data.cause;
    data.level = LEVEL_REMOTE;
    data.cause = CAUSE_WRITEBACK;
    data.flags = 0;
    data.data_bytes = (uint16_t)cache->config.line;
    absorb_victim(cache, &data);
}

/* Instructions are granted shared from the start, which spares the second core to fetch them a forward. */
static void decide_sharing(struct directory *directory, struct transaction *transaction) {
    if (only_reads(transaction) && owner_of(directory, transaction->number) != transaction->agent &&
        ((holders_of(directory, transaction->number) & ~only(transaction->agent)) ||
         (apparent_cause(transaction->packet.cause) == CAUSE_FETCH && directory->cache->coherent)))
        transaction->packet.flags |= PACKET_SHARED;
}

/* Makes the answer if the cache is not needed for it. */
static bool answer_directly(struct directory *directory, const struct transaction *transaction, struct packet *answer) {
    const struct packet *request = &transaction->packet;
    bool exclusive = request->kind == PACKET_READ_EXCLUSIVE;
    bool upgrade = exclusive && (request->flags & PACKET_HAS_COPY) &&
                   (holders_of(directory, transaction->number) & only(transaction->agent));
    if (is_store(request) || !(transaction->supplied || upgrade))
        return false;
    directory->stats.forwards += transaction->supplied;
    directory->stats.upgrades_granted += !transaction->supplied;
    *answer = *request;
    answer->kind = PACKET_DATA;
    answer->state = request->flags & PACKET_SHARED ? LINE_SHARED : LINE_EXCLUSIVE;
    answer->flags = exclusive && transaction->dirty ? PACKET_DIRTY : 0;
    answer->level = transaction->supplied ? LEVEL_REMOTE : (uint8_t)directory->cache->level;
    answer->data_bytes = transaction->supplied ? request->size : 0;
    return true;
}

/* The first transaction on the line, which is the one at work; `count` if there is none. */
static size_t first_on(const struct directory *directory, uint64_t number) {
    size_t index = 0;
    while (index < directory->count && directory->transactions[index].number != number)
        index++;
    return index;
}

void directory_grant(struct directory *directory, const struct packet *answer) {
    uint64_t number = line_number(directory->cache, answer);
    set_state(directory, number, directory->transactions[first_on(directory, number)].agent, answer->state);
}

static void start(struct directory *directory, size_t index);

static void finish(struct directory *directory, size_t index) {
    struct transaction *transaction = &directory->transactions[index];
    uint64_t number = transaction->number;
    memmove(transaction, transaction + 1, (--directory->count - index) * sizeof *transaction);
    cache_room_at(directory->cache, cache_edge(directory->cache) + directory->cache->component.period);
    size_t next = first_on(directory, number);
    if (next < directory->count)
        start(directory, next);
}

/* Calls into the cache can only add transactions at the end, so an index stays good. */
static bool offer_to_cache(struct directory *directory, size_t index) {
    struct transaction transaction = directory->transactions[index];
    bool accepted = cache_accept(directory->cache, &transaction.packet, transaction.port);
    directory->transactions[index].stage = accepted ? STAGE_ANSWERING : STAGE_WANTS_CACHE;
    if (accepted && is_store(&transaction.packet))
        finish(directory, index);
    return accepted;
}

static void conclude(struct directory *directory, size_t index, tick_t answer_delay) {
    struct cache *cache = directory->cache;
    decide_sharing(directory, &directory->transactions[index]);
    struct transaction transaction = directory->transactions[index];
    struct packet answer;
    keep_supplied_data(directory, &transaction);
    if (is_recall(&transaction)) {
        finish(directory, index);
    } else if (answer_directly(directory, &transaction, &answer)) {
        directory->transactions[index].stage = STAGE_ANSWERING;
        cache_answer(cache, &answer, transaction.port, cache_edge(cache) + answer_delay);
    } else {
        offer_to_cache(directory, index);
    }
}

static tick_t snoop_time(const struct cache *cache, tick_t unless_set) {
    return cache->config.snoop_latency ? cache->config.snoop_latency * cache->component.period : unless_set;
}

static void start(struct directory *directory, size_t index) {
    struct cache *cache = directory->cache;
    struct transaction *transaction = &directory->transactions[index];
    agent_set agents = agents_to_snoop(directory, transaction);
    if (!agents) {
        conclude(directory, index, cache->latency);
        return;
    }
    transaction->stage = STAGE_SNOOPING;
    for (; agents; transaction->acks_due++) {
        struct packet snoop;
        uint32_t port = next_snoop(directory, transaction, &agents, &snoop);
        cache_enqueue(cache, QUEUE_SNOOPS, &snoop, port, cache_edge(cache) + snoop_time(cache, cache->miss_latency));
    }
}

static void add(struct directory *directory, struct transaction transaction) {
    bool first = first_on(directory, transaction.number) == directory->count;
    APPEND(directory->transactions, directory->count, directory->capacity) = transaction;
    if (first)
        start(directory, directory->count - 1);
}

void directory_resume(struct directory *directory) {
    for (size_t index = 0; index < directory->count;) {
        const struct transaction *transaction = &directory->transactions[index];
        bool ends = transaction->stage == STAGE_WANTS_CACHE && is_store(&transaction->packet);
        if (!(transaction->stage == STAGE_WANTS_CACHE && offer_to_cache(directory, index) && ends))
            index++;
    }
}

static struct transaction transaction_for(struct directory *directory, const struct packet *packet, uint32_t port) {
    return (struct transaction){.packet = *packet,
                                .number = line_number(directory->cache, packet),
                                .port = port,
                                .agent = agent_at(directory, port, packet->source)};
}

/* An eviction by an agent that is no longer listed is stale: a snoop has already taken its data. */
static bool take_eviction(struct directory *directory, const struct packet *packet, uint32_t port) {
    struct cache *cache = directory->cache;
    uint64_t number = line_number(cache, packet);
    uint32_t agent = agent_at(directory, port, packet->source);
    bool for_cache = packet->data_bytes || (packet->flags & PACKET_REFRESHES);
    if (for_cache && (holders_of(directory, number) & only(agent))) {
        if (cache->untimed)
            absorb_victim(cache, packet);
        else if (!cache_accept(cache, packet, port))
            return false;
    }
    if (!(packet->flags & PACKET_HAS_COPY))
        set_state(directory, number, agent, LINE_INVALID);
    return true;
}

static bool receive_eviction(struct directory *directory, const struct packet *packet, uint32_t port) {
    struct cache *cache = directory->cache;
    if (!take_eviction(directory, packet, port))
        return false;
    struct packet *ack = cache_enqueue(cache, QUEUE_ANSWERS, packet, port, cache_edge(cache) + cache->miss_latency);
    ack->kind = PACKET_EVICT_ACK;
    ack->data_bytes = 0;
    ack->destination = packet->source;
    return true;
}

static void receive_response(struct directory *directory, const struct packet *packet) {
    size_t index = first_on(directory, line_number(directory->cache, packet));
    assert(index < directory->count);
    struct transaction *transaction = &directory->transactions[index];
    directory->cache->component.progress++;
    if (packet->kind == PACKET_UNBLOCK) {
        finish(directory, index);
        return;
    }
    take_ack(directory, transaction, packet);
    if (!--transaction->acks_due)
        conclude(directory, index, snoop_time(directory->cache, directory->cache->fill_latency));
}

/* Inlined, it would make every request to a cache with no directory save six registers. */
NEVER_INLINE bool directory_receive(struct directory *directory, const struct packet *packet, uint32_t port) {
    if (packet_channel(packet) == CHANNEL_RESPONSE) {
        receive_response(directory, packet);
        return true;
    }
    if (is_victim(packet))
        return receive_eviction(directory, packet, port);
    if (directory->count >= directory->cache->config.directory_transactions)
        return cache_refuse(directory->cache, packet);
    directory->cache->component.progress++;
    add(directory, transaction_for(directory, packet, port));
    return true;
}

static void snoop_now(struct directory *directory, struct transaction *transaction) {
    for (agent_set agents = agents_to_snoop(directory, transaction); agents;) {
        struct packet snoop;
        struct port *peer = directory->cache->uppers[next_snoop(directory, transaction, &agents, &snoop)].port.peer;
        peer->ops->functional(peer, &snoop);
        take_ack(directory, transaction, &snoop);
    }
    keep_supplied_data(directory, transaction);
}

void directory_perform(struct directory *directory, struct packet *packet, uint32_t port) {
    if (is_victim(packet)) {
        take_eviction(directory, packet, port);
        return;
    }
    struct transaction transaction = transaction_for(directory, packet, port);
    snoop_now(directory, &transaction);
    decide_sharing(directory, &transaction);
    if (!answer_directly(directory, &transaction, packet)) {
        *packet = transaction.packet;
        cache_perform(directory->cache, packet);
    }
    if (!is_store(&transaction.packet))
        set_state(directory, transaction.number, transaction.agent, packet->state);
}

void directory_recall(struct directory *directory, uint64_t number, const struct packet *origin) {
    struct transaction recall = {
        .packet = {.address = number << directory->cache->line_shift,
                   .id = origin->id,
                   .size = (uint16_t)directory->cache->config.line,
                   .core = origin->core,
                   .space = origin->space,
                   .kind = PACKET_INVALIDATE,
                   .cause = CAUSE_WRITEBACK},
        .number = number,
        .agent = NO_AGENT,
    };
    if (directory->cache->untimed)
        snoop_now(directory, &recall);
    else if (holders_of(directory, number) || first_on(directory, number) < directory->count)
        add(directory, recall);
}
