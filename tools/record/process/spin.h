/* Finds a thread that is only waiting for memory to change, so that its spinning need not be recorded.
 *
 * Now and then a probe follows the thread for two laps of a short loop. It is spinning if both laps load, touch the
 * same addresses and leave the same values there, and at most one register, a count of tries, has changed. A wrong
 * verdict only delays the thread: any schedule is a valid one. A zeroed spin is ready. */
#pragma once

#include "record/hart/hart.h"

enum { SPIN_MAX_ACCESSES = 24 };

struct spin_lap {
    struct spin_access {
        uint64_t address, size, value;
    } accesses[SPIN_MAX_ACCESSES];
    size_t count;
    bool loads;
};

struct spin {
    uint64_t next_probe, interval; /* in retired instructions */
    uint64_t pause;                /* nanoseconds that the thread was last held for */
    bool probing, in_second_lap;
    uint64_t pc, lap_start, lap_limit;
    struct spin_lap laps[2];
    uint64_t reg[RV_REGISTER_COUNT]; /* at the start of the lap */
};

/* How many instructions may run before the next call. It is 1 during a probe, which must see every block. */
uint64_t spin_budget(struct spin *spin, const struct hart *hart);
/* Shows a probe the block that just ran. If the thread is spinning, returns how long to hold it; otherwise 0. */
uint64_t spin_observe(struct spin *spin, const struct hart *hart, struct memory *memory, const struct block *block,
                      const uint64_t *addresses);
/* The thread has synchronised, and may be about to wait: probe soon. */
void spin_expect(struct spin *spin, const struct hart *hart);
/* The thread has done something that matters, so any probe ends. */
void spin_note_progress(struct spin *spin, const struct hart *hart);
/* Whether a value that the held thread was reading has changed, and if so its address. */
bool spin_is_over(const struct spin *spin, struct memory *memory, uint64_t *address);
