/* Brings what a version 1 trace holds up to today's rules, as far as that can be done without guessing. */
#pragma once

#include "trace/source.h"

void upgrade_info(struct trace_info *info);
void upgrade_code(const struct trace_info *info, struct instruction *code, unsigned length);
