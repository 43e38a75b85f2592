/* What this computer says about itself, which is where calibration starts. */
#pragma once

#include "calibrate/draft.h"

/* The preset of this processor, or of its nearest relative. */
const char *host_nearest_preset(void);
/* Gives the machine the page size and the cache sizes that Linux reports for the processor that this thread is on. */
void host_apply_reported_sizes(struct draft *draft);
