/* The less usual system calls. It prints only what is the same on any Linux. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "show.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static int ends[2], first_word, second_word;
static char large[300000], stack[65536];
static volatile sig_atomic_t caught, on_own_stack;

static void descriptors(void) {
    char text[8] = "", more[8] = "";
    struct stat status;
    int file = open("b", O_RDWR | O_CREAT | O_EXCL, 0600);
    SHOW(write(file, "abcdefgh", 8));
    SHOW(dup3(file, 40, O_CLOEXEC));
    SHOW(dup3(40, 40, 0));
    SHOW(fcntl(40, F_GETFD));
    SHOW(fcntl(40, F_SETFD, 0) + fcntl(40, F_GETFD));
    SHOW(fcntl(file, F_DUPFD, 40));
    SHOW(fcntl(fcntl(file, F_DUPFD_CLOEXEC, 50), F_GETFD));
    SHOW(fcntl(file, F_SETFL, O_APPEND) + (fcntl(40, F_GETFL) & (O_ACCMODE | O_APPEND)));
    SHOW(fcntl(99, F_GETFL));
    struct flock lock = {.l_type = F_WRLCK};
    SHOW(fcntl(file, F_SETLK, &lock) + fcntl(file, F_GETLK, &lock) + lock.l_type);
    SHOW(ioctl(file, TCGETS, large));
    SHOW(ftruncate(file, 6) + lseek(file, 1, SEEK_SET));
    SHOW(readv(file, (struct iovec[]){{text, 2}, {more, 7}}, 2));
    printf("%s %s\n", text, more);
    SHOW(fchmod(file, 0640) + fstat(file, &status) + status.st_mode);
    SHOW(chmod("b", 0604) + link("b", "c") + stat("c", &status) + status.st_mode + status.st_nlink);
    char *shared = mmap(NULL, 6, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    shared[0] = 'X';
    SHOW(msync(shared, 6, MS_SYNC) + pread(file, text, 1, 0) + text[0]);
    SHOW(munmap(shared, 6) + lseek(file, 0, SEEK_END) + (fcntl(file, F_GETFL) & O_APPEND));
    int here = open(".", O_RDONLY | O_DIRECTORY);
    SHOW(chdir("/") + fchdir(here) + unlink("b") + unlink("c"));
}

static void *drain(void *hash) {
    char part[5000];
    for (ssize_t count; (count = read(ends[0], part, sizeof part)) > 0;)
        for (ssize_t i = 0; i < count; i++)
            *(unsigned *)hash = *(unsigned *)hash * 31 + part[i];
    return NULL;
}

static void pipes(void) {
    SHOW(pipe(ends));
    struct pollfd polled[] = {{ends[0], POLLIN, 0}, {ends[1], POLLOUT, 0}, {-1, POLLIN, 0}, {99, POLLIN, 0}};
    SHOW(poll(polled, 1, 2));
    SHOW(poll(polled, 4, -1));
    printf("%d %d %d %d\n", polled[0].revents, polled[1].revents, polled[2].revents, polled[3].revents);
    SHOW(write(ends[1], "a", 1) + poll(polled, 1, -1) + polled[0].revents);
    pthread_t reader;
    unsigned hash = 0;
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (char)(i % 127);
    pthread_create(&reader, NULL, drain, &hash);
    SHOW(write(ends[1], large, sizeof large));
    SHOW(writev(ends[1], (struct iovec[]){{large + 1, 70001}, {large, 3}, {large + 9, 200000}}, 3));
    close(ends[1]);
    SHOW(pthread_join(reader, NULL));
    SHOW(hash);
}

static void clocks_and_identity(void) {
    struct timespec step, start;
    struct timeval end;
    clock_gettime(CLOCK_REALTIME, &start);
    clock_t ticks = times(&(struct tms){0});
    usleep(30000);
    SHOW(syscall(SYS_gettimeofday, &end, NULL));
    SHOW((end.tv_sec - start.tv_sec) * 1000000 + end.tv_usec - start.tv_nsec / 1000 >= 30000);
    SHOW(times(NULL) - ticks >= 2);
    SHOW(syscall(SYS_nanosleep, &(struct timespec){0, -1}, NULL));
    SHOW(clock_getres(CLOCK_PROCESS_CPUTIME_ID, &step) + step.tv_sec);
    SHOW(clock() > 0);
    struct rusage usage;
    SHOW(getrusage(RUSAGE_SELF, &usage) == 0 && (timerisset(&usage.ru_utime) || timerisset(&usage.ru_stime)));
    struct itimerval timer = {{7, 0}, {900, 0}};
    SHOW(setitimer(ITIMER_REAL, &timer, NULL) + getitimer(ITIMER_REAL, &timer) + timer.it_interval.tv_sec);
    SHOW(setitimer(ITIMER_REAL, &(struct itimerval){0}, &timer) + timer.it_value.tv_sec / 450);
    struct utsname names;
    struct sysinfo machine;
    struct rlimit limit;
    SHOW(uname(&names) == 0 && strcmp(names.machine, "riscv64") == 0);
    SHOW(sysinfo(&machine) == 0 && machine.totalram > 0);
    SHOW(syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= 256);
    SHOW(getppid() != getpid() && getuid() == geteuid() && sched_getcpu() >= 0);
}

static void note(int number) {
    stack_t now;
    caught = number;
    on_own_stack = syscall(SYS_sigaltstack, NULL, &now) == 0 && now.ss_flags == SS_ONSTACK;
}

static void signals(void) {
    sigset_t one, none, pending;
    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    SHOW(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note, .sa_flags = SA_ONSTACK}, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    SHOW(kill(getpid(), SIGUSR1) + sigpending(&pending) + sigismember(&pending, SIGUSR1));
    SHOW(caught);
    SHOW(sigsuspend(&none));
    printf("%d %d\n", caught, on_own_stack);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note}, NULL);
    SHOW(pipe(ends) + setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL));
    ssize_t written = write(ends[1], large, sizeof large);
    SHOW(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0 && written == read(ends[0], large, sizeof large));
    SHOW(syscall(SYS_tkill, gettid(), SIGUSR1) + sigpending(&pending) + sigismember(&pending, SIGUSR1));
}

static void *await_first_word(void *unused) {
    syscall(SYS_futex, &first_word, FUTEX_WAIT_PRIVATE, 0, NULL);
    return unused;
}

static void requeue(void) {
    pthread_t waiter;
    pthread_create(&waiter, NULL, await_first_word, NULL);
    SHOW(syscall(SYS_futex, &first_word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &second_word, 5));
    while (syscall(SYS_futex, &first_word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &second_word, 0) == 0)
        usleep(100);
    SHOW(syscall(SYS_futex, &first_word, FUTEX_WAKE_PRIVATE, 1));
    SHOW(syscall(SYS_futex, &second_word, FUTEX_WAKE_PRIVATE, 1));
    SHOW(pthread_join(waiter, NULL));
}

int main(void) {
    descriptors();
    pipes();
    clocks_and_identity();
    requeue();
    signals();
    return 0;
}
