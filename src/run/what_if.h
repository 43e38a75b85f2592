/* Measures what each limit of a machine costs, by running again with that one lifted. */
#pragma once

#include "run/run.h"

/* `result` is the request's own. Adds the experiments to it, the greatest gain first. */
bool what_if_measure(const struct run_request *request, struct run_result *result, struct error *error);
