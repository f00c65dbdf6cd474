#include "services/driver/providers/vercel/bridge.h"

#include "common/crypto/encoding.h"
#include "common/io/net.h"
#include "proto/messages/envoy.h"
#include "services/driver/providers/vercel/lines.h"

#include <inttypes.h>

#define POSTED_MAX_BYTES (512 * KIB)
/* An envoy that keeps to its window stays well below this. */
#define BACKLOG_MAX_BYTES (4 * ENVOY_WINDOW_BYTES)

typedef struct {
    int users;
    Remote remote;
    bool terminal;
    Socket *socket;
    Cond changed;
    bool ready;
    bool ended;  /* the envoy has, or is given up; `cause` says why if it was never ready */
    bool closed; /* the socket has */
    Error cause;
    Deadline patience;

    int64_t last_output;
    int64_t received_bytes;
    int64_t reported_bytes; /* of those, as taken */

    Buf input;
    Buf outbox; /* lines for the envoy */
    int64_t posted_bytes;
    int64_t sent_bytes;
    int64_t taken_bytes; /* of those, by the envoy */
    Arena arena;
} Bridge;

static void bridge_put_back(Bridge *bridge) {
    if (--bridge->users == 0) {
        remote_free(&bridge->remote);
        buf_free(&bridge->input);
        buf_free(&bridge->outbox);
        arena_free(&bridge->arena);
        free(bridge);
    }
}
DEFINE_OWNED(Bridge, bridge_put_back)

static void wake(void *bridge) {
    cond_wake_all(&((Bridge *)bridge)->changed);
}

static void on_line(Remote *remote, Slice line) {
    Bridge *bridge = remote->arg;
    SCOPED(Buf) bytes = {0};
    int64_t expected = bridge->last_output + 1;
    int64_t stream = 0;
    if (bridge->ended || !line_take_output(line, &bridge->last_output, &stream, &bytes)) {
        return;
    }
    bridge->patience = deadline_in(ENVOY_SILENCE_MS);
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
    if (remote_follow(&bridge->remote, deadline_in(DAY_MS), &bridge->cause)) {
        remote_check(&bridge->remote, &bridge->cause);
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

/* The offset makes it safe to repeat. */
static bool post(Bridge *bridge, bool last) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) data = {0};
    Slice bytes = slice_head(buf_slice(&bridge->outbox), POSTED_MAX_BYTES);
    base64_encode(&data, bytes);
    json_t *body = json_pack("{ss* sI so*}", "data", data.len ? buf_text(&data) : NULL, "offset",
                             (json_int_t)bridge->posted_bytes, "close", last ? json_true() : NULL);
    bridge->posted_bytes += (int64_t)bytes.len;
    buf_consume(&bridge->outbox, bytes.len);
    const char *path = remote_path(&bridge->remote, "/stdin", &arena);
    Error err;
    OWNED(json_t) reply = api_call(bridge->remote.api, "POST", path, body, &err);
    /* An envoy that has just ended refuses input, but its last output is still on its way. */
    return reply || (!err.transient && !fiber_cancelled() && bridge->ready);
}

static void pump(Bridge *bridge) {
    Deadline pulse = deadline_in(ENVOY_PULSE_MS);
    for (bool going = true;
         going && !bridge->ended && deadline_left_ms(bridge->patience) && !fiber_cancelled();) {
        socket_on_readable(bridge->socket, has_room(bridge) ? on_readable : NULL, bridge);
        int64_t taken = bridge->received_bytes - (int64_t)socket_backlog(bridge->socket);
        if (taken - bridge->reported_bytes >= ENVOY_WINDOW_BYTES / 4 || !deadline_left_ms(pulse)) {
            buf_printf(&bridge->outbox, ENVOY_TAKEN " %" PRId64 "\n", taken);
            bridge->reported_bytes = taken;
            pulse = deadline_in(ENVOY_PULSE_MS);
        }
        bool last = bridge->closed && bridge->outbox.len <= POSTED_MAX_BYTES;
        if (bridge->remote.id.len && (bridge->outbox.len || last)) {
            going = post(bridge, last) && !last;
        } else {
            cond_wait(&bridge->changed, pulse, IGNORE_ERROR);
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
    if (bridge->terminal && bridge->remote.exited) {
        CommandExit exit = {bridge->remote.exit_code, ENDING_EXITED};
        guest_frame_send(bridge->socket, &(GuestFrame){FRAME_EXIT, .exit = exit});
    }
    socket_flush(bridge->socket, deadline_in(ENVOY_SILENCE_MS), IGNORE_ERROR);
    socket_close(bridge->socket);
}

static Socket *bridge_open(Machine *machine, Strings args, Strings argv, Error *err) {
    Socket *near_end = NULL;
    OWNED(Socket) far_end = socket_pair(&near_end, err);
    if (!far_end) {
        return NULL;
    }
    OWNED(Bridge) bridge = NEW(Bridge);
    *bridge = (Bridge){2, envoy_remote(machine, args, argv), argv.count > 0, near_end,
                       .patience = deadline_in(ENVOY_SILENCE_MS)};
    Remote *remote = &bridge->remote;
    remote->session = arena_text(&bridge->arena, slice_of(machine->session));
    remote->on_line = on_line;
    remote->arg = bridge;
    json_object_set_new(remote->request, "attachStdin", json_true());
    group_spawn(machine->bridges, keep_bridge, bridge);
    while (!bridge->ready && !bridge->ended) {
        if (!cond_wait(&bridge->changed, bridge->patience, err)) {
            return NULL;
        }
    }
    if (bridge->ready) {
        return STEAL(far_end);
    }
    bool refused = remote->exited && remote->exit_code == ENVOY_REFUSED_CODE;
    machine->gone |= error_is(&bridge->cause, ERR_CLOSED);
    fail(err,
         refused         ? ERR_PORT_CLOSED
         : machine->gone ? ERR_CLOSED
                         : ERR_UNAVAILABLE,
         "cannot open a stream into the sandbox: %s", bridge->cause.message);
    return NULL;
}

bool vercel_reach(Machine *machine, int64_t port, Arena *arena, PortAccess *out, Error *err) {
    Strings args = STRINGS(ENVOY_PORT, arena_text(arena, SLICE_INT(port)));
    out->socket = bridge_open(machine, args, (Strings){0}, err);
    return out->socket || (error_is(err, ERR_PORT_CLOSED) &&
                           fail(err, ERR_PORT_CLOSED, "nothing listens on port %" PRId64, port));
}

Socket *vercel_attach(Machine *machine, const StreamRequest *request, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!text_equal(request->kind, STREAM_TERMINAL)) {
        fail(err, ERR_UNSUPPORTED, "files go better by Vercel's own routes for them");
        return NULL;
    }
    Strings args = STRINGS(ENVOY_TERMINAL, arena_text(&arena, SLICE_INT(request->rows)),
                           arena_text(&arena, SLICE_INT(request->columns)));
    return bridge_open(machine, args, request->argv, err);
}
