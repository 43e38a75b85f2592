/* Runs threads as if each had a processor that retires an instruction every nanosecond.
 *
 * A thread may run ahead through ordinary code, but it synchronises only when no other thread's clock is behind its
 * own. Locks are therefore taken in the order that a parallel run would take them. With plain time slices, one thread
 * would take a lock many times in a row, and replay, which keeps the order, would run the threads one after another. */
#include "record/hart/float.h"
#include "record/linux/syscall.h"

/* How far a fence looks back for the load that it completes, and ahead for the store that it guards. */
enum { FENCE_REACH = 32 };
enum { FENCE_EARLIER_WRITES = 1 << 24, FENCE_EARLIER_READS = 1 << 25, FENCE_LATER_READS = 1 << 21 };

struct slice {
    struct system *system;
    struct thread *thread; /* NULL if none is left */
    struct address_space *space;
    uint64_t horizon; /* the earliest time at which another thread can act */
};

static uint64_t next_action(const struct thread *thread) {
    return thread->state == THREAD_RUNNABLE ? thread->hart.clock : thread->wait.deadline;
}

static struct slice choose_thread(struct system *system) {
    struct slice slice = {.system = system, .horizon = NEVER};
    for (uint32_t i = 0; i < system->thread_count; i++) {
        struct thread *thread = system->threads[i];
        if (thread->state == THREAD_EXITED)
            continue;
        if (slice.thread && next_action(thread) >= next_action(slice.thread)) {
            slice.horizon = min_u64(slice.horizon, next_action(thread));
        } else {
            slice.horizon = slice.thread ? next_action(slice.thread) : NEVER;
            slice.thread = thread;
        }
    }
    return slice;
}

/* Notes the last plain load among the newest blocks. */
static void note_last_load(struct thread *thread, const struct hart_log *log, size_t first_block) {
    const uint64_t *address = log->addresses + log->address_count;
    unsigned reach = FENCE_REACH;
    for (const struct block *block = log->blocks + log->block_count; block-- > log->blocks + first_block;) {
        for (const struct instruction *instruction = block->code + block->length; instruction-- > block->code;) {
            address -= instruction->operand_count;
            bool loads = instruction->operand_count && instruction->operands->kind == ACCESS_LOAD;
            if (loads || !--reach) {
                thread->last_load = loads ? *address : 0;
                return;
            }
        }
    }
}

static void release_first_store(struct slice *slice, const struct block *block, const uint64_t *address) {
    for (const struct instruction *instruction = block->code; instruction < block->code + block->length;
         instruction++) {
        if (instruction->operand_count && instruction->operands->kind == ACCESS_STORE) {
            thread_release(slice->thread, *address);
            slice->thread->release_until = 0;
            return;
        }
        address += instruction->operand_count;
    }
}

static void watch_for_spinning(struct slice *slice) {
    struct thread *thread = slice->thread;
    struct hart_world *world = &slice->space->world;
    if (!thread->spin.probing || slice->system->live_threads == 1)
        return;
    const struct block *block = &world->log->blocks[world->log->block_count - 1];
    const uint64_t *addresses = world->log->addresses + world->log->address_count - block->address_count;
    uint64_t pause = spin_observe(&thread->spin, &thread->hart, world->memory, block, addresses);
    if (pause) {
        thread->state = THREAD_SPINNING;
        thread->wait = (struct wait){.deadline = thread->hart.clock + pause};
    }
}

/* Ordinary code in memory that another thread can reach. */
static enum hart_stop run_watched(struct slice *slice, uint64_t budget) {
    struct thread *thread = slice->thread;
    struct hart_log *log = &slice->system->log;
    size_t first_block = log->block_count, first_address = log->address_count;
    bool releasing = thread->hart.retired < thread->release_until;
    if (slice->system->live_threads > 1)
        budget = min_u64(budget, spin_budget(&thread->spin, &thread->hart));
    enum hart_stop stop = hart_run(&thread->hart, &slice->space->world, releasing ? 1 : budget);
    if (log->block_count == first_block)
        return stop;
    note_last_load(thread, log, first_block);
    if (releasing)
        release_first_store(slice, &log->blocks[first_block], &log->addresses[first_address]);
    if (stop != HART_TRAPPED)
        watch_for_spinning(slice);
    return stop;
}

/* The address whose latest release the instruction must follow; 0 if none. */
static uint64_t acquired_address(const struct thread *thread, const struct code_block *block) {
    const struct op *op = &block->ops[1];
    if (block->records->address_count)
        return thread->hart.reg[op->rs1] & thread->hart.address_mask;
    bool acquires =
        op->opcode == RV_FENCE && (op->immediate & FENCE_EARLIER_READS) && (op->immediate & FENCE_LATER_READS);
    return acquires ? thread->last_load : 0;
}

static uint64_t word_at(struct slice *slice, uint64_t address) {
    uint64_t word = 0;
    memory_read(slice->space->world.memory, address & ~UINT64_C(7), &word, sizeof word);
    return word;
}

/* An atomic or fence in memory that another thread can reach, or a system call beside other threads. Returns
 * HART_AT_SYSTEM_BLOCK if it has to wait for a later slice. */
static enum hart_stop synchronise(struct slice *slice, const struct code_block *block) {
    struct thread *thread = slice->thread;
    struct hart *hart = &thread->hart;
    const struct op *op = &block->ops[1];
    /* Another thread's turn would break the reservation, so a store-conditional goes at once. */
    bool completes_pair = hart->reservation && riscv_rows[op->opcode].unit == RV_UNIT_STORE_CONDITIONAL;
    uint64_t address = acquired_address(thread, block);
    if ((hart->clock > slice->horizon && !completes_pair) || (address && thread_acquire(thread, address, true)))
        return HART_AT_SYSTEM_BLOCK;

    bool writes = block->instructions->op == OP_ATOMIC;
    uint64_t old = writes ? word_at(slice, address) : 0;
    enum hart_stop stop = hart_run_system(hart, &slice->space->world, block);
    spin_expect(&thread->spin, hart);
    if (stop == HART_TRAPPED)
        return stop;
    if (op->opcode == RV_FENCE && (op->immediate & FENCE_EARLIER_WRITES))
        thread->release_until = hart->retired + FENCE_REACH;
    /* A failed attempt on a lock changes nothing, so it orders nothing. */
    if (writes && word_at(slice, address) != old) {
        thread->release_until = 0;
        thread_release(thread, address);
        spin_note_progress(&thread->spin, hart);
    }
    watch_for_spinning(slice);
    return stop;
}

static enum hart_stop run_system_block(struct slice *slice) {
    struct hart_world *world = &slice->space->world;
    struct hart *hart = &slice->thread->hart;
    const struct code_block *block = code_find(&world->code, world->memory, hart->pc);
    uint32_t word = block->ops[1].immediate;
    uint8_t opcode = block->ops[1].opcode;
    bool is_wide = opcode == OPCODE_VECTOR || riscv_rows[opcode].unit == RV_UNIT_CACHE_BLOCK;
    if (is_wide) /* a probe for spinning follows only scalar work */
        spin_note_progress(&slice->thread->spin, hart);
    bool has_company = opcode == RV_ECALL ? slice->system->thread_count > 1 : space_is_shared(slice->space);
    if (has_company && !is_wide && riscv_rows[opcode].unit != RV_UNIT_CSR) {
        enum hart_stop stop = synchronise(slice, block);
        if (stop != HART_RAN)
            return stop;
    } else if (hart_run_system(hart, world, block) == HART_TRAPPED) {
        return HART_TRAPPED;
    }
    if (code_region_mark(word))
        thread_mark(slice->thread, (struct marker){code_region_mark(word), slice->thread->number, word >> 20});
    return HART_RAN;
}

static bool may_go_on(const struct slice *slice) {
    const struct memory *memory = slice->space->world.memory;
    const struct hart_log *log = &slice->system->log;
    return max_u64(log->block_count, log->address_count) < LOG_INSTRUCTIONS && !slice->system->marker_count &&
           slice->thread->state == THREAD_RUNNABLE && !memory->code_changed && !memory->watch_hit;
}

static enum hart_stop note_allocation(const struct slice *slice) {
    struct hart *hart = &slice->thread->hart;
    uint64_t address = hart_take_allocation(hart, slice->space->world.memory);
    if (address)
        thread_note_memory(slice->thread, EVENT_ALLOCATED, address, hart->allocator.size);
    return HART_RAN;
}

static enum hart_stop run_thread(struct slice *slice) {
    struct hart *hart = &slice->thread->hart;
    enum hart_stop stop = HART_RAN;
    for (uint64_t end = hart->retired + LOG_INSTRUCTIONS;
         stop == HART_RAN && hart->retired < end && may_go_on(slice);) {
        uint64_t budget = end - hart->retired;
        stop =
            space_is_shared(slice->space) ? run_watched(slice, budget) : hart_run(hart, &slice->space->world, budget);
        if (stop == HART_AT_SYSTEM_BLOCK)
            stop = may_go_on(slice) ? run_system_block(slice) : HART_RAN;
        else if (stop == HART_ALLOCATED)
            stop = note_allocation(slice);
    }
    return stop;
}

/* What the thread did may be what others were spinning for, and ends their reservations. */
static void tell_other_threads(struct slice *slice) {
    for (uint32_t i = 0; i < slice->system->thread_count; i++) {
        struct thread *other = slice->system->threads[i];
        if (other == slice->thread)
            continue;
        other->hart.reservation = 0;
        uint64_t changed;
        if (other->state == THREAD_SPINNING &&
            spin_is_over(&other->spin, other->process->space->world.memory, &changed)) {
            other->spin.pause = 0;
            thread_end_spin(slice->thread, other, changed);
        }
    }
}

static void run_code(struct slice *slice) {
    struct thread *thread = slice->thread;
    struct hart_world *world = &slice->space->world;
    if (world->memory->code_changed)
        code_flush(&world->code);
    world->memory->code_changed = false;
    float_forget_host_flag();
    enum hart_stop stop = run_thread(slice);
    float_collect_host_flag(&thread->hart);
    space_label_log(slice->space);
    if (world->memory->watch_hit)
        bare_metal_serve_host(thread->process, thread);
    if (stop == HART_TRAPPED && thread->state != THREAD_EXITED)
        process_handle_trap(thread->process, thread);
}

static void run_slice(struct slice *slice) {
    struct thread *thread = slice->thread;
    slice->space = thread->process->space;
    thread->hart.clock = next_action(thread);
    thread->state = THREAD_RUNNABLE;
    if (thread->wait.retries) {
        syscall_run(thread);
    } else {
        signals_deliver(thread->process, thread);
        if (thread->state != THREAD_EXITED && !slice->system->failed && !slice->system->marker_count)
            run_code(slice);
    }
    tell_other_threads(slice);
}

static struct process *next_to_ring(const struct system *system) {
    struct process *first = system->processes;
    for (struct process *process = first; process; process = process->next)
        first = process->signals.next_due < first->signals.next_due ? process : first;
    return first;
}

uint32_t system_run_slice(struct system *system) {
    if (system->has_litter)
        system_sweep(system);
    struct slice slice = choose_thread(system);
    struct thread *thread = slice.thread;
    struct process *ringing = next_to_ring(system);
    uint64_t action = thread ? next_action(thread) : NEVER, due = ringing ? ringing->signals.next_due : NEVER;
    uint64_t soonest = min_u64(action, due);
    bool is_idle = !thread || thread->state == THREAD_WAITING;
    if (is_idle && (thread || !system->outcome.ended) &&
        host_programs_wait(system, thread ? soonest - min_u64(soonest, thread->hart.clock) : NEVER))
        return 0;
    if (is_idle && soonest > system->cut_off)
        system_finish(system);
    else if (ringing && due != NEVER && due <= action)
        timers_ring(ringing, action);
    else if (action != NEVER)
        run_slice(&slice);
    else if (thread)
        process_fail(thread->process, thread,
                     "every thread is waiting, and nothing can wake one; this is a deadlock in the program itself");
    return thread ? thread->number : 0;
}
