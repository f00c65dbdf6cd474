#include "common/io/offload.h"

#include "common/io/fiber.h"

#include <pthread.h>
#include <uv.h>

/* These start as soon as there is work for them. Others start only when all are stuck. */
#define EAGER_THREADS 4
#define STUCK_MS 10

typedef struct {
    ListNode node;
    BlockingWork *work;
    void *arg;
    Error *err;
    bool taken;
    bool succeeded;
    bool reported; /* Only the loop's thread uses this. */
    Cond done;
} OffloadedWork;

static struct {
    uv_mutex_t lock;
    uv_cond_t arrived;
    List waiting;
    List finished;
    size_t threads;
    size_t idle_threads;
    uint64_t finished_count;
    /* The wakeup is open only while tasks are out, so that the loop can close. */
    uv_async_t *wakeup;
    size_t out_count;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void init_pool(void) {
    REQUIRE(uv_cond_init(&pool.arrived) == 0);
}

/* Called with the lock held. */
static OffloadedWork *take_task(void) {
    pool.idle_threads++;
    while (pool.waiting.count == 0) {
        uv_cond_wait(&pool.arrived, &pool.lock);
    }
    pool.idle_threads--;
    OffloadedWork *task = LIST_FIRST(&pool.waiting, OffloadedWork, node);
    list_remove(&pool.waiting, &task->node);
    task->taken = true;
    return task;
}

/* A thread never ends, since OpenSSL's clean-up of it could race with that of the process. */
static void *run_tasks(void *unused) {
    uv_mutex_lock(&pool.lock);
    for (;;) {
        OffloadedWork *task = take_task();
        uv_mutex_unlock(&pool.lock);
        task->succeeded = task->work(task->arg, task->err);
        uv_mutex_lock(&pool.lock);
        list_append(&pool.finished, &task->node);
        pool.finished_count++;
        uv_async_send(pool.wakeup);
    }
    return NULL;
}

/* Called with the lock held. If the system has no thread to give, a waiting task asks again. */
static void add_thread(void) {
    pthread_t thread;
    if (pool.threads < OFFLOAD_THREADS_MAX && pthread_create(&thread, NULL, run_tasks, NULL) == 0) {
        pthread_detach(thread);
        pool.threads++;
    }
}

static void free_wakeup(uv_handle_t *wakeup) {
    free(wakeup);
}

static void report_finished(uv_async_t *wakeup) {
    uv_mutex_lock(&pool.lock);
    LIST_EACH (task, &pool.finished, OffloadedWork, node) {
        list_remove(&pool.finished, &task->node);
        task->reported = true;
        cond_wake_all(&task->done);
        pool.out_count--;
    }
    uv_mutex_unlock(&pool.lock);
    if (pool.out_count == 0) {
        uv_close((uv_handle_t *)wakeup, free_wakeup);
    }
}

/* Returns how many tasks had finished by then. */
static uint64_t submit(OffloadedWork *task) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, init_pool);
    uv_mutex_lock(&pool.lock);
    if (pool.out_count++ == 0) {
        pool.wakeup = NEW(uv_async_t);
        REQUIRE(uv_async_init(uv_default_loop(), pool.wakeup, report_finished) == 0);
    }
    list_append(&pool.waiting, &task->node);
    if (pool.waiting.count > pool.idle_threads && pool.threads < EAGER_THREADS) {
        add_thread();
    }
    uint64_t finished_count = pool.finished_count;
    uv_mutex_unlock(&pool.lock);
    uv_cond_signal(&pool.arrived);
    return finished_count;
}

/* Adds a thread if nothing has finished since the last look. Returns whether the task waits. */
static bool add_thread_if_stuck(const OffloadedWork *task, uint64_t *finished_count) {
    uv_mutex_lock(&pool.lock);
    bool waits = !task->taken;
    if (waits && pool.finished_count == *finished_count) {
        add_thread();
    }
    *finished_count = pool.finished_count;
    uv_mutex_unlock(&pool.lock);
    return waits;
}

bool offload(BlockingWork *work, void *arg, Error *err) {
    if (!fiber_current()) {
        return work(arg, err);
    }
    SCOPED(Shield) shield = fiber_shield();
    OffloadedWork task = {.work = work, .arg = arg, .err = err};
    uint64_t finished_count = submit(&task);
    for (bool waits = true; !task.reported;) {
        if (!cond_wait(&task.done, waits ? deadline_in(STUCK_MS) : NO_DEADLINE, IGNORE_ERROR)) {
            waits = add_thread_if_stuck(&task, &finished_count);
        }
    }
    return task.succeeded;
}
