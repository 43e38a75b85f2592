#include "record/qemu/emulator.h"

#include "base/memory.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define HOST_ISA ISA_X86_64
#else
#define HOST_ISA ISA_AARCH64
#endif

enum { PLUGIN_DESCRIPTOR = 3, SOCKET_BUFFER_BYTES = 1 << 20 };

/* Each CPU has all that QEMU offers, but for features that would make the C library choose code that records badly:
 * string instructions that move a byte at a time, and vectors that the decoder lacks. The AArch64 one names itself
 * a Kunpeng 920, for which glibc clears memory without DC ZVA, whose block is larger in QEMU than in hardware. */
static const struct target {
    const char *command, *cpu, *cross_sysroot;
} targets[ISA_COUNT] = {
    [ISA_X86_64] = {"qemu-x86_64", "max,erms=off,fsrm=off", "/usr/x86_64-linux-gnu"},
    [ISA_AARCH64] = {"qemu-aarch64", "max,sve=off,sme=off,pauth=off,midr=0x481fd010", "/usr/aarch64-linux-gnu"},
};

struct words {
    char **items; /* each allocated; ends with NULL */
    size_t count, capacity;
};

static void add_word(struct words *words, const char *word) {
    APPEND(words->items, words->count, words->capacity) = word ? text_copy(word) : NULL;
}

static void add_option(struct words *words, const char *option, const char *value) {
    add_word(words, option);
    add_word(words, value);
}

static void free_words(struct words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}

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

static void add_plugin(struct words *arguments, const char *path, unsigned cpus) {
    char *escaped = allocate(strlen(path) + 1, 2), *end = escaped;
    for (; *path; path++) {
        *end++ = *path;
        if (*path == ',')
            *end++ = ',';
    }
    char *value =
        text_format("file=%s,socket=%d,cpus=%u", escaped, PLUGIN_DESCRIPTOR, cpus ? cpus : RECORD_DEFAULT_CPUS);
    add_option(arguments, "-plugin", value);
    free(value);
    /* A plugin that has QEMU translate again loses its callbacks meanwhile, so a second instance does that. QEMU makes
     * one only for a path that is spelt differently. */
    value = text_format("file=/.%s,flusher=1", escaped);
    add_option(arguments, "-plugin", value);
    free(value);
    free(escaped);
}

/* QEMU hands on its own environment. Variables that would steer QEMU itself go to the program alone, by an option. */
static void add_variable(struct words *arguments, struct words *environment, const char *variable) {
    bool steers = strncmp(variable, "LD_", 3) == 0 || strncmp(variable, "QEMU_", 5) == 0;
    if (steers && strchr(variable, '=') && !strchr(variable, ','))
        add_option(arguments, "-E", variable);
    else
        add_word(environment, variable);
}

static bool has_name_of(char *const *variables, const char *variable) {
    for (; variables && *variables; variables++)
        if (strncmp(*variables, variable, strcspn(*variables, "=") + 1) == 0)
            return true;
    return false;
}

static void add_environment(struct words *arguments, struct words *environment, char *const *given, bool inherits) {
    for (char *const *own = environ; inherits && *own; own++)
        if (!has_name_of(given, *own))
            add_variable(arguments, environment, *own);
    for (; given && *given; given++)
        add_variable(arguments, environment, *given);
    add_word(environment, NULL);
}

static int spawn(struct emulator *emulator, char **arguments, char **environment, int socket, bool output_to_stderr) {
    const struct redirection redirections[] = {{socket, PLUGIN_DESCRIPTOR}, {STDERR_FILENO, STDOUT_FILENO}};
    /* The program's addresses come from QEMU's own, so those must not be random. */
    int persona = personality(0xffffffff);
    personality((unsigned)persona | ADDR_NO_RANDOMIZE);
    int failure = process_start(&emulator->process, arguments, environment, redirections, output_to_stderr ? 2 : 1);
    personality((unsigned)persona);
    return failure;
}

static bool connect_and_spawn(struct emulator *emulator, char **arguments, char **environment, bool output_to_stderr,
                              struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(error, emulator->command, "make a socket");
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    emulator->messages = fdopen(ends[0], "r");
    int failure = emulator->messages ? spawn(emulator, arguments, environment, ends[1], output_to_stderr) : errno;
    close(ends[1]);
    if (!failure)
        return true;
    emulator->process = 0;
    errno = failure;
    return failure == ENOENT ? error_set(error, "recording it needs %s, which is not on the PATH; install qemu-user",
                                         emulator->command)
                             : error_from_errno(error, emulator->command, "run");
}

bool emulator_start(struct emulator *emulator, enum trace_isa isa, const char *program,
                    const struct record_options *options, struct error *error) {
    const struct target *target = &targets[isa];
    emulator->command = target->command;
    emulator->interrupted = options->interrupted;
    char *plugin = find_plugin(error);
    if (!plugin)
        return false;
    struct words arguments = {0}, environment = {0};
    add_word(&arguments, target->command);
    add_option(&arguments, "-cpu", target->cpu);
    add_option(&arguments, "-seed", "1");
    add_option(&arguments, "-0", options->argv[0]);
    if (options->sysroot || isa != HOST_ISA)
        add_option(&arguments, "-L", options->sysroot ? options->sysroot : target->cross_sysroot);
    add_plugin(&arguments, plugin, options->cpus);
    add_environment(&arguments, &environment, options->environment, isa == HOST_ISA && !options->empty_environment);
    add_option(&arguments, "--", program);
    for (char *const *argument = options->argv + 1; *argument; argument++)
        add_word(&arguments, *argument);
    add_word(&arguments, NULL);
    bool started = connect_and_spawn(emulator, arguments.items, environment.items, options->output_to_stderr, error);
    free_words(&arguments);
    free_words(&environment);
    free(plugin);
    return started;
}

static bool not_interrupted(const struct emulator *emulator, struct error *error) {
    return !emulator->interrupted || !*emulator->interrupted || error_set(error, "interrupted");
}

static bool receive_bytes(struct emulator *emulator, void *buffer, size_t size, bool *ended, struct error *error) {
    for (size_t taken = 0; taken < size && !*ended; clearerr(emulator->messages)) {
        taken += fread((char *)buffer + taken, 1, size - taken, emulator->messages);
        if (!not_interrupted(emulator, error))
            return false;
        if (ferror(emulator->messages) && errno != EINTR)
            return error_from_errno(error, emulator->command, "read from it");
        *ended = feof(emulator->messages);
    }
    return true;
}

bool emulator_fail_damaged(const struct emulator *emulator, struct error *error) {
    return error_set(error, "%s sent a damaged message; check that the program writes only to its own memory",
                     emulator->command);
}

bool emulator_receive(struct emulator *emulator, bool *ended, struct error *error) {
    struct message_header *header = &emulator->header;
    *ended = false;
    if (!receive_bytes(emulator, header, sizeof *header, ended, error))
        return false;
    if (!*ended && header->size > MESSAGE_MAX_BYTES)
        return emulator_fail_damaged(emulator, error);
    return receive_bytes(emulator, emulator->payload, header->size, ended, error);
}

bool emulator_wait(struct emulator *emulator, int *status, struct error *error) {
    while (waitpid(emulator->process, status, 0) < 0) {
        if (errno != EINTR)
            return error_from_errno(error, emulator->command, "wait for it");
        if (!not_interrupted(emulator, error))
            return false;
    }
    emulator->process = 0;
    return not_interrupted(emulator, error);
}

void emulator_stop(struct emulator *emulator) {
    if (emulator->process > 0) {
        kill(emulator->process, SIGKILL);
        while (waitpid(emulator->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (emulator->messages)
        fclose(emulator->messages);
}
