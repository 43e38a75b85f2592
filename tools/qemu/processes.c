#include "qemu/processes.h"

#include "base/memory.h"
#include "qemu/channel.h"
#include "qemu/guest.h"
#include "qemu/interface.h"
#include "qemu/transfers.h"
#include "record/qemu/launch.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct ring *shared;
static struct launch launch;
static _Thread_local struct thread *forker;
static _Thread_local uint32_t child_process;

/* QEMU has stopped the other threads by now, so the recorder has heard of all that the child inherits. */
static void before_fork(void) {
    if (!forker)
        return;
    child_process = shared->processes++;
    channel_send_word(MESSAGE_FORK, forker->vcpu, child_process);
}

static void in_child(void) {
    if (!forker)
        return;
    channel_become(child_process);
    thread_survive_fork(forker);
}

bool processes_follow(struct ring *ring, int ring_id) {
    Dl_info self;
    shared = ring;
    launch = (struct launch){.qemu = realpath("/proc/self/exe", NULL),
                             .plugin = dladdr(&launch, &self) ? realpath(self.dli_fname, NULL) : NULL,
                             .sysroot = *ring->sysroot ? text_copy(ring->sysroot) : NULL,
                             .qemu_version = interface_qemu_version(),
                             .is_x86 = guest.is_x86,
                             .ring_id = ring_id};
    return launch.qemu && launch.plugin && pthread_atfork(before_fork, NULL, in_child) == 0;
}

static struct words words_at(uint64_t list) {
    struct words words = {0};
    for (const uint64_t *item = list ? guest_pointer(list) : NULL; item && *item; item++)
        words_add(&words, guest_pointer(*item));
    return words;
}

/* A program that changes its user's rights would lose them under QEMU. */
static bool can_emulate(const char *path) {
    Elf64_Ehdr header;
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_readable = fstat(file, &status) == 0 && read(file, &header, sizeof header) == sizeof header;
    close(file);
    return is_readable && !(status.st_mode & (S_ISUID | S_ISGID)) && access(path, X_OK) == 0 &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_machine == (guest.is_x86 ? EM_X86_64 : EM_AARCH64) &&
           (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

static char *path_at(int folder, const char *path) {
    char *own = text_format("/proc/%d/exe", getpid());
    bool is_own = strcmp(path, "/proc/self/exe") == 0 || strcmp(path, own) == 0;
    free(own);
    if (is_own || folder == AT_FDCWD || *path == '/')
        return text_copy(is_own ? guest.path : path);
    char *link = text_format("/proc/self/fd/%d%s%s", folder, *path ? "/" : "", path), *real = realpath(link, NULL);
    free(real ? link : NULL);
    return real ? real : link;
}

/* If this returns, QEMU makes the call, which fails in the proper way or runs the program unrecorded. */
static void follow_exec(const struct thread *thread, int folder, const uint64_t *arguments) {
    if (access(guest_pointer(arguments[0]), F_OK) != 0 && errno == EFAULT)
        return;
    char *path = path_at(folder, guest_pointer(arguments[0]));
    struct words words = words_at(arguments[1]), variables = words_at(arguments[2]);
    char *program = launch_find_program(path, launch.sysroot, &words);
    channel_send_path(MESSAGE_EXEC, thread->vcpu, "", 0, program);
    if (access(program, X_OK) == 0)
        transfers_close_all(thread, true);
    if (can_emulate(program) && channel_is_open()) {
        struct words command = {0}, environment = {0};
        launch.process = channel_process();
        launch_build(&launch, program, &words, &variables, &command, &environment);
        execve(launch.qemu, words_list(&command), words_list(&environment));
        words_free(&command);
        words_free(&environment);
    }
    words_free(&words);
    words_free(&variables);
    free(program);
    free(path);
}

void processes_before_call(struct thread *thread) {
    const uint64_t *arguments = thread->call.arguments;
    forker = call_forks(thread->call_kind, &thread->call) ? thread : NULL;
    if (thread->call_kind == CALL_EXECVE)
        follow_exec(thread, AT_FDCWD, arguments);
    else if (thread->call_kind == CALL_EXECVEAT)
        follow_exec(thread, (int)arguments[0], arguments + 1);
}

/* A wait also reports a child that has only stopped, or leaves it to be waited for again. */
void processes_after_call(const struct thread *thread) {
    const struct syscall_message *call = &thread->call;
    pid_t child = thread->call_kind == CALL_WAIT4 ? (pid_t)call->result : 0;
    if (thread->call_kind == CALL_WAITID && call->result == 0 && call->arguments[2])
        child = ((const siginfo_t *)guest_pointer(call->arguments[2]))->si_pid;
    if (child > 0 && kill(child, 0) != 0 && errno == ESRCH)
        channel_send_word(MESSAGE_REAPED, thread->vcpu, (uint64_t)child);
}
