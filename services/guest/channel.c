#include "services/guest/channel.h"

#include "proto/messages/stream.h"
#include "services/guest/streams.h"

#define HELLO_MS (5 * SECOND_MS)

typedef struct {
    Guest *guest;
    Socket *socket;
} DriverConnection;

static bool handle_request(Guest *guest, const GuestFrame *frame, Error *err) {
    bool opens = text_equal(frame->kind, FRAME_INPUT) || text_equal(frame->kind, FRAME_RUN);
    GuestCommand *command =
        opens ? command_open(guest, frame->id, err) : command_find(guest, frame->id);
    if (text_equal(frame->kind, FRAME_FIND)) {
        guest_send(guest, &(GuestFrame){command_history(guest, frame->id), frame->id});
    } else if (!command) {
        if (text_equal(frame->kind, FRAME_RELEASE)) {
            return true;
        }
        if (!opens) {
            return fail(err, ERR_NOT_FOUND, "there is no such command");
        }
        return false;
    } else if (text_equal(frame->kind, FRAME_INPUT)) {
        command_add_input(command, frame->data);
    } else if (text_equal(frame->kind, FRAME_RUN)) {
        return command_run(command, &frame->command, err);
    } else if (text_equal(frame->kind, FRAME_KILL)) {
        command_kill(command);
    } else if (text_equal(frame->kind, FRAME_RELEASE)) {
        command_release(command);
    } else if (text_equal(frame->kind, FRAME_READ)) {
        SCOPED(Buf) chunk = {0};
        if (!command_read_spool(command, frame->offset, &chunk, err)) {
            return false;
        }
        guest_send(guest, &(GuestFrame){FRAME_DATA, frame->id, .data = buf_slice(&chunk)});
    } else {
        return fail(err, ERR_INVALID, "this guest does not know \"%s\"", frame->kind);
    }
    return true;
}

static void lose_driver(Guest *guest) {
    guest->driver = NULL;
    guest->driver_fiber = NULL;
    guest->mux = NULL;
    commands_drop_transient(guest);
}

static bool greet(Guest *guest, Socket *socket, Mux *mux, Buf *input) {
    SCOPED(Arena) arena = {0};
    const GuestFrame *hello =
        guest_frame_read(socket, input, &arena, deadline_in(HELLO_MS), IGNORE_ERROR);
    if (!hello || !text_equal(hello->kind, FRAME_HELLO) || hello->epoch < guest->epoch) {
        return false;
    }
    if (guest->driver) {
        fiber_cancel(guest->driver_fiber);
        lose_driver(guest);
    }
    guest->epoch = hello->epoch;
    guest->driver = socket;
    guest->driver_fiber = fiber_current();
    guest->mux = mux;
    guest_send(guest, &(GuestFrame){FRAME_HELLO, .version = GUEST_VERSION});
    return true;
}

static void send_packet(void *connection, Slice packet) {
    guest_frame_send(((DriverConnection *)connection)->socket,
                     &(GuestFrame){FRAME_PACKET, .data = packet});
}

static bool serve_stream(void *connection, MuxStream *stream, Slice request, Error *err) {
    return streams_serve(((DriverConnection *)connection)->guest, stream, request, err);
}

static void serve_driver(void *arg) {
    DriverConnection connection = *(DriverConnection *)arg;
    free(arg);
    Guest *guest = connection.guest;
    OWNED(Socket) socket = connection.socket;
    Mux *mux = mux_new((MuxSpec){send_packet, serve_stream, &connection, SANDBOX_STREAMS_MAX});
    socket_set_read_size(socket, SOCKET_READ_MAX_BYTES);
    SCOPED(Buf) input = {0};
    bool open = greet(guest, socket, mux, &input);
    while (open) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(socket, &input, &arena, NO_DEADLINE, IGNORE_ERROR);
        open = frame && guest->driver == socket;
        Error err;
        if (open && text_equal(frame->kind, FRAME_PACKET)) {
            open = mux_receive(mux, frame->data, &err);
        } else if (open && !handle_request(guest, frame, &err)) {
            guest_send(guest,
                       &(GuestFrame){FRAME_FAILED, frame->id, .data = slice_of(err.message)});
        }
    }
    if (guest->driver == socket) {
        lose_driver(guest);
    }
    mux_free(mux);
}

void channel_serve(Guest *guest, Socket *listener) {
    for (Socket *socket; (socket = net_accept(listener));) {
        DriverConnection *connection = NEW(DriverConnection);
        *connection = (DriverConnection){guest, socket};
        group_spawn(&guest->fibers, serve_driver, connection);
    }
    group_stop(&guest->fibers);
}
