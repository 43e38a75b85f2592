/* Virtual time. Every clock is read from the calling thread's own, so sleeping takes no real time. */
#include "record/linux/syscall.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)
#define START_OF_RUN (UINT64_C(1704067200) * SECOND) /* 2024-01-01 00:00 UTC */
#define LONGEST_WAIT (UINT64_C(1) << 32)             /* seconds; a longer one never ends */

enum { MICROSECOND = 1000, TICK = 10000000 };

struct guest_timespec timespec_of(uint64_t nanoseconds) {
    return (struct guest_timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

static struct timeval timeval_of(uint64_t nanoseconds) {
    return (struct timeval){nanoseconds / SECOND, nanoseconds % SECOND / MICROSECOND};
}

static uint64_t processor_time(const struct process *process) {
    uint64_t total = process->retired_by_replaced_threads;
    for (uint32_t i = 0; i < process->thread_count; i++)
        total += process->threads[i]->hart.retired;
    return total;
}

static uint64_t read_clock(const struct syscall *call, int clock) {
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI: return START_OF_RUN + call->thread->hart.clock;
    case CLOCK_PROCESS_CPUTIME_ID: return processor_time(call->process);
    case CLOCK_THREAD_CPUTIME_ID: return call->thread->hart.retired;
    default: return call->thread->hart.clock;
    }
}

int64_t read_deadline(struct syscall *call, uint64_t address, bool absolute, int clock, uint64_t *deadline) {
    struct guest_timespec time;
    *deadline = NEVER;
    if (!address)
        return 0;
    if (!copy_in(call, address, &time, sizeof time))
        return -EFAULT;
    if (time.seconds < 0 || (uint64_t)time.nanoseconds >= SECOND)
        return -EINVAL;
    uint64_t wanted = time.seconds * SECOND + time.nanoseconds, now = absolute ? read_clock(call, clock) : 0;
    if ((uint64_t)time.seconds < LONGEST_WAIT)
        *deadline = call->thread->hart.clock + max_u64(wanted, now) - now;
    return 0;
}

int64_t syscall_clock_gettime(struct syscall *call) {
    struct guest_timespec time = timespec_of(read_clock(call, (int)call->arg[0]));
    return reply(call, call->arg[1], &time, sizeof time);
}

int64_t syscall_clock_getres(struct syscall *call) {
    struct guest_timespec step = timespec_of(1);
    return call->arg[1] ? reply(call, call->arg[1], &step, sizeof step) : 0;
}

int64_t syscall_gettimeofday(struct syscall *call) {
    struct timeval time = timeval_of(read_clock(call, CLOCK_REALTIME));
    return call->arg[0] ? reply(call, call->arg[0], &time, sizeof time) : 0;
}

int64_t syscall_times(struct syscall *call) {
    const uint64_t ticks[4] = {processor_time(call->process) / TICK};
    if (call->arg[0] && !copy_out(call, call->arg[0], ticks, sizeof ticks))
        return -EFAULT;
    return call->thread->hart.clock / TICK;
}

int64_t syscall_getrusage(struct syscall *call) {
    struct rusage usage = {0};
    int who = (int)call->arg[0];
    if (who != RUSAGE_CHILDREN)
        usage.ru_utime =
            timeval_of(read_clock(call, who == RUSAGE_THREAD ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID));
    return reply(call, call->arg[1], &usage, sizeof usage);
}

static int64_t sleep_until(struct syscall *call, int clock, bool absolute, uint64_t time, uint64_t remainder) {
    struct wait wait = {.remainder_address = absolute ? 0 : remainder};
    int64_t failure = time ? read_deadline(call, time, absolute, clock, &wait.deadline) : -EFAULT;
    if (!failure)
        thread_wait(call->process, call->thread, wait);
    return failure;
}

int64_t syscall_nanosleep(struct syscall *call) {
    return sleep_until(call, CLOCK_MONOTONIC, false, call->arg[0], call->arg[1]);
}

int64_t syscall_clock_nanosleep(struct syscall *call) {
    return sleep_until(call, (int)call->arg[0], call->arg[1] & TIMER_ABSTIME, call->arg[2], call->arg[3]);
}

static int64_t reply_with_timer(struct syscall *call, uint64_t address) {
    const struct process_signals *signals = &call->process->signals;
    uint64_t now = call->thread->hart.clock;
    struct itimerval timer = {.it_interval = timeval_of(signals->alarm_interval)};
    if (signals->alarm != NEVER)
        timer.it_value = timeval_of(max_u64(signals->alarm, now + MICROSECOND) - now);
    return reply(call, address, &timer, sizeof timer);
}

int64_t syscall_getitimer(struct syscall *call) {
    return call->arg[0] == ITIMER_REAL ? reply_with_timer(call, call->arg[1]) : -EINVAL;
}

static uint64_t nanoseconds_of(struct timeval time) {
    return min_u64(time.tv_sec, LONGEST_WAIT) * SECOND + min_u64(time.tv_usec, SECOND / MICROSECOND) * MICROSECOND;
}

int64_t syscall_setitimer(struct syscall *call) {
    struct process_signals *signals = &call->process->signals;
    struct itimerval timer;
    if (call->arg[0] != ITIMER_REAL) {
        warnings_add(call->process->options.warnings,
                     "%s asked for a profiling timer, which the recorder lacks, and got EINVAL", call->process->name);
        return -EINVAL;
    }
    if (!copy_in(call, call->arg[1], &timer, sizeof timer) || (call->arg[2] && reply_with_timer(call, call->arg[2])))
        return -EFAULT;
    uint64_t delay = nanoseconds_of(timer.it_value);
    signals->alarm = delay ? call->thread->hart.clock + delay : NEVER;
    signals->alarm_interval = nanoseconds_of(timer.it_interval);
    return 0;
}
