/* Uses the operating system as programs do, and prints only what is the same on any Linux. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "show.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };

static _Thread_local int thread_local_value = 42;
static sigjmp_buf escape;
static volatile sig_atomic_t caught;
static void *volatile fault_address;

static void files(void) {
    char text[32] = "";
    struct stat status;
    SHOW(mkdir("folder", 0700));
    SHOW(chdir("folder"));
    umask(077);
    int file = open("a", O_RDWR | O_CREAT | O_EXCL, 0666);
    SHOW(umask(022));
    SHOW(fstat(file, &status) + status.st_mode);
    SHOW(open("a", O_RDWR | O_CREAT | O_EXCL, 0600));
    SHOW(open("a", O_RDONLY | O_DIRECTORY));
    SHOW(writev(file, (struct iovec[]){{"hello ", 6}, {"", 0}, {"world", 5}}, 3));
    SHOW(pwrite(file, "W", 1, 6));
    SHOW(lseek(file, 2, SEEK_SET));
    SHOW(read(dup(file), text, sizeof text - 1));
    puts(text);
    SHOW(write(file, text - (uintptr_t)text + 8, 1));
    SHOW(ftruncate(file, 5));
    SHOW(rename("a", "b"));
    SHOW(symlink("b", "c"));
    SHOW(open("c", O_RDONLY | O_NOFOLLOW));
    SHOW(stat("c", &status) + status.st_size);
    SHOW(readlink("c", text, sizeof text));
    SHOW(access("a", F_OK));
    struct dirent **entries;
    for (int i = 0, count = scandir(".", &entries, NULL, alphasort); i < count; i++)
        puts(entries[i]->d_name);
    puts(basename(get_current_dir_name()));

    char *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *private = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    private[1] = 'x';
    shared[0] = 'j';
    SHOW(munmap(shared, PAGE) + munmap(private, PAGE));
    SHOW(pread(file, memset(text, 0, sizeof text), 9, 0));
    puts(text);
    SHOW(close(file));
    SHOW(close(file));
    SHOW(unlink("b") + unlink("c") + chdir("..") + rmdir("folder"));
}

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    fault_address = info->si_addr;
    siglongjmp(escape, number);
}

static int faults_on_store(volatile char *address) {
    if (sigsetjmp(escape, 1))
        return fault_address == address;
    *address = 1;
    return 0;
}

static void memory(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    char *area = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(area, 7, 4 * PAGE);
    uint64_t across_pages;
    __asm__ volatile("sd %2, (%1); ld %0, -1(%1)"
                     : "=&r"(across_pages)
                     : "r"(area + PAGE - 3), "r"(0x0102030405060708)
                     : "memory");
    SHOW(across_pages);
    SHOW(mprotect(area + PAGE, PAGE, PROT_READ));
    SHOW(munmap(area + 2 * PAGE, PAGE));
    for (int page = 0; page < 4; page++)
        SHOW(faults_on_store(area + page * PAGE + 9));
    SHOW(madvise(area + 3 * PAGE, PAGE, MADV_DONTNEED) + area[3 * PAGE]);
    area = mremap(area, PAGE, 300 * PAGE, MREMAP_MAYMOVE);
    SHOW(area[5] + area[299 * PAGE]);
    char *heap = sbrk(3 * PAGE);
    SHOW(heap[2 * PAGE]++);
}

/* Each version of the code is another function at the same address. */
static void changing_code(void) {
    uint32_t *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (uint32_t version = 1; version <= 4; version++) {
        if (version == 4)
            code = mmap(code, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        code[0] = 0x00000513 | version << 20; /* li a0, version */
        code[1] = 0x00008067;                 /* ret */
        if (version == 2)
            __asm__ volatile("fence.i" ::: "memory");
        else if (version < 4)
            __builtin___clear_cache((char *)code, (char *)(code + 2));
        __asm__ volatile("" ::: "memory");
        SHOW(((int (*)(void))code)());
    }
}

static void on_signal(int number) {
    caught = number;
}

static void signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    signal(SIGUSR1, on_signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    SHOW(raise(SIGUSR1));
    SHOW(caught);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    SHOW(caught);

    signal(SIGALRM, on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    struct timespec left;
    SHOW(nanosleep(&(struct timespec){.tv_sec = 100}, &left));
    SHOW(caught + (left.tv_sec > 50));

    int ends[2];
    signal(SIGPIPE, on_signal);
    SHOW(pipe(ends) + close(ends[0]));
    SHOW(write(ends[1], "x", 1));
    SHOW(caught);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        printf("[%s]\n", argv[i]);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    char line[64];
    while (fgets(line, sizeof line, stdin))
        printf("read %s", line);
    SHOW(getauxval(AT_PAGESZ) + thread_local_value++);
    pthread_attr_t attributes;
    SHOW(pthread_getattr_np(pthread_self(), &attributes));
    files();
    memory();
    changing_code();
    signals();
    fputs("done\n", stderr);
    return 7;
}
