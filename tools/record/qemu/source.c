/* Turns the plugin's messages into batches. The program shares QEMU's memory, so no message is trusted. */
#include "record/qemu/source.h"

#include "base/memory.h"
#include "record/copies.h"
#include "record/names/allocators.h"
#include "record/qemu/emulator.h"
#include "record/qemu/interrupts.h"
#include "record/qemu/runs.h"
#include "record/qemu/version.h"
#include "trace/aarch64.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct qemu_recorder {
    struct trace_source source;
    struct record_options options;
    char *name;
    struct emulator emulator;
    struct runs runs;
    struct backlog backlog;
    struct threads threads;
    struct spaces spaces;
    struct qemu_process *processes; /* by number; there is room for as many as there can be spaces */
    uint32_t process_count;
    struct map process_by_pid;
    uint32_t latest_children[TRACE_MAX_THREADS]; /* the process that each thread last forked */
    struct symbols symbols;
    struct trace_ending ending;
    uint64_t last_pc;      /* of the first process */
    uint64_t signals_sent; /* by the program, a bit for each */
    bool exiting, ended, has_ctrl_c;
};

static struct qemu_recorder *recorder_of(const struct trace_source *source) {
    return CONTAINER_OF(source, struct qemu_recorder, source);
}

static struct qemu_process *process_with_pid(struct qemu_recorder *recorder, uint64_t pid) {
    const uint64_t *number = map_find(&recorder->process_by_pid, pid);
    return number ? &recorder->processes[*number] : NULL;
}

static void note_pid(struct qemu_recorder *recorder, struct qemu_process *process, int pid) {
    *map_at(&recorder->process_by_pid, (uint64_t)pid) = process->number;
    qemu_process_note_pid(process, &recorder->spaces, pid);
}

static bool take_run(struct qemu_recorder *recorder, struct qemu_process *process, uint32_t thread,
                     const uint64_t *words, size_t count) {
    const struct backlog *backlog = &recorder->backlog;
    if (!runs_take(&recorder->runs, process, thread, words, count))
        return false;
    if (!process->number && backlog->block_count)
        recorder->last_pc = space_offset(backlog->blocks[backlog->block_count - 1].code->pc);
    return true;
}

static void take_syscall(struct qemu_recorder *recorder, struct qemu_process *process, uint32_t thread,
                         const struct syscall_message *call) {
    enum call kind = call_of(recorder->threads.is_x86, call->number);
    process->has_exited |= kind == CALL_EXIT_GROUP || (kind == CALL_EXIT && !process->has_threads);
    recorder->exiting |= !process->number && (kind == CALL_EXIT_GROUP || kind == CALL_EXIT);
    recorder->emulator.expects_end = recorder->processes->has_exited;
    if (kind == CALL_KILL || kind == CALL_TGKILL) {
        const struct qemu_process *receiver = process_with_pid(recorder, call->arguments[0]);
        recorder->signals_sent |= UINT64_C(1) << call->arguments[kind == CALL_TGKILL ? 2 : 1] % 64;
        if (receiver)
            threads_send_signal(&recorder->threads, thread, receiver->space);
    }
    threads_before_syscall(&recorder->threads, thread, call, qemu_process_data_address(process, call->arguments[0]));
}

static void end_process(struct qemu_recorder *recorder, uint32_t waiter, struct qemu_process *process) {
    process->has_exited = true;
    threads_reap(&recorder->threads, waiter, process->number);
}

static void take_return(struct qemu_recorder *recorder, struct qemu_process *process, uint32_t thread,
                        const struct syscall_message *call) {
    enum call kind = call_of(recorder->threads.is_x86, call->number);
    struct qemu_process *child = &recorder->processes[recorder->latest_children[thread]];
    recorder->latest_children[thread] = 0;
    if (child->number && call->result > 0)
        note_pid(recorder, child, (int)call->result);
    else if (child->number)
        end_process(recorder, thread, child);
    if (kind == CALL_EXECVE || kind == CALL_EXECVEAT) {
        free(process->next_program);
        process->next_program = NULL;
    }
    if (kind == CALL_SIGTIMEDWAIT || call->result == -EINTR)
        threads_take_signal(&recorder->threads, thread, process->space);
    qemu_process_note_return(process, &recorder->spaces, kind, call);
    struct marker copy = copy_marker(recorder->source.info.isa, thread, call->number, call->result);
    if (copy.kind != MARKER_NONE)
        backlog_cut(&recorder->backlog, thread, copy);
    threads_after_syscall(&recorder->threads, thread, call, qemu_process_data_address(process, call->arguments[0]));
}

/* The path that follows `size` bytes of the latest message, or NULL if there is none. */
static const char *path_after(const struct emulator *emulator, size_t size) {
    const char *bytes = (const char *)emulator->payload;
    return emulator->header.size > size && !bytes[emulator->header.size - 1] ? bytes + size : NULL;
}

static bool take_mapping(struct qemu_recorder *recorder, struct qemu_process *process,
                         const struct mapping_message *mapping) {
    const char *path = path_after(&recorder->emulator, sizeof *mapping);
    if (path)
        qemu_process_note_mapping(process, &recorder->spaces, mapping, path);
    return path;
}

static bool take_code(struct qemu_recorder *recorder, const struct qemu_process *process,
                      const struct code_message *code) {
    return translations_add(&recorder->runs.translations, code, recorder->emulator.header.size,
                            qemu_process_code_address(process, code->pc));
}

static bool take_exec(struct qemu_process *process, uint32_t thread, const char *path) {
    free(process->next_program);
    process->next_program = path ? text_copy(path) : NULL;
    process->exec_thread = thread;
    return path;
}

static bool take_memory(struct qemu_recorder *recorder, const struct qemu_process *process, uint32_t thread,
                        const struct memory_message *memory) {
    if (memory->event < EVENT_ALLOCATED || memory->event >= EVENT_END)
        return false;
    uint64_t address = qemu_process_data_address(process, memory->address);
    backlog_cut(&recorder->backlog, thread, memory_event_marker(memory->event, address, memory->size));
    return true;
}

/* Takes those that can fail only by being damaged. */
static bool take_message(struct qemu_recorder *recorder, struct qemu_process *process, uint32_t thread) {
    const struct emulator *emulator = &recorder->emulator;
    const void *payload = emulator->payload;
    uint64_t word = emulator->payload[0];
    switch (emulator->header.kind) {
    case MESSAGE_MAPPING: return take_mapping(recorder, process, payload);
    case MESSAGE_CODE: return take_code(recorder, process, payload);
    case MESSAGE_RUN: return take_run(recorder, process, thread, payload, emulator->header.size / sizeof word);
    case MESSAGE_MEMORY: return take_memory(recorder, process, thread, payload);
    case MESSAGE_EXEC: return take_exec(process, thread, path_after(emulator, 0));
    case MESSAGE_SYSCALL: take_syscall(recorder, process, thread, payload); return true;
    case MESSAGE_RETURN: take_return(recorder, process, thread, payload); return true;
    case MESSAGE_PIPE: threads_use_pipe(&recorder->threads, thread, payload); return true;
    case MESSAGE_CHANGED:
        threads_end_spin(&recorder->threads, thread, qemu_process_data_address(process, word));
        return true;
    case MESSAGE_REAPED:
        if (process_with_pid(recorder, word))
            end_process(recorder, thread, process_with_pid(recorder, word));
        return true;
    default: return false;
    }
}

static bool fail_for_spaces(const struct qemu_recorder *recorder, struct error *error) {
    return error_set(error, "%s: it made more than %d calls of fork and exec in all; record a smaller part of the job",
                     recorder->name, TRACE_MAX_SPACES - 1);
}

static bool add_thread(struct qemu_recorder *recorder, uint32_t parent, uint32_t process, uint64_t vcpu,
                       struct error *error) {
    return threads_add(&recorder->threads, parent, process, vcpu) ||
           error_set(error,
                     "%s: it had more than %d threads and processes at once, or a chain of %d threads that overlap; "
                     "use fewer",
                     recorder->name, TRACE_MAX_THREADS, PROTOCOL_MAX_VCPUS);
}

static bool take_fork(struct qemu_recorder *recorder, const struct qemu_process *parent, uint32_t thread,
                      struct error *error) {
    uint64_t number = recorder->emulator.payload[0];
    if (number >= TRACE_MAX_SPACES || recorder->spaces.count == TRACE_MAX_SPACES)
        return fail_for_spaces(recorder, error);
    struct qemu_process *child = &recorder->processes[number];
    if (child->has_started)
        return emulator_fail_damaged(&recorder->emulator, error);
    child->number = recorder->latest_children[thread] = (uint32_t)number;
    recorder->process_count = max_u64(recorder->process_count, number + 1);
    qemu_process_inherit(child, parent, &recorder->spaces);
    return add_thread(recorder, thread, child->number, recorder->emulator.header.vcpu, error);
}

static bool take_start(struct qemu_recorder *recorder, struct qemu_process *process, struct error *error) {
    if (!process->next_program)
        return emulator_fail_damaged(&recorder->emulator, error);
    if (recorder->spaces.count == TRACE_MAX_SPACES)
        return fail_for_spaces(recorder, error);
    threads_exec(&recorder->threads, process->exec_thread);
    qemu_process_run_program(process, &recorder->spaces, process->next_program);
    return true;
}

static void warn_of_missing_processes(struct qemu_recorder *recorder) {
    for (const struct qemu_process *process = recorder->processes;
         process < recorder->processes + recorder->process_count; process++) {
        bool outlived = process->number && process->has_started && !process->has_exited;
        if (outlived)
            warnings_add(
                recorder->options.warnings,
                "%s ended before a process of %s that it had started, so the rest of that is not in the trace; "
                "have it wait for its children",
                recorder->name,
                process->next_program ? process->next_program : recorder->spaces.items[process->space].program);
        else if (process->next_program)
            warnings_add(recorder->options.warnings,
                         "%s ran %s, which is not in the trace, as %s cannot run it or it changes its user's rights; "
                         "record that program by itself",
                         recorder->name, process->next_program, recorder->emulator.command);
        recorder->ending.other_processes |= outlived || (process->number && process->next_program);
    }
}

static const char *const crash_signals[NSIG] = {
    [SIGSEGV] = "SEGV", [SIGBUS] = "BUS",   [SIGILL] = "ILL",  [SIGFPE] = "FPE",
    [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGKILL] = "KILL"};

static bool is_crash(const struct qemu_recorder *recorder, int number) {
    return crash_signals[number] && !(recorder->signals_sent >> number & 1);
}

static bool fail_for_crash(const struct qemu_recorder *recorder, int number, struct error *error) {
    char *when =
        recorder->last_pc ? text_format("some time after 0x%" PRIx64, recorder->last_pc) : text_copy("as it started");
    error_set(error, "%s: it ended by SIG%s (%s), %s; %s", recorder->name, crash_signals[number], strsignal(number),
              when,
              number == SIGILL
                  ? "build it without extensions that QEMU lacks here, such as AVX-512, SVE or pointer authentication"
                  : "check that it runs by itself");
    free(when);
    return false;
}

static bool take_end(struct qemu_recorder *recorder, struct error *error) {
    int status = recorder->emulator.status;
    bool replaced = recorder->processes->next_program;
    bool got_ctrl_c = recorder->has_ctrl_c && interrupts_end_with_program();
    if (!replaced && WIFSIGNALED(status) && is_crash(recorder, WTERMSIG(status)))
        return fail_for_crash(recorder, WTERMSIG(status), error);
    if (!replaced && !WIFSIGNALED(status) && !recorder->exiting)
        return error_set(error, "%s: %s ended before the program did; check that it runs under that by itself",
                         recorder->name, recorder->emulator.command);
    warn_of_missing_processes(recorder);
    recorder->ended = true;
    recorder->ending.how = WIFSIGNALED(status) ? PROGRAM_SIGNALLED : PROGRAM_EXITED;
    recorder->ending.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    recorder->ending.cut = replaced;
    if (recorder->options.outcome) {
        *recorder->options.outcome = record_outcome_of(&recorder->ending);
        recorder->options.outcome->by_ctrl_c = got_ctrl_c && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
    }
    return true;
}

static bool receive(struct qemu_recorder *recorder, struct error *error) {
    struct emulator *emulator = &recorder->emulator;
    bool ended;
    if (!emulator_receive(emulator, &ended, error))
        return false;
    if (ended)
        return take_end(recorder, error);
    struct message_header header = emulator->header;
    if (header.vcpu >= PROTOCOL_MAX_VCPUS || header.process >= TRACE_MAX_SPACES ||
        !recorder->processes[header.process].has_started)
        return emulator_fail_damaged(emulator, error);
    struct qemu_process *process = &recorder->processes[header.process];
    uint32_t thread = threads_number(&recorder->threads, header.process, header.vcpu);
    process->has_threads |= header.kind == MESSAGE_BIRTH;
    switch (header.kind) {
    case MESSAGE_BIRTH: return add_thread(recorder, thread, header.process, emulator->payload[0], error);
    case MESSAGE_FORK: return take_fork(recorder, process, thread, error);
    case MESSAGE_START: return take_start(recorder, process, error);
    default: return take_message(recorder, process, thread) || emulator_fail_damaged(emulator, error);
    }
}

static bool next_batch(struct trace_source *source, struct batch *batch, struct error *error) {
    struct qemu_recorder *recorder = recorder_of(source);
    while (!backlog_take(&recorder->backlog, batch)) {
        if (recorder->ended)
            backlog_cut(&recorder->backlog, 0, (struct marker){.kind = MARKER_END});
        else if (!receive(recorder, error))
            return false;
    }
    return true;
}

static bool read_symbols(struct trace_source *source, const struct symbols **symbols, struct error *error) {
    (void)error;
    struct qemu_recorder *recorder = recorder_of(source);
    symbols_free(&recorder->symbols);
    spaces_symbols(&recorder->spaces, recorder->options.names, &recorder->symbols);
    symbols_sort(&recorder->symbols);
    *symbols = &recorder->symbols;
    return true;
}

static struct trace_ending read_ending(const struct trace_source *source) {
    return recorder_of(source)->ending;
}

static void warn_of_lost_facts(const struct qemu_recorder *recorder) {
    if (recorder->runs.translations.undecoded)
        warnings_add(recorder->options.warnings,
                     "%s: strata cannot decode the instruction at 0x%" PRIx64
                     ", so it is timed as if it used no registers; "
                     "`strata info` counts all such, and an older -march avoids them",
                     recorder->name, recorder->runs.translations.undecoded);
    if (recorder->runs.translations.lost_hint)
        warnings_add(recorder->options.warnings,
                     "%s: the prefetch or cache flush at 0x%" PRIx64 " is recorded without its address, as is any "
                     "other for thread-local data",
                     recorder->name, recorder->runs.translations.lost_hint);
}

static void close_recorder(struct trace_source *source) {
    struct qemu_recorder *recorder = recorder_of(source);
    warn_of_lost_facts(recorder);
    if (recorder->has_ctrl_c)
        interrupts_take_back();
    emulator_stop(&recorder->emulator);
    translations_free(&recorder->runs.translations);
    for (uint32_t i = 0; i < recorder->process_count; i++)
        qemu_process_release(&recorder->processes[i]);
    free(recorder->processes);
    map_free(&recorder->process_by_pid);
    backlog_free(&recorder->backlog);
    threads_free(&recorder->threads);
    spaces_free(&recorder->spaces);
    symbols_free(&recorder->symbols);
    free(recorder->name);
    free(recorder);
}

static void place_image(struct trace_info *info, const struct elf_file *program, uint64_t code_start) {
    uint64_t lowest_code = UINT64_MAX, start = UINT64_MAX, end = 0;
    for (const Elf64_Phdr *segment = program->segments; segment < program->segments + program->segment_count;
         segment++) {
        if (segment->p_type == PT_LOAD) {
            lowest_code = segment->p_flags & PF_X ? min_u64(lowest_code, segment->p_vaddr) : lowest_code;
            start = min_u64(start, segment->p_vaddr);
            end = max_u64(end, segment->p_vaddr + segment->p_memsz);
        }
    }
    info->image_start = start + code_start - lowest_code;
    info->image_end = end + code_start - lowest_code;
}

static bool await_start(struct qemu_recorder *recorder, const struct elf_file *program, struct error *error) {
    struct emulator *emulator = &recorder->emulator;
    struct start_message start;
    bool ended;
    note_pid(recorder, recorder->processes, emulator->process);
    if (!emulator_receive(emulator, &ended, error))
        return false;
    if (ended)
        return unfit_emulator_error(emulator->command, error);
    memcpy(&start, emulator->payload, sizeof start);
    if (emulator->header.kind != MESSAGE_START)
        return emulator_fail_damaged(emulator, error);
    if (start.code_start)
        place_image(&recorder->source.info, program, start.code_start);
    return true;
}

struct trace_source *qemu_recorder_open(const struct record_options *options, const struct elf_file *program,
                                        const struct words *arguments, struct error *error) {
    static const struct trace_source_ops ops = {
        .next = next_batch, .symbols = read_symbols, .ending = read_ending, .close = close_recorder};
    enum trace_isa isa = program->header.e_machine == EM_X86_64 ? ISA_X86_64 : ISA_AARCH64;
    struct qemu_recorder *recorder = allocate(1, sizeof *recorder);
    recorder->options = *options;
    recorder->name = text_copy(options->argv[0]);
    recorder->source = (struct trace_source){
        .ops = &ops,
        .name = recorder->name,
        .format = "program",
        .info = {.origin = RECORDING_ORIGIN " under QEMU",
                 .isa = isa,
                 .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_LENGTHS | TRACE_HAS_REGISTERS |
                          TRACE_HAS_CLASSES | TRACE_HAS_BRANCHES | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES |
                          TRACE_HAS_ENCODINGS | TRACE_HAS_ADDRESS_SOURCES},
    };
    recorder->ending = (struct trace_ending){.how = PROGRAM_STOPPED, .cut = true};
    recorder->threads.backlog = &recorder->backlog;
    recorder->threads.is_x86 = isa == ISA_X86_64;
    recorder->threads.count = recorder->process_count = 1;
    recorder->processes = allocate(TRACE_MAX_SPACES, sizeof *recorder->processes);
    qemu_process_run_program(recorder->processes, &recorder->spaces, program->path);
    (isa == ISA_X86_64 ? x86_64_describe : aarch64_describe)(&recorder->source.info);
    recorder->runs.translations.isa = isa;
    recorder->runs.threads = &recorder->threads;
    recorder->runs.spaces = &recorder->spaces;
    recorder->runs.stack_pointer = recorder->source.info.stack_pointer;
    if (emulator_start(&recorder->emulator, isa, program->path, arguments, options, error) &&
        await_start(recorder, program, error)) {
        recorder->has_ctrl_c = options->passes_ctrl_c;
        if (recorder->has_ctrl_c)
            interrupts_pass_to(recorder->emulator.process);
        return &recorder->source;
    }
    error_prefix(error, "%s", recorder->name);
    close_recorder(&recorder->source);
    return NULL;
}
