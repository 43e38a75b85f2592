/* Runs several queues on host threads.
 *
 * In a round, a partition takes in its messages, fires the events of part of a quantum, and posts a report. A round is
 * planned from the reports of LAG rounds before and takes in their messages, so a partition may run up to a quantum
 * ahead of the others; a barrier after each quantum would make every round as slow as its busiest partition.
 *
 * All threads reach the same plan without a leader, so it does not matter which runs a partition. Each has its own, but
 * takes over any that is left unclaimed: on a busy host, the run would otherwise wait for the host's scheduler. */
#include "base/memory.h"
#include "kernel/internal.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LAG = 3, FIRST_ROUND = LAG, REPORTS = 2 * LAG };
enum { SPINS_BEFORE_TAKING_OVER = 64, SPINS_BEFORE_YIELDING = 2048, LEAST_SHARED_QUANTA = 128 };

struct report {
    _Alignas(HOST_LINE) _Atomic uint64_t round;
    tick_t next;  /* its first event, or the first of its messages that is not yet taken in */
    tick_t limit; /* the end of the run, as far as it knows */
    struct message_list sent;
};

struct partition {
    struct report reports[REPORTS]; /* by round; the older ones are still being read */
    _Alignas(HOST_LINE) _Atomic uint64_t claimed;
    _Alignas(HOST_LINE) uint64_t last_round;
    tick_t reached;         /* by that round's plan */
    tick_t first_sent[LAG]; /* by round */
};

/* These two lie on the first thread's stack, and must share no line with what it writes there. */
struct crew {
    _Alignas(HOST_LINE) struct simulation *simulation;
    struct partition *partitions;
    unsigned threads;
    _Atomic bool over;
};

struct worker {
    _Alignas(HOST_LINE) struct crew *crew;
    unsigned number;
    pthread_t thread;
};

void partitions_exchange(struct simulation *simulation) {
    for (unsigned partition = 0; partition < simulation->partitions; partition++) {
        struct message_list *outbox = &simulation->queues[partition].outbox;
        for (size_t i = 0; i < outbox->count; i++)
            queue_deliver(queue_of(outbox->messages[i].event.owner->queue), &outbox->messages[i]);
        outbox->count = 0;
    }
}

static void post_report(struct crew *crew, unsigned number, uint64_t round, tick_t limit) {
    struct queue *queue = &crew->simulation->queues[number];
    struct partition *partition = &crew->partitions[number];
    struct report *report = &partition->reports[round % REPORTS];
    struct message_list sent = queue->outbox;
    tick_t first_sent = TICK_NEVER, next = queue->first->when;
    for (size_t i = 0; i < sent.count; i++)
        first_sent = min_u64(first_sent, sent.messages[i].event.when);
    partition->first_sent[round % LAG] = first_sent;
    partition->last_round = round;
    for (unsigned i = 0; i < min_u64(LAG, round + 1); i++)
        next = min_u64(next, partition->first_sent[i]);
    queue->outbox = report->sent;
    queue->outbox.count = 0;
    report->sent = sent;
    report->next = next;
    report->limit = queue->failed ? 0 : min_u64(limit, queue->exit_at);
    atomic_store_explicit(&report->round, round, memory_order_release);
}

static void take_in(struct queue *queue, unsigned number, const struct message_list *sent) {
    for (size_t i = 0; i < sent->count; i++)
        if (sent->messages[i].event.owner->partition == number)
            queue_deliver(queue, &sent->messages[i]);
}

/* Whatever happens after the reports happens from `start` on, and takes a quantum to reach another partition. */
static void run_round(struct crew *crew, unsigned number, uint64_t round) {
    struct simulation *simulation = crew->simulation;
    tick_t start = TICK_NEVER, limit = TICK_NEVER, quantum = max_u64(simulation->quantum, 1);
    for (unsigned i = 0; i < simulation->partitions; i++) {
        const struct report *report = &crew->partitions[i].reports[(round - LAG) % REPORTS];
        start = min_u64(start, report->next);
        limit = min_u64(limit, report->limit);
    }
    if (start >= limit) {
        atomic_store_explicit(&crew->over, true, memory_order_relaxed);
        return;
    }
    struct queue *queue = &simulation->queues[number];
    for (unsigned i = 0; i < simulation->partitions; i++)
        if (i != number)
            take_in(queue, number, &crew->partitions[i].reports[(round - LAG) % REPORTS].sent);
    tick_t *reached = &crew->partitions[number].reached;
    *reached = min_u64(max_u64(*reached, start) + divide_up(quantum, LAG), start + min_u64(quantum, limit - start));
    if (!queue->failed)
        queue_run(queue, *reached);
    post_report(crew, number, round, limit);
}

/* Until a claimed round is reported, nobody can get far enough to write over the reports that it reads. */
static bool try_round(struct crew *crew, unsigned number, uint64_t round) {
    _Atomic uint64_t *claimed = &crew->partitions[number].claimed;
    uint64_t last = round - 1;
    if (atomic_load_explicit(claimed, memory_order_relaxed) != last ||
        !atomic_compare_exchange_strong_explicit(claimed, &last, round, memory_order_relaxed, memory_order_relaxed))
        return false;
    run_round(crew, number, round);
    return true;
}

static bool has_reported(const struct crew *crew, unsigned number, uint64_t round) {
    return atomic_load_explicit(&crew->partitions[number].reports[round % REPORTS].round, memory_order_acquire) >=
           round;
}

static bool is_over(const struct crew *crew) {
    return atomic_load_explicit(&crew->over, memory_order_relaxed);
}

static void pause_briefly(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Returns whether this thread had to run the partition itself. */
static bool await_report(struct crew *crew, unsigned number, uint64_t round, bool patient) {
    unsigned take_over_at = patient ? SPINS_BEFORE_TAKING_OVER : 0;
    for (unsigned spins = 0; !has_reported(crew, number, round) && !is_over(crew); spins++) {
        if (spins == take_over_at && try_round(crew, number, round))
            return true;
        if (spins < SPINS_BEFORE_YIELDING)
            pause_briefly();
        else
            sched_yield();
    }
    return false;
}

static void *work(void *argument) {
    const struct worker *worker = argument;
    struct crew *crew = worker->crew;
    unsigned partitions = crew->simulation->partitions;
    bool took_over = false;
    for (uint64_t round = FIRST_ROUND; !is_over(crew); round++) {
        bool patient = !took_over;
        took_over = false;
        for (unsigned number = 0; number < partitions; number++)
            took_over |= await_report(crew, number, round - LAG, patient);
        for (unsigned number = worker->number; number < partitions; number += crew->threads) {
            await_report(crew, number, round - 1, true);
            if (!is_over(crew))
                try_round(crew, number, round);
        }
    }
    return NULL;
}

static unsigned usable_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : MAX_PARTITIONS;
}

/* Starting and joining a thread can take a busy host milliseconds, so the caller runs a short stretch alone. */
static unsigned threads_for(const struct simulation *simulation, tick_t ticks) {
    if (ticks / max_u64(simulation->quantum, 1) < LEAST_SHARED_QUANTA)
        return 1;
    return min_u64(simulation->partitions, usable_processors());
}

/* The partitions of a thread that cannot be started are taken over by the rest. */
static void run_crew(struct crew *crew) {
    struct worker workers[MAX_PARTITIONS];
    unsigned started = 1;
    workers[0] = (struct worker){.crew = crew};
    for (; started < crew->threads; started++) {
        workers[started] = (struct worker){.crew = crew, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break;
    }
    work(&workers[0]);
    while (--started)
        pthread_join(workers[started].thread, NULL);
}

static void take_in_the_rest(struct crew *crew, unsigned number) {
    for (unsigned sender = 0; sender < crew->simulation->partitions; sender++)
        for (unsigned i = 0; i < REPORTS; i++) {
            const struct report *report = &crew->partitions[sender].reports[i];
            if (report->round + LAG > crew->partitions[number].last_round)
                take_in(&crew->simulation->queues[number], number, &report->sent);
        }
}

void partitions_run(struct simulation *simulation, tick_t limit) {
    if (simulation->partitions == 1) {
        queue_run(simulation->queues, limit);
        return;
    }
    tick_t next = simulation_next_event(simulation);
    if (next >= limit)
        return;
    void *allocation;
    struct crew crew = {.simulation = simulation,
                        .partitions = allocate_lines(simulation->partitions, sizeof(struct partition), &allocation),
                        .threads = threads_for(simulation, limit - next)};
    for (unsigned i = 0; i < simulation->partitions; i++) {
        crew.partitions[i].claimed = FIRST_ROUND - 1;
        for (uint64_t round = 0; round < FIRST_ROUND; round++)
            post_report(&crew, i, round, limit);
    }
    run_crew(&crew);
    simulation->quanta += crew.partitions[0].last_round / LAG;
    for (unsigned i = 0; i < simulation->partitions; i++)
        take_in_the_rest(&crew, i);
    for (unsigned i = 0; i < simulation->partitions; i++)
        for (unsigned k = 0; k < REPORTS; k++)
            free(crew.partitions[i].reports[k].sent.messages);
    free(allocation);
}
