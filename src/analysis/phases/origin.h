/* Which trace a regions file was made for, and where a folder keeps the files of each trace. */
#pragma once

#include "analysis/phases/phases.h"

#define PHASES_ENDING ".regions.json"

/* Where `strata simpoint` writes a trace's files: FOLDER/NAME, to which an ending is added. If that holds the regions
 * of another trace of the same name, it is FOLDER/NAME.2, and so on. Release with free. */
char *phases_prefix_for_writing(const char *folder, const char *trace);

/* Reads the regions of the request's one input from a file or such a folder, and fails if they are of another trace.
 * `interval_length` is as for phases_read. An input that can be read only once is left for the run to check, by
 * `regions_identity`. Free the list either way. */
bool phases_read_for(struct run_request *request, const char *path, uint64_t interval_length, struct phases *phases,
                     struct error *error);
