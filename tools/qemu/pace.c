#include "qemu/pace.h"

#include "base/memory.h"
#include "base/random.h"
#include "qemu/channel.h"
#include "qemu/thread.h"
#include "record/qemu/host.h"

#include <sys/syscall.h>

/* In instructions. Passing the turn costs as much as running about a thousand, so a thread may get ahead of the others
 * by PLAIN_LEAD between synchronisations, and by PRIVATE_LEAD while its atomics touch only words of its own. */
enum { PLAIN_LEAD = 32768, PRIVATE_LEAD = 4096, YIELD_COST = 1000, COUNTING_STRETCH = 1 << 20 };
enum { STRICT_STEPS = 256, MOST_IDLE_HOLDS = 256, OWNED_WORDS = 4096 };
/* In microseconds of the host's time. */
enum { SHORT_WAIT = 50, LONG_WAIT = 20000, HURRY_TIME = 5000, DEVICE_PATIENCE = 100000 };

bool pace_is_on;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest, and the pace of each thread that waits */
static struct thread **members;
static size_t member_count, member_capacity;
static struct thread *holder; /* of the turn; NULL if all are in calls */
static bool holder_waits;     /* for something that is the plugin's business, not QEMU's */
static uint64_t now;          /* the clock of the latest holder */
static uint64_t hurry_until, call_count;
static struct thread *last_users[OWNED_WORDS]; /* by a hash of an atomic's address */

static uint64_t microseconds(void) {
    struct timespec time = host_time_after(CLOCK_MONOTONIC, 0);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

static bool wait_a_while(struct thread *thread, uint64_t duration) {
    struct timespec deadline = host_time_after(CLOCK_MONOTONIC, duration);
    return pthread_cond_timedwait(&thread->pace.wake, &lock, &deadline) == 0;
}

static void wait_as_holder(struct thread *thread, uint64_t duration) {
    holder_waits = true;
    wait_a_while(thread, duration);
    holder_waits = false;
}

static char host_state(const struct thread *thread) {
    return (char)(thread->pace.id ? host_thread_state(getpid(), thread->pace.id) : 'R');
}

static void set_budget(struct thread *thread, int64_t budget) {
    thread->budget = thread->pace.budget_set = budget;
}

static uint64_t clock_of(const struct thread *thread) {
    return thread->pace.clock + (uint64_t)(thread->pace.budget_set - thread->budget);
}

static void join(struct thread *thread) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    if (thread->pace.state == PACE_ABSENT)
        APPEND(members, member_count, member_capacity) = thread;
    thread->pace = (struct pace){.state = PACE_READY, .clock = now, .strict_steps = STRICT_STEPS};
    pthread_cond_init(&thread->pace.wake, &monotonic);
    thread->spin = (struct spin){0};
    pace_is_on = member_count > 1;
    set_budget(thread, pace_is_on ? -1 : INT64_MAX);
    holder = pace_is_on ? holder : thread;
}

void pace_add(struct thread *thread) {
    pthread_mutex_lock(&lock);
    join(thread);
    pthread_mutex_unlock(&lock);
}

void pace_forget_others(struct thread *thread) {
    pthread_mutex_init(&lock, NULL);
    while (member_count)
        members[--member_count]->pace.state = PACE_ABSENT;
    join(thread);
}

/* QEMU is about to wait until every thread has left the translation that it is in. */
static void hurry(void) {
    pthread_mutex_lock(&lock);
    hurry_until = microseconds() + HURRY_TIME;
    for (size_t i = 0; i < member_count; i++)
        pthread_cond_signal(&members[i]->pace.wake);
    pthread_mutex_unlock(&lock);
}

void pace_note_atomic(struct thread *thread, uint64_t address) {
    struct thread **user = &last_users[mix64(address / 4) % OWNED_WORDS];
    if (*user && *user != thread)
        thread->pace.strict_steps = (*user)->pace.strict_steps = STRICT_STEPS;
    *user = thread;
}

/* The kernel wakes those who have waited longest. If it chose others, they come back in the host's own time. */
static void doubt_futex_sleepers(uint64_t address, int64_t woken) {
    for (; woken > 0; woken--) {
        struct thread *first = NULL;
        for (size_t i = 0; i < member_count; i++) {
            struct thread *other = members[i];
            if (other->call_kind == CALL_FUTEX && other->call.arguments[0] == address &&
                other->pace.state == PACE_ASLEEP && (!first || other->pace.call_number < first->pace.call_number))
                first = other;
        }
        if (!first)
            return;
        first->pace.state = PACE_CALLING;
    }
}

/* Those whom a thread's call may have woken are no longer known to sleep. */
static void doubt_sleepers(const struct thread *waker) {
    if (waker->call_kind == CALL_EXIT)
        doubt_futex_sleepers(waker->id_word, 1);
    else if (waker->call_kind == CALL_FUTEX)
        doubt_futex_sleepers(waker->call.arguments[0], waker->call.result);
    else
        for (size_t i = 0; i < member_count; i++)
            if (members[i]->pace.state == PACE_ASLEEP && members[i]->call_kind != CALL_FUTEX)
                members[i]->pace.state = PACE_CALLING;
}

/* Returns whether it has ceased to be CALLING. */
static bool try_to_settle(size_t member, bool is_patient) {
    struct thread *caller = members[member];
    char state = host_state(caller);
    if (state == 'R' || (state == 'D' && is_patient) || caller->pace.is_back)
        return false;
    caller->pace.state = PACE_ASLEEP;
    if (caller->call_kind != CALL_EXIT)
        return true;
    if (state == 'S' && is_patient) { /* it has yet to wake whoever joins it */
        caller->pace.state = PACE_CALLING;
        return false;
    }
    caller->pace.state = PACE_ABSENT;
    memmove(&members[member], &members[member + 1], (--member_count - member) * sizeof(struct thread *));
    doubt_sleepers(caller);
    return true;
}

static void settle_calls(struct thread *thread) {
    uint64_t waited = 0;
    for (size_t i = 0; i < member_count;) {
        if (members[i]->pace.state != PACE_CALLING) {
            i++;
            continue;
        }
        if (!try_to_settle(i, waited < DEVICE_PATIENCE)) {
            uint64_t duration = min_u64(SHORT_WAIT + waited / 2, LONG_WAIT);
            wait_as_holder(thread, duration);
            waited += duration;
        }
        i = 0;
    }
}

/* The one that is furthest behind, of the others that want the turn. */
static struct thread *rival_of(const struct thread *thread) {
    struct thread *rival = NULL;
    for (size_t i = 0; i < member_count; i++) {
        const struct pace *pace = &members[i]->pace;
        if (members[i] != thread && (pace->state == PACE_READY || pace->state == PACE_HELD) &&
            (!rival || pace->clock < rival->pace.clock))
            rival = members[i];
    }
    return rival;
}

static bool any_other_is(const struct thread *thread, enum pace_state state) {
    for (size_t i = 0; i < member_count; i++)
        if (members[i] != thread && members[i]->pace.state == state)
            return true;
    return false;
}

static void give_turn(struct thread *next) {
    holder = next;
    if (!next)
        return;
    pthread_mutex_unlock(&lock); /* or it would wake only to wait for the lock */
    pthread_cond_signal(&next->pace.wake);
    pthread_mutex_lock(&lock);
}

/* QEMU sometimes stops the holder until every other thread has left its translation, and a thread that waits here has
 * not. So while the holder sleeps for no reason of the plugin's, the others slip through, one step at a time. */
static bool await_turn(struct thread *thread) {
    for (bool looks = thread->pace.slips; holder && holder != thread;) {
        if (looks && !holder_waits && !channel_is_full() && host_state(holder) == 'S')
            return false;
        looks = !wait_a_while(thread, microseconds() < hurry_until ? SHORT_WAIT : LONG_WAIT);
    }
    holder = thread;
    return true;
}

/* Returns with the turn, and at most `lead` ahead of every other thread, unless it slips. */
static void take_turn(struct thread *thread, uint64_t lead, uint64_t next_translation) {
    struct pace *pace = &thread->pace;
    pace->id = pace->id ? pace->id : (pid_t)syscall(SYS_gettid);
    while (!(pace->slips = !await_turn(thread))) {
        settle_calls(thread);
        struct thread *rival = rival_of(thread);
        if (!rival || pace->clock <= rival->pace.clock + lead) {
            now = pace->clock;
            break;
        }
        thread_send(thread, next_translation);
        give_turn(rival);
    }
    pace->state = PACE_READY;
}

static void end_hold(struct thread *spinner) {
    spinner->pace.state = PACE_READY;
    spinner->pace.clock = max_u64(spinner->pace.held_at, now);
    spinner->pace.idle_holds = 0;
    spinner->spin.interval = 0;
    spin_note_progress(&spinner->spin, spinner->pace.clock);
}

static void release_spinners(struct thread *thread, uint64_t next_translation) {
    for (size_t i = 0; i < member_count; i++) {
        uint64_t address = members[i]->pace.state == PACE_HELD ? spin_changed_address(&members[i]->spin) : 0;
        if (address) {
            thread_send(thread, next_translation);
            channel_send_word(MESSAGE_CHANGED, thread->vcpu, address);
            end_hold(members[i]);
        }
    }
}

/* With no other thread to run, only a sleeper or another process can end the spin, and those take the host's time. A
 * loop that counts may be no spin at all, so it is not held up for long in that way. */
static void hold(struct thread *thread, uint64_t pause) {
    struct pace *pace = &thread->pace;
    pace->idle_holds = any_other_is(thread, PACE_READY) ? 0 : pace->idle_holds + 1;
    if (pace->idle_holds > MOST_IDLE_HOLDS && thread->spin.counts) {
        spin_note_progress(&thread->spin, pace->clock + COUNTING_STRETCH);
        return;
    }
    if (pace->idle_holds)
        wait_as_holder(thread, min_u64((uint64_t)SHORT_WAIT * (1 + pace->idle_holds / MOST_IDLE_HOLDS), LONG_WAIT));
    pace->state = PACE_HELD;
    pace->held_at = pace->clock;
    pace->clock += pause;
    thread->spin.lap_start += pause;
}

static void catch_up(struct thread *thread, uint64_t next_translation) {
    thread->pace.clock = clock_of(thread);
    set_budget(thread, -1);
    if (holder == thread) {
        now = thread->pace.clock;
        release_spinners(thread, next_translation);
    }
}

/* A thread that watches for a spin, or that may end one, comes back at its next translation. */
static void renew_budget(struct thread *thread, bool may_end_spin) {
    const struct spin *spin = &thread->spin;
    uint64_t clock = thread->pace.clock, until = spin->probing ? 0 : min_u64(spin->next_probe, clock + PLAIN_LEAD);
    bool comes_back = until <= clock || thread->pace.slips || (may_end_spin && any_other_is(thread, PACE_HELD));
    set_budget(thread, comes_back ? -1 : (int64_t)(until - clock));
}

void pace_step(struct thread *thread, const struct step *step) {
    struct pace *pace = &thread->pace;
    struct spin *spin = &thread->spin;
    uint64_t clock = clock_of(thread), lead = PLAIN_LEAD;
    uint64_t pause = spin->probing || clock >= spin->next_probe ? spin_observe(spin, step, thread->next, clock) : 0;
    if (spin->probing && clock != spin->lap_start && !step->synchronises && !pace->slips && thread->pace.id)
        return;
    pthread_mutex_lock(&lock);
    catch_up(thread, step->number);
    if (step->synchronises) {
        lead = pace->strict_steps ? 0 : PRIVATE_LEAD;
        pace->strict_steps -= pace->strict_steps > 0;
        if (!lead)
            spin_expect(spin, clock);
    }
    if (pause && holder == thread)
        hold(thread, pause);
    take_turn(thread, pace->state == PACE_HELD ? 0 : lead, step->number);
    renew_budget(thread, step->synchronises);
    pthread_mutex_unlock(&lock);
}

static bool unmaps(enum call kind) {
    return kind == CALL_BRK || kind == CALL_MMAP || kind == CALL_MUNMAP || kind == CALL_REMAP;
}

void pace_await_call(struct thread *thread) {
    if (!pace_is_on)
        return;
    enum call kind = thread->call_kind;
    pthread_mutex_lock(&lock);
    thread->pace.clock += kind == CALL_YIELD ? YIELD_COST : 0;
    catch_up(thread, 0);
    take_turn(thread, kind == CALL_QUICK ? PRIVATE_LEAD : 0, 0);
    for (size_t i = 0; unmaps(kind) && i < member_count; i++)
        if (members[i]->pace.state == PACE_HELD) /* its values may cease to be readable */
            end_hold(members[i]);
    pthread_mutex_unlock(&lock);
}

static bool may_sleep(const struct thread *thread) {
    enum call kind = thread->call_kind;
    if (kind == CALL_FUTEX)
        return futex_waits(&thread->call);
    return kind != CALL_QUICK && kind != CALL_YIELD && kind != CALL_CLONE && kind != CALL_FORK &&
           kind != CALL_EXIT_GROUP && kind != CALL_GETRANDOM && !unmaps(kind);
}

void pace_enter_call(struct thread *thread) {
    if (!pace_is_on)
        return;
    if (thread->call_kind == CALL_EXIT_GROUP || call_forks(thread->call_kind, &thread->call))
        hurry();
    if (!may_sleep(thread))
        return;
    pthread_mutex_lock(&lock);
    thread->pace.state = PACE_CALLING;
    thread->pace.is_back = false;
    thread->pace.call_number = ++call_count;
    struct thread *next = holder == thread ? rival_of(thread) : NULL;
    holder = holder == thread ? next : holder;
    pthread_mutex_unlock(&lock);
    if (next)
        pthread_cond_signal(&next->pace.wake);
}

void pace_leave_call(struct thread *thread) {
    struct pace *pace = &thread->pace;
    pace->is_back = true;
    if (!pace_is_on)
        return;
    if (thread->call_kind == CALL_CLONE && !pace->id) /* QEMU translates everything again for the first new thread */
        hurry();
    pthread_mutex_lock(&lock);
    if (pace->state == PACE_ABSENT) /* a signal has put off its exit */
        APPEND(members, member_count, member_capacity) = thread;
    pace->state = PACE_READY;
    pace->clock = max_u64(pace->clock, now);
    set_budget(thread, -1);
    if (thread->call_kind == CALL_FUTEX || may_sleep(thread))
        doubt_sleepers(thread);
    if (holder && holder_waits)
        pthread_cond_signal(&holder->pace.wake);
    thread->spin.interval = 0;
    spin_note_progress(&thread->spin, pace->clock);
    take_turn(thread, PRIVATE_LEAD, 0);
    pthread_mutex_unlock(&lock);
}
