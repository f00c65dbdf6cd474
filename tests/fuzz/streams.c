/* Framings that arrive in pieces, and must read the same wherever they are cut. */
#include "common/http/sse.h"
#include "common/http/websocket.h"
#include "services/driver/broker/frames.h"
#include "services/driver/clients/envoy_protocol.h"
#include "services/driver/providers/vercel/remote.h"
#include "services/scheduler/models/hosts/event_stream.h"
#include "services/shared/audit/format.h"
#include "tests/fuzz/fuzz.h"

#include <zlib.h>

#define SECRET "s3cr3t-value"
#define KEEP_BYTES 8

static bool feed(HttpSink *sink, void *arg, Slice bytes, bool in_pieces, Error *err) {
    while (in_pieces && bytes.len) {
        if (!sink(arg, take_piece(&bytes), err)) {
            return false;
        }
    }
    return sink(arg, bytes, err);
}

static bool write_event(void *out, const SseEvent *event, Error *err) {
    buf_add(out, S("event: "));
    buf_add(out, event->name);
    Slice rest = event->data;
    for (size_t lines = slice_count(rest, S("\n")) + 1; lines; lines--) {
        buf_add(out, S("\r\ndata: "));
        buf_add(out, slice_split(&rest, '\n'));
    }
    buf_add(out, S("\n\n"));
    return true;
}

static Slice events_rewritten(Slice stream, bool in_pieces) {
    SCOPED(Buf) out = {0};
    SCOPED(SseParser) parser = {write_event, &out};
    REQUIRE(feed(sse_feed, &parser, stream, in_pieces, problem));
    return exact(buf_slice(&out));
}

FUZZ_SEEDS(sse) {
    seed(S("\xEF\xBB\xBF: hello\r\nevent: a\r\ndata: 1\r\ndata\r\nid: 7\r\n\r\ndata:2\r\rdata:  "
           "3\n\n"));
}

FUZZ_TARGET(sse) {
    Slice events = events_rewritten(input, false);
    REQUIRE(slice_equal(events_rewritten(input, true), events));
    REQUIRE(slice_equal(events_rewritten(events, false), events));
}

static void add_number(Buf *out, size_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        buf_add_byte(out, (char)(number >> shift));
    }
}

static void add_crc(Buf *out, size_t from) {
    add_number(out, crc32_z(0, (const Bytef *)out->data + from, out->len - from));
}

/* A fuzzer would never guess a checksum, so the parts are made into headers and payloads. */
static Slice aws_framed(Slice parts) {
    SCOPED(Buf) out = {0};
    while (parts.len) {
        size_t start = out.len;
        size_t excess = take_choice(&parts, 16) == 15 ? take_choice(&parts, 256) : 0;
        Slice headers = take_part(&parts);
        Slice payload = take_part(&parts);
        add_number(&out, headers.len + payload.len + 16);
        add_number(&out, headers.len + excess);
        add_crc(&out, start);
        buf_add(&out, headers);
        buf_add(&out, payload);
        add_crc(&out, start);
    }
    return exact(buf_slice(&out));
}

static Slice aws_events_in(Slice stream, bool in_pieces) {
    SCOPED(Buf) out = {0};
    SCOPED(AwsEventParser) parser = {write_event, &out};
    bool whole = feed(aws_event_feed, &parser, stream, in_pieces, problem);
    REQUIRE(parser.pending.len <= stream.len);
    buf_add_text(&out, whole ? "" : problem->message);
    return exact(buf_slice(&out));
}

FUZZ_SEEDS(bedrock) {
    seed(S("10\15:message-type\7\0\5event\13:event-type\7\0\5chunk" NEXT_PART
           "{\"bytes\":\"e30=\"}" NEXT_PART
           "0\1n\4four\17:exception-type\7\0\23throttlingException" NEXT_PART
           "{\"message\":\"Slow\"}" NEXT_PART "0\13:error-code\7\0\1x"));
}

FUZZ_TARGET(bedrock) {
    Slice stream = take_choice(&input, 2) ? aws_framed(input) : input;
    REQUIRE(slice_equal(aws_events_in(stream, true), aws_events_in(stream, false)));
}

/* Each message that one side reads in `frames`, after its kind and its length. */
static Slice messages_in(Slice frames, bool is_client, bool in_pieces) {
    Peer peer;
    WebSocket websocket = {peer_connect(&peer, frames, in_pieces), .is_client = is_client};
    SCOPED(Buf) all = {0};
    SCOPED(Buf) message = {0};
    for (bool is_text; websocket_read(&websocket, &message, &is_text, MINUTE_MS, problem);) {
        REQUIRE(message.len <= frames.len);
        buf_printf(&all, "\n%d %zu\n", is_text, message.len);
        buf_add(&all, buf_slice(&message));
    }
    REQUIRE(!error_is(problem, ERR_TIMEOUT));
    websocket_close(&websocket);
    websocket_free(&websocket);
    peer_finish(&peer);
    return exact(buf_slice(&all));
}

static Slice frames_through_broker(Slice frames, const Scrubber *scrubber) {
    SCOPED(Frames) state = {0};
    SCOPED(Buf) input = {0};
    SCOPED(Buf) out = {0};
    do {
        buf_add(&input, take_piece(&frames));
    } while (frames_scrub(&state, scrubber, &input, &out, problem) && frames.len);
    return exact(buf_slice(&out));
}

FUZZ_SEEDS(websocket) {
    seed(S("1\x01\x05s3cr3\x89\x02hi\x80\x07t-value\x82\x7E\0\x02ok\x88\x02\x03\xE8"));
    seed(S("0\x81\x82maskab\x02\xFF\0\0\0\0\0\0\0\x01maskx\x8A\x80mask\x80\x80mask"));
}

FUZZ_TARGET(websocket) {
    bool is_client = take_choice(&input, 2);
    Slice messages = messages_in(input, is_client, false);
    REQUIRE(slice_equal(messages_in(input, is_client, true), messages));
    if (is_client) {
        /* It drops empty fragments, so a stray one no longer ends the stream. */
        REQUIRE(slice_starts_with(messages_in(frames_through_broker(input, NULL), true, false),
                                  messages));
        OWNED(Scrubber) scrubber = scrubber_new();
        scrubber_add(scrubber, S(SECRET), "[gone]");
        REQUIRE(!slice_contains(messages_in(frames_through_broker(input, scrubber), true, false),
                                S(SECRET)));
    }
}

/* The next five stand in for Vercel's API, which streams `reply` once and is then gone. */

static struct {
    Slice reply;
    bool in_pieces;
} vercel;

json_t *api_try(const VercelApi *api, HttpCall call, Error *err) {
    return call.sink && feed(call.sink, call.sink_arg, vercel.reply, vercel.in_pieces, err)
               ? json_object()
               : NULL;
}

bool api_retries(int *tries, Error *err) {
    return false;
}

bool api_persists(int *tries, Deadline deadline, Error *err) {
    return false;
}

const char *api_session_path(Arena *arena, const char *session, const char *rest) {
    return rest;
}

static void take_envoy_line(RemoteProgram *remote, Slice line) {
    line = exact(line);
    buf_add(remote->arg, line);
    SCOPED(Buf) bytes = {0};
    int64_t last = 1;
    int64_t stream = 0;
    if (line_take_output(line, &last, &stream, &bytes)) {
        REQUIRE(last > 1 && (stream == 1 || stream == 2) && bytes.len < line.len);
    }
    CommandExit exit;
    if (line_read_result(line, &(CommandSpec){.keep_bytes = KEEP_BYTES}, scratch, &exit, problem)) {
        REQUIRE(line_is_result(line) && exit.code >= 0 && exit.code <= UINT8_MAX);
        REQUIRE(exit.out.head.len + exit.out.tail.len <= KEEP_BYTES);
        REQUIRE((int64_t)(exit.err.head.len + exit.err.tail.len) <= exit.err.total_bytes);
    }
}

static Slice command_followed(Slice stream, bool in_pieces) {
    SCOPED(Buf) seen = {0};
    SCOPED(RemoteProgram) remote =
        remote_program(&(RemoteMachine){.id = "session"}, STRINGS("true"));
    remote.on_line = take_envoy_line;
    remote.arg = &seen;
    vercel.reply = stream;
    vercel.in_pieces = in_pieces;
    REQUIRE(vercel_follow(&remote, NO_DEADLINE, problem) == remote.exited);
    buf_printf(&seen, "%d %d %s %s", remote.exited, (int)remote.exit_code, buf_text(&remote.id),
               buf_text(&remote.errors));
    return exact(buf_slice(&seen));
}

static bool write_line(void *out, Slice line, Error *err) {
    REQUIRE(line.len && !slice_contains(line, S("\n")));
    buf_add(out, line);
    buf_add_byte(out, '\n');
    return true;
}

static Slice export_lines(Slice file, bool in_pieces) {
    SCOPED(Buf) lines = {0};
    SCOPED(AuditReader) reader = {write_line, &lines};
    REQUIRE(feed(audit_read, &reader, file, in_pieces, problem));
    return exact(buf_slice(&lines));
}

FUZZ_SEEDS(ndjson) {
    seed_quoted(
        "{'command':{'id':'cmd_1'}}\r\n\n{'stream':'stdout','data':'output 2 1 aGk=\\nexit '}\n"
        "{'stream':'stdout','data':'exited 0 9 aGk= aGk= 0  \\nfailed bm8=\\n'}\n"
        "{'stream':'stderr','data':'oh'}\n{'command':{'exitCode':3}}");
    seed_quoted("{'stream':'error','data':{'code':'sandbox_stream_closed'}}\n");
}

FUZZ_TARGET(ndjson) {
    REQUIRE(slice_equal(command_followed(input, true), command_followed(input, false)));
    REQUIRE(slice_equal(export_lines(input, true), export_lines(input, false)));
}
