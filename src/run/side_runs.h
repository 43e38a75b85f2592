/* Runs that a request needs beside its own, or in place of it, and that do not depend on each other. */
#pragma once

#include "run/run.h"

/* Makes run number `number`. `request` is the plain form of the one that was given, fit for use on this thread. */
typedef bool side_run(void *context, size_t number, struct run_request *request, struct error *error);

/* Uses up to the request's `jobs` host threads. */
bool side_runs_make(const struct run_request *request, size_t count, side_run *run, void *context, struct error *error);
