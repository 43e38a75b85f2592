/* What the plugin and the recorder ask of the host when they wait. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline struct timespec host_time_after(clockid_t clock, uint64_t microseconds) {
    enum { SECOND = 1000000000 };
    struct timespec time;
    clock_gettime(clock, &time);
    uint64_t nanoseconds = (uint64_t)time.tv_nsec + 1000 * microseconds;
    return (struct timespec){time.tv_sec + (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

/* A thread's state as `ps` shows it: R if it can run, S if it sleeps, D for a device, Z once it has ended; else 0. */
static inline char host_thread_state(pid_t process, pid_t thread) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/task/%d/stat", process, thread);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t size = read(file, text, sizeof text);
    close(file);
    const char *name_end = size > 2 ? memrchr(text, ')', (size_t)size - 2) : NULL;
    return (char)(name_end ? name_end[2] : 0);
}
