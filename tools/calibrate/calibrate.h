/* Measures a subject's figures, and adjusts a machine until it has the same. */
#pragma once

#include "calibrate/draft.h"
#include "calibrate/figures.h"

#include <signal.h>

enum verdict {
    VERDICT_SET,
    VERDICT_AGREES,       /* the machine already had this figure */
    VERDICT_UNSURE,       /* so the setting is kept */
    VERDICT_OUT_OF_REACH, /* no value of the setting gives this figure, so it is kept */
    VERDICT_UNMEASURED,
};

struct finding {
    double measured;
    double doubt;    /* as a share of that: how near a second pass came */
    double modelled; /* on the finished machine */
    enum verdict verdict;
};

struct calibration {
    struct draft draft;
    enum trace_isa isa;
    const volatile sig_atomic_t *interrupted; /* once it is set, the rest of the work is left out */
    struct guess guess;
    struct finding findings[FIGURE_COUNT];
};

/* Fills in the guess and what was measured, giving a noisy subject about `seconds` of processor time. It closes the
 * subject. */
void calibration_measure(struct calibration *calibration, struct subject *subject, double seconds);
/* Then adjusts the draft, and fills in the rest. */
void calibration_fit(struct calibration *calibration);

/* A table of the findings, with `margin` before each line. */
void calibration_write_table(const struct calibration *calibration, const char *margin, FILE *stream);
/* A machine file. `start` holds the settings of the preset or file named `base`. */
void calibration_write_machine(const struct calibration *calibration, const char *base, const struct settings *start,
                               FILE *stream);
