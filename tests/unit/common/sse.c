#include "common/http/sse.h"
#include "common/base/utf8.h"
#include "tests/unit/support/check.h"

static bool note(void *seen, const SseEvent *event, Error *err) {
    buf_printf(seen, "[%.*s|%.*s]", SLICE_ARG(event->name), SLICE_ARG(event->data));
    return !slice_is(event->data, "stop") || fail(err, ERR_INVALID, "stopped");
}

TEST(sse, reads_the_same_wherever_the_stream_is_cut) {
    Slice stream = S(UTF8_BOM "event: a\r\ndata: 1\r\ndata:  2\r\n\r\n: comment\n\n"
                              "event: unused\n\nid: 7\rdata:x:y\r\rdata\n\ndata: unfinished\n");
    for (size_t cut = 0; cut <= stream.len; cut++) {
        SCOPED(Buf) seen = {0};
        SCOPED(SseParser) parser = {note, &seen};
        CHECK(sse_feed(&parser, slice_head(stream, cut), problem));
        CHECK(sse_feed(&parser, slice_skip(stream, cut), problem));
        CHECK_TEXT(seen, "[a|1\n 2][|x:y][|]");
    }
}

TEST(sse, stops_at_a_handlers_failure) {
    SCOPED(Buf) seen = {0};
    SCOPED(SseParser) parser = {note, &seen};
    CHECK_FAILS(sse_feed(&parser, S("data: stop\n\ndata: more\n\n"), problem), ERR_INVALID,
                "stopped");
    CHECK_TEXT(seen, "[|stop]");
}

TEST(sse, refuses_an_event_without_end) {
    SCOPED(SseParser) parser = {note};
    Slice line = slice_of(arena_printf(scratch, "data:%s\n", repeated("12345678", 8 * KIB)));
    size_t fed = 0;
    while (fed <= SSE_EVENT_MAX_BYTES + line.len && sse_feed(&parser, line, problem)) {
        fed += line.len;
    }
    CHECK_TEXT(problem->code, ERR_TOO_LARGE);
}
