#include "record/qemu/threads.h"

#include "trace/spaces.h"

/* No program has a word at these addresses, so they can stand for a process's signals and for all sockets. */
enum { SIGNAL_WORD = 4, SOCKET_WORD = 8 };

static void await(struct threads *threads, uint32_t thread, struct sync_point point) {
    struct marker marker;
    if (order_wait(&threads->order, thread, point, &marker))
        backlog_cut(threads->backlog, thread, marker);
}

static void acquire(struct threads *threads, uint32_t thread, uint64_t address) {
    await(threads, thread, order_last_release(&threads->order, address));
}

/* The same by an instruction, which may be that of a spin loop. */
static void acquire_word(struct threads *threads, uint32_t thread, uint64_t address) {
    struct order *order = &threads->order;
    if (order_is_polled(order, address) && !order_is_after(order, thread, order_last_release(order, address)))
        backlog_cut(threads->backlog, thread, (struct marker){MARKER_POLL, thread, address});
    acquire(threads, thread, address);
}

/* While there is one thread, there is no point to pass: any other starts after all that it has done so far. */
static struct sync_point pass_point(struct threads *threads, uint32_t thread) {
    struct marker marker;
    if (threads->count == 1)
        return (struct sync_point){0};
    struct sync_point point = order_signal(&threads->order, thread, &marker);
    backlog_cut(threads->backlog, thread, marker);
    return point;
}

static void note_lock(struct threads *threads, uint64_t address) {
    *map_at(&threads->lock_words, address) = true;
    threads->may_be_lock[address / 4 % LOCK_FILTER_SIZE] = true;
}

static void release(struct threads *threads, uint64_t address, struct sync_point point) {
    order_release(&threads->order, address, point);
    if (threads->is_x86)
        note_lock(threads, address);
}

static bool orders(struct threads *threads, const struct translation *translation, struct access_shape shape,
                   uint64_t address) {
    return translation->instructions[shape.place].synchronises || map_find(&threads->lock_words, address);
}

void threads_before_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                        const struct form *form, const uint64_t *addresses) {
    for (size_t i = 0; i < form->shape_count; i++) {
        struct access_shape shape = form->shapes[i];
        if (orders(threads, translation, shape, addresses[i]) &&
            (access_loads(shape.operand.kind) || translation->instructions[shape.place].record.op == OP_ATOMIC))
            acquire_word(threads, thread, addresses[i]);
    }
}

void threads_after_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                       const struct form *form, const uint64_t *addresses) {
    struct sync_point point = {0};
    for (size_t i = 0; i < form->shape_count; i++) {
        if (access_stores(form->shapes[i].operand.kind) &&
            orders(threads, translation, form->shapes[i], addresses[i])) {
            point = point.count ? point : pass_point(threads, thread);
            release(threads, addresses[i], point);
        }
    }
}

/* A wake leaves the word as it is, so those who read it later must still follow whoever wrote it last. */
static void wake(struct threads *threads, uint32_t thread, uint64_t address) {
    acquire(threads, thread, address);
    release(threads, address, pass_point(threads, thread));
}

/* A store to a known lock word has passed its own point, which is earlier than this. */
void threads_end_spin(struct threads *threads, uint32_t thread, uint64_t address) {
    order_note_spin(&threads->order, address);
    if (map_find(&threads->lock_words, address))
        return;
    wake(threads, thread, address);
    note_lock(threads, address);
}

static void end_process(struct threads *threads, uint32_t process) {
    for (uint32_t i = 0; i < threads->count; i++) {
        if (threads->facts[i].process == process && !threads->facts[i].has_ended) {
            pass_point(threads, i);
            threads->facts[i].has_ended = true;
        }
    }
}

void threads_reap(struct threads *threads, uint32_t thread, uint32_t process) {
    struct marker marker;
    end_process(threads, process);
    for (uint32_t i = 0; i < threads->count; i++)
        if (threads->facts[i].process == process && i != thread &&
            order_reap(&threads->order, thread, order_latest(&threads->order, i), &marker))
            backlog_cut(threads->backlog, thread, marker);
}

static uint64_t *number_of(struct threads *threads, uint32_t process, uint64_t vcpu) {
    return map_at(&threads->numbers, (uint64_t)process * PROTOCOL_MAX_VCPUS + vcpu);
}

uint32_t threads_number(struct threads *threads, uint32_t process, unsigned vcpu) {
    return (uint32_t)*number_of(threads, process, vcpu);
}

void threads_exec(struct threads *threads, uint32_t thread) {
    uint32_t process = threads->facts[thread].process;
    threads->facts[thread].has_ended = true;
    threads_reap(threads, thread, process);
    threads->facts[thread] = (struct thread_facts){.process = process};
    *number_of(threads, process, 0) = thread;
}

void threads_before_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call,
                            uint64_t word) {
    struct thread_facts *facts = &threads->facts[thread];
    switch (call_of(threads->is_x86, call->number)) {
    case CALL_CLONE: facts->cloned_id_word = space_base(space_of(word)) | clone_id_word(threads->is_x86, call); break;
    case CALL_EXIT:
        facts->has_ended = true;
        release(threads, facts->id_word, pass_point(threads, thread));
        break;
    case CALL_EXIT_GROUP: end_process(threads, facts->process); break;
    case CALL_FUTEX:
        if (!futex_waits(call) && threads->count > 1)
            wake(threads, thread, word);
        break;
    default: break;
    }
}

void threads_after_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call,
                           uint64_t word) {
    enum call kind = call_of(threads->is_x86, call->number);
    if (kind == CALL_EXIT) /* a signal has put it off */
        threads->facts[thread].has_ended = false;
    else if (kind == CALL_FUTEX && futex_waits(call))
        acquire(threads, thread, word);
}

static void read_pipe(struct threads *threads, uint32_t thread, uint64_t key, uint64_t bytes) {
    if (bytes) {
        await(threads, thread, pipes_read(&threads->pipes, key, bytes));
        pipes_end_read(&threads->pipes, key, pass_point(threads, thread));
        return;
    }
    size_t count;
    const struct sync_point *closings = pipes_closings(&threads->pipes, key, &count);
    for (size_t i = 0; i < count; i++)
        await(threads, thread, closings[i]);
}

void threads_use_pipe(struct threads *threads, uint32_t thread, const struct pipe_message *message) {
    uint64_t key = message->key;
    if (!key && message->event == PIPE_WILL_WRITE)
        order_release(&threads->order, SOCKET_WORD, pass_point(threads, thread));
    else if (!key && message->event == PIPE_READ)
        acquire(threads, thread, SOCKET_WORD);
    else if (message->event == PIPE_WILL_WRITE)
        pipes_begin_write(&threads->pipes, key, pass_point(threads, thread));
    else if (key && message->event == PIPE_WROTE)
        await(threads, thread, pipes_end_write(&threads->pipes, key, message->bytes));
    else if (message->event == PIPE_READ)
        read_pipe(threads, thread, key, message->bytes);
    else if (message->event == PIPE_CLOSED)
        pipes_close(&threads->pipes, key, pass_point(threads, thread));
}

void threads_send_signal(struct threads *threads, uint32_t thread, uint32_t space) {
    order_release(&threads->order, space_base(space) | SIGNAL_WORD, pass_point(threads, thread));
}

void threads_take_signal(struct threads *threads, uint32_t thread, uint32_t space) {
    acquire(threads, thread, space_base(space) | SIGNAL_WORD);
}

static bool has_ended(const void *threads, uint32_t thread) {
    return ((const struct threads *)threads)->facts[thread].has_ended;
}

bool threads_add(struct threads *threads, uint32_t parent, uint32_t process, uint64_t vcpu) {
    uint32_t child = order_free_number(&threads->order, parent, threads->count, has_ended, threads);
    if (child == TRACE_MAX_THREADS || vcpu >= PROTOCOL_MAX_VCPUS)
        return false;
    threads->count += child == threads->count;
    *number_of(threads, process, vcpu) = child;
    threads->facts[child] = (struct thread_facts){.process = process, .id_word = threads->facts[parent].cloned_id_word};
    await(threads, child, pass_point(threads, parent));
    return true;
}

void threads_free(struct threads *threads) {
    order_free(&threads->order);
    pipes_free(&threads->pipes);
    map_free(&threads->lock_words);
    map_free(&threads->numbers);
}
