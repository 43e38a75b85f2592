/* Leaves Ctrl-C to the recorded program, which may end, tidy up first or go on. Signal handlers belong to the whole
 * process, so only one program at a time can have it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

void interrupts_pass_to(pid_t program);
/* From here SIGINT does nothing, so that the trace can be finished. Returns whether one came. */
bool interrupts_end_with_program(void);
/* Restores what SIGINT did before. */
void interrupts_take_back(void);
