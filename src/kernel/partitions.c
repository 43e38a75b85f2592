/* Runs several queues on host threads, a quantum at a time.
 *
 * In each round a partition takes in what the others sent in the last one, fires a quantum's events, and posts a
 * report. Every round is planned from the last round's reports alone, so all threads reach the same plan without a
 * leader, and it does not matter which thread runs a partition. Each thread has its own, but takes over any that is
 * left unclaimed: on a busy host, the run would otherwise wait for the host's scheduler in every round. */
#include "base/memory.h"
#include "kernel/internal.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { FIRST_ROUND = 1, SPINS_BEFORE_TAKING_OVER = 64, SPINS_BEFORE_YIELDING = 2048, LEAST_SHARED_ROUNDS = 128 };

struct report {
    _Alignas(HOST_LINE) _Atomic uint64_t round;
    tick_t next;  /* its first event, or the first that it sent */
    tick_t limit; /* the end of the run, as far as it knows */
    struct message_list sent;
};

struct partition {
    struct report reports[2]; /* by the round's parity; the older is still being read */
    _Alignas(HOST_LINE) _Atomic uint64_t claimed;
};

struct crew {
    struct simulation *simulation;
    struct partition *partitions;
    unsigned threads;
    _Atomic uint64_t final_round; /* the first with nothing to do; 0 until that is known */
};

struct worker {
    struct crew *crew;
    unsigned number;
    pthread_t thread;
};

static void deliver_all(struct message_list *list) {
    for (size_t i = 0; i < list->count; i++)
        queue_deliver(queue_of(list->messages[i].event.owner->queue), &list->messages[i]);
    list->count = 0;
}

void partitions_exchange(struct simulation *simulation) {
    for (unsigned i = 0; i < simulation->partitions; i++)
        deliver_all(&simulation->queues[i].outbox);
}

static void post_report(struct crew *crew, unsigned number, uint64_t round, tick_t limit) {
    struct queue *queue = &crew->simulation->queues[number];
    struct report *report = &crew->partitions[number].reports[round % 2];
    struct message_list sent = queue->outbox;
    tick_t next = queue->first->when;
    for (size_t i = 0; i < sent.count; i++)
        next = min_u64(next, sent.messages[i].event.when);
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

static void run_round(struct crew *crew, unsigned number, uint64_t round) {
    struct simulation *simulation = crew->simulation;
    tick_t start = TICK_NEVER, limit = TICK_NEVER;
    for (unsigned i = 0; i < simulation->partitions; i++) {
        const struct report *report = &crew->partitions[i].reports[(round - 1) % 2];
        start = min_u64(start, report->next);
        limit = min_u64(limit, report->limit);
    }
    if (start >= limit) {
        atomic_store_explicit(&crew->final_round, round, memory_order_relaxed);
        return;
    }
    struct queue *queue = &simulation->queues[number];
    for (unsigned i = 0; i < simulation->partitions; i++)
        if (i != number)
            take_in(queue, number, &crew->partitions[i].reports[(round - 1) % 2].sent);
    queue_run(queue, start + min_u64(max_u64(simulation->quantum, 1), limit - start));
    post_report(crew, number, round, limit);
}

/* While a partition is claimed its round cannot end, so the reports of the round before stay as they are. */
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
    return atomic_load_explicit(&crew->partitions[number].reports[round % 2].round, memory_order_acquire) >= round;
}

static bool is_over(const struct crew *crew) {
    return atomic_load_explicit(&crew->final_round, memory_order_relaxed);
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
        for (unsigned number = worker->number; number < partitions; number += crew->threads)
            try_round(crew, number, round);
        for (unsigned number = 0; number < partitions; number++)
            took_over |= await_report(crew, number, round, patient);
    }
    return NULL;
}

static unsigned usable_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : MAX_PARTITIONS;
}

/* Starting and joining a thread can take a busy host milliseconds, so the caller runs a short stretch alone. */
static unsigned threads_for(const struct simulation *simulation, tick_t ticks) {
    if (ticks / max_u64(simulation->quantum, 1) < LEAST_SHARED_ROUNDS)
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
    for (unsigned i = 0; i < simulation->partitions; i++)
        post_report(&crew, i, FIRST_ROUND - 1, limit);
    run_crew(&crew);
    simulation->quanta += crew.final_round - FIRST_ROUND;
    for (unsigned i = 0; i < simulation->partitions; i++) {
        struct report *reports = crew.partitions[i].reports;
        deliver_all(&reports[(crew.final_round - 1) % 2].sent);
        free(reports[0].sent.messages);
        free(reports[1].sent.messages);
    }
    free(allocation);
}
