/*
 * Fibers on libuv's default loop, so that logic which waits several times reads top to bottom.
 *
 * Everything runs on one thread, and a fiber gives way only inside a wait: shared state needs no
 * lock, but must be looked at again after each wait. Cancellation is a sticky flag that makes
 * every wait fail with ERR_CANCELLED; a fiber always ends by returning.
 */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/list.h"

typedef struct Fiber Fiber;
typedef void FiberMain(void *arg);

/*
 * How many fibers have stacks at once; later ones start as others end. A stack costs two mappings,
 * and the kernel allows 65,530 by default. It may be lowered.
 */
extern size_t fibers_max;

/* While this holds, peers get nothing that lasts, so that what they have can spawn and finish. */
bool fibers_crowded(void);

/* Runs the loop with `main` as its first fiber. `main` must close all that it opens. */
int fiber_run(int (*main)(void *arg), void *arg);

/* Returns NULL in a callback from the loop, and on another thread. */
Fiber *fiber_current(void);
void fiber_cancel(Fiber *fiber);
bool fiber_cancelled(void);
bool fiber_sleep(int64_t ms, Error *err);

/* `SCOPED(Shield) shield = fiber_shield();` lets waits work after cancellation, for clean-up. */
typedef struct {
    Fiber *fiber;
} Shield;
Shield fiber_shield(void);
void fiber_unshield(Shield *shield);
DEFINE_SCOPED(Shield, fiber_unshield)

/* Something to wait for. A zeroed Cond is ready. Waking never runs the waiter at once. */
typedef struct {
    List waiters;
} Cond;

/* Fails with ERR_TIMEOUT or ERR_CANCELLED. Call it in a loop that tests the condition. */
bool cond_wait(Cond *cond, Deadline deadline, Error *err);
void cond_wake_all(Cond *cond);

/* A semaphore serves its waiters in the order of their arrival. A zeroed one has no holders. */
typedef struct {
    size_t holders;
    List waiters;
} Semaphore;

/* Returns `semaphore`, so that `OWNED(Semaphore) held = ...` releases it, or NULL on failure. */
Semaphore *semaphore_acquire(Semaphore *semaphore, size_t holders_max, Deadline deadline,
                             Error *err);
void semaphore_release(Semaphore *semaphore);
DEFINE_OWNED(Semaphore, semaphore_release)

/* A lock is a semaphore with one holder at most. */
typedef Semaphore Lock;
DEFINE_OWNED(Lock, semaphore_release)

static inline Lock *lock_take(Lock *lock, Deadline deadline, Error *err) {
    return semaphore_acquire(lock, 1, deadline, err);
}

/* Every fiber belongs to a group, whose owner joins it. A zeroed group is empty. */
typedef struct {
    List members;
    Cond changed; /* A member has ended. */
} FiberGroup;

/* The fiber starts once the caller waits. The pointer is valid until `main` returns. */
Fiber *group_spawn(FiberGroup *group, FiberMain *main, void *arg);
/* Whether the group emptied before the deadline. Works after cancellation. */
bool group_join(FiberGroup *group, Deadline deadline);
/* Cancels the members and waits for them to return. */
void group_stop(FiberGroup *group);
