#include "record/qemu/emulator.h"

#include "base/memory.h"
#include "base/process.h"
#include "record/qemu/host.h"
#include "record/qemu/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define HOST_ISA ISA_X86_64
#else
#define HOST_ISA ISA_AARCH64
#endif

enum { SHORTEST_WAIT = 200, LONGEST_WAIT = 20000 }; /* microseconds */

static const struct target {
    const char *command, *cross_sysroot;
} targets[ISA_COUNT] = {
    [ISA_X86_64] = {"qemu-x86_64", "/usr/x86_64-linux-gnu"},
    [ISA_AARCH64] = {"qemu-aarch64", "/usr/aarch64-linux-gnu"},
};

/* Beside the command in a build folder, and in ../lib/strata once installed. */
static char *find_plugin(struct error *error) {
    static const char *const places[] = {"strata-qemu.so", "../lib/strata/strata-qemu.so"};
    char *folder = realpath("/proc/self/exe", NULL), *path = NULL;
    if (!folder) {
        error_from_errno(error, "/proc/self/exe", "find");
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places) && !path; i++) {
        char *candidate = text_format("%s/%s", folder, places[i]);
        path = realpath(candidate, NULL);
        free(candidate);
    }
    if (!path)
        error_set(error, "recording it needs the plugin %s, which is neither in %s nor in ../lib/strata; run `make`",
                  places[0], folder);
    free(folder);
    return path;
}

static bool has_name_of(char *const *variables, const char *variable) {
    for (; variables && *variables; variables++)
        if (strncmp(*variables, variable, strcspn(*variables, "=") + 1) == 0)
            return true;
    return false;
}

static struct words variables_of(char *const *given, bool inherits) {
    struct words variables = {0};
    for (char *const *own = environ; inherits && *own; own++)
        if (!has_name_of(given, *own))
            words_add(&variables, *own);
    for (; given && *given; given++)
        words_add(&variables, *given);
    return variables;
}

/* The segment is marked for removal at once, so it goes with its last user however that ends. */
static bool make_ring(struct emulator *emulator, struct launch *launch, unsigned cpus, struct error *error) {
    launch->ring_id = shmget(IPC_PRIVATE, sizeof(struct ring), 0600);
    struct ring *ring = launch->ring_id < 0 ? NULL : shmat(launch->ring_id, NULL, 0);
    bool is_attached = ring && (intptr_t)ring != -1;
    if (!is_attached)
        error_from_errno(error, emulator->command, "make System V shared memory for it");
    shmctl(launch->ring_id, IPC_RMID, NULL);
    if (!is_attached)
        return false;
    emulator->ring = ring;
    ring->protocol_version = PROTOCOL_VERSION;
    ring->cpus = cpus ? cpus : RECORD_DEFAULT_CPUS;
    ring->recorder = getpid();
    ring->processes = 1;
    if (launch->sysroot && !realpath(launch->sysroot, ring->sysroot))
        *ring->sysroot = '\0';
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&ring->writer_lock, &attributes);
    sem_init(&ring->filled, true, 0);
    sem_init(&ring->drained, true, 0);
    return true;
}

static bool spawn(struct emulator *emulator, char **command, char **environment, bool output_to_stderr,
                  struct error *error) {
    /* The program's addresses come from QEMU's own, so those must not be random. */
    int persona = personality(0xffffffff);
    personality((unsigned)persona | ADDR_NO_RANDOMIZE);
    int failure = process_start(&emulator->process, command, environment,
                                &(struct redirection){STDERR_FILENO, STDOUT_FILENO}, output_to_stderr);
    personality((unsigned)persona);
    if (!failure)
        return true;
    emulator->process = 0;
    errno = failure;
    return failure == ENOENT ? error_set(error, "recording it needs %s, which is not on the PATH; install qemu-user",
                                         emulator->command)
                             : error_from_errno(error, emulator->command, "run");
}

bool emulator_start(struct emulator *emulator, enum trace_isa isa, const char *program, const struct words *arguments,
                    const struct record_options *options, struct error *error) {
    const struct target *target = &targets[isa];
    emulator->command = target->command;
    emulator->interrupted = options->interrupted;
    char *plugin = find_plugin(error);
    struct launch launch = {.qemu = target->command,
                            .plugin = plugin,
                            .sysroot = options->sysroot || isa == HOST_ISA ? options->sysroot : target->cross_sysroot,
                            .qemu_version = emulator_version(target->command),
                            .is_x86 = isa == ISA_X86_64};
    bool started = plugin && make_ring(emulator, &launch, options->cpus, error);
    if (started) {
        struct words variables = variables_of(options->environment, isa == HOST_ISA && !options->empty_environment);
        struct words command = {0}, environment = {0};
        launch_build(&launch, program, arguments, &variables, &command, &environment);
        started = spawn(emulator, words_list(&command), words_list(&environment), options->output_to_stderr, error);
        words_free(&command);
        words_free(&environment);
        words_free(&variables);
    }
    free(plugin);
    return started;
}

bool emulator_fail_damaged(const struct emulator *emulator, struct error *error) {
    return error_set(error, "%s sent a damaged message; check that the program writes only to its own memory",
                     emulator->command);
}

static void wake_writer(struct ring *ring) {
    if (atomic_exchange(&ring->writer_waits, false))
        sem_post(&ring->drained);
}

static bool look_for_end(struct emulator *emulator, struct error *error) {
    emulator->next_look = emulator->taken + RING_BYTES;
    pid_t ended = emulator->process ? waitpid(emulator->process, &emulator->status, WNOHANG) : 0;
    if (ended < 0)
        return error_from_errno(error, emulator->command, "wait for it");
    if (ended) {
        emulator->process = 0;
        emulator->ring->fate = FATE_GOES_ON;
        wake_writer(emulator->ring);
    }
    return true;
}

static bool await_message(struct emulator *emulator, bool *ended, struct error *error) {
    struct ring *ring = emulator->ring;
    for (uint64_t wait = SHORTEST_WAIT;; wait = min_u64(wait + wait / 4, LONGEST_WAIT)) {
        bool looks = ring->written == emulator->taken || emulator->taken >= emulator->next_look;
        if (looks && !look_for_end(emulator, error))
            return false;
        if (emulator->interrupted && *emulator->interrupted)
            return error_set(error, "interrupted");
        bool is_empty = ring->written == emulator->taken;
        *ended = is_empty && !emulator->process;
        if (!is_empty || *ended)
            return true;
        ring->reader_waits = true;
        struct timespec deadline = host_time_after(CLOCK_REALTIME, emulator->expects_end ? wait : LONGEST_WAIT);
        if (ring->written == emulator->taken)
            sem_timedwait(&ring->filled, &deadline);
        ring->reader_waits = false;
    }
}

static void copy_out(const struct ring *ring, uint64_t position, void *bytes, size_t size) {
    size_t at = position % RING_BYTES, first = min_u64(size, RING_BYTES - at);
    memcpy(mempcpy(bytes, ring->bytes + at, first), ring->bytes, size - first);
}

/* The program can write to the ring, so a message is copied before it is checked. */
bool emulator_receive(struct emulator *emulator, bool *ended, struct error *error) {
    struct ring *ring = emulator->ring;
    struct message_header *header = &emulator->header;
    if (!await_message(emulator, ended, error))
        return false;
    if (*ended)
        return true;
    uint64_t filled = ring->written - emulator->taken;
    copy_out(ring, emulator->taken, header, sizeof *header);
    if (header->size > MESSAGE_MAX_BYTES || message_span(header->size) > filled || filled > RING_BYTES)
        return emulator_fail_damaged(emulator, error);
    copy_out(ring, emulator->taken + sizeof *header, emulator->payload, header->size);
    ring->taken = emulator->taken += message_span(header->size);
    if (filled <= RING_BYTES / 2 && ring->writer_waits)
        wake_writer(ring);
    return true;
}

void emulator_stop(struct emulator *emulator) {
    if (emulator->process > 0) {
        emulator->ring->fate = FATE_ENDS;
        wake_writer(emulator->ring);
        kill(emulator->process, SIGKILL);
        while (waitpid(emulator->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (emulator->ring)
        shmdt(emulator->ring);
}
