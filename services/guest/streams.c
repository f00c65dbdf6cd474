#include "services/guest/streams.h"

#include "proto/messages/stream.h"
#include "services/guest/supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECT_MS (10 * SECOND_MS)
#define HANGUP_GRACE_MS (3 * SECOND_MS)
/* More than a pipe or a terminal holds; past it, the writer is a job that was left behind. */
#define LEFT_OVER_MAX_BYTES (256 * KIB)

/* A command whose descriptors are joined to a stream. */
typedef struct {
    ListNode node;
    Socket *stream;
    /* The index is the descriptor. A terminal has only the second, which goes both ways. */
    Socket *pipes[3];
    bool terminal;
    pid_t supervisor; /* It is 0 once it has been reaped. */
    int exit_code;
    Watchdog *watchdog;
    int64_t tree;
    const char *limit; /* This is as in CommandExit. */
    bool hung_up;
    Cond changed;
} StreamedCommand;

static bool serve_port(MuxStream *stream, int64_t port, Error *err) {
    Socket *socket = loopback_connect(port, deadline_in(CONNECT_MS), err);
    if (!socket) {
        if (error_is(err, ERR_UNAVAILABLE)) {
            return fail(err, ERR_PORT_CLOSED, "nothing listens on port %" PRId64, port);
        }
        return false;
    }
    mux_accept(stream, socket);
    return true;
}

static void resize(StreamedCommand *streamed, int64_t rows, int64_t columns) {
    struct winsize size = {(unsigned short)rows, (unsigned short)columns};
    ioctl(socket_fd(streamed->pipes[STDOUT_FILENO]), TIOCSWINSZ, &size);
}

static void pass_input(void *arg) {
    StreamedCommand *streamed = arg;
    SCOPED(Buf) input = {0};
    while (!streamed->hung_up) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(streamed->stream, &input, &arena, NO_DEADLINE, IGNORE_ERROR);
        Socket *pipe = streamed->pipes[streamed->terminal ? STDOUT_FILENO : STDIN_FILENO];
        if (!frame || fiber_cancelled()) {
            streamed->hung_up = true;
        } else if (text_equal(frame->kind, FRAME_INPUT) && pipe) {
            socket_write(pipe, frame->data, NO_DEADLINE, IGNORE_ERROR);
        } else if (text_equal(frame->kind, FRAME_END)) {
            socket_close(STEAL(streamed->pipes[STDIN_FILENO]));
        } else if (text_equal(frame->kind, FRAME_RESIZE) && streamed->terminal) {
            resize(streamed, frame->rows, frame->columns);
        }
    }
    cond_wake_all(&streamed->changed);
}

/* Queues what the pipe has, and returns how much that was. */
static size_t forward(StreamedCommand *streamed, int fd, bool *open) {
    SCOPED(Buf) chunk = {0};
    *open = socket_receive(streamed->pipes[fd], &chunk, IGNORE_ERROR);
    if (chunk.len) {
        guest_frame_send(streamed->stream,
                         &(GuestFrame){FRAME_OUTPUT, .stream = fd, .data = buf_slice(&chunk)});
    }
    return chunk.len;
}

static void pass_output(StreamedCommand *streamed, int fd) {
    for (bool open = streamed->pipes[fd] != NULL;
         open && socket_flush(streamed->stream, NO_DEADLINE, IGNORE_ERROR) &&
         socket_wait_readable(streamed->pipes[fd], NO_DEADLINE, IGNORE_ERROR);) {
        forward(streamed, fd, &open);
    }
}

static void pass_stdout(void *streamed) {
    pass_output(streamed, STDOUT_FILENO);
}

static void pass_stderr(void *streamed) {
    pass_output(streamed, STDERR_FILENO);
}

static void report_limit(StreamedCommand *streamed) {
    watchdog_settle(streamed->watchdog, streamed->tree, streamed->exit_code);
    if (streamed->limit) {
        SCOPED(Buf) line = {0};
        watchdog_explain(streamed->watchdog, streamed->limit, streamed->exit_code, &line);
        buf_add_text(&line, streamed->terminal ? "\r" : "");
        int fd = streamed->terminal ? STDOUT_FILENO : STDERR_FILENO;
        guest_frame_send(streamed->stream,
                         &(GuestFrame){FRAME_OUTPUT, .stream = fd, .data = buf_slice(&line)});
    }
}

static void report_exit(StreamedCommand *streamed) {
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && streamed->pipes[fd]; fd++) {
        for (size_t taken = 1, total = 0; taken && total < LEFT_OVER_MAX_BYTES; total += taken) {
            taken = forward(streamed, fd, &(bool){false});
        }
    }
    report_limit(streamed);
    guest_frame_send(streamed->stream,
                     &(GuestFrame){FRAME_EXIT, .exit = {streamed->exit_code, ENDING_EXITED}});
    socket_flush(streamed->stream, NO_DEADLINE, IGNORE_ERROR);
}

static void streamed_close(StreamedCommand *streamed) {
    socket_close(STEAL(streamed->stream));
    for (size_t fd = 0; fd < COUNT_OF(streamed->pipes); fd++) {
        socket_close(STEAL(streamed->pipes[fd]));
    }
}
DEFINE_SCOPED(StreamedCommand, streamed_close)

static void hang_up(StreamedCommand *streamed) {
    SCOPED(Shield) shield = fiber_shield();
    streamed_close(streamed);
    Deadline grace = deadline_in(HANGUP_GRACE_MS);
    while (streamed->supervisor && cond_wait(&streamed->changed, grace, IGNORE_ERROR)) {
    }
    if (streamed->supervisor) {
        kill(streamed->supervisor, SIGTERM);
        kill(streamed->supervisor, SIGCONT);
    }
}

static void serve_until_exit(StreamedCommand *streamed) {
    FiberGroup pumps = {0};
    group_spawn(&pumps, pass_input, streamed);
    group_spawn(&pumps, pass_stdout, streamed);
    group_spawn(&pumps, pass_stderr, streamed);
    while (streamed->supervisor && !streamed->hung_up &&
           cond_wait(&streamed->changed, NO_DEADLINE, IGNORE_ERROR)) {
    }
    group_stop(&pumps);
    if (streamed->supervisor) {
        hang_up(streamed);
    } else {
        report_exit(streamed);
    }
}

static bool open_terminal(StreamedCommand *streamed, const StreamRequest *request, int stdio[3],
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
    streamed->pipes[STDOUT_FILENO] = socket_adopt(fd_steal(&master));
    resize(streamed, request->rows, request->columns);
    return true;
}

static bool open_pipes(StreamedCommand *streamed, int stdio[3], Error *err) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) {
            return fail_errno(err, "cannot make a pipe");
        }
        stdio[fd] = ends[fd != STDIN_FILENO];
        streamed->pipes[fd] = socket_adopt(ends[fd == STDIN_FILENO]);
    }
    return true;
}

/* The command's ends of the first two pipes are given up for one socket. */
static bool join_pipes(StreamedCommand *streamed, int stdio[3], Error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(err, "cannot make a socket");
    }
    SCOPED(Fd) ours = ends[0];
    SCOPED(Fd) theirs = ends[1];
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++) {
        SCOPED(Fd) copy = fcntl(ours, F_DUPFD_CLOEXEC, 0);
        if (copy < 0 || dup3(theirs, stdio[fd], O_CLOEXEC) < 0) {
            return fail_errno(err, "cannot share a socket");
        }
        socket_close(streamed->pipes[fd]);
        streamed->pipes[fd] = socket_adopt(fd_steal(&copy));
    }
    return true;
}

static bool launch(StreamedCommand *streamed, const StreamRequest *request, Error *err) {
    CommandLimits command_limits = watchdog_admit(streamed->watchdog);
    streamed->tree = command_limits.tree;
    int stdio[] = {-1, -1, -1};
    bool started = streamed->terminal ? open_terminal(streamed, request, stdio, err)
                                      : open_pipes(streamed, stdio, err);
    if (started && text_equal(request->kind, STREAM_SERVER)) {
        started = join_pipes(streamed, stdio, err);
    }
    if (started &&
        (streamed->supervisor = supervisor_start(request->argv, stdio, &command_limits)) <= 0) {
        started = fail_errno(err, "cannot start a process");
    }
    for (size_t fd = 0; fd < COUNT_OF(stdio); fd++) {
        fd_close(&stdio[fd]);
    }
    return started;
}

static bool serve_command(Guest *guest, MuxStream *stream, const StreamRequest *request,
                          Error *err) {
    SCOPED(StreamedCommand) streamed = {.terminal = text_equal(request->kind, STREAM_TERMINAL),
                                        .watchdog = guest->watchdog};
    OWNED(Socket) far_end = socket_pair(&streamed.stream);
    if (!launch(&streamed, request, err)) {
        return false;
    }
    mux_accept(stream, STEAL(far_end));
    list_append(&guest->streamed_commands, &streamed.node);
    serve_until_exit(&streamed);
    list_remove(&guest->streamed_commands, &streamed.node);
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
        strings_have(STRINGS(STREAM_COMMAND, STREAM_SERVER, STREAM_TERMINAL), request->kind);
    if (!runs || !request->argv.count) {
        return fail(err, ERR_UNSUPPORTED, "this guest has no such \"%s\" stream", request->kind);
    }
    return serve_command(guest, stream, request, err);
}

bool streams_note_limit(Guest *guest, int64_t tree, const char *limit) {
    LIST_EACH (streamed, &guest->streamed_commands, StreamedCommand, node) {
        if (streamed->tree == tree) {
            streamed->limit = limit;
            return true;
        }
    }
    return false;
}

void streams_reaped(Guest *guest, pid_t pid, int exit_code) {
    LIST_EACH (streamed, &guest->streamed_commands, StreamedCommand, node) {
        if (streamed->supervisor == pid) {
            streamed->supervisor = 0;
            streamed->exit_code = exit_code;
            cond_wake_all(&streamed->changed);
        }
    }
}
