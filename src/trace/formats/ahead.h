/* Unpacks and parses a file on a thread of its own, ahead of whoever takes the batches. */
#pragma once

#include "trace/formats/reader.h"

/* Takes over a started reader. Its batches, warnings and errors come in the same order as without the thread. Only a
 * compressed regular file gets one: plain bytes parse faster than they copy, and a thread blocked on a pipe could not
 * be stopped. */
struct trace_source *reader_run_ahead(struct reader *reader);
