/* Files that are often given as traces by mistake, or that come from a tool whose logs cannot be read. */
#pragma once

#include "trace/input.h"

/* Each fails, saying what the window holds and what to do, if it knows. The first goes by magic numbers, and is sure.
 * The second goes by phrases, and is for text that no format could read. */
bool strangers_refuse_files(const struct input *input, struct error *error);
bool strangers_refuse_logs(const struct input *input, struct error *error);
