#include "common/http/websocket.h"
#include "common/io/net.h"
#include "tests/unit/support/check.h"

static bool server_reads(Slice wire, Buf *message) {
    OWNED(Socket) client = NULL;
    SCOPED(WebSocket) server = {socket_pair(&client)};
    socket_send(client, wire);
    return websocket_read(&server, message, &(bool){false}, MINUTE_MS, problem);
}

TEST(websocket, reads_fragments_around_a_ping_and_refuses_malformed_frames) {
    SCOPED(Buf) message = {0};
    /* A mask of spaces flips the case of letters. */
    CHECK(server_reads(S("\x01\x82    HE\x89\x80    \x80\x83    LLO"), &message));
    CHECK_TEXT(message, "hello");
    EACH (wire, SLICES(S("\x81\x01x"), S("\xC1\x80    "), S("\x80\x80    "), S("\x83\x80    "),
                       S("\x09\x80    "), S("\x89\xFE"), S("\x01\x80    \x81\x80    "))) {
        CHECK_FAILS(server_reads(*wire, &message), ERR_INVALID, "malformed");
    }
    CHECK_FAILS(server_reads(S("\x82\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF    "), &message),
                ERR_TOO_LARGE, "over");
    CHECK_FAILS(server_reads(S("\x88\x80    "), &message), ERR_CLOSED, "closed");
}
