#include "common/io/fiber.h"

#include "common/base/log.h"
#include "common/io/context.h"

#include <signal.h>
#include <uv.h>

/* Fibers that keep waking each other must not starve the sockets. */
#define RESUMES_PER_TURN 512

struct Fiber {
    FiberContext context;
    FiberMain *main;
    void *arg;
    FiberGroup *group;
    ListNode in_group;
    ListNode in_ready; /* It is also the node among the queued. */
    uv_timer_t timer;
    LogScope log_scope;
    int shields;
    enum {
        FIBER_QUEUED, /* It waits for a stack. */
        FIBER_WAITING,
        FIBER_READY,
        FIBER_RUNNING,
        FIBER_ENDED,
    } state;
    bool cancelled;
};

typedef struct {
    ListNode node;
    Fiber *fiber;
    bool woken;
} CondWaiter;

static struct {
    FiberContext context;
    List ready;
    List queued;
    size_t stack_count;
    uv_check_t after_poll;
    uv_idle_t while_ready; /* It keeps the loop from sleeping. */
} loop;

size_t fibers_max = 24000;

static _Thread_local Fiber *current;

static void start_queued(void);

static void free_fiber(uv_handle_t *timer) {
    free(timer->data);
}

static void reap_fiber(Fiber *fiber) {
    list_remove(&fiber->group->members, &fiber->in_group);
    cond_wake_all(&fiber->group->changed);
    context_free(&fiber->context);
    loop.stack_count--;
    uv_close((uv_handle_t *)&fiber->timer, free_fiber);
    start_queued();
}

static void run_ready(void) {
    for (int i = 0; i < RESUMES_PER_TURN && loop.ready.count; i++) {
        Fiber *fiber = LIST_FIRST(&loop.ready, Fiber, in_ready);
        list_remove(&loop.ready, &fiber->in_ready);
        fiber->state = FIBER_RUNNING;
        current = fiber;
        log_scope = fiber->log_scope;
        context_switch(&loop.context, &fiber->context);
        fiber->log_scope = log_scope;
        log_scope = (LogScope){0};
        current = NULL;
        if (fiber->state == FIBER_ENDED) {
            reap_fiber(fiber);
        }
    }
    if (loop.ready.count == 0) {
        uv_idle_stop(&loop.while_ready);
    }
}

static void on_idle(uv_idle_t *handle) {
    run_ready();
}

static void on_check(uv_check_t *handle) {
    run_ready();
}

static void make_ready(Fiber *fiber) {
    if (fiber->state == FIBER_WAITING) {
        fiber->state = FIBER_READY;
        list_append(&loop.ready, &fiber->in_ready);
        uv_idle_start(&loop.while_ready, on_idle);
    }
}

static void on_deadline(uv_timer_t *timer) {
    make_ready(timer->data);
}

static void enter_fiber(void) {
    context_entered(&loop.context);
    current->main(current->arg);
    current->state = FIBER_ENDED;
    context_exit(&loop.context);
}

static void start_queued(void) {
    if (loop.queued.count && loop.stack_count < fibers_max) {
        Fiber *fiber = LIST_FIRST(&loop.queued, Fiber, in_ready);
        list_remove(&loop.queued, &fiber->in_ready);
        loop.stack_count++;
        context_init(&fiber->context, enter_fiber);
        fiber->state = FIBER_WAITING;
        make_ready(fiber);
    }
}

bool fibers_crowded(void) {
    return loop.stack_count >= fibers_max / 4 * 3;
}

static void suspend(Deadline deadline) {
    Fiber *fiber = current;
    if (deadline.monotonic_ms != NO_DEADLINE.monotonic_ms) {
        uv_update_time(uv_default_loop());
        uv_timer_start(&fiber->timer, on_deadline, (uint64_t)deadline_left_ms(deadline), 0);
    }
    fiber->state = FIBER_WAITING;
    context_switch(&fiber->context, &loop.context);
    uv_timer_stop(&fiber->timer);
}

Fiber *fiber_current(void) {
    return current;
}

void fiber_cancel(Fiber *fiber) {
    fiber->cancelled = true;
    make_ready(fiber);
}

bool fiber_cancelled(void) {
    return current->cancelled && current->shields == 0;
}

bool fiber_sleep(int64_t ms, Error *err) {
    Cond never = {0};
    cond_wait(&never, deadline_in(ms), err);
    return !fiber_cancelled();
}

Shield fiber_shield(void) {
    current->shields++;
    return (Shield){current};
}

void fiber_unshield(Shield *shield) {
    shield->fiber->shields--;
}

bool cond_wait(Cond *cond, Deadline deadline, Error *err) {
    REQUIRE(current);
    CondWaiter waiter = {.fiber = current};
    list_append(&cond->waiters, &waiter.node);
    while (!waiter.woken && !fiber_cancelled() && deadline_left_ms(deadline) > 0) {
        suspend(deadline);
    }
    if (!waiter.woken) {
        list_remove(&cond->waiters, &waiter.node);
    }
    if (fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    return waiter.woken || fail_counted(err, ERR_TIMEOUT, "timed out");
}

void cond_wake_all(Cond *cond) {
    LIST_EACH (waiter, &cond->waiters, CondWaiter, node) {
        list_remove(&cond->waiters, &waiter->node);
        waiter->woken = true;
        make_ready(waiter->fiber);
    }
}

Fiber *group_spawn(FiberGroup *group, FiberMain *main, void *arg) {
    Fiber *fiber = NEW(Fiber);
    fiber->main = main;
    fiber->arg = arg;
    fiber->group = group;
    uv_timer_init(uv_default_loop(), &fiber->timer);
    fiber->timer.data = fiber;
    list_append(&group->members, &fiber->in_group);
    list_append(&loop.queued, &fiber->in_ready);
    start_queued();
    return fiber;
}

bool group_join(FiberGroup *group, Deadline deadline) {
    SCOPED(Shield) shield = fiber_shield();
    while (group->members.count && cond_wait(&group->changed, deadline, IGNORE_ERROR)) {
    }
    return group->members.count == 0;
}

void group_stop(FiberGroup *group) {
    SCOPED(Shield) shield = fiber_shield();
    /* A member may be spawned while the others wind down. */
    while (group->members.count) {
        LIST_EACH (fiber, &group->members, Fiber, in_group) {
            fiber_cancel(fiber);
        }
        cond_wait(&group->changed, NO_DEADLINE, IGNORE_ERROR);
    }
}

typedef struct {
    int (*main)(void *arg);
    void *arg;
    int status;
} Root;

static void run_root(void *arg) {
    Root *root = arg;
    root->status = root->main(root->arg);
}

int fiber_run(int (*main)(void *arg), void *arg) {
    signal(SIGPIPE, SIG_IGN);
    uv_loop_t *uv = uv_default_loop();
    uv_idle_init(uv, &loop.while_ready);
    uv_check_init(uv, &loop.after_poll);
    uv_check_start(&loop.after_poll, on_check);

    FiberGroup group = {0};
    Root root = {main, arg, EXIT_FAILURE};
    group_spawn(&group, run_root, &root);
    while (group.members.count) {
        uv_run(uv, UV_RUN_ONCE);
    }

    REQUIRE(loop.stack_count == 0);
    uv_close((uv_handle_t *)&loop.while_ready, NULL);
    uv_close((uv_handle_t *)&loop.after_poll, NULL);
    uv_run(uv, UV_RUN_NOWAIT);
    REQUIRE(uv_loop_close(uv) == 0);
    return root.status;
}

typedef struct {
    ListNode node;
    Cond woken;
} SemaphoreWaiter;

/* Only the first waiter is woken, so a long queue costs no more for each than a short one. */
static void wake_first(Semaphore *semaphore) {
    SemaphoreWaiter *first = LIST_FIRST(&semaphore->waiters, SemaphoreWaiter, node);
    if (first) {
        cond_wake_all(&first->woken);
    }
}

Semaphore *semaphore_acquire(Semaphore *semaphore, size_t holders_max, Deadline deadline,
                             Error *err) {
    SemaphoreWaiter waiter = {0};
    list_append(&semaphore->waiters, &waiter.node);
    bool acquired = true;
    while (acquired &&
           (semaphore->waiters.first != &waiter.node || semaphore->holders >= holders_max)) {
        acquired = cond_wait(&waiter.woken, deadline, err);
    }
    list_remove(&semaphore->waiters, &waiter.node);
    semaphore->holders += acquired;
    wake_first(semaphore);
    return acquired ? semaphore : NULL;
}

void semaphore_release(Semaphore *semaphore) {
    semaphore->holders--;
    wake_first(semaphore);
}
