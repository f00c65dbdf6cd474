#include "services/driver/streams.h"

#include "common/http/dial.h"
#include "services/driver/dialer.h"
#include "services/driver/relay.h"

#define DIAL_MS (10 * SECOND_MS)
/* Less than this on a port's connection, in a minute, is taken for a heartbeat. */
#define HEARTBEAT_MAX_BYTES KIB

/* Commands are otherwise told that nobody is typing. */
#define TERMINAL_SETTINGS                                                                     \
    "--unset=CI", "--unset=NO_COLOR", "--unset=PAGER", "--unset=GIT_PAGER", "--unset=EDITOR", \
        "--unset=GIT_EDITOR", "--unset=GIT_TERMINAL_PROMPT", "TERM=xterm-256color"

typedef struct {
    Driver *driver;
    const StreamRequest *request;
    MuxStream *stream;
    Arena *arena;
} Opening;

static Sandbox *use_sandbox(const Opening *opening, Error *err) {
    const StreamRequest *request = opening->request;
    Sandbox *sandbox = fleet_use(&opening->driver->fleet,
                                 &(SandboxTarget){request->sandbox, request->incarnation});
    if (!sandbox) {
        fail(err, ERR_SANDBOX_STOPPED, "the sandbox has stopped");
    }
    return sandbox;
}

static void note_visit(const Opening *opening) {
    OWNED(Sandbox) sandbox = use_sandbox(opening, IGNORE_ERROR);
    if (sandbox) {
        sandbox->direct_use_ms = clock_monotonic_ms();
    }
}

/* Holds no sandbox meanwhile, so that a silent connection is in nobody's way. */
static void follow_traffic(const Opening *opening, size_t heartbeat_max_bytes) {
    Deadline minute = deadline_in(MINUTE_MS);
    size_t total = 0;
    for (size_t count; (count = mux_await_traffic(opening->stream));) {
        if (deadline_left_ms(minute) == 0) {
            minute = deadline_in(MINUTE_MS);
            total = 0;
        }
        total += count;
        if (total > heartbeat_max_bytes) {
            note_visit(opening);
            total = 0;
        }
    }
}

static bool open_port(const Opening *opening, Error *err) {
    const Provider *provider = opening->driver->fleet.provider;
    if (!provider->reach) {
        return fail(err, ERR_UNSUPPORTED, "the %s provider has no previews", provider->name);
    }
    OWNED(Sandbox) sandbox = use_sandbox(opening, err);
    PortAccess access = {0};
    UrlParts url = {0};
    if (!sandbox ||
        !provider->reach(sandbox->machine, opening->request->port, opening->arena, &access, err)) {
        return false;
    }
    if (!access.socket && (!url_parse(access.url, opening->arena, &url, err) ||
                           !(access.socket = url_connect(&url, deadline_in(DIAL_MS), err)))) {
        return false;
    }
    mux_accept(opening->stream, access.socket, slice_of(url.authority));
    return true;
}

static bool attach(const Opening *opening, Sandbox *sandbox, StreamRequest request, Error *err) {
    const Provider *provider = opening->driver->fleet.provider;
    if (!provider->attach) {
        return fail(err, ERR_UNSUPPORTED, "the %s provider has no terminals", provider->name);
    }
    Socket *socket = provider->attach(sandbox->machine, &request, err);
    if (socket) {
        mux_accept(opening->stream, socket, S(""));
    }
    return socket != NULL;
}

static bool open_terminal(const Opening *opening, Error *err) {
    const StreamRequest *asked = opening->request;
    StreamRequest request = {STREAM_TERMINAL, .rows = asked->rows, .columns = asked->columns};
    strings_extend(opening->arena, &request.argv, STRINGS("/usr/bin/env", TERMINAL_SETTINGS));
    dialer_add_preview_variables(opening->driver, asked->session, asked->ports, opening->arena,
                                 &request.argv);
    OWNED(Sandbox) sandbox = use_sandbox(opening, err);
    /* Nothing redacts a terminal, or records that it has seen a value. */
    if (sandbox && sandbox->gate->keyring) {
        keyring_add_variables(sandbox->gate->keyring, false, opening->arena, &request.argv);
    }
    strings_add(opening->arena, &request.argv, "/bin/bash");
    return sandbox && attach(opening, sandbox, request, err);
}

static bool run_script(const Opening *opening, const char *name, bool is_visit, Error *err) {
    OWNED(Sandbox) sandbox = use_sandbox(opening, err);
    if (!sandbox) {
        return false;
    }
    Command command = script_command(opening->arena, name, opening->request->argv);
    sandbox->visitors += is_visit;
    bool served =
        attach(opening, sandbox, (StreamRequest){STREAM_COMMAND, .argv = command.spec.argv}, err);
    while (served && mux_await_traffic(opening->stream)) {
    }
    if (!served && error_is(err, ERR_UNSUPPORTED)) {
        served = relay_through_run(sandbox, command, opening->stream, err);
    }
    sandbox->visitors -= is_visit;
    sandbox->direct_use_ms = is_visit ? clock_monotonic_ms() : sandbox->direct_use_ms;
    return served;
}

static bool serve(const Opening *opening, Error *err) {
    const char *kind = opening->request->kind;
    if (text_equal(kind, STREAM_FILES)) {
        return run_script(opening, "transfer.sh", true, err);
    }
    if (text_equal(kind, STREAM_PROCESSES)) {
        return run_script(opening, "process.sh", false, err);
    }
    bool is_port = text_equal(kind, STREAM_PORT);
    if (!is_port && !text_equal(kind, STREAM_TERMINAL)) {
        return fail(err, ERR_UNSUPPORTED, "this driver has no \"%s\" streams", kind);
    }
    if (opening->request->attended) {
        note_visit(opening);
    }
    if (is_port ? !open_port(opening, err) : !open_terminal(opening, err)) {
        return false;
    }
    follow_traffic(opening, is_port ? HEARTBEAT_MAX_BYTES : 0);
    return true;
}

bool streams_serve_gateway(void *driver, MuxStream *stream, Slice bytes, Error *err) {
    SCOPED(Arena) arena = {0};
    const StreamRequest *request = wire_decode(&arena, &WIRE_STREAM_REQUEST, bytes, err);
    return request &&
           (serve(&(Opening){driver, request, stream, &arena}, err) ||
            (error_is(err, ERR_CLOSED) && fail(err, ERR_SANDBOX_STOPPED, "%s", err->message)));
}
