#include "record/process/spin.h"

#include <string.h>

enum { SHORTEST_LAP = 12, LONGEST_LAP = 96, FIRST_INTERVAL = 24, LAST_INTERVAL = 4096 }; /* instructions */
enum { FIRST_PAUSE = 1000, LAST_PAUSE = 64000 };                                         /* nanoseconds */

static void start_lap_here(struct spin *spin, const struct hart *hart, uint64_t lap_limit) {
    spin->probing = true;
    spin->in_second_lap = false;
    spin->pc = hart->pc;
    spin->lap_start = hart->retired;
    spin->lap_limit = lap_limit;
    memcpy(spin->reg, hart->reg, sizeof spin->reg);
    for (size_t i = 0; i < COUNT_OF(spin->laps); i++)
        spin->laps[i].count = spin->laps[i].loads = 0;
}

uint64_t spin_budget(struct spin *spin, const struct hart *hart) {
    if (!spin->probing && hart->retired >= spin->next_probe)
        start_lap_here(spin, hart, spin->pause ? spin->lap_limit : SHORTEST_LAP);
    return spin->probing ? 1 : spin->next_probe - hart->retired;
}

void spin_note_progress(struct spin *spin, const struct hart *hart) {
    spin->probing = false;
    spin->pause = 0;
    spin->interval = min_u64(max_u64(2 * spin->interval, FIRST_INTERVAL), LAST_INTERVAL);
    spin->next_probe = hart->retired + spin->interval;
}

void spin_expect(struct spin *spin, const struct hart *hart) {
    spin->interval = 0;
    spin->next_probe = min_u64(spin->next_probe, hart->retired + FIRST_INTERVAL);
}

static uint64_t value_at(struct memory *memory, const struct spin_access *access) {
    uint64_t value = 0;
    memory_read(memory, access->address, &value, access->size);
    return value;
}

static bool add_accesses(struct spin_lap *lap, const struct block *block, const uint64_t *addresses) {
    if (lap->count + block->address_count > SPIN_MAX_ACCESSES)
        return false;
    for (const struct instruction *instruction = block->code; instruction < block->code + block->length;
         instruction++) {
        if (instruction->operand_count) {
            lap->accesses[lap->count++] = (struct spin_access){*addresses++, instruction->operands->size, 0};
            lap->loads |= access_loads(instruction->operands->kind);
        }
    }
    return true;
}

/* Coming back to the pc is not enough, as that may be an inner loop. */
static bool is_lap_over(const struct spin *spin, const struct hart *hart, const struct spin_lap *lap) {
    if (hart->pc != spin->pc || !lap->loads)
        return false;
    unsigned changed_registers = 0;
    for (size_t i = 0; i < RV_REGISTER_COUNT && changed_registers <= 1; i++)
        changed_registers += spin->reg[i] != hart->reg[i];
    return changed_registers <= 1;
}

static bool are_alike(const struct spin_lap *first, const struct spin_lap *second) {
    return first->count == second->count &&
           memcmp(first->accesses, second->accesses, first->count * sizeof *first->accesses) == 0;
}

static uint64_t finish_lap(struct spin *spin, const struct hart *hart, struct memory *memory, struct spin_lap *lap) {
    for (size_t i = 0; i < lap->count; i++)
        lap->accesses[i].value = value_at(memory, &lap->accesses[i]);
    if (!spin->in_second_lap) {
        spin->in_second_lap = true;
        spin->lap_start = hart->retired;
        memcpy(spin->reg, hart->reg, sizeof spin->reg);
    } else if (are_alike(&spin->laps[0], lap)) {
        spin->probing = false;
        spin->pause = min_u64(max_u64(2 * spin->pause, FIRST_PAUSE), LAST_PAUSE);
    } else {
        spin_note_progress(spin, hart);
    }
    return spin->probing ? 0 : spin->pause;
}

uint64_t spin_observe(struct spin *spin, const struct hart *hart, struct memory *memory, const struct block *block,
                      const uint64_t *addresses) {
    struct spin_lap *lap = &spin->laps[spin->in_second_lap];
    if (hart->retired - spin->lap_start <= spin->lap_limit && add_accesses(lap, block, addresses))
        return is_lap_over(spin, hart, lap) ? finish_lap(spin, hart, memory, lap) : 0;
    /* The lap may have begun before the loop, or the loop may be longer. */
    if (spin->lap_limit < LONGEST_LAP)
        start_lap_here(spin, hart, 2 * spin->lap_limit);
    else
        spin_note_progress(spin, hart);
    return 0;
}

bool spin_is_over(const struct spin *spin, struct memory *memory, uint64_t *address) {
    const struct spin_lap *lap = &spin->laps[1];
    for (size_t i = 0; i < lap->count; i++) {
        *address = lap->accesses[i].address;
        if (value_at(memory, &lap->accesses[i]) != lap->accesses[i].value)
            return true;
    }
    return false;
}
