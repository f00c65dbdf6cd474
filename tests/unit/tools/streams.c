/* What a driver makes of a client that has no streams for commands. */
#include "services/driver/tunnel/streams.h"
#include "common/io/file.h"
#include "common/io/net.h"
#include "common/io/process.h"
#include "services/driver/sandboxes/step.h"
#include "tests/unit/support/check.h"

static Mux *gateway_side;
static Mux *driver_side;

static bool is_alive(const SandboxClient *client) {
    return true;
}

static bool run_here(SandboxClient *client, const Command *command, Arena *arena, CommandExit *out,
                     Error *err) {
    SCOPED(ProcessOutput) output = {0};
    ProcessSpec spec = {command->spec.argv, .cwd = test_folder(), .fds = {command->input_fd}};
    CHECK(process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, err));
    *out = (CommandExit){output.status, ENDING_EXITED,
                         .err.head = arena_copy(arena, buf_slice(&output.err))};
    return output.status || command->sink(command->sink_arg, buf_slice(&output.out), err);
}

static void forget(SandboxClient *client, const char *command_id) {
}

static Socket *refuse_stream(SandboxClient *client, const StreamRequest *request, Error *err) {
    fail(err, ERR_UNSUPPORTED, "no such streams");
    return NULL;
}

static Socket *to_driver;
static Socket *to_gateway;

static void send_to_driver(void *arg, Slice packet) {
    guest_frame_send(to_driver, &(GuestFrame){FRAME_PACKET, .data = packet});
}

static void send_to_gateway(void *arg, Slice packet) {
    guest_frame_send(to_gateway, &(GuestFrame){FRAME_PACKET, .data = packet});
}

static void receive(void *mux) {
    SCOPED(Buf) input = {0};
    Socket *socket = mux == driver_side ? to_gateway : to_driver;
    for (GuestFrame *frame;
         (frame = guest_frame_read(socket, &input, scratch, NO_DEADLINE, IGNORE_ERROR));) {
        CHECK(mux_receive(mux, frame->data, problem));
    }
}

static Socket *open_stream(StreamRequest request) {
    request.sandbox = "sbx";
    return mux_open(gateway_side, wire_encode_in(scratch, &WIRE_STREAM_REQUEST, &request),
                    deadline_in(MINUTE_MS), problem);
}

/* Returns both its outputs, and then its exit code. */
static const char *transfer(Strings args, Slice input) {
    OWNED(Socket) stream = open_stream((StreamRequest){STREAM_FILES, .argv = args});
    CHECK(stream_write(stream, (GuestFrame){FRAME_INPUT}, input, deadline_in(MINUTE_MS), problem));
    guest_frame_send(stream, &(GuestFrame){FRAME_END});
    SCOPED(Buf) pending = {0};
    SCOPED(Buf) said = {0};
    for (;;) {
        GuestFrame *frame =
            guest_frame_read(stream, &pending, scratch, deadline_in(MINUTE_MS), problem);
        CHECK(frame);
        buf_add(&said, frame->data);
        if (text_equal(frame->kind, FRAME_EXIT)) {
            return arena_printf(scratch, "%s[%d]", buf_text(&said), (int)frame->exit.code);
        }
    }
}

TEST(streams, files_are_transferred_through_run_if_need_be) {
    SandboxClient plain = {is_alive, .run = run_here, .release = forget,
                           .open_stream = refuse_stream};
    Driver driver = {.pool = {.folder = test_folder()}};
    Sandbox sandbox = {&driver.pool, .client = &plain, .users = 1, .egress = &(Egress){0}};
    map_put(&driver.pool.by_id, "sbx", &sandbox);
    list_append(&driver.pool.by_last_use, &sandbox.node);
    to_driver = socket_pair(&to_gateway);
    gateway_side = mux_new((MuxSpec){send_to_driver, .streams_max = 8});
    driver_side = mux_new((MuxSpec){send_to_gateway, streams_serve_gateway, &driver, 8});
    FiberGroup receivers = {0};
    group_spawn(&receivers, receive, gateway_side);
    group_spawn(&receivers, receive, driver_side);

    const char *content = repeated("line\n", 200000);
    Slice sent = slice_of(arena_printf(scratch, "%sEND", content));
    CHECK_TEXT(transfer(STRINGS("upload", "a/b", "END"), sent), "[0]");
    CHECK_TEXT(transfer(STRINGS("download", "a/b", "1000000"), S("")),
               arena_printf(scratch, "1000000\n%s[0]", content));
    CHECK_TEXT(transfer(STRINGS("download", "c", "1"), S("")), "c does not exist\n[44]");
    CHECK_FAILS(open_stream((StreamRequest){STREAM_TERMINAL}), ERR_UNSUPPORTED, "no such streams");
    group_stop(&receivers);
    mux_free(gateway_side);
    mux_free(driver_side);
    CHECK(sandbox.direct_use_ms && sandbox.open_transfers == 0 && sandbox.users == 1);
    socket_close(to_driver);
    socket_close(to_gateway);
    map_free(&driver.pool.by_id);
}
