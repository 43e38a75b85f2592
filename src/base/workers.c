#include "base/workers.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, REPORTS_PER_SECOND = 5 };

struct crew {
    const struct pool *pool;
    const struct work *work;
    pthread_mutex_t lock;
    pthread_cond_t someone_left;
    size_t next, finished, working;
    bool failed;
    struct error *error;
};

struct member {
    struct worker worker;
    struct crew *crew;
    pthread_t thread;
};

unsigned workers_usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : CPU_SETSIZE;
}

bool pool_may_go_on(const struct pool *pool, struct error *error) {
    return !pool->interrupted || !*pool->interrupted || error_set(error, "interrupted");
}

static bool counts(const struct work *work, size_t number) {
    return !work->counts || work->counts(work->context, number);
}

static void *take_tasks(void *context) {
    struct member *member = context;
    struct crew *crew = member->crew;
    const struct work *work = crew->work;
    pthread_mutex_lock(&crew->lock);
    while (!crew->failed && crew->next < work->count) {
        size_t number = crew->next++;
        pthread_mutex_unlock(&crew->lock);
        struct error error;
        bool done = pool_may_go_on(crew->pool, &error) && work->task(work->context, number, &member->worker, &error);
        pthread_mutex_lock(&crew->lock);
        member->worker.share = 0;
        crew->finished += counts(work, number);
        if (!done && !crew->failed) {
            crew->failed = true;
            *crew->error = error;
        }
    }
    crew->working--;
    pthread_cond_signal(&crew->someone_left);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void watch(struct crew *crew, const struct member *members, size_t member_count) {
    const struct pool *pool = crew->pool;
    size_t total = 0;
    for (size_t i = 0; i < crew->work->count; i++)
        total += counts(crew->work, i);
    while (crew->working) {
        double finished = (double)crew->finished;
        for (size_t i = 0; i < member_count; i++)
            finished += members[i].worker.share;
        if (pool->progress)
            pool->progress(pool->progress_context, crew->work->unit, crew->finished, ratio(finished, (double)total));
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += NANOSECONDS / REPORTS_PER_SECOND;
        until.tv_sec += until.tv_nsec / NANOSECONDS;
        until.tv_nsec %= NANOSECONDS;
        pthread_cond_timedwait(&crew->someone_left, &crew->lock, &until);
    }
}

bool workers_run(const struct pool *pool, const struct work *work, struct error *error) {
    struct crew crew = {.pool = pool,
                        .work = work,
                        .error = error,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .someone_left = PTHREAD_COND_INITIALIZER};
    size_t wanted = min_u64(max_u64(pool->threads, 1), work->count), started = 0;
    struct member *members = allocate(wanted + 1, sizeof *members);
    pthread_mutex_lock(&crew.lock);
    for (; started < wanted; started++) {
        members[started].crew = &crew;
        if (pthread_create(&members[started].thread, NULL, take_tasks, &members[started]) != 0)
            break; /* those that did start do all the work */
    }
    crew.working = started;
    watch(&crew, members, started);
    pthread_mutex_unlock(&crew.lock);
    for (size_t i = 0; i < started; i++)
        pthread_join(members[i].thread, NULL);
    free(members);
    if (wanted && !started)
        return error_set(error, "cannot start a thread; raise the limit on processes or memory (ulimit)");
    return !crew.failed && pool_may_go_on(pool, error);
}
