#include "core/oracle.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define LATER (UINT64_C(1) << 40)
enum { PORTS = 64, LINE = 64, WORD = 8, MOST_SETS = 1024 };

struct member {
    unsigned set, needless_waits;
    long distance;
};

/* What has become of a micro-op since its dispatch. */
struct flight {
    uint64_t issued, completed, committed, written, released;
    uint64_t not_before;  /* its replay */
    long predicted;       /* the store that its store set has it wait for */
    long passed;          /* a store that it overlaps, and was ready before */
    long request;         /* its access that the cache has not answered */
    unsigned set;         /* that a store was in */
    struct member member; /* as it was before a load's dispatch */
};

struct place {
    uint64_t fetched;
    long bundle; /* its first micro-op */
    bool starts_cycle;
};

struct user {
    uint64_t ports, until;
};

struct oracle {
    struct component component;
    struct event tick;
    struct port port;
    const struct core_config *config;
    struct micro *micros;
    struct flight *flights;
    struct place *places;
    long count, fetched, dispatched, committed, drained;
    long oldest; /* those before it hold no entry of any kind */
    uint64_t now, last_release, dispatch_from;
    struct user users[PORTS + 1];
    unsigned user_count;
    long *requests; /* micro-ops, in the order of their misses; those from `sent` on wait for the cache */
    size_t sent, request_count, request_capacity;
    struct member members[MOST_SETS];
    struct oracle_result result;
};

/* Ports. */

/* Finds the user a port, by moving others if need be. */
static bool seat(const struct oracle *oracle, unsigned user, int *seated, uint64_t *tried) {
    for (uint64_t left; (left = oracle->users[user].ports & ~*tried);) {
        unsigned port = (unsigned)__builtin_ctzll(left);
        *tried |= UINT64_C(1) << port;
        if (seated[port] == NOBODY || seat(oracle, (unsigned)seated[port], seated, tried)) {
            seated[port] = (int)user;
            return true;
        }
    }
    return false;
}

static bool take_port(struct oracle *oracle, const struct micro *micro) {
    int seated[PORTS];
    memset(seated, NOBODY, sizeof seated);
    oracle->users[oracle->user_count] = (struct user){micro->ports, oracle->now + micro->occupancy};
    for (unsigned user = 0; user <= oracle->user_count; user++)
        if (!seat(oracle, user, seated, &(uint64_t){0}))
            return false;
    oracle->user_count++;
    return true;
}

static void free_ports(struct oracle *oracle) {
    for (unsigned user = oracle->user_count; user--;)
        if (oracle->users[user].until <= oracle->now)
            oracle->users[user] = oracle->users[--oracle->user_count];
}

/* The data cache. */

static uint64_t start_of(const struct oracle *oracle, long index) {
    return oracle->micros[index].step->addresses[0];
}

static uint64_t end_of(const struct oracle *oracle, long index) {
    return start_of(oracle, index) + oracle->micros[index].step->code.operands[0].size;
}

static uint64_t pc_of(const struct oracle *oracle, long index) {
    return oracle->micros[index].step->code.pc;
}

static void finish_access(struct oracle *oracle, long index, uint64_t cycle) {
    if (oracle->micros[index].kind == MICRO_STORE)
        oracle->flights[index].written = cycle;
    else
        oracle->flights[index].completed = cycle + oracle->config->load_latency + oracle->micros[index].latency;
}

static enum packet_cause cause_of(const struct oracle *oracle, long index) {
    return oracle->micros[index].kind == MICRO_STORE ? CAUSE_STORE : CAUSE_LOAD;
}

static bool try_hit(struct oracle *oracle, long index) {
    struct port *cache = oracle->port.peer;
    uint64_t address = start_of(oracle, index);
    if (!cache->ops->try_hit(cache, address, address, pc_of(oracle, index), cause_of(oracle, index),
                             oracle->now * CYCLE))
        return false;
    finish_access(oracle, index, oracle->now + cache->hit_latency / CYCLE);
    return true;
}

static void send_requests(struct oracle *oracle) {
    for (; oracle->sent < oracle->request_count && !port_is_blocked(&oracle->port, CHANNEL_REQUEST); oracle->sent++) {
        long index = oracle->requests[oracle->sent];
        struct packet packet = {.kind = cause_of(oracle, index) == CAUSE_STORE ? PACKET_WRITE : PACKET_READ,
                                .cause = cause_of(oracle, index),
                                .address = start_of(oracle, index),
                                .size = (uint16_t)(end_of(oracle, index) - start_of(oracle, index)),
                                .tag = (uint32_t)oracle->sent};
        bool is_squashed = oracle->flights[index].request != (long)oracle->sent;
        if (!is_squashed && !try_hit(oracle, index) && !port_send(&oracle->port, &packet))
            return;
    }
}

static void access_cache(struct oracle *oracle, long index) {
    if (try_hit(oracle, index))
        return;
    oracle->flights[index].request = (long)oracle->request_count;
    APPEND(oracle->requests, oracle->request_count, oracle->request_capacity) = index;
    send_requests(oracle);
}

static bool receive(struct port *port, const struct packet *packet) {
    struct oracle *oracle = (struct oracle *)port->owner;
    long index = oracle->requests[packet->tag];
    if (oracle->flights[index].request == packet->tag)
        finish_access(oracle, index, component_cycle(port->owner));
    return true;
}

/* Each cycle tries again anyway. */
static void retry(struct port *port, enum channel channel) {
    (void)port, (void)channel;
}

/* The order of loads and stores. */

/* The youngest older store in the queue that shares an aligned piece of that size with the load. */
static long find_store(const struct oracle *oracle, long load, unsigned piece) {
    for (long store = load - 1; store >= oracle->oldest; store--)
        if (oracle->micros[store].kind == MICRO_STORE && oracle->flights[store].released > oracle->now &&
            start_of(oracle, store) / piece <= (end_of(oracle, load) - 1) / piece &&
            start_of(oracle, load) / piece <= (end_of(oracle, store) - 1) / piece)
            return store;
    return NOBODY;
}

static bool is_addressed(const struct oracle *oracle, long store) {
    return store == NOBODY || oracle->flights[store].issued < oracle->now;
}

static struct member *member_of(struct oracle *oracle, long index) {
    return &oracle->members[pc_of(oracle, index) / 4 % oracle->config->store_sets];
}

static void predict(struct oracle *oracle, long index) {
    struct flight *flight = &oracle->flights[index];
    struct member *member = member_of(oracle, index);
    flight->member = *member;
    for (long older = oracle->oldest; older < index && member->set; older++)
        if (oracle->flights[older].set == member->set)
            flight->predicted = older;
    if (oracle->micros[index].kind == MICRO_STORE) {
        flight->set = member->set;
    } else if (!is_addressed(oracle, flight->predicted)) {
        long store = find_store(oracle, index, WORD), distance = 0;
        for (long older = store; store != NOBODY && older < index; older++)
            distance += oracle->micros[older].kind == MICRO_STORE;
        if (distance && distance == member->distance && oracle->config->store_set_patience && store < flight->predicted)
            flight->predicted = store;
        member->distance = distance ? distance : member->distance;
        member->needless_waits = is_addressed(oracle, store) ? member->needless_waits + 1 : 0;
        if (oracle->config->store_set_patience && member->needless_waits >= oracle->config->store_set_patience)
            *member = (struct member){0};
    }
}

static long slots_between(const struct oracle *oracle, long first, long end) {
    long slots = 0;
    while (first < end)
        slots += oracle->micros[first++].slots;
    return slots;
}

static bool queue_is_full(const struct oracle *oracle, long next) {
    return oracle->places[next].bundle == next &&
           slots_between(oracle, oracle->places[oracle->dispatched].bundle, next) >= (long)oracle->config->fetch_queue;
}

/* What follows the load goes back to the fetch queue, or is fetched again if it does not fit. */
static void squash_after(struct oracle *oracle, long load, long store) {
    const struct core_config *config = oracle->config;
    for (; oracle->dispatched > load + 1; oracle->dispatched--) {
        long index = oracle->dispatched - 1;
        if (oracle->micros[index].kind == MICRO_LOAD && oracle->flights[index].member.set)
            *member_of(oracle, index) = oracle->flights[index].member;
        oracle->flights[index].completed = LATER;
        oracle->flights[index].request = NOBODY;
    }
    long kept = load + 1;
    while (kept < oracle->fetched && !oracle->micros[kept - 1].redirects && !queue_is_full(oracle, kept))
        kept++;
    oracle->fetched = kept;
    oracle->flights[load].not_before = oracle->now + config->forward_delay + config->violation_penalty;
    oracle->dispatch_from = max_u64(oracle->dispatch_from, oracle->flights[load].not_before - 1);

    struct member *first = member_of(oracle, load), *second = member_of(oracle, store);
    unsigned set = !first->set || (second->set && second->set < first->set) ? second->set : first->set;
    *first = *second = (struct member){.set = set ? set : (unsigned)(first - oracle->members) + 1};
    oracle->result.violations++;
}

static bool is_done(const struct oracle *oracle, long producer, uint64_t cycles_ago) {
    return producer == NOBODY || oracle->flights[producer].completed + cycles_ago <= oracle->now;
}

/* Whether older stores let the load issue now, and whether one supplies it. */
static bool may_load(struct oracle *oracle, long load, bool *forwarded) {
    const struct core_config *config = oracle->config;
    struct flight *flight = &oracle->flights[load];
    long store = find_store(oracle, load, 1);
    if (store == NOBODY)
        return true;
    const struct flight *other = &oracle->flights[store];
    if (other->issued == LATER && config->disambiguation == DISAMBIGUATE_STORE_SETS)
        flight->passed = store;
    if (other->issued + config->forward_delay > oracle->now)
        return false;
    *forwarded = start_of(oracle, store) <= start_of(oracle, load) && end_of(oracle, load) <= end_of(oracle, store);
    return *forwarded ? is_done(oracle, oracle->micros[store].data, config->forward_delay)
                      : other->written <= oracle->now;
}

/* The stages. */

static void drain(struct oracle *oracle) {
    for (unsigned n = 0; n < oracle->config->store_ports && oracle->drained < oracle->committed; oracle->drained++) {
        if (oracle->micros[oracle->drained].kind == MICRO_STORE) {
            access_cache(oracle, oracle->drained);
            n++;
        }
    }
    for (long i = oracle->oldest; i < oracle->drained; i++) {
        struct flight *flight = &oracle->flights[i];
        if (oracle->micros[i].kind != MICRO_STORE || flight->released != LATER)
            continue;
        if (flight->written == LATER)
            break;
        flight->released = oracle->last_release = max_u64(oracle->last_release, flight->written);
    }
}

static void commit(struct oracle *oracle) {
    for (unsigned n = 0; n < oracle->config->commit_width && oracle->committed < oracle->dispatched &&
                         is_done(oracle, oracle->committed, oracle->config->commit_latency);
         n += oracle->micros[oracle->committed++].slots)
        oracle->result.cycles = oracle->flights[oracle->committed].committed = oracle->now;
}

/* `last_store` is when the youngest older store issued. */
static bool is_ready(const struct oracle *oracle, long index, uint64_t last_store) {
    const struct micro *micro = &oracle->micros[index];
    const struct flight *flight = &oracle->flights[index];
    bool conservative = oracle->config->disambiguation == DISAMBIGUATE_CONSERVATIVE;
    if (!is_done(oracle, micro->producers[0], 0) || !is_done(oracle, micro->producers[1], 0))
        return false;
    if (micro->kind == MICRO_STORE && (conservative || oracle->config->ordered_stores))
        return last_store <= oracle->now;
    if (micro->kind == MICRO_LOAD && conservative)
        return last_store < oracle->now;
    return is_addressed(oracle, flight->predicted) && flight->not_before <= oracle->now;
}

static void issue(struct oracle *oracle) {
    uint64_t started = 0, last_store = 0;
    for (long i = oracle->committed; i < oracle->dispatched; i++) {
        const struct micro *micro = &oracle->micros[i];
        struct flight *flight = &oracle->flights[i];
        bool forwarded = false;
        if (flight->passed != NOBODY && oracle->flights[flight->passed].issued == oracle->now)
            squash_after(oracle, i, flight->passed);
        if (flight->issued == LATER && is_ready(oracle, i, last_store) &&
            (micro->kind != MICRO_LOAD || may_load(oracle, i, &forwarded)) &&
            started + micro->is_queued <= oracle->config->issue_width && (!micro->ports || take_port(oracle, micro))) {
            flight->issued = oracle->now;
            started += micro->is_queued;
            oracle->result.forwarded_loads += forwarded;
            if (micro->kind != MICRO_LOAD || forwarded)
                flight->completed = oracle->now + micro->latency + (forwarded ? oracle->config->forward_latency : 0);
            else
                access_cache(oracle, i);
        }
        last_store = micro->kind == MICRO_STORE ? flight->issued : last_store;
    }
}

static bool is_held(const struct oracle *oracle, uint64_t freed) {
    return freed + oracle->config->release_latency > oracle->now;
}

static bool is_in_store_queue(const struct oracle *oracle, long index) {
    return oracle->micros[index].kind == MICRO_STORE && is_held(oracle, oracle->flights[index].released);
}

/* With the next micro-op counted in. */
static bool has_room(struct oracle *oracle) {
    const struct core_config *config = oracle->config;
    uint64_t rob = 0, waiting = 0, loads = 0, stores = 0, registers = config->architectural_registers;
    while (!is_held(oracle, oracle->flights[oracle->oldest].committed) && !is_in_store_queue(oracle, oracle->oldest))
        oracle->oldest++;
    for (long i = oracle->oldest; i <= oracle->dispatched; i++) {
        const struct micro *micro = &oracle->micros[i];
        const struct flight *flight = &oracle->flights[i];
        bool held = is_held(oracle, flight->committed);
        rob += held ? micro->slots : 0;
        registers += held ? micro->registers : 0;
        loads += held && micro->kind == MICRO_LOAD;
        waiting += flight->issued == LATER && micro->is_queued;
        stores += is_in_store_queue(oracle, i);
    }
    return rob <= config->rob && waiting <= config->issue_queue && loads <= config->load_queue &&
           stores <= config->store_queue && registers <= config->int_registers;
}

static void dispatch(struct oracle *oracle) {
    for (unsigned n = 0; n < oracle->config->dispatch_width && oracle->dispatched < oracle->fetched;
         n += oracle->micros[oracle->dispatched++].slots) {
        long index = oracle->dispatched;
        oracle->flights[index] = (struct flight){
            LATER, LATER, LATER, LATER, LATER, .predicted = NOBODY, .passed = NOBODY, .request = NOBODY};
        if (max_u64(oracle->places[index].fetched + 1 + oracle->config->decode_latency, oracle->dispatch_from) >
                oracle->now ||
            !has_room(oracle))
            return;
        if (oracle->micros[index].kind != MICRO_COMPUTE)
            predict(oracle, index);
    }
}

/* A bundle ends with its fetch cycle or its line. The fetch queue takes and frees whole bundles. */
static void cut_bundles(struct oracle *oracle) {
    uint64_t width = min_u64(oracle->config->fetch_width, oracle->config->fetch_queue), in_cycle = 0;
    for (long i = 0; i < oracle->count; in_cycle += oracle->micros[i++].slots) {
        struct place *place = &oracle->places[i];
        place->starts_cycle =
            !i || in_cycle == width || oracle->micros[i - 1].is_taken || oracle->micros[i - 1].redirects;
        in_cycle = place->starts_cycle ? 0 : in_cycle;
        place->bundle =
            place->starts_cycle || pc_of(oracle, i) / LINE != pc_of(oracle, i - 1) / LINE ? i : place[-1].bundle;
    }
}

static void fetch(struct oracle *oracle) {
    for (unsigned n = 0; oracle->fetched < oracle->count; n++) {
        long index = oracle->fetched;
        if (index && oracle->micros[index - 1].redirects &&
            (index > oracle->dispatched || !is_done(oracle, index - 1, oracle->config->mispredict_penalty)))
            return;
        if (queue_is_full(oracle, index) || (n && oracle->places[index].starts_cycle))
            return;
        oracle->places[oracle->fetched++].fetched = oracle->now;
    }
}

static void run_cycle(struct component *component, struct event *event) {
    struct oracle *oracle = (struct oracle *)component;
    free_ports(oracle);
    send_requests(oracle);
    drain(oracle);
    commit(oracle);
    issue(oracle);
    dispatch(oracle);
    fetch(oracle);
    if (oracle->committed < oracle->count)
        event_schedule(event, ++oracle->now * CYCLE);
}

struct oracle_result oracle_run(const struct rig *rig) {
    static const struct component_ops ops = {.fire = run_cycle};
    static const struct port_ops port_ops = {.receive = receive, .retry = retry};
    struct simulation *simulation = mock_simulation();
    struct placement placement = mock_placement(simulation, "oracle");
    struct oracle *oracle = component_create(&placement, &ops, sizeof *oracle);
    oracle->config = &rig->config;
    oracle->micros = oracle_decode(rig, &oracle->count);
    oracle->flights = allocate((size_t)oracle->count, sizeof *oracle->flights);
    oracle->places = allocate((size_t)oracle->count, sizeof *oracle->places);
    cut_bundles(oracle);
    port_init(&oracle->port, &oracle->component, &port_ops, 0);
    rig_connect_data(rig, simulation, &oracle->port);
    event_init(&oracle->tick, &oracle->component, 0, PRIORITY_CPU_TICK);
    event_schedule(&oracle->tick, 0);
    mock_run(simulation);

    struct oracle_result result = oracle->result;
    result.slots = (uint64_t)slots_between(oracle, 0, oracle->count);
    free(oracle->micros);
    free(oracle->flights);
    free(oracle->places);
    free(oracle->requests);
    simulation_destroy(simulation);
    return result;
}
