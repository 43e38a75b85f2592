/* TAGE's statistical corrector (Seznec, MICRO 2011). It reverses a prediction that has often been wrong in like
 * circumstances. Each of its tables is indexed by the address, TAGE's prediction and a history: global in the first
 * few, then local. */
#pragma once

#include "cpu/frontend/branch/counter.h"

#include <stdlib.h>

enum {
    CORRECTOR_TABLES = 7,
    CORRECTOR_GLOBAL_TABLES = 5,
    CORRECTOR_INDEX_BITS = 9,
    CORRECTOR_MOST_WEIGHT = 31,
    CORRECTOR_FIRST_THRESHOLD = 24,
    CORRECTOR_PATIENCE = 32,
    CORRECTOR_LOCAL_HISTORIES = 256,
};

struct corrector {
    int sum; /* of the latest prediction */
    struct adaptive_threshold threshold;
    uint32_t global_history;
    uint16_t local_histories[CORRECTOR_LOCAL_HISTORIES];
    int8_t weights[2][CORRECTOR_TABLES][1 << CORRECTOR_INDEX_BITS];
};

static inline void corrector_init(struct corrector *corrector) {
    corrector->threshold.value = CORRECTOR_FIRST_THRESHOLD;
}

static ALWAYS_INLINE uint32_t corrector_index(int table, uint32_t address, uint32_t global, uint32_t local) {
    static const uint8_t lengths[CORRECTOR_TABLES] = {0, 6, 10, 17, 31, 6, 12};
    uint32_t history = table < CORRECTOR_GLOBAL_TABLES ? global : local;
    /* The shifted multiplier pushes older outcomes out of the word. */
    uint32_t multiplier = (uint32_t)(UINT64_C(0x2c9277b5) << (32 - lengths[table]));
    return (address * UINT32_C(0x9e3779b1) ^ history * multiplier) >> (32 - CORRECTOR_INDEX_BITS);
}

/* `vote` is TAGE's counter, centred on 0. */
static ALWAYS_INLINE bool corrector_predict(struct corrector *corrector, uint64_t address, int vote) {
    uint32_t global = corrector->global_history,
             local = corrector->local_histories[address % CORRECTOR_LOCAL_HISTORIES];
    int8_t(*weights)[1 << CORRECTOR_INDEX_BITS] = corrector->weights[vote > 0];
    int sum = 0;
#pragma GCC unroll 8
    for (int table = 0; table < CORRECTOR_TABLES; table++)
        sum += weights[table][corrector_index(table, address, global, local)];
    corrector->sum = sum = 8 * vote + 2 * sum + CORRECTOR_TABLES; /* a weight W stands for 2W + 1 */
    if (LIKELY((sum ^ vote) >= 0))
        return vote > 0;
    return abs(sum) >= corrector->threshold.value / 4 ? sum >= 0 : vote > 0;
}

/* Whether the latest sum was right, and too large to need training. */
static inline bool corrector_is_content(const struct corrector *corrector, bool taken) {
    return (2 * taken - 1) * corrector->sum >= corrector->threshold.value;
}

static inline void corrector_train(struct corrector *corrector, uint64_t address, bool tage_says, bool taken) {
    uint32_t global = corrector->global_history,
             local = corrector->local_histories[address % CORRECTOR_LOCAL_HISTORIES];
    int8_t(*weights)[1 << CORRECTOR_INDEX_BITS] = corrector->weights[tage_says];
#pragma GCC unroll 8
    for (int table = 0; table < CORRECTOR_TABLES; table++)
        signed_step(&weights[table][corrector_index(table, address, global, local)], taken, CORRECTOR_MOST_WEIGHT);
    threshold_adapt(&corrector->threshold, (corrector->sum >= 0) != taken, CORRECTOR_PATIENCE);
}

static inline void corrector_note_outcome(struct corrector *corrector, uint64_t address, bool taken) {
    uint16_t *local = &corrector->local_histories[address % CORRECTOR_LOCAL_HISTORIES];
    *local = 2 * *local + taken;
    corrector->global_history = 2 * corrector->global_history + taken;
}
