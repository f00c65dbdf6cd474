#include "common/base/map.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/guest/output.h"
#include "services/guest/shortcut.h"
#include "services/guest/streams.h"
#include "services/guest/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define COMMANDS_MAX 128
#define KILL_GRACE_MS (3 * SECOND_MS)
#define TIMED_OUT_CODE 124 /* timeout(1) uses this too. */

struct GuestCommand {
    Guest *guest;
    ListNode node;
    char *id;
    enum {
        COMMAND_NEW,
        COMMAND_RUNNING,
        COMMAND_ENDED,
    } state;
    bool durable;
    bool merged;
    bool released; /* It was released while it ran, so its fiber frees it. */
    Fd input;
    int input_errno;
    pid_t supervisor; /* It is 0 once it has been reaped. */
    int64_t tree;
    Deadline deadline;
    Fiber *fiber;
    Cond reaped;
    CommandExit exit;
    Output out;
    Output err;
};

void guest_send(Guest *guest, const GuestFrame *frame) {
    if (guest->driver) {
        guest_frame_send(guest->driver, frame);
    }
}

GuestCommand *command_find(Guest *guest, const char *id) {
    LIST_EACH (command, &guest->commands, GuestCommand, node) {
        if (!command->released && text_equal(command->id, id)) {
            return command;
        }
    }
    return NULL;
}

GuestCommand *command_open(Guest *guest, const char *id, Error *err) {
    GuestCommand *command = command_find(guest, id);
    if (!command && guest->commands.count >= COMMANDS_MAX) {
        fail(err, ERR_TOO_LARGE, "the sandbox already has %d commands", COMMANDS_MAX);
    } else if (!command) {
        command = NEW(GuestCommand);
        *command = (GuestCommand){.guest = guest, .id = mem_strdup(id), .input = -1};
        command->out = (Output){guest, command->id, STDOUT_FILENO, .spool = -1};
        command->err = (Output){guest, command->id, STDERR_FILENO, .spool = -1};
        list_append(&guest->commands, &command->node);
    }
    return command;
}

static void command_free(GuestCommand *command) {
    list_remove(&command->guest->commands, &command->node);
    output_free(&command->out);
    output_free(&command->err);
    fd_close(&command->input);
    free(command->id);
    free(command);
}

const char *command_history(Guest *guest, const char *id) {
    const GuestCommand *command = command_find(guest, id);
    if (command && command->state != COMMAND_NEW) {
        return FRAME_KNOWN;
    }
    uint64_t hash = hash_bytes(slice_of(id));
    for (size_t i = 0; i < min_size(guest->spent_count, SPENT_IDS_KEPT); i++) {
        if (guest->spent_ids[i] == hash) {
            return FRAME_SPENT;
        }
    }
    return FRAME_UNKNOWN;
}

/* On disk, since it may be a whole repository; nameless, so that nothing is left behind. */
static int open_scratch(void) {
    char name[] = "/tmp/.outboard-XXXXXX";
    int fd = mkostemp(name, O_CLOEXEC);
    unlink(name);
    return fd;
}

void command_add_input(GuestCommand *command, Slice bytes) {
    command->input = command->input < 0 ? open_scratch() : command->input;
    errno = command->input < 0 ? errno : ENOSPC; /* A short write means that. */
    if (command->input < 0 || write(command->input, bytes.data, bytes.len) != (ssize_t)bytes.len) {
        command->input_errno = errno;
    }
}

static void send_exit(GuestCommand *command) {
    command->exit.out = truncator_kept(&command->out.truncator);
    command->exit.err = truncator_kept(&command->err.truncator);
    guest_send(command->guest, &(GuestFrame){FRAME_EXIT, command->id, .exit = command->exit});
}

static bool await_reaping(GuestCommand *command, Deadline deadline) {
    while (command->supervisor && cond_wait(&command->reaped, deadline, IGNORE_ERROR)) {
    }
    return command->supervisor == 0;
}

static void stop(GuestCommand *command) {
    SCOPED(Shield) shield = fiber_shield();
    kill(command->supervisor, SIGTERM);
    kill(command->supervisor, SIGCONT);
    /* A fork bomb can outrun the supervisor, but not the kernel: this ends all but us and PID 1. */
    while (!await_reaping(command, deadline_in(KILL_GRACE_MS))) {
        kill(-1, SIGKILL);
    }
}

/* Only a command that somebody watches is told what became of others. */
static void report_limits(GuestCommand *command) {
    Watchdog *watchdog = command->guest->watchdog;
    SCOPED(Buf) lines = {0};
    if (command->exit.limit) {
        watchdog_explain(watchdog, command->exit.limit, command->exit.code, &lines);
    }
    if (command->err.live) {
        watchdog_take_notices(watchdog, &lines);
    }
    output_add_lines(command->merged ? &command->out : &command->err, buf_slice(&lines));
}

static void watch(void *arg) {
    GuestCommand *command = arg;
    command->exit.ending = ENDING_EXITED;
    if (!await_reaping(command, command->deadline)) {
        bool cancelled = fiber_cancelled();
        stop(command);
        command->exit.ending = cancelled ? ENDING_CANCELLED : ENDING_TIMED_OUT;
        command->exit.code = cancelled ? command->exit.code : TIMED_OUT_CODE;
    }
    output_finish(&command->out);
    output_finish(&command->err);
    watchdog_settle(command->guest->watchdog, command->tree, command->exit.code);
    report_limits(command);
    command->state = COMMAND_ENDED;
    if (command->released) {
        command_free(command);
    } else {
        send_exit(command);
    }
}

static bool launch(GuestCommand *command, const CommandSpec *spec, Error *err) {
    if (command->input_errno) {
        errno = command->input_errno;
        return fail_errno(err, "cannot keep a command's input in /tmp");
    }
    if (spec->spool_bytes && (command->out.spool = open_scratch()) < 0) {
        return fail_errno(err, "cannot keep a command's output in /tmp");
    }
    SCOPED(Fd) in =
        command->input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : fd_steal(&command->input);
    lseek(in, 0, SEEK_SET);
    SCOPED(Fd) out = output_open(&command->out, err);
    SCOPED(Fd) errors = spec->merge_outputs ? -1 : output_open(&command->err, err);
    if (out < 0 || (errors < 0 && !spec->merge_outputs)) {
        return false;
    }
    CommandLimits command_limits = watchdog_admit(command->guest->watchdog);
    command->tree = command_limits.tree;
    command->merged = spec->merge_outputs;
    command->supervisor = supervisor_start(
        spec->argv, (int[]){in, out, command->merged ? out : errors}, &command_limits);
    return command->supervisor > 0 || fail_errno(err, "cannot start a process");
}

bool command_run(GuestCommand *command, const CommandSpec *spec, Error *err) {
    if (command->state == COMMAND_ENDED) {
        send_exit(command);
    }
    if (command->state != COMMAND_NEW) {
        return true;
    }
    size_t half_bytes = (size_t)min_int(max_int(spec->keep_bytes, 0), GUEST_KEEP_MAX_BYTES) / 2;
    command->out.truncator.half_bytes = spec->spool_bytes ? 0 : half_bytes;
    command->err.truncator.half_bytes = half_bytes;
    command->out.live = command->err.live = spec->live;
    command->out.spool_limit_bytes = spec->spool_bytes;
    command->durable = spec->durable;
    if (!command->input_errno && shortcut_take(spec, command->input, &command->out.truncator)) {
        command->state = COMMAND_ENDED;
        command->exit.ending = ENDING_EXITED;
        send_exit(command);
        return true;
    }
    if (spec->argv.count == 0) {
        fail(err, ERR_INVALID, "no command was given");
    }
    if (spec->argv.count == 0 || !launch(command, spec, err)) {
        command_free(command);
        return false;
    }
    command->state = COMMAND_RUNNING;
    command->deadline = deadline_in(min_int(spec->timeout_ms, COMMAND_MAX_TIMEOUT_S * SECOND_MS));
    command->fiber = group_spawn(&command->guest->fibers, watch, command);
    return true;
}

void command_kill(GuestCommand *command) {
    if (command->state == COMMAND_RUNNING) {
        fiber_cancel(command->fiber);
    }
}

bool command_read_spool(GuestCommand *command, int64_t offset, Buf *into, Error *err) {
    ssize_t count =
        pread(command->out.spool, buf_reserve(into, GUEST_CHUNK_BYTES), GUEST_CHUNK_BYTES, offset);
    if (count < 0) {
        return fail_errno(err, "cannot read a command's output");
    }
    buf_advance(into, (size_t)count);
    return true;
}

void command_release(GuestCommand *command) {
    Guest *guest = command->guest;
    if (command->durable) {
        guest->spent_ids[guest->spent_count++ % SPENT_IDS_KEPT] = hash_bytes(slice_of(command->id));
    }
    command->released = true;
    command_kill(command);
    if (command->state != COMMAND_RUNNING) {
        command_free(command);
    }
}

void commands_drop_transient(Guest *guest) {
    LIST_EACH (command, &guest->commands, GuestCommand, node) {
        if (!command->durable) {
            command_release(command);
        }
    }
}

bool commands_note_limit(void *arg, int64_t tree, const char *limit) {
    LIST_EACH (command, &((Guest *)arg)->commands, GuestCommand, node) {
        if (command->tree == tree && command->state == COMMAND_RUNNING) {
            command->exit.limit = limit;
            return true;
        }
    }
    return streams_note_limit(arg, tree, limit);
}

void commands_reap(Guest *guest) {
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        streams_reaped(guest, pid, exit_code_of(status));
        LIST_EACH (command, &guest->commands, GuestCommand, node) {
            if (command->supervisor == pid) {
                command->supervisor = 0;
                command->exit.code = exit_code_of(status);
                cond_wake_all(&command->reaped);
            }
        }
    }
}
