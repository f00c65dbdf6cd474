/* What a driver makes of sandboxes that lack some kinds of stream. */
#include "services/driver/streams.h"
#include "common/io/file.h"
#include "common/io/net.h"
#include "common/io/process.h"
#include "services/driver/providers/local/link.h"
#include "services/driver/visit.h"
#include "tests/unit/support/check.h"

/* As the first release's guest answers. */
static void be_old_guest(void *arg) {
    OWNED(Socket) socket = arg;
    SCOPED(Buf) input = {0};
    for (GuestFrame *frame;
         (frame = guest_frame_read(socket, &input, scratch, NO_DEADLINE, IGNORE_ERROR));) {
        CHECK(!text_equal(frame->kind, FRAME_PACKET));
        GuestFrame hello = {FRAME_HELLO, .version = 1};
        GuestFrame exit = {FRAME_EXIT, frame->id, .exit = {7, ENDING_EXITED}};
        guest_frame_send(socket, text_equal(frame->kind, FRAME_HELLO) ? &hello : &exit);
    }
}

TEST(streams, an_older_guest_refuses_them_clearly_and_still_runs_commands) {
    Socket *far_end = NULL;
    Socket *socket = socket_pair(&far_end, problem);
    FiberGroup guest = {0};
    group_spawn(&guest, be_old_guest, far_end);
    Link *link = link_open(socket, 1, problem);
    CHECK_FAILS(link_stream(link, &(StreamRequest){STREAM_PORT, 3000}, problem), ERR_UNSUPPORTED,
                "hibernate the session");
    CommandExit exit;
    CHECK(link_run(link, &(Command){"id", {STRINGS("true"), 1000}}, scratch, &exit, problem));
    CHECK_INT(exit.code, 7);
    link_free(link);
    group_stop(&guest);
}

static const char *public_url;
static Mux *gateway_side;
static Mux *driver_side;

static bool is_alive(const Machine *machine) {
    return true;
}

static bool run_here(Machine *machine, const Command *command, Arena *arena, CommandExit *out,
                     Error *err) {
    SCOPED(ProcessOutput) output = {0};
    ProcessSpec spec = {command->spec.argv, .cwd = test_folder(), .fds = {command->input_fd}};
    CHECK(process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, err));
    *out = (CommandExit){output.status, ENDING_EXITED,
                         .err.head = arena_copy(arena, buf_slice(&output.err))};
    return output.status || command->sink(command->sink_arg, buf_slice(&output.out), err);
}

static void forget(Machine *machine, const char *command_id) {
}

static bool give_url(Machine *machine, int64_t port, Arena *arena, PortAccess *out, Error *err) {
    out->url = public_url;
    return true;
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

static Socket *open_stream(StreamRequest request, Buf *answer) {
    request.sandbox = "sbx";
    return mux_open(gateway_side, wire_encode_in(scratch, &WIRE_STREAM_REQUEST, &request), answer,
                    deadline_in(MINUTE_MS), problem);
}

/* Returns both its outputs, and then its exit code. */
static const char *transfer(Strings args, Slice input) {
    OWNED(Socket) stream = open_stream((StreamRequest){STREAM_FILES, .argv = args}, NULL);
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

TEST(streams, a_provider_with_only_run_and_urls_has_files_and_previews) {
    Provider plain = {"plain", .alive = is_alive, .run = run_here, .release = forget,
                      .reach = give_url};
    Driver driver = {.fleet = {&plain, .folder = test_folder()}};
    Sandbox sandbox = {&driver.fleet, .users = 1, .gate = &(Gate){0}};
    map_put(&driver.fleet.by_id, "sbx", &sandbox);
    list_append(&driver.fleet.by_last_use, &sandbox.node);
    to_driver = socket_pair(&to_gateway, problem);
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
    CHECK_FAILS(open_stream((StreamRequest){STREAM_TERMINAL}, NULL), ERR_UNSUPPORTED,
                "no terminals");

    Address address = {"127.0.0.1"};
    OWNED(Socket) listener = socket_adopt(tcp_listen(&address, problem));
    public_url = arena_printf(scratch, "http://%s/", address_format(address, scratch));
    SCOPED(Buf) heard = {0};
    OWNED(Socket) stream = open_stream((StreamRequest){STREAM_PORT, 3000}, &heard);
    CHECK_TEXT(heard, address_format(address, scratch));
    OWNED(Socket) server = net_accept(listener);
    socket_send(server, S(" says hello"));
    CHECK(socket_read(stream, &heard, deadline_in(MINUTE_MS), problem));
    CHECK_HAS(heard, " says hello");

    group_stop(&receivers);
    mux_free(gateway_side);
    mux_free(driver_side);
    CHECK(sandbox.direct_use_ms && sandbox.visitors == 0 && sandbox.users == 1);
    socket_close(to_driver);
    socket_close(to_gateway);
    map_free(&driver.fleet.by_id);
}
