#include "common/io/mux.h"
#include "common/io/net.h"
#include "tests/unit/support/check.h"

/* Two muxes, each of whose packets the other gets once the sender has given way. */
static struct Side {
    Mux *mux;
    Slices inbox;
    Cond posted;
} sides[2];
static FiberGroup postmen;
static Socket *served;

static void post(void *to, Slice packet) {
    struct Side *side = to;
    *ARRAY_PUSH(scratch, &side->inbox) = arena_copy(scratch, packet);
    cond_wake_all(&side->posted);
}

static void deliver(void *to) {
    struct Side *side = to;
    size_t next = 0;
    do {
        while (next < side->inbox.count) {
            CHECK(mux_receive(side->mux, side->inbox.items[next++], problem));
        }
    } while (cond_wait(&side->posted, NO_DEADLINE, IGNORE_ERROR));
}

static bool serve(void *arg, MuxStream *stream, Slice request, Error *err) {
    if (slice_is(request, "refuse")) {
        return fail(err, "no_thanks", "not today");
    }
    mux_accept(stream, socket_pair(&served));
    return true;
}

static void connect_sides(void) {
    for (int i = 0; i < 2; i++) {
        sides[i].mux = mux_new((MuxSpec){post, i ? serve : NULL, &sides[!i], 2});
        group_spawn(&postmen, deliver, &sides[i]);
    }
}

static void part_sides(void) {
    group_stop(&postmen);
    mux_free(sides[0].mux);
    mux_free(sides[1].mux);
}

static Socket *open_stream(const char *request) {
    return mux_open(sides[0].mux, slice_of(request), deadline_in(MINUTE_MS), problem);
}

TEST(mux, a_stream_that_is_not_read_holds_up_no_other_and_loses_nothing) {
    connect_sides();
    OWNED(Socket) slow = open_stream("slow");
    Socket *flooder = served;
    const char *flood = repeated("0123456789abcdef", 256 * KIB);
    socket_send(flooder, slice_of(flood));

    OWNED(Socket) quick = open_stream("quick");
    OWNED(Socket) echo = served;
    for (int round = 0; round < 200; round++) {
        SCOPED(Buf) heard = {0};
        socket_send(quick, S("ping"));
        CHECK(socket_read(echo, &heard, deadline_in(MINUTE_MS), problem));
        CHECK_TEXT(heard, "ping");
    }
    CHECK(socket_backlog(flooder) > 2 * MIB);
    CHECK_FAILS(open_stream("third"), ERR_TOO_MANY_STREAMS, "2 connections");

    SCOPED(Buf) got = {0};
    while (socket_read(slow, &got, deadline_in(MINUTE_MS), problem)) {
        if (flooder && socket_backlog(flooder) == 0) {
            socket_close(STEAL(flooder));
        }
    }
    CHECK_TEXT(problem->code, ERR_CLOSED);
    CHECK(slice_is(buf_slice(&got), flood));
    CHECK_FAILS(open_stream("refuse"), "no_thanks", "not today");
    part_sides();
}

TEST(mux, a_process_that_is_short_of_fibers_opens_no_stream) {
    connect_sides();
    fibers_max = 4;
    CHECK_FAILS(open_stream("any"), ERR_TOO_MANY_STREAMS, "too many connections");
    part_sides();
}

TEST(mux, a_peer_that_breaks_the_rules_is_caught) {
    connect_sides();
    OWNED(Socket) unread = open_stream("any");
    OWNED(Socket) far_end = served;
    Mux *mux = sides[0].mux;
    CHECK_FAILS(mux_receive(mux, S("D"), problem), ERR_INVALID, "1 bytes");
    CHECK_FAILS(mux_receive(mux, S("O\xff\xff\xff\xff\xff\xff\xff\xff"), problem), ERR_INVALID,
                "order");
    CHECK_FAILS(mux_receive(mux,
                            S("C\0\0\0\0\0\0\0\1"
                              "1"),
                            problem),
                ERR_INVALID, "credit");
    SCOPED(Buf) data = {0};
    buf_add(&data, S("D\0\0\0\0\0\0\0\1"));
    buf_add_text(&data, repeated("x", 64 * KIB));
    int taken = 0;
    while (taken < 100 && mux_receive(mux, buf_slice(&data), problem)) {
        taken++;
    }
    CHECK(taken >= 4 && taken < 32);
    part_sides();
}
