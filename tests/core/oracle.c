#include "core/oracle.h"

#include "base/memory.h"

#include <stdlib.h>

#define LATER (UINT64_C(1) << 40)
enum { NONE = -1, MOST_UNITS = 64 };
enum unit { UNIT_ALU, UNIT_MULTIPLY, UNIT_FP_ADD, UNIT_LOAD, UNIT_STORE, UNIT_KINDS };

struct flight {
    uint64_t fetched, dispatched, issued, completed, committed, written, released;
    long producers[2], store;
    long bundle; /* the first instruction of its own */
    bool starts_cycle;
};

struct oracle {
    const struct rig *rig;
    const struct core_config *config;
    struct flight *flights;
    uint64_t now, busy_until[UNIT_KINDS][MOST_UNITS];
    long fetched, dispatched, committed, drained;
    uint64_t last_release;
};

static const struct instruction *code_of(const struct oracle *oracle, long index) {
    return &oracle->rig->steps[index].code;
}

static enum unit unit_of(const struct instruction *code) {
    if (code->operand_count)
        return code->operands[0].kind == ACCESS_LOAD ? UNIT_LOAD : UNIT_STORE;
    return code->op == OP_ALU ? UNIT_ALU : code->op == OP_FP_ADD ? UNIT_FP_ADD : UNIT_MULTIPLY;
}

static uint64_t start_of(const struct oracle *oracle, long index) {
    return oracle->rig->steps[index].addresses[0];
}

static uint64_t end_of(const struct oracle *oracle, long index) {
    return start_of(oracle, index) + code_of(oracle, index)->operands[0].size;
}

static uint64_t memory_cycles(const struct oracle *oracle, long index) {
    return start_of(oracle, index) < MISSING ? HIT_CYCLES : MISS_CYCLES;
}

static bool is_covered(const struct oracle *oracle, long load) {
    long store = oracle->flights[load].store;
    return store != NONE && start_of(oracle, store) <= start_of(oracle, load) &&
           end_of(oracle, load) <= end_of(oracle, store);
}

static void commit(struct oracle *oracle) {
    for (unsigned n = 0; n < oracle->config->commit_width && oracle->committed < oracle->dispatched; n++) {
        struct flight *flight = &oracle->flights[oracle->committed];
        if (flight->completed + oracle->config->commit_latency > oracle->now)
            return;
        flight->committed = oracle->now;
        oracle->committed++;
    }
}

static void drain(struct oracle *oracle) {
    for (unsigned n = 0; n < oracle->config->store_ports && oracle->drained < oracle->committed; oracle->drained++) {
        struct flight *flight = &oracle->flights[oracle->drained];
        if (unit_of(code_of(oracle, oracle->drained)) != UNIT_STORE)
            continue;
        flight->written = oracle->now + memory_cycles(oracle, oracle->drained);
        flight->released = oracle->last_release = max_u64(oracle->last_release, flight->written);
        n++;
    }
}

static bool is_ready(const struct oracle *oracle, long index) {
    const struct flight *flight = &oracle->flights[index];
    for (unsigned i = 0; i < 2; i++)
        if (flight->producers[i] != NONE && oracle->flights[flight->producers[i]].completed > oracle->now)
            return false;
    if (flight->store == NONE)
        return true;
    const struct flight *store = &oracle->flights[flight->store];
    return (is_covered(oracle, index) ? store->issued + oracle->config->forward_delay : store->written) <= oracle->now;
}

static uint64_t latency_of(const struct oracle *oracle, long index) {
    const struct core_config *config = oracle->config;
    switch (unit_of(code_of(oracle, index))) {
    case UNIT_ALU: return config->alu_latency;
    case UNIT_MULTIPLY:
        return code_of(oracle, index)->op == OP_DIVIDE ? config->divide_latency : config->multiply_latency;
    case UNIT_FP_ADD: return config->fp_add_latency;
    case UNIT_LOAD:
        return is_covered(oracle, index) ? config->forward_latency
                                         : memory_cycles(oracle, index) + config->load_latency;
    default: return 1;
    }
}

static bool take_unit(struct oracle *oracle, long index) {
    const struct core_config *config = oracle->config;
    const uint64_t counts[] = {config->alus, config->multipliers, config->fp_adders, config->load_ports,
                               config->store_ports};
    enum unit unit = unit_of(code_of(oracle, index));
    for (uint64_t i = 0; i < counts[unit]; i++) {
        if (oracle->busy_until[unit][i] <= oracle->now) {
            oracle->busy_until[unit][i] =
                oracle->now + (code_of(oracle, index)->op == OP_DIVIDE ? config->divide_latency : 1);
            return true;
        }
    }
    return false;
}

static void issue(struct oracle *oracle) {
    unsigned started = 0;
    for (long i = oracle->committed; i < oracle->dispatched && started < oracle->config->issue_width; i++) {
        struct flight *flight = &oracle->flights[i];
        if (flight->issued == LATER && is_ready(oracle, i) && take_unit(oracle, i)) {
            flight->issued = oracle->now;
            flight->completed = oracle->now + latency_of(oracle, i);
            started++;
        }
    }
}

/* Far enough back for every entry that may still be held. */
static long horizon_of(const struct oracle *oracle) {
    long back = 2 * (long)oracle->config->rob + 40 * (long)oracle->config->store_queue;
    return oracle->dispatched > back ? oracle->dispatched - back : 0;
}

static bool has_room(const struct oracle *oracle) {
    const struct core_config *config = oracle->config;
    uint64_t rob = 0, waiting = 0, loads = 0, stores = 0, registers = config->architectural_registers;
    for (long i = horizon_of(oracle); i <= oracle->dispatched; i++) {
        const struct flight *flight = &oracle->flights[i];
        bool held = flight->committed + config->release_latency > oracle->now;
        rob += held;
        waiting += flight->issued == LATER;
        loads += held && unit_of(code_of(oracle, i)) == UNIT_LOAD;
        registers += held && code_of(oracle, i)->destination_count;
        stores += unit_of(code_of(oracle, i)) == UNIT_STORE && flight->released + config->release_latency > oracle->now;
    }
    return rob <= config->rob && waiting <= config->issue_queue && loads <= config->load_queue &&
           stores <= config->store_queue && registers <= config->int_registers;
}

static void find_producers(struct oracle *oracle, long index) {
    struct flight *flight = &oracle->flights[index];
    const struct instruction *code = code_of(oracle, index);
    for (long older = horizon_of(oracle); older < index; older++) {
        const struct instruction *other = code_of(oracle, older);
        for (unsigned i = 0; i < code->source_count; i++)
            if (other->destinations[0] == code->sources[i])
                flight->producers[i] = older;
        if (unit_of(code) == UNIT_LOAD && unit_of(other) == UNIT_STORE &&
            oracle->flights[older].released > oracle->now && start_of(oracle, older) < end_of(oracle, index) &&
            start_of(oracle, index) < end_of(oracle, older))
            flight->store = older;
    }
}

static void dispatch(struct oracle *oracle) {
    for (unsigned n = 0; n < oracle->config->dispatch_width && oracle->dispatched < oracle->fetched; n++) {
        if (oracle->flights[oracle->dispatched].fetched + 1 + oracle->config->decode_latency > oracle->now ||
            !has_room(oracle))
            return;
        find_producers(oracle, oracle->dispatched);
        oracle->flights[oracle->dispatched++].dispatched = oracle->now;
    }
}

/* A bundle ends with its fetch cycle or its line. The fetch queue takes and frees whole bundles. */
static void cut_bundles(struct oracle *oracle) {
    const struct rig *rig = oracle->rig;
    uint64_t width = min_u64(oracle->config->fetch_width, oracle->config->fetch_queue), in_cycle = 0;
    for (size_t i = 0; i < rig->count; i++, in_cycle++) {
        struct flight *flight = &oracle->flights[i];
        flight->starts_cycle = !i || in_cycle == width || rig->steps[i - 1].taken || rig->retired[i - 1].mispredicted;
        in_cycle = flight->starts_cycle ? 0 : in_cycle;
        bool starts = flight->starts_cycle || rig->steps[i].code.pc / 64 != rig->steps[i - 1].code.pc / 64;
        flight->bundle = starts ? (long)i : flight[-1].bundle;
    }
}

static void fetch(struct oracle *oracle) {
    const struct core_config *config = oracle->config;
    for (unsigned n = 0; oracle->fetched < (long)oracle->rig->count; n++) {
        long last = oracle->fetched - 1;
        struct flight *flight = &oracle->flights[oracle->fetched];
        if (last >= 0 && oracle->rig->retired[last].mispredicted &&
            oracle->flights[last].completed + config->mispredict_penalty > oracle->now)
            return;
        long queued = oracle->fetched - oracle->flights[oracle->dispatched].bundle;
        if (flight->bundle == oracle->fetched && (queued >= (long)config->fetch_queue || (n && flight->starts_cycle)))
            return;
        flight->fetched = oracle->now;
        oracle->fetched++;
    }
}

uint64_t oracle_cycles(const struct rig *rig) {
    struct oracle oracle = {
        .rig = rig, .config = &rig->config, .flights = allocate(rig->count, sizeof *oracle.flights)};
    for (size_t i = 0; i < rig->count; i++)
        oracle.flights[i] =
            (struct flight){LATER, LATER, LATER, LATER, LATER, LATER, LATER, {NONE, NONE}, NONE, 0, false};
    cut_bundles(&oracle);
    for (; oracle.committed < (long)rig->count; oracle.now++) {
        drain(&oracle);
        commit(&oracle);
        issue(&oracle);
        dispatch(&oracle);
        fetch(&oracle);
    }
    free(oracle.flights);
    return oracle.now - 1;
}
