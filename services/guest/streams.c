#include "services/guest/streams.h"

#include "common/io/net.h"
#include "proto/messages/stream.h"
#include "services/guest/supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CONNECT_MS (10 * SECOND_MS)
#define HANGUP_GRACE_MS (3 * SECOND_MS)
/* More than a pipe or a terminal holds; past it, the writer is a job that was left behind. */
#define LEFT_OVER_MAX_BYTES (256 * KIB)

/* A command whose descriptors are joined to a stream. */
typedef struct {
    ListNode node;
    Socket *stream;
    Socket *pipes[3]; /* by descriptor; a terminal has only the second, which goes both ways */
    bool terminal;
    pid_t supervisor; /* 0 once reaped */
    int exit_code;
    Watchdog *watchdog;
    int64_t family;
    const char *limit; /* as in CommandExit */
    bool hung_up;
    Cond changed;
} Console;

static bool serve_port(MuxStream *stream, int64_t port, Error *err) {
    Socket *socket = loopback_connect(port, deadline_in(CONNECT_MS), err);
    if (!socket) {
        return error_is(err, ERR_UNAVAILABLE) &&
               fail(err, ERR_PORT_CLOSED, "nothing listens on port %" PRId64, port);
    }
    mux_accept(stream, socket, S(""));
    return true;
}

static void resize(Console *console, int64_t rows, int64_t columns) {
    struct winsize size = {(unsigned short)rows, (unsigned short)columns};
    ioctl(socket_fd(console->pipes[STDOUT_FILENO]), TIOCSWINSZ, &size);
}

static void pass_input(void *arg) {
    Console *console = arg;
    SCOPED(Buf) input = {0};
    while (!console->hung_up) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(console->stream, &input, &arena, NO_DEADLINE, IGNORE_ERROR);
        Socket *pipe = console->pipes[console->terminal ? STDOUT_FILENO : STDIN_FILENO];
        if (!frame || fiber_cancelled()) {
            console->hung_up = true;
        } else if (text_equal(frame->kind, FRAME_INPUT) && pipe) {
            socket_write(pipe, frame->data, NO_DEADLINE, IGNORE_ERROR);
        } else if (text_equal(frame->kind, FRAME_END)) {
            socket_close(STEAL(console->pipes[STDIN_FILENO]));
        } else if (text_equal(frame->kind, FRAME_RESIZE) && console->terminal) {
            resize(console, frame->rows, frame->columns);
        }
    }
    cond_wake_all(&console->changed);
}

/* Queues what the pipe has, and returns how much that was. */
static size_t forward(Console *console, int fd, bool *open) {
    SCOPED(Buf) chunk = {0};
    *open = socket_receive(console->pipes[fd], &chunk, IGNORE_ERROR);
    if (chunk.len) {
        guest_frame_send(console->stream,
                         &(GuestFrame){FRAME_OUTPUT, .stream = fd, .data = buf_slice(&chunk)});
    }
    return chunk.len;
}

static void pass_output(Console *console, int fd) {
    for (bool open = console->pipes[fd] != NULL;
         open && socket_flush(console->stream, NO_DEADLINE, IGNORE_ERROR) &&
         socket_wait_readable(console->pipes[fd], NO_DEADLINE, IGNORE_ERROR);) {
        forward(console, fd, &open);
    }
}

static void pass_stdout(void *console) {
    pass_output(console, STDOUT_FILENO);
}

static void pass_stderr(void *console) {
    pass_output(console, STDERR_FILENO);
}

static void report_limit(Console *console) {
    watchdog_settle(console->watchdog, console->family, console->exit_code);
    if (console->limit) {
        SCOPED(Buf) line = {0};
        watchdog_explain(console->watchdog, console->limit, console->exit_code, &line);
        buf_add_text(&line, console->terminal ? "\r" : "");
        int fd = console->terminal ? STDOUT_FILENO : STDERR_FILENO;
        guest_frame_send(console->stream,
                         &(GuestFrame){FRAME_OUTPUT, .stream = fd, .data = buf_slice(&line)});
    }
}

static void report_exit(Console *console) {
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && console->pipes[fd]; fd++) {
        for (size_t taken = 1, total = 0; taken && total < LEFT_OVER_MAX_BYTES; total += taken) {
            taken = forward(console, fd, &(bool){false});
        }
    }
    report_limit(console);
    guest_frame_send(console->stream,
                     &(GuestFrame){FRAME_EXIT, .exit = {console->exit_code, ENDING_EXITED}});
    socket_flush(console->stream, NO_DEADLINE, IGNORE_ERROR);
}

static void console_close(Console *console) {
    socket_close(STEAL(console->stream));
    for (size_t fd = 0; fd < COUNT_OF(console->pipes); fd++) {
        socket_close(STEAL(console->pipes[fd]));
    }
}
DEFINE_SCOPED(Console, console_close)

static void hang_up(Console *console) {
    SCOPED(Shield) shield = fiber_shield();
    console_close(console);
    Deadline grace = deadline_in(HANGUP_GRACE_MS);
    while (console->supervisor && cond_wait(&console->changed, grace, IGNORE_ERROR)) {
    }
    if (console->supervisor) {
        kill(console->supervisor, SIGTERM);
        kill(console->supervisor, SIGCONT);
    }
}

static void attend(Console *console) {
    FiberGroup pumps = {0};
    group_spawn(&pumps, pass_input, console);
    group_spawn(&pumps, pass_stdout, console);
    group_spawn(&pumps, pass_stderr, console);
    while (console->supervisor && !console->hung_up &&
           cond_wait(&console->changed, NO_DEADLINE, IGNORE_ERROR)) {
    }
    group_stop(&pumps);
    if (console->supervisor) {
        hang_up(console);
    } else {
        report_exit(console);
    }
}

static bool open_terminal(Console *console, const StreamRequest *request, int stdio[3],
                          Error *err) {
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    SCOPED(Fd) master = posix_openpt(flags);
    if (master < 0 || unlockpt(master) != 0) {
        return fail_errno(err, "cannot make a terminal");
    }
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if ((stdio[fd] = ioctl(master, TIOCGPTPEER, flags)) < 0) {
            return fail_errno(err, "cannot open a terminal");
        }
    }
    console->pipes[STDOUT_FILENO] = socket_adopt(fd_steal(&master));
    resize(console, request->rows, request->columns);
    return true;
}

static bool open_pipes(Console *console, int stdio[3], Error *err) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) {
            return fail_errno(err, "cannot make a pipe");
        }
        stdio[fd] = ends[fd != STDIN_FILENO];
        console->pipes[fd] = socket_adopt(ends[fd == STDIN_FILENO]);
    }
    return true;
}

static bool launch(Console *console, const StreamRequest *request, Error *err) {
    Restraints restraints = watchdog_admit(console->watchdog);
    console->family = restraints.family;
    int stdio[] = {-1, -1, -1};
    bool started =
        (console->terminal ? open_terminal(console, request, stdio, err)
                           : open_pipes(console, stdio, err)) &&
        ((console->supervisor = supervisor_start(request->argv, stdio, &restraints)) > 0 ||
         fail_errno(err, "cannot start a process"));
    for (size_t fd = 0; fd < COUNT_OF(stdio); fd++) {
        fd_close(&stdio[fd]);
    }
    return started;
}

static bool serve_command(Guest *guest, MuxStream *stream, const StreamRequest *request,
                          Error *err) {
    SCOPED(Console) console = {.terminal = text_equal(request->kind, STREAM_TERMINAL),
                               .watchdog = guest->watchdog};
    OWNED(Socket) far_end = socket_pair(&console.stream, err);
    if (!far_end || !launch(&console, request, err)) {
        return false;
    }
    mux_accept(stream, STEAL(far_end), S(""));
    list_append(&guest->consoles, &console.node);
    attend(&console);
    list_remove(&guest->consoles, &console.node);
    return true;
}

bool streams_serve(Guest *guest, MuxStream *stream, Slice bytes, Error *err) {
    SCOPED(Arena) arena = {0};
    const StreamRequest *request = wire_decode(&arena, &WIRE_STREAM_REQUEST, bytes, err);
    if (!request) {
        return false;
    }
    if (text_equal(request->kind, STREAM_PORT)) {
        return serve_port(stream, request->port, err);
    }
    bool runs =
        text_equal(request->kind, STREAM_COMMAND) || text_equal(request->kind, STREAM_TERMINAL);
    return runs && request->argv.count
               ? serve_command(guest, stream, request, err)
               : fail(err, ERR_UNSUPPORTED, "this guest has no such \"%s\" stream", request->kind);
}

bool streams_accuse(Guest *guest, int64_t family, const char *limit) {
    LIST_EACH (console, &guest->consoles, Console, node) {
        if (console->family == family) {
            console->limit = limit;
            return true;
        }
    }
    return false;
}

void streams_reaped(Guest *guest, pid_t pid, int exit_code) {
    LIST_EACH (console, &guest->consoles, Console, node) {
        if (console->supervisor == pid) {
            console->supervisor = 0;
            console->exit_code = exit_code;
            cond_wake_all(&console->changed);
        }
    }
}
