/* Says whether an input is the trace that weighted regions were picked from. Regions are positions in a stream of
 * instructions, so the same stream in another file or format will do. */
#pragma once

#include "base/digest.h"
#include "trace/source.h"

struct run_request;

/* Whatever is zero is not known. */
struct trace_identity {
    struct digest content; /* digest_path_sample of the file, which spares reading it again */
    uint64_t instructions;
    uint64_t pc_hash; /* of the PCs at evenly spaced positions */
    bool approximate; /* another tool counted the instructions, in a run of its own */
};

/* Adds a batch to `instructions` and `pc_hash`. Neither depends on where blocks and batches are cut. */
void identity_add(struct trace_identity *identity, const struct trace_info *info, const struct batch *batch);
/* Reads the request's first input from end to end. */
bool identity_measure(const struct run_request *request, struct trace_identity *identity, struct error *error);
/* Its units, which it reads through only if it does not know them. */
bool identity_length(const struct run_request *request, uint64_t *length, struct error *error);
/* Fails, saying how they differ, unless the request's first input fits. That input must be able to repeat. */
bool identity_check(const struct trace_identity *wanted, const struct run_request *request, struct error *error);
