/* DynamoRIO's offline traces come as a folder with a file for each thread. */
#pragma once

#include "trace/formats/reader.h"

/* Whether the folder, or its "trace" subfolder, holds files named as drmemtrace names them. */
bool drmemtrace_is_folder(const char *path);
/* Merges the threads by their timestamps. */
struct trace_source *drmemtrace_open_folder(const char *path, const struct trace_options *options, struct error *error);

/* Whether the file holds what one core ran, and not one thread. */
bool drmemtrace_is_of_core(const struct reader *reader);
/* The timestamp of the records that a file's reader will give next. */
uint64_t drmemtrace_time(const struct reader *reader);
