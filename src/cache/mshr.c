#include "cache/mshr.h"

#include "base/memory.h"
#include "kernel/snapshot.h"

#include <stdlib.h>

void mshr_file_init(struct mshr_file *file, struct component *owner, uint32_t size) {
    *file = (struct mshr_file){.entries = allocate(size + 1, sizeof *file->entries), .size = size};
    for (uint32_t link = 1; link <= size; link++)
        file->entries[link].state = (struct mshr_state){.number = NO_LINE, .next = link < size ? link + 1 : 0};
    file->state.first_free = 1;
    component_keep(owner, &file->state, sizeof file->state);
}

void mshr_file_checkpoint(struct mshr_file *file, struct snapshot *snapshot) {
    for (uint32_t link = 1; link <= file->size; link++) {
        snapshot_bytes(snapshot, &file->entries[link].state, sizeof file->entries[link].state);
        packet_queue_checkpoint(&file->entries[link].targets, snapshot);
    }
}

void mshr_file_free(struct mshr_file *file) {
    for (uint32_t link = 1; link <= file->size; link++)
        packet_queue_free(&file->entries[link].targets);
    free(file->entries);
}
