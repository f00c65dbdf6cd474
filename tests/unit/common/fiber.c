#include "common/io/fiber.h"
#include "common/io/offload.h"
#include "tests/unit/support/check.h"

#include <semaphore.h>

typedef struct {
    Buf trace;
    Lock lock;
    Cond cond;
} Shared;

static void yield(void) {
    CHECK(fiber_sleep(1, problem));
}

static void wait_for_ever(void *arg) {
    Shared *shared = arg;
    CHECK_FAILS(cond_wait(&shared->cond, NO_DEADLINE, problem), ERR_CANCELLED, "cancelled");
    CHECK_FAILS(fiber_sleep(HOUR_MS, problem), ERR_CANCELLED, "cancelled");
    {
        SCOPED(Shield) shield = fiber_shield();
        CHECK(!fiber_cancelled());
        yield();
    }
    CHECK(fiber_cancelled());
    buf_add_byte(&shared->trace, '.');
}

TEST(fiber, cancellation_is_sticky_and_a_shield_lets_clean_up_wait) {
    Shared shared = {0};
    FiberGroup group = {0};
    group_spawn(&group, wait_for_ever, &shared);
    CHECK(!group_join(&group, deadline_in(2)));
    group_spawn(&group, wait_for_ever, &shared); /* is cancelled before it starts */
    group_stop(&group);
    CHECK_TEXT(shared.trace, "..");
    CHECK_INT(shared.cond.waiters.count, 0);
    buf_free(&shared.trace);
}

TEST(fiber, a_wait_ends_at_its_deadline_and_not_before) {
    Cond never = {0};
    Deadline deadline = deadline_in(5);
    CHECK_FAILS(cond_wait(&never, deadline, problem), ERR_TIMEOUT, "timed out");
    CHECK_INT(deadline_left_ms(deadline), 0);
    CHECK_INT(never.waiters.count, 0);
}

static void work_under_lock(void *arg) {
    Shared *shared = arg;
    OWNED(Lock) lock = lock_take(&shared->lock, NO_DEADLINE, problem);
    if (lock) {
        buf_add_byte(&shared->trace, '(');
        yield();
        buf_add_byte(&shared->trace, ')');
    }
}

TEST(fiber, a_lock_keeps_others_out_and_survives_a_cancelled_waiter) {
    Shared shared = {0};
    FiberGroup group = {0};
    Lock *lock = lock_take(&shared.lock, NO_DEADLINE, problem);
    Fiber *first = group_spawn(&group, work_under_lock, &shared);
    group_spawn(&group, work_under_lock, &shared);
    group_spawn(&group, work_under_lock, &shared);
    while (lock->waiters.count < 3) {
        yield();
    }
    semaphore_release(lock);
    fiber_cancel(first);
    CHECK_TEXT(shared.trace, "");
    CHECK(group_join(&group, NO_DEADLINE));
    CHECK_TEXT(shared.trace, "()()");
    buf_free(&shared.trace);
}

static Semaphore semaphore;

static void pass_through(void *arg) {
    Shared *shared = arg;
    OWNED(Semaphore) turn = semaphore_acquire(&semaphore, 2, NO_DEADLINE, IGNORE_ERROR);
    buf_add_byte(&shared->trace, turn ? '(' : 'x');
    if (turn) {
        CHECK(semaphore.holders <= 2 && cond_wait(&shared->cond, NO_DEADLINE, problem));
    }
}

TEST(fiber, a_semaphore_lets_in_so_many_and_survives_a_cancelled_waiter) {
    Shared shared = {0};
    FiberGroup group = {0};
    group_spawn(&group, pass_through, &shared);
    group_spawn(&group, pass_through, &shared);
    Fiber *third = group_spawn(&group, pass_through, &shared);
    group_spawn(&group, pass_through, &shared);
    while (semaphore.waiters.count < 2) {
        yield();
    }
    fiber_cancel(third);
    while (group.members.count) {
        cond_wake_all(&shared.cond);
        yield();
    }
    CHECK_TEXT(shared.trace, "((x(");
    CHECK(semaphore.holders == 0);
    buf_free(&shared.trace);
}

static void take_turn(void *trace) {
    OWNED(Semaphore) turn = semaphore_acquire(&semaphore, 1, NO_DEADLINE, problem);
    buf_add_byte(trace, 'w');
}

TEST(fiber, nobody_passes_those_who_wait_at_a_semaphore) {
    SCOPED(Buf) trace = {0};
    FiberGroup group = {0};
    CHECK(semaphore_acquire(&semaphore, 1, NO_DEADLINE, problem));
    group_spawn(&group, take_turn, &trace);
    group_spawn(&group, take_turn, &trace);
    while (semaphore.waiters.count < 2) {
        yield();
    }
    Error late;
    CHECK(!semaphore_acquire(&semaphore, 1, deadline_in(0), &late) && error_is(&late, ERR_TIMEOUT));
    semaphore_release(&semaphore);
    OWNED(Semaphore) again = semaphore_acquire(&semaphore, 1, NO_DEADLINE, problem);
    CHECK_TEXT(trace, "ww");
    CHECK(group_join(&group, NO_DEADLINE));
}

static void chatter(void *cond) {
    do {
        cond_wake_all(cond);
    } while (cond_wait(cond, NO_DEADLINE, IGNORE_ERROR));
}

TEST(fiber, fibers_that_keep_waking_each_other_do_not_starve_the_loop) {
    Cond cond = {0};
    FiberGroup group = {0};
    group_spawn(&group, chatter, &cond);
    group_spawn(&group, chatter, &cond);
    CHECK(!group_join(&group, deadline_in(5)));
    group_stop(&group);
}

static bool fail_off_the_loop(void *ran_on_fiber, Error *err) {
    *(bool *)ran_on_fiber = fiber_current() != NULL;
    return fail(err, ERR_SYSTEM, "from the thread");
}

TEST(fiber, offloaded_work_is_seen_through_even_after_cancellation) {
    bool ran_on_fiber = true;
    fiber_cancel(fiber_current());
    CHECK_FAILS(offload(fail_off_the_loop, &ran_on_fiber, problem), ERR_SYSTEM, "from the thread");
    CHECK(!ran_on_fiber);
}

typedef struct {
    Cond opened;
    bool open;
    size_t started;
} Barrier;

static void wait_at_barrier(void *arg) {
    Barrier *barrier = arg;
    barrier->started++;
    while (!barrier->open && cond_wait(&barrier->opened, NO_DEADLINE, IGNORE_ERROR)) {
    }
}

TEST(fiber, those_past_the_limit_start_as_others_end) {
    fibers_max = 20;
    Barrier barrier = {0};
    FiberGroup group = {0};
    CHECK(!fibers_crowded());
    for (int i = 0; i < 50; i++) {
        group_spawn(&group, wait_at_barrier, &barrier);
    }
    while (barrier.started == 0) {
        yield();
    }
    CHECK(barrier.started == 19 && fibers_crowded());
    group_stop(&group);
    CHECK(barrier.started == 50 && !fibers_crowded());
}

static bool block_until_posted(void *posix_semaphore, Error *err) {
    return sem_wait(posix_semaphore) == 0;
}

static bool post(void *posix_semaphore, Error *err) {
    return sem_post(posix_semaphore) == 0;
}

static void offload_blocking(void *posix_semaphore) {
    offload(block_until_posted, posix_semaphore, IGNORE_ERROR);
}

TEST(fiber, calls_that_block_hold_up_no_others) {
    sem_t posix_semaphore;
    sem_init(&posix_semaphore, 0, 0);
    FiberGroup stuck = {0};
    for (int i = 0; i < 40; i++) {
        group_spawn(&stuck, offload_blocking, &posix_semaphore);
    }
    yield();
    for (int i = 0; i < 40; i++) {
        CHECK(offload(post, &posix_semaphore, problem));
    }
    CHECK(group_join(&stuck, NO_DEADLINE));
}
