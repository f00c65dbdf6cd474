#include "services/guest/envoy/watch.h"

#include "proto/messages/envoy.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/guest/envoy/origin.h"
#include "services/guest/envoy/slot.h"
#include "services/guest/supervisor.h"
#include "services/guest/truncator.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHUNK_BYTES (64 * KIB)
#define CANCEL_POLL_MS 100
#define KILL_GRACE_MS (10 * SECOND_MS)
#define TIMED_OUT_CODE 124
#define ORIGIN_LISTENER 3
/* The provider stores these lines, so they are limited in all too. The result is not affected. */
#define LIVE_BYTES_PER_SECOND (256 * KIB)
#define LIVE_MAX_BYTES (4 * MIB)

typedef struct {
    const CommandSpec *spec;
    /* The supervisor comes first, then the outputs by their descriptors, and then the listener. */
    struct pollfd polled[ORIGIN_LISTENER + 1];
    Truncator truncators[3];
    int spool;
    Deadline live_window;
    size_t live_room;
    size_t live_bytes;
    bool in_gap[3];
    char chunk[CHUNK_BYTES];
} Watch;

static void watch_free(Watch *watch) {
    truncator_free(&watch->truncators[STDOUT_FILENO]);
    truncator_free(&watch->truncators[STDERR_FILENO]);
    free(watch);
}
DEFINE_OWNED(Watch, watch_free)

void print_output(int64_t stream, Slice bytes) {
    static int64_t number;
    SCOPED(Buf) line = {0};
    buf_printf(&line, ENVOY_OUTPUT " %" PRId64 " %" PRId64 " ", ++number, stream);
    add_base64(&line, bytes);
    buf_add_byte(&line, '\n');
    write_all(STDOUT_FILENO, buf_slice(&line));
}

static void print_live(Watch *watch, int stream, Slice bytes) {
    if (deadline_left_ms(watch->live_window) == 0) {
        watch->live_window = deadline_in(SECOND_MS);
        watch->live_room = min_size(LIVE_BYTES_PER_SECOND, LIVE_MAX_BYTES - watch->live_bytes);
    }
    Slice sent = slice_head(bytes, watch->live_room);
    if (sent.len) {
        watch->live_room -= sent.len;
        watch->live_bytes += sent.len;
        watch->in_gap[stream] = false;
        print_output(stream, sent);
    }
    if (sent.len < bytes.len && !watch->in_gap[stream]) {
        watch->in_gap[stream] = true;
        print_output(stream, S(""));
    }
}

/* Returns how many bytes it took. */
static size_t take(Watch *watch, int stream) {
    int *pipe = &watch->polled[stream].fd;
    Truncator *truncator = &watch->truncators[stream];
    Slice bytes = {watch->chunk, (size_t)max_int(read(*pipe, watch->chunk, CHUNK_BYTES), 0)};
    truncator_add(truncator, bytes);
    if (watch->spec->live) {
        print_live(watch, stream, bytes);
    }
    /* Closing the pipe ends the writer; the driver then finds the spool shorter than the total. */
    bool spools = stream == STDOUT_FILENO && watch->spec->spool_bytes;
    if (bytes.len == 0 || (spools && (truncator->total_bytes > watch->spec->spool_bytes ||
                                      !write_all(watch->spool, bytes)))) {
        close(*pipe);
        *pipe = -1;
    }
    return bytes.len;
}

/* Closed, the pipe would kill a background server at its next line of log. */
static void leave_reader(int pipe) {
    struct pollfd polled = {pipe, POLLIN};
    bool unheld = poll(&polled, 1, 0) == 1 && polled.revents & POLLHUP;
    if (pipe >= 0 && !unheld && fork() == 0) {
        static char discarded[CHUNK_BYTES];
        setsid();
        dup2(pipe, STDIN_FILENO);
        closefrom(STDOUT_FILENO);
        while (read(STDIN_FILENO, discarded, sizeof discarded) > 0) {
        }
        _exit(0);
    }
}

static Kept finish_output(Watch *watch, int stream) {
    int waiting = 0;
    ioctl(watch->polled[stream].fd, FIONREAD, &waiting);
    while (waiting > 0 && watch->polled[stream].fd >= 0) {
        waiting -= (int)take(watch, stream);
    }
    leave_reader(watch->polled[stream].fd);
    return truncator_kept(&watch->truncators[stream]);
}

/* Joins the parts in the first, and leaves none of them a name. */
static int open_input(const char *slot, int64_t parts) {
    int whole = parts ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int64_t i = 0; i < parts; i++) {
        SCOPED(Arena) arena = {0};
        const char *path = slot_path(&arena, slot, arena_text(&arena, SLICE_INT(i)));
        int part = open(path, O_RDWR | O_CLOEXEC);
        unlink(path);
        ssize_t copied = part < 0 ? -1 : i;
        whole = i ? whole : part;
        while (copied > 0 && lseek(whole, 0, SEEK_END) >= 0) {
            copied = sendfile(whole, part, NULL, GIB);
        }
        if (copied != 0) {
            return -1;
        }
        if (i) {
            close(part);
        }
    }
    lseek(whole, 0, SEEK_SET);
    return whole;
}

/* Returns the supervisor, or -1 once the slot has been told why not. */
static pid_t launch(Watch *watch, const char *slot, int64_t input_parts) {
    SCOPED(Arena) arena = {0};
    const CommandSpec *spec = watch->spec;
    int input = open_input(slot, input_parts);
    if (input < 0 || (spec->spool_bytes &&
                      (watch->spool = creat(slot_path(&arena, slot, SLOT_SPOOL), 0600)) < 0)) {
        slot_fail(slot, "cannot keep a command's input and output");
        return -1;
    }
    int out[2];
    int errors[2];
    pid_t supervisor = -1;
    watch->polled[ORIGIN_LISTENER] = (struct pollfd){origin_listen(), POLLIN};
    if (pipe2(out, O_CLOEXEC) != 0 || pipe2(errors, O_CLOEXEC) != 0 ||
        (supervisor = supervisor_start(
             spec->argv, (int[]){input, out[1], spec->merge_outputs ? out[1] : errors[1]}, NULL)) <
            0) {
        slot_fail(slot, "cannot start a process");
        return -1;
    }
    close(out[1]);
    close(errors[1]);
    watch->polled[0] = (struct pollfd){(int)syscall(SYS_pidfd_open, supervisor, 0), POLLIN};
    watch->polled[STDOUT_FILENO] = (struct pollfd){out[0], POLLIN};
    watch->polled[STDERR_FILENO] = (struct pollfd){errors[0], POLLIN};
    return supervisor;
}

/*
 * Returns false if the deadline passes, or the file `cancel` appears, before the supervisor ends.
 */
static bool await_end(Watch *watch, pid_t supervisor, Deadline deadline, const char *cancel,
                      int *status) {
    for (Deadline pulse = deadline_in(ENVOY_PULSE_MS); waitpid(supervisor, status, WNOHANG) == 0;) {
        if (deadline_left_ms(deadline) == 0 || (cancel && access(cancel, F_OK) == 0)) {
            return false;
        }
        if (deadline_left_ms(pulse) == 0) {
            write_all(STDOUT_FILENO, S("\n"));
            pulse = deadline_in(ENVOY_PULSE_MS);
        }
        bool ready = poll(watch->polled, COUNT_OF(watch->polled), CANCEL_POLL_MS) > 0;
        for (int stream = STDOUT_FILENO; ready && stream <= STDERR_FILENO; stream++) {
            if (watch->polled[stream].revents) {
                take(watch, stream);
            }
        }
        if (ready && watch->polled[ORIGIN_LISTENER].revents) {
            origin_accept(watch->polled[ORIGIN_LISTENER].fd);
        }
    }
    return true;
}

bool watch_command(const char *slot, const CommandSpec *spec, int64_t input_parts) {
    SCOPED(Arena) arena = {0};
    OWNED(Watch) watch = NEW(Watch);
    watch->spec = spec;
    size_t half_bytes = (size_t)min_int(spec->keep_bytes, GUEST_KEEP_MAX_BYTES) / 2;
    watch->truncators[STDOUT_FILENO].half_bytes = spec->spool_bytes ? 0 : half_bytes;
    watch->truncators[STDERR_FILENO].half_bytes = half_bytes;
    pid_t supervisor = launch(watch, slot, input_parts);
    if (supervisor < 0) {
        return true;
    }
    CommandExit exit = {.ending = ENDING_EXITED};
    Deadline deadline = deadline_in(spec->timeout_ms);
    int status = 0;
    if (!await_end(watch, supervisor, deadline, slot_path(&arena, slot, SLOT_CANCEL), &status)) {
        exit.ending = deadline_left_ms(deadline) ? ENDING_CANCELLED : ENDING_TIMED_OUT;
        kill(supervisor, SIGTERM);
        kill(supervisor, SIGCONT);
        if (!await_end(watch, supervisor, deadline_in(KILL_GRACE_MS), NULL, &status)) {
            return false;
        }
    }
    exit.code = text_equal(exit.ending, ENDING_TIMED_OUT) ? TIMED_OUT_CODE : exit_code_of(status);
    exit.out = finish_output(watch, STDOUT_FILENO);
    exit.err = finish_output(watch, STDERR_FILENO);
    slot_finish(slot, &exit);
    return true;
}
