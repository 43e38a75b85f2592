/* Runs a planned study's missing points on this machine. */
#pragma once

#include "study/study.h"

/* A point that fails is recorded, and the rest go on. It fails only if interrupted or if it cannot record an outcome.
 */
bool execute_study(struct study *study, struct error *error);
