#include "services/driver/clients/envoy_streams.h"

#include "common/crypto/encoding.h"
#include "proto/messages/envoy.h"

#include <inttypes.h>

#define POSTED_MAX_BYTES (512 * KIB)
/* An envoy that keeps to its window stays well below this. */
#define BACKLOG_MAX_BYTES (4 * ENVOY_WINDOW_BYTES)

typedef struct {
    int users;
    RemoteProgram program;
    bool terminal;
    Socket *socket;
    Cond changed;
    bool ready;
    bool ended; /* The envoy has ended or been given up. If it was never ready, `cause` says why. */
    bool closed; /* The socket has closed. */
    Error cause;
    Deadline silence_ends;

    int64_t last_output;
    int64_t received_bytes;
    int64_t reported_bytes; /* The envoy has been told that this many of those were taken. */

    Buf input;
    Buf outbox; /* These lines wait to go to the envoy. */
    int64_t posted_bytes;
    int64_t sent_bytes;
    int64_t taken_bytes; /* The envoy has taken this many of those. */
} Bridge;

static void bridge_release(Bridge *bridge) {
    if (--bridge->users == 0) {
        remote_free(&bridge->program);
        buf_free(&bridge->input);
        buf_free(&bridge->outbox);

        free(bridge);
    }
}
DEFINE_OWNED(Bridge, bridge_release)

static void wake(void *bridge) {
    cond_wake_all(&((Bridge *)bridge)->changed);
}

static void on_line(RemoteProgram *program, Slice line) {
    Bridge *bridge = program->arg;
    SCOPED(Buf) bytes = {0};
    int64_t expected = bridge->last_output + 1;
    int64_t stream = 0;
    if (bridge->ended || !line_take_output(line, &bridge->last_output, &stream, &bytes)) {
        return;
    }
    bridge->silence_ends = deadline_in(ENVOY_SILENCE_MS);
    bridge->ended =
        bridge->last_output != expected || socket_backlog(bridge->socket) > BACKLOG_MAX_BYTES;
    bridge->ready |= !bridge->ended;
    wake(bridge);
    if (bridge->ended || stream == ENVOY_TAKEN_STREAM) {
        slice_to_int(buf_slice(&bytes), &bridge->taken_bytes);
        return;
    }
    bridge->received_bytes += (int64_t)bytes.len;
    if (bridge->terminal) {
        guest_frame_send(bridge->socket,
                         &(GuestFrame){FRAME_OUTPUT, .stream = stream, .data = buf_slice(&bytes)});
    } else {
        socket_send(bridge->socket, buf_slice(&bytes));
    }
}

static void follow(void *arg) {
    Bridge *bridge = arg;
    if (bridge->program.machine.api->follow(&bridge->program, deadline_in(DAY_MS),
                                            &bridge->cause)) {
        remote_check(&bridge->program, &bridge->cause);
    }
    bridge->ended = true;
    wake(bridge);
}

static void add_input(Bridge *bridge, Slice bytes) {
    if (bytes.len) {
        buf_add(&bridge->outbox, S(ENVOY_INPUT " "));
        base64_encode(&bridge->outbox, bytes);
        buf_add_byte(&bridge->outbox, '\n');
        bridge->sent_bytes += (int64_t)bytes.len;
    }
}

static bool take_frames(Bridge *bridge) {
    for (;;) {
        SCOPED(Arena) arena = {0};
        GuestFrame *frame = NULL;
        bool sound = guest_frame_take(&bridge->input, &arena, &frame, IGNORE_ERROR);
        if (!frame) {
            return sound;
        }
        if (text_equal(frame->kind, FRAME_INPUT)) {
            add_input(bridge, frame->data);
        } else if (text_equal(frame->kind, FRAME_RESIZE)) {
            buf_printf(&bridge->outbox, ENVOY_RESIZE " %" PRId64 " %" PRId64 "\n", frame->rows,
                       frame->columns);
        }
    }
}

static bool has_room(const Bridge *bridge) {
    return !bridge->closed && bridge->outbox.len < ENVOY_WINDOW_BYTES &&
           bridge->sent_bytes - ENVOY_WINDOW_BYTES < bridge->taken_bytes;
}

static void on_readable(void *arg) {
    Bridge *bridge = arg;
    bridge->closed = !socket_receive(bridge->socket, &bridge->input, IGNORE_ERROR) ||
                     (bridge->terminal && !take_frames(bridge));
    if (!bridge->terminal) {
        add_input(bridge, buf_slice(&bridge->input));
        buf_clear(&bridge->input);
    }
    socket_on_readable(bridge->socket, has_room(bridge) ? on_readable : NULL, bridge);
    wake(bridge);
}

static bool post(Bridge *bridge, bool last) {
    SCOPED(Buf) bytes = {0};
    buf_add(&bytes, slice_head(buf_slice(&bridge->outbox), POSTED_MAX_BYTES));
    buf_consume(&bridge->outbox, bytes.len);
    Error err;
    bool sent = bridge->program.machine.api->send_input(&bridge->program, buf_slice(&bytes),
                                                        bridge->posted_bytes, last, &err);
    bridge->posted_bytes += (int64_t)bytes.len;
    /* An envoy that has just ended refuses input, but its last output is still on its way. */
    return sent || (!err.transient && !fiber_cancelled() && bridge->ready);
}

static void pump(Bridge *bridge) {
    Deadline heartbeat = deadline_in(ENVOY_PULSE_MS);
    for (bool going = true;
         going && !bridge->ended && deadline_left_ms(bridge->silence_ends) && !fiber_cancelled();) {
        socket_on_readable(bridge->socket, has_room(bridge) ? on_readable : NULL, bridge);
        int64_t taken = bridge->received_bytes - (int64_t)socket_backlog(bridge->socket);
        if (taken - bridge->reported_bytes >= ENVOY_WINDOW_BYTES / 4 ||
            !deadline_left_ms(heartbeat)) {
            buf_printf(&bridge->outbox, ENVOY_TAKEN " %" PRId64 "\n", taken);
            bridge->reported_bytes = taken;
            heartbeat = deadline_in(ENVOY_PULSE_MS);
        }
        bool last = bridge->closed && bridge->outbox.len <= POSTED_MAX_BYTES;
        if (bridge->program.id.len && (bridge->outbox.len || last)) {
            going = post(bridge, last) && !last;
        } else {
            cond_wait(&bridge->changed, heartbeat, IGNORE_ERROR);
        }
    }
    socket_on_readable(bridge->socket, NULL, NULL);
}

/* An envoy that is not told of the end gives up after a silence. */
static void keep_bridge(void *arg) {
    OWNED(Bridge) bridge = arg;
    FiberGroup follower = {0};
    group_spawn(&follower, follow, bridge);
    socket_on_drained(bridge->socket, wake, bridge);
    pump(bridge);
    group_stop(&follower);
    if (bridge->terminal && bridge->program.exited) {
        CommandExit exit = {bridge->program.exit_code, ENDING_EXITED};
        guest_frame_send(bridge->socket, &(GuestFrame){FRAME_EXIT, .exit = exit});
    }
    socket_flush(bridge->socket, deadline_in(ENVOY_SILENCE_MS), IGNORE_ERROR);
    socket_close(bridge->socket);
}

static Socket *bridge_open(const RemoteMachine *machine, FiberGroup *group, Strings args,
                           Strings argv, Error *err) {
    Socket *near_end = NULL;
    OWNED(Socket) far_end = socket_pair(&near_end);
    OWNED(Bridge) bridge = NEW(Bridge);
    *bridge = (Bridge){2, envoy_program(machine, args, argv), argv.count > 0, near_end,
                       .silence_ends = deadline_in(ENVOY_SILENCE_MS)};
    RemoteProgram *program = &bridge->program;

    program->on_line = on_line;
    program->arg = bridge;
    program->takes_input = true;
    group_spawn(group, keep_bridge, bridge);
    while (!bridge->ready && !bridge->ended) {
        if (!cond_wait(&bridge->changed, bridge->silence_ends, err)) {
            return NULL;
        }
    }
    if (bridge->ready) {
        return STEAL(far_end);
    }
    const char *code = error_is(&bridge->cause, ERR_CLOSED) ? ERR_CLOSED : ERR_UNAVAILABLE;
    if (program->exited && program->exit_code == ENVOY_REFUSED_CODE) {
        code = ERR_PORT_CLOSED;
    }
    return fail_null(err, code, "cannot open a stream into the sandbox: %s", bridge->cause.message);
}

Socket *envoy_stream_open(const RemoteMachine *machine, FiberGroup *group,
                          const StreamRequest *request, Error *err) {
    if (text_equal(request->kind, STREAM_TERMINAL)) {
        Strings args = STRINGS(ENVOY_TERMINAL, SLICE_INT(request->rows).data,
                               SLICE_INT(request->columns).data);
        return bridge_open(machine, group, args, request->argv, err);
    }
    if (text_equal(request->kind, STREAM_SERVER)) {
        return bridge_open(machine, group, STRINGS(ENVOY_SERVER), request->argv, err);
    }
    if (!text_equal(request->kind, STREAM_PORT)) {
        return fail_null(err, ERR_UNSUPPORTED,
                         "files go better by the provider's own routes for them");
    }
    Socket *socket = bridge_open(machine, group, STRINGS(ENVOY_PORT, SLICE_INT(request->port).data),
                                 (Strings){0}, err);
    if (!socket && error_is(err, ERR_PORT_CLOSED)) {
        fail(err, ERR_PORT_CLOSED, "nothing listens on port %" PRId64, request->port);
    }
    return socket;
}
