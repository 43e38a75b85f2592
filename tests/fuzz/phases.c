/* The files of phase analysis. Every reader sees the same bytes; a '|' parts a .simpoints file from its weights. */
#include "analysis/phases/cluster.h"
#include "analysis/phases/slices.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_vectors(struct input *input) {
    struct error error;
    struct intervals intervals = {0};
    struct phases phases = {0};
    uint8_t labels[16];
    intervals_recognise_vectors(input);
    if (intervals_from_vectors(input, 1, &intervals, &error) && intervals.count && intervals.count <= sizeof labels)
        intervals_cluster(&intervals, &(struct cluster_options){.max_clusters = 3}, &phases, labels);
    intervals_free(&intervals);
    phases_free(&phases);
}

static void use_phases(bool read, struct phases *phases) {
    if (read)
        free(phases_regions(phases, PHASES_USUAL_WARMUP));
    phases_free(phases);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct phases phases = {0};
    struct sliced_corpus corpus = {0};
    try_vectors(input_from_memory("vectors", data, size));
    use_phases(phases_read_json(input_from_memory("json", data, size), &phases, &error), &phases);
    const uint8_t *bar = size ? memchr(data, '|', size) : NULL;
    if (bar)
        use_phases(phases_read_simpoints(input_from_memory("simpoints", data, bar - data),
                                         input_from_memory("weights", bar + 1, data + size - bar - 1), 1000, &phases,
                                         &error),
                   &phases);
    sliced_corpus_read(input_from_memory("folder/slices", data, size), &corpus, &error);
    sliced_corpus_free(&corpus);
    return 0;
}
