#include "services/driver/clients/guest.h"

#include "common/io/file.h"

#include <inttypes.h>

/* The guest does next to nothing before it answers, but a sandbox can be very busy. */
#define ANSWER_MS (30 * SECOND_MS)

typedef struct {
    SandboxClient client;
    Socket *socket;
    Buf input;
    List calls;
    Mux *mux;
    MuxServe *serve;
    void *serve_arg;
    bool broken;
    Error cause;
} GuestClient;

/* A fiber's wait for frames about one command. */
typedef struct {
    ListNode node;
    GuestClient *guest;
    const char *id;
    const Command *command; /* If set, it takes the output frames. */
    const GuestFrame *answer;
    Arena arena; /* It holds the answer. */
    Cond answered;
} GuestCall;

static bool lose_guest(GuestClient *guest, const char *why, Error *err) {
    if (!guest->broken) {
        fail(&guest->cause, ERR_CLOSED, "the sandbox was lost: %s", why);
        guest->broken = true;
        mux_break(guest->mux, &guest->cause);
        socket_on_readable(guest->socket, NULL, NULL);
        LIST_EACH (call, &guest->calls, GuestCall, node) {
            cond_wake_all(&call->answered);
        }
    }
    *err = guest->cause;
    return false;
}

static void dispatch(GuestClient *guest, const GuestFrame *frame, Arena *arena) {
    LIST_EACH (call, &guest->calls, GuestCall, node) {
        const Command *command = call->command;
        if (!text_equal(call->id, frame->id) || call->answer) {
            continue;
        }
        /* A command that an earlier driver began reports before it is attached to. */
        bool unasked = !command && text_equal(frame->kind, FRAME_EXIT);
        if (!text_equal(frame->kind, FRAME_OUTPUT) && !unasked) {
            call->answer = frame;
            arena_absorb(&call->arena, arena);
            cond_wake_all(&call->answered);
        } else if (command && command->on_output) {
            command->on_output(command->output_arg, frame->stream, frame->data);
        }
    }
}

static void on_readable(void *arg) {
    GuestClient *guest = arg;
    Error err;
    bool sound = socket_receive(guest->socket, &guest->input, &err);
    for (bool more = sound; more;) {
        SCOPED(Arena) arena = {0};
        GuestFrame *frame = NULL;
        sound = guest_frame_take(&guest->input, &arena, &frame, &err);
        if (frame && text_equal(frame->kind, FRAME_PACKET)) {
            sound = mux_receive(guest->mux, frame->data, &err);
        } else if (frame) {
            dispatch(guest, frame, &arena);
        }
        more = frame && sound;
    }
    if (!sound) {
        lose_guest(guest, err.message, IGNORE_ERROR);
    } else if (guest->input.len == 0) {
        buf_free(&guest->input);
    }
}

static void call_begin(GuestCall *call, GuestClient *guest, const char *id) {
    *call = (GuestCall){.guest = guest, .id = id};
    list_append(&guest->calls, &call->node);
}

static void call_end(GuestCall *call) {
    list_remove(&call->guest->calls, &call->node);
    arena_free(&call->arena);
}
DEFINE_SCOPED(GuestCall, call_end)

static bool await_answer(GuestCall *call, Deadline deadline, Error *err) {
    GuestClient *guest = call->guest;
    while (!call->answer && !guest->broken && cond_wait(&call->answered, deadline, err)) {
    }
    if (!call->answer) {
        if (guest->broken || !fiber_cancelled()) {
            lose_guest(guest, "no answer", err);
        }
        return false;
    }
    return !text_equal(call->answer->kind, FRAME_FAILED) ||
           fail(err, ERR_SYSTEM, "in the sandbox: %s", call->answer->data.data);
}

static bool ask(GuestCall *call, const GuestFrame *frame, Deadline deadline, Error *err) {
    arena_free(&call->arena);
    call->answer = NULL;
    guest_frame_send(call->guest->socket, frame);
    return await_answer(call, deadline, err);
}

static void send_packet(void *guest, Slice packet) {
    guest_frame_send(((GuestClient *)guest)->socket, &(GuestFrame){FRAME_PACKET, .data = packet});
}

static bool serve_stream(void *arg, MuxStream *stream, Slice request, Error *err) {
    const GuestClient *guest = arg;
    if (!guest->serve) {
        return fail_transient(err, ERR_UNAVAILABLE, "the driver is starting");
    }
    return guest->serve(guest->serve_arg, stream, request, err);
}

/* Until this is called, the streams that the guest opens are refused, and it tries again. */
static void guest_route(SandboxClient *client, MuxServe *serve, void *arg) {
    GuestClient *guest = (GuestClient *)client;
    guest->serve = serve;
    guest->serve_arg = arg;
}

static void guest_free(SandboxClient *client) {
    GuestClient *guest = (GuestClient *)client;
    REQUIRE(guest->calls.count == 0);
    socket_on_readable(guest->socket, NULL, NULL);
    mux_free(guest->mux);
    socket_close(guest->socket);
    buf_free(&guest->input);
    free(guest);
}

static bool guest_alive(const SandboxClient *client) {
    return !((const GuestClient *)client)->broken;
}

static bool guest_knows(SandboxClient *client, const char *command_id, bool *known, Error *err) {
    GuestClient *guest = (GuestClient *)client;
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(GuestCall) call;
    call_begin(&call, guest, command_id);
    if (!ask(&call, &(GuestFrame){FRAME_FIND, command_id}, deadline_in(ANSWER_MS), err)) {
        return false;
    }
    if (text_equal(call.answer->kind, FRAME_SPENT)) {
        return fail(
            err, ERR_INTERRUPTED,
            "interrupted: this has run, but its outcome was lost, and it was not run again");
    }
    *known = !text_equal(call.answer->kind, FRAME_UNKNOWN);
    return true;
}

static void guest_release(SandboxClient *client, const char *command_id) {
    GuestClient *guest = (GuestClient *)client;
    guest_frame_send(guest->socket, &(GuestFrame){FRAME_RELEASE, command_id});
}

static bool send_input(GuestClient *guest, const char *id, Slice bytes, Error *err) {
    for (; bytes.len; bytes = slice_skip(bytes, GUEST_CHUNK_BYTES)) {
        guest_frame_send(
            guest->socket,
            &(GuestFrame){FRAME_INPUT, id, .data = slice_head(bytes, GUEST_CHUNK_BYTES)});
        if (!socket_flush(guest->socket, deadline_in(ANSWER_MS), err)) {
            return !fiber_cancelled() && lose_guest(guest, err->message, err);
        }
    }
    return true;
}

/* All of it is there before the command starts, so a crash of ours cannot pass for its end. */
static bool upload(GuestClient *guest, const Command *command, Error *err) {
    if (!send_input(guest, command->id, command->input, err)) {
        return false;
    }
    for (bool more = command->input_fd; more;) {
        SCOPED(Buf) chunk = {0};
        if (!fd_read(command->input_fd, &chunk, GUEST_CHUNK_BYTES, err) ||
            !send_input(guest, command->id, buf_slice(&chunk), err)) {
            return false;
        }
        more = chunk.len > 0;
    }
    return true;
}

static bool await_exit(GuestCall *call, const Command *command, Error *err) {
    GuestFrame run = {FRAME_RUN, command->id, .command = command->spec};
    if (ask(call, &run, deadline_in(command->spec.timeout_ms + ANSWER_MS), err)) {
        return true;
    }
    if (!error_is(err, ERR_CANCELLED) || !*command->kill_on_cancel) {
        return false;
    }
    SCOPED(Shield) shield = fiber_shield();
    return ask(call, &(GuestFrame){FRAME_KILL, command->id}, deadline_in(ANSWER_MS), err);
}

static bool download(GuestCall *call, const Command *command, int64_t total_bytes, Error *err) {
    for (int64_t offset = 0; offset < total_bytes;) {
        GuestFrame read = {FRAME_READ, command->id, .offset = offset};
        if (!ask(call, &read, deadline_in(ANSWER_MS), err)) {
            return false;
        }
        Slice chunk = slice_head(call->answer->data, (size_t)(total_bytes - offset));
        if (chunk.len == 0) {
            return fail(err, ERR_SYSTEM, "the sandbox could not keep all of a command's output");
        }
        if (!command->sink(command->sink_arg, chunk, err)) {
            return false;
        }
        offset += (int64_t)chunk.len;
    }
    return true;
}

static bool guest_run(SandboxClient *client, const Command *command, Arena *arena, CommandExit *out,
                      Error *err) {
    GuestClient *guest = (GuestClient *)client;
    SCOPED(GuestCall) call;
    call_begin(&call, guest, command->id);
    if (!upload(guest, command, err)) {
        return false;
    }
    call.command = command;
    if (!await_exit(&call, command, err)) {
        return false;
    }
    if (!text_equal(call.answer->kind, FRAME_EXIT) ||
        !exit_is_sound(&call.answer->exit, &command->spec)) {
        return lose_guest(guest, "it reported nonsense", err);
    }
    CommandExit exit = call.answer->exit;
    arena_absorb(arena, &call.arena);
    call.command = NULL;
    int64_t limit = command->spec.spool_bytes;
    if (limit && exit.out.total_bytes > limit) {
        return fail(err, ERR_TOO_LARGE, "it is over the limit of %" PRId64 " MiB", limit / MIB);
    }
    if (limit && exit.code == 0 && !download(&call, command, exit.out.total_bytes, err)) {
        return false;
    }
    *out = exit;
    return true;
}

static Socket *guest_stream(SandboxClient *client, const StreamRequest *request, Error *err) {
    GuestClient *guest = (GuestClient *)client;

    SCOPED(Buf) bytes = {0};
    wire_encode(&bytes, &WIRE_STREAM_REQUEST, request);
    return mux_open(guest->mux, buf_slice(&bytes), deadline_in(ANSWER_MS), err);
}

static bool greet(GuestClient *guest, int64_t epoch, Error *err) {
    SCOPED(GuestCall) call;
    call_begin(&call, guest, "");
    GuestFrame hello = {FRAME_HELLO, .version = GUEST_VERSION, .epoch = epoch, .streams = true};
    if (!ask(&call, &hello, deadline_in(ANSWER_MS), err)) {
        return false;
    }
    if (call.answer->version != GUEST_VERSION) {
        return fail(err, ERR_INVALID, "the guest speaks version %" PRId64 ", not %d",
                    call.answer->version, GUEST_VERSION);
    }
    return true;
}

SandboxClient *guest_client_open(Socket *socket, int64_t epoch, Error *err) {
    GuestClient *guest = NEW(GuestClient);
    guest->client = (SandboxClient){guest_alive, guest_free,    guest_route, guest_knows,
                                    guest_run,   guest_release, guest_stream};
    guest->socket = socket;
    guest->mux = mux_new((MuxSpec){send_packet, serve_stream, guest, SANDBOX_STREAMS_MAX});
    socket_set_read_size(socket, SOCKET_READ_MAX_BYTES);
    socket_on_readable(socket, on_readable, guest);
    if (!greet(guest, epoch, err)) {
        guest_free(&guest->client);
        return NULL;
    }
    return &guest->client;
}
