/* Reads a trace whose threads run on several cores once beforehand, to tell those which page faults are theirs. */
#pragma once

#include "run/attempt.h"

/* Once the history is open. It does nothing unless threads share pages on a machine that takes faults. */
bool shared_pages_assign(struct attempt *attempt, struct error *error);
