/* What a checkpoint says of the run that it belongs to: the inputs, the region and the machine. */
#pragma once

#include "kernel/checkpoint.h"
#include "run/run.h"

/* A list of facts, each a kind, a key and a value that end with zero bytes. Free `bytes`. */
struct label {
    char *bytes;
    size_t size;
};

/* Reads every input, which must be a file or a folder, for its digest. */
bool label_describe(struct label *label, const struct run_request *request, struct error *error);
/* Names the first difference. A setting that only one of the two knows of is none. */
bool label_matches(const struct label *label, const struct checkpoint *checkpoint, struct error *error);
/* Whether the models of this program wrote the state, which means nothing to any others. */
bool label_names_these_models(const struct checkpoint *checkpoint, struct error *error);

/* Free the checkpoint whether or not this succeeds. */
bool checkpoint_open(struct checkpoint *checkpoint, const char *path, struct error *error);

/* The request that a checkpoint was saved from, and what it points at. */
struct saved_run {
    struct run_request request;
    struct checkpoint checkpoint;
    struct machine_config *config;
    struct run_input inputs[MACHINE_MAX_CORES];
};

/* Free it whether or not this succeeds. */
bool saved_run_read(struct saved_run *saved, const char *path, struct error *error);
void saved_run_free(struct saved_run *saved);
