#include "common/io/offload.h"

#include "common/io/fiber.h"

#include <uv.h>

typedef struct {
    uv_work_t request;
    BlockingWork *work;
    void *arg;
    Error *err;
    bool succeeded;
    Cond done;
} Offload;

static void on_thread(uv_work_t *request) {
    Offload *task = request->data;
    task->succeeded = task->work(task->arg, task->err);
}

static void on_done(uv_work_t *request, int status) {
    Offload *task = request->data;
    cond_wake_all(&task->done);
}

bool offload(BlockingWork *work, void *arg, Error *err) {
    if (!fiber_current()) {
        return work(arg, err);
    }
    Offload task = {.request.data = &task, .work = work, .arg = arg, .err = err};
    REQUIRE(uv_queue_work(uv_default_loop(), &task.request, on_thread, on_done) == 0);
    SCOPED(Shield) shield = fiber_shield();
    cond_wait(&task.done, NO_DEADLINE, IGNORE_ERROR);
    return task.succeeded;
}
