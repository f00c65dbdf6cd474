#include "services/cli/stack/supervisor.h"

#include "common/base/log.h"
#include "common/io/file.h"
#include "services/shared/service.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define READY_FD 3
#define READY_MS (2 * MINUTE_MS)
#define STOP_GRACE_MS (20 * SECOND_MS)
/* A child that cannot start is tried less and less often. */
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS (5 * SECOND_MS)

static bool await_report(Child *child, Socket *pipe, Error *err) {
    Deadline deadline = deadline_in(READY_MS);
    Buf *report = &child->report;
    buf_clear(report);
    while (socket_read(pipe, report, deadline, err)) {
    }
    if (slice_starts_with(buf_slice(report), S(READY_PREFIX))) {
        buf_consume(report, S(READY_PREFIX).len);
        buf_truncate(report, slice_trim(buf_slice(report)).len);
        return true;
    }
    Slice why =
        report->len ? slice_trim(buf_slice(report)) : S("it ended or hung without saying why");
    return fail(err, ERR_UNAVAILABLE, "%s did not start: %.*s", child->name, SLICE_ARG(why));
}

bool child_start(Child *child, Error *err) {
    SCOPED(Arena) arena = {0};
    ProcessSpec spec = child->spec;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(err, "cannot make a pipe");
    }
    OWNED(Socket) pipe = socket_adopt(ends[0]);
    if (child->reports_ready) {
        spec.fds[READY_FD] = ends[1];
        spec.env.capacity = 0; /* Adding to it then makes a copy. */
        strings_add(&arena, &spec.env, arena_printf(&arena, READY_FD_VARIABLE "=%d", READY_FD));
    }
    process_free(STEAL(child->process));
    child->process = process_start(&spec, err);
    close(ends[1]);
    if (!child->process) {
        return false;
    }
    Slice pid = slice_of(arena_printf(&arena, "%d\n", process_id(child->process)));
    return file_replace(child->pid_path, pid, 0644, FILE_SURVIVES_CRASH, err) &&
           (!child->reports_ready || await_report(child, pipe, err));
}

bool child_running(Child *child) {
    return child->process && process_running(child->process);
}

void child_stop(Child *child) {
    if (child->process) {
        process_stop(child->process, child->spec.orphan_signal,
                     STOP_GRACE_MS + child->extra_stop_ms);
        process_free(STEAL(child->process));
    }
    path_remove(child->pid_path, IGNORE_ERROR);
    buf_free(&child->report);
}

void child_keep(void *arg) {
    Child *child = arg;
    int64_t pause_ms = FIRST_PAUSE_MS;
    while (!fiber_cancelled()) {
        Deadline settled = deadline_in(child->reports_ready ? 0 : SECOND_MS);
        bool was_ready = child_running(child);
        int status = 0;
        if (child->process && process_wait(child->process, NO_DEADLINE, &status, IGNORE_ERROR)) {
            log_warn("%s ended with status %d, and will be restarted", child->name, status);
        }
        bool healthy = was_ready && deadline_left_ms(settled) == 0;
        pause_ms = healthy ? FIRST_PAUSE_MS : min_int(pause_ms * 2, LONGEST_PAUSE_MS);
        Error err;
        bool restarted = fiber_sleep(pause_ms, &err) && child_start(child, &err);
        if (restarted && child->on_restart) {
            child->on_restart(child, child->restart_arg);
        } else if (!restarted && !fiber_cancelled()) {
            log_error("%s", err.message);
            child_stop(child);
        }
    }
    child_stop(child);
}

const char *stack_secret(Stack *stack, const char *name, const char *fresh, Error *err) {
    const char *path = arena_printf(&stack->arena, "%s/secrets/%s", stack->folder, name);
    const char *stored = file_value(path, &stack->arena, err);
    if (stored) {
        return stored;
    }
    bool made = error_is(err, ERR_NOT_FOUND) &&
                file_replace(path, slice_of(fresh), 0600, FILE_SURVIVES_POWER_LOSS, err);
    return made ? fresh : NULL;
}

Child *stack_child(Stack *stack, const char *name, const char *log_name, Error *err) {
    Arena *arena = &stack->arena;
    int log = STDERR_FILENO;
    if (log_name) {
        log = file_open(arena_printf(arena, "%s/log/%s.log", stack->folder, log_name),
                        O_WRONLY | O_CREAT | O_APPEND, 0600, err);
        if (log < 0) {
            return NULL;
        }
        *ARRAY_PUSH(arena, &stack->descriptors) = log;
    }
    Child *child = arena_alloc(arena, sizeof(Child));
    *child = (Child){name,
                     {.fds = {0, log, log}, .orphan_signal = SIGTERM},
                     arena_printf(arena, "%s/run/%s.pid", stack->folder, name)};
    return child;
}
