#include "services/driver/tunnel/streams.h"

#include "common/io/file.h"
#include "services/driver/sandboxes/shell.h"
#include "services/driver/tunnel/ssh_server.h"

#include <fcntl.h>
#include <unistd.h>

/* Less than this on a connection to a port or to SSH, in a minute, is taken for a heartbeat. */
#define HEARTBEAT_MAX_BYTES KIB
#define STALL_MS (2 * MINUTE_MS)
/* A script adds a little to the largest file. */
#define RELAYED_MAX_BYTES (TRANSFER_MAX_BYTES + KIB)

/*
 * A command's stream, for a sandbox that has only `run`. Memory stays flat, but all of the input is
 * gathered on disk before the command starts, and the output comes after it has ended.
 */

static const bool ALWAYS = true;

static bool gather_input(Socket *stream, int file, Error *err) {
    SCOPED(Buf) input = {0};
    for (size_t total = 0; total <= RELAYED_MAX_BYTES;) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(stream, &input, &arena, deadline_in(STALL_MS), err);
        if (!frame || !fd_write(file, frame->data, err)) {
            return false;
        }
        if (text_equal(frame->kind, FRAME_END)) {
            return lseek(file, 0, SEEK_SET) == 0 || fail_errno(err, "cannot rewind an upload");
        }
        total += frame->data.len;
    }
    return fail(err, ERR_TOO_LARGE, "the input is over %ld bytes", TRANSFER_MAX_BYTES);
}

static bool send_output(void *stream, Slice bytes, Error *err) {
    return stream_write(stream, (GuestFrame){FRAME_OUTPUT, .stream = STDOUT_FILENO}, bytes,
                        deadline_in(STALL_MS), err);
}

/* Serves the stream, and returns once the command has ended. */
static bool relay_through_run(Sandbox *sandbox, Command command, MuxStream *stream, Error *err) {
    SCOPED(Arena) arena = {0};

    command.id = id_make(&arena, "relay", random_digest());
    const char *path = path_join(&arena, sandbox->pool->folder, command.id);
    SCOPED(Fd) file = file_open(path, O_RDWR | O_CREAT | O_EXCL, 0600, err);
    if (file < 0 || !path_remove(path, err)) {
        return false;
    }
    Socket *far_end = NULL;
    OWNED(Socket) socket = socket_pair(&far_end);
    mux_accept(stream, far_end);
    command.input_fd = file;
    command.spec.spool_bytes = RELAYED_MAX_BYTES;
    command.sink = send_output;
    command.sink_arg = socket;
    command.kill_on_cancel = &ALWAYS;
    CommandExit exit;
    if (gather_input(socket, file, err) &&
        sandbox->client->run(sandbox->client, &command, &arena, &exit, err)) {
        guest_frame_send(
            socket, &(GuestFrame){FRAME_OUTPUT, .stream = STDERR_FILENO, .data = exit.err.head});
        guest_frame_send(socket, &(GuestFrame){FRAME_EXIT, .exit = {exit.code, exit.ending}});
    } else {
        guest_frame_send(socket, &(GuestFrame){FRAME_FAILED, .data = slice_of(err->message)});
    }
    sandbox->client->release(sandbox->client, command.id);
    socket_flush(socket, deadline_in(STALL_MS), IGNORE_ERROR);
    return true;
}

/* Commands are otherwise told that nobody is typing. */
#define TERMINAL_SETTINGS                                                                       \
    "--unset=CI", "--unset=PAGER", "--unset=GIT_PAGER", "--unset=EDITOR", "--unset=GIT_EDITOR", \
        "--unset=GIT_TERMINAL_PROMPT", "TERM=xterm-256color"

typedef struct {
    Driver *driver;
    const StreamRequest *request;
    MuxStream *stream;
    Arena *arena;
} IncomingStream;

static Sandbox *use_sandbox(const IncomingStream *incoming, Error *err) {
    const StreamRequest *request = incoming->request;
    Sandbox *sandbox =
        pool_use(&incoming->driver->pool, &(SandboxTarget){request->sandbox, request->incarnation});
    if (!sandbox) {
        fail(err, ERR_SANDBOX_STOPPED, "the sandbox has stopped");
    }
    return sandbox;
}

static void note_use(const IncomingStream *incoming) {
    OWNED(Sandbox) sandbox = use_sandbox(incoming, IGNORE_ERROR);
    if (sandbox) {
        sandbox->direct_use_ms = clock_monotonic_ms();
    }
}

/* Holds no sandbox meanwhile, so that a silent connection is in nobody's way. */
static void follow_traffic(const IncomingStream *incoming, size_t heartbeat_max_bytes) {
    Deadline minute = deadline_in(MINUTE_MS);
    size_t total = 0;
    for (size_t count; (count = mux_await_traffic(incoming->stream));) {
        if (deadline_left_ms(minute) == 0) {
            minute = deadline_in(MINUTE_MS);
            total = 0;
        }
        total += count;
        if (total > heartbeat_max_bytes) {
            note_use(incoming);
            total = 0;
        }
    }
}

static bool attach(const IncomingStream *incoming, Sandbox *sandbox, StreamRequest request,
                   Error *err) {
    Socket *socket = sandbox->client->open_stream(sandbox->client, &request, err);
    if (socket) {
        mux_accept(incoming->stream, socket);
    }
    return socket != NULL;
}

static bool open_port(const IncomingStream *incoming, Error *err) {
    OWNED(Sandbox) sandbox = use_sandbox(incoming, err);
    return sandbox &&
           attach(incoming, sandbox, (StreamRequest){STREAM_PORT, incoming->request->port}, err);
}

/* An SSH server gives its clients what a terminal has. */
static bool open_shell(const IncomingStream *incoming, Error *err) {
    const StreamRequest *asked = incoming->request;
    bool is_ssh = text_equal(asked->kind, STREAM_SSH);
    StreamRequest request = {is_ssh ? STREAM_SERVER : STREAM_TERMINAL, .rows = asked->rows,
                             .columns = asked->columns};
    strings_extend(incoming->arena, &request.argv, STRINGS("/usr/bin/env", TERMINAL_SETTINGS));
    add_preview_variables(incoming->driver, asked->session, asked->ports, incoming->arena,
                          &request.argv);
    OWNED(Sandbox) sandbox = use_sandbox(incoming, err);
    if (!sandbox) {
        return false;
    }
    /* Nothing redacts a terminal, or records that it has seen a value. */
    if (sandbox->egress->keyring) {
        keyring_add_variables(sandbox->egress->keyring, false, incoming->arena, &request.argv);
    }
    if (!is_ssh) {
        strings_extend(incoming->arena, &request.argv,
                       STRINGS("/bin/bash", "-c", (LOAD_EXPORTS "exec /bin/bash")));
    } else if (!ssh_server_provide(incoming->driver, sandbox, incoming->arena, &request.argv,
                                   err)) {
        return false;
    }
    return attach(incoming, sandbox, request, err);
}

static bool run_script(const IncomingStream *incoming, const char *name, bool is_use, Error *err) {
    OWNED(Sandbox) sandbox = use_sandbox(incoming, err);
    if (!sandbox) {
        return false;
    }
    Command command = script_command(incoming->arena, name, incoming->request->argv);
    sandbox->open_transfers += is_use;
    bool served =
        attach(incoming, sandbox, (StreamRequest){STREAM_COMMAND, .argv = command.spec.argv}, err);
    while (served && mux_await_traffic(incoming->stream)) {
    }
    if (!served && error_is(err, ERR_UNSUPPORTED)) {
        served = relay_through_run(sandbox, command, incoming->stream, err);
    }
    sandbox->open_transfers -= is_use;
    sandbox->direct_use_ms = is_use ? clock_monotonic_ms() : sandbox->direct_use_ms;
    return served;
}

static bool serve(const IncomingStream *incoming, Error *err) {
    const char *kind = incoming->request->kind;
    if (text_equal(kind, STREAM_FILES)) {
        return run_script(incoming, "transfer.sh", true, err);
    }
    if (text_equal(kind, STREAM_PROCESSES)) {
        return run_script(incoming, "process.sh", false, err);
    }
    bool is_port = text_equal(kind, STREAM_PORT);
    bool is_terminal = text_equal(kind, STREAM_TERMINAL);
    if (!is_port && !is_terminal && !text_equal(kind, STREAM_SSH)) {
        return fail(err, ERR_UNSUPPORTED, "this driver has no \"%s\" streams", kind);
    }
    if (incoming->request->attended) {
        note_use(incoming);
    }
    if (is_port ? !open_port(incoming, err) : !open_shell(incoming, err)) {
        return false;
    }
    follow_traffic(incoming, is_terminal ? 0 : HEARTBEAT_MAX_BYTES);
    return true;
}

bool streams_serve_gateway(void *driver, MuxStream *stream, Slice bytes, Error *err) {
    SCOPED(Arena) arena = {0};
    const StreamRequest *request = wire_decode(&arena, &WIRE_STREAM_REQUEST, bytes, err);
    if (!request) {
        return false;
    }
    if (serve(&(IncomingStream){driver, request, stream, &arena}, err)) {
        return true;
    }
    if (error_is(err, ERR_CLOSED)) {
        return fail(err, ERR_SANDBOX_STOPPED, "%s", err->message);
    }
    return false;
}
