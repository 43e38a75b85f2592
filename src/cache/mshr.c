#include "cache/mshr.h"

#include "base/memory.h"
#include "kernel/snapshot.h"

#include <stdlib.h>

void mshr_file_init(struct mshr_file *file, struct component *owner, uint32_t size) {
    *file = (struct mshr_file){
        .entries = allocate(size, sizeof *file->entries),
        .places = component_state(owner, size, sizeof *file->places),
        .size = size,
    };
    for (uint32_t i = 0; i < size; i++)
        file->places[i].entry = i;
    component_keep(owner, &file->busy, sizeof file->busy);
}

void mshr_file_checkpoint(struct mshr_file *file, struct snapshot *snapshot) {
    for (uint32_t i = 0; i < file->size; i++) {
        snapshot_bytes(snapshot, &file->entries[i].facts, sizeof file->entries[i].facts);
        packet_queue_checkpoint(&file->entries[i].targets, snapshot);
    }
}

void mshr_file_free(struct mshr_file *file) {
    for (uint32_t i = 0; i < file->size; i++)
        packet_queue_free(&file->entries[i].targets);
    free(file->entries);
}
