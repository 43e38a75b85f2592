#include "qemu/spin.h"

#include "base/util.h"
#include "qemu/guest.h"
#include "record/qemu/protocol.h"

#include <string.h>

/* All in instructions. */
enum { SHORTEST_LAP = 12, LONGEST_LAP = 96, FIRST_INTERVAL = 24, LAST_INTERVAL = 4096 };
enum { FIRST_PAUSE = 1000, LAST_PAUSE = 64000 };

static size_t register_count(void) {
    return guest.is_x86 ? 16 : SPIN_MAX_REGISTERS;
}

static void start_lap(struct spin *spin, const struct step *step, uint64_t clock, bool is_second) {
    spin->probing = true;
    spin->in_second_lap = is_second;
    spin->first_translation = step->number;
    spin->lap_start = clock;
    spin->laps[is_second].count = spin->laps[is_second].loads = 0;
    memcpy(spin->registers, step->registers, register_count() * sizeof *spin->registers);
}

void spin_note_progress(struct spin *spin, uint64_t clock) {
    spin->probing = false;
    spin->pause = 0;
    spin->interval = min_u64(max_u64(2 * spin->interval, FIRST_INTERVAL), LAST_INTERVAL);
    spin->next_probe = clock + spin->interval;
}

void spin_expect(struct spin *spin, uint64_t clock) {
    spin->interval = 0;
    spin->next_probe = min_u64(spin->next_probe, clock + FIRST_INTERVAL);
}

static uint64_t value_of(uint64_t word) {
    uint64_t value = 0;
    if (word >> WORD_ACCESS_SHIFT)
        memcpy(&value, guest_pointer(word_address(word)), min_u64(word_size(word), sizeof value));
    return value;
}

static bool add_words(struct lap *lap, const uint64_t *word, const uint64_t *end) {
    if (lap->count + (size_t)(end - word) > SPIN_MAX_WORDS)
        return false;
    for (; word < end; word++) {
        lap->words[lap->count++] = (struct lap_word){*word, value_of(*word)};
        lap->loads |= *word >> WORD_ACCESS_SHIFT && !(*word >> WORD_STORE_SHIFT & 1);
    }
    return true;
}

static unsigned changed_registers(const struct spin *spin, const struct step *step) {
    unsigned count = 0;
    for (size_t i = 0; i < register_count(); i++)
        count += spin->registers[i] != step->registers[i];
    return count;
}

static bool are_alike(const struct lap *first, const struct lap *second) {
    return first->count == second->count &&
           memcmp(first->words, second->words, first->count * sizeof *first->words) == 0;
}

static uint64_t finish_lap(struct spin *spin, const struct step *step, uint64_t clock) {
    if (!spin->in_second_lap) {
        start_lap(spin, step, clock, true);
        return 0;
    }
    if (!are_alike(&spin->laps[0], &spin->laps[1])) {
        spin_note_progress(spin, clock);
        return 0;
    }
    spin->counts = changed_registers(spin, step);
    start_lap(spin, step, clock, false);
    return spin->pause = min_u64(max_u64(2 * spin->pause, FIRST_PAUSE), LAST_PAUSE);
}

uint64_t spin_observe(struct spin *spin, const struct step *step, const uint64_t *end, uint64_t clock) {
    struct lap *lap = &spin->laps[spin->in_second_lap];
    bool fits = spin->probing && clock - spin->lap_start <= spin->lap_limit && add_words(lap, spin->unread, end);
    if (step->computes || (spin->probing && !fits && spin->lap_limit >= LONGEST_LAP)) {
        spin_note_progress(spin, clock);
    } else if (!fits) { /* the lap may have begun before the loop, or the loop may be longer */
        spin->lap_limit = spin->probing ? 2 * spin->lap_limit : SHORTEST_LAP;
        start_lap(spin, step, clock, false);
    } else if (step->number == spin->first_translation && (lap->loads || step->synchronises) &&
               changed_registers(spin, step) <= 1) {
        return finish_lap(spin, step, clock);
    }
    return 0;
}

uint64_t spin_changed_address(const struct spin *spin) {
    const struct lap *lap = &spin->laps[1];
    for (size_t i = 0; i < lap->count; i++)
        if (value_of(lap->words[i].word) != lap->words[i].value)
            return word_address(lap->words[i].word);
    return 0;
}
