#include "services/guest/channel.h"

#include "common/io/net.h"

#define HELLO_MS (5 * SECOND_MS)

typedef struct {
    Guest *guest;
    Socket *socket;
} Connection;

static GuestFrame *next_frame(Socket *socket, Buf *input, Arena *arena, Deadline deadline) {
    GuestFrame *frame = NULL;
    while (guest_frame_take(input, arena, &frame, IGNORE_ERROR) && !frame &&
           socket_read(socket, input, deadline, IGNORE_ERROR)) {
    }
    return frame;
}

static bool obey(Guest *guest, const GuestFrame *frame, Error *err) {
    bool opens = text_equal(frame->kind, FRAME_INPUT) || text_equal(frame->kind, FRAME_RUN);
    Command *command = opens ? command_open(guest, frame->id, err) : command_find(guest, frame->id);
    if (text_equal(frame->kind, FRAME_FIND)) {
        guest_send(guest, &(GuestFrame){command_was_run(command) ? FRAME_KNOWN : FRAME_UNKNOWN,
                                        frame->id});
    } else if (!command) {
        return text_equal(frame->kind, FRAME_RELEASE) ||
               (!opens && fail(err, ERR_NOT_FOUND, "there is no such command"));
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
    commands_drop_transient(guest);
}

static bool greet(Guest *guest, Socket *socket, Buf *input) {
    SCOPED(Arena) arena = {0};
    const GuestFrame *hello = next_frame(socket, input, &arena, deadline_in(HELLO_MS));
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
    guest_send(guest, &(GuestFrame){FRAME_HELLO, .version = GUEST_VERSION});
    return true;
}

static void converse(void *arg) {
    Guest *guest = ((Connection *)arg)->guest;
    OWNED(Socket) socket = ((Connection *)arg)->socket;
    free(arg);
    SCOPED(Buf) input = {0};
    bool open = greet(guest, socket, &input);
    while (open) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame = next_frame(socket, &input, &arena, NO_DEADLINE);
        open = frame && guest->driver == socket;
        Error err;
        if (open && !obey(guest, frame, &err)) {
            guest_send(guest,
                       &(GuestFrame){FRAME_FAILED, frame->id, .data = slice_of(err.message)});
        }
    }
    if (guest->driver == socket) {
        lose_driver(guest);
    }
}

void channel_serve(Guest *guest, Socket *listener) {
    for (Socket *socket; (socket = net_accept(listener));) {
        Connection *connection = NEW(Connection);
        *connection = (Connection){guest, socket};
        group_spawn(&guest->fibers, converse, connection);
    }
    group_stop(&guest->fibers);
}
