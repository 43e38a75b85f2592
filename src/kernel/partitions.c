#include "kernel/internal.h"

void partitions_exchange(struct simulation *simulation) {
    for (unsigned i = 0; i < simulation->partitions; i++) {
        struct message_list *outbox = &simulation->queues[i].outbox;
        for (size_t j = 0; j < outbox->count; j++)
            queue_deliver(queue_of(outbox->messages[j].event.owner->queue), &outbox->messages[j]);
        outbox->count = 0;
    }
}

void partitions_run(struct simulation *simulation, tick_t limit) {
    if (simulation->partitions == 1) {
        queue_run(simulation->queues, limit);
        return;
    }
    for (tick_t start; (start = simulation_next_event(simulation)) < limit && !simulation_failed_queue(simulation);) {
        for (unsigned i = 0; i < simulation->partitions; i++)
            queue_run(&simulation->queues[i], min_u64(start + max_u64(simulation->quantum, 1), limit));
        partitions_exchange(simulation);
        limit = min_u64(limit, simulation_exit_tick(simulation));
        simulation->quanta++;
    }
}
