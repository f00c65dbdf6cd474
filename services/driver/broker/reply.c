/* A reply, on its way to the client. */
#include "services/driver/broker/decoder.h"
#include "services/driver/broker/exchange.h"
#include "services/driver/broker/frames.h"

#define SWITCHING 101

static const Scrubber *scrubber_of(const Exchange *exchange) {
    return exchange->reply_scrubber ? exchange->reply_scrubber->scrubber : NULL;
}

/* All the values of a header, as one list. */
static const char *joined(HttpIncoming *reply, const char *name) {
    const char *list = "";
    EACH (header, reply->message.headers) {
        if (header_among(header, name)) {
            list = arena_printf(&reply->arena, "%s%s%s", list, *list ? "," : "", header->value);
        }
    }
    return list;
}

/* `dropped` names the headers that no longer hold, and `added` is whole lines. */
static void send_head(Exchange *exchange, const char *dropped, const char *added) {
    HttpIncoming *reply = &exchange->reply;
    SCOPED(Buf) head = {0};
    buf_printf(&head, "HTTP/1.1 %03d %s\r\n", reply->message.status,
               http_reason(reply->message.status));
    EACH (header, reply->message.headers) {
        if (!header_is_local(header) && !header_among(header, dropped)) {
            buf_printf(&head, "%s: %s\r\n", header->name, header->value);
        }
    }
    buf_printf(&head, "%s%s\r\n", added, exchange->closes ? "Connection: close\r\n" : "");
    socket_send(exchange->connection->client,
                scrub(scrubber_of(exchange), &reply->arena, buf_slice(&head)));
    exchange->reply_begun = true;
}

typedef struct {
    Frames frames;
    const Scrubber *scrubber;
} FrameFilter;

static bool filter_frames(void *arg, Buf *input, Buf *out) {
    FrameFilter *filter = arg;
    return frames_scrub(&filter->frames, filter->scrubber, input, out, IGNORE_ERROR);
}

static bool pass_websocket(Exchange *exchange, Error *err) {
    if (!exchange->upgrades) {
        return fail(err, ERR_INVALID, "the server switched protocols unasked");
    }
    Connection *connection = exchange->connection;
    exchange->closes = false;
    send_head(exchange, "", "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    exchange->closes = true;
    FrameFilter filter = {.scrubber = scrubber_of(exchange)};
    pipe_join((PipeEnd){connection->client, &connection->from_client},
              (PipeEnd){connection->server, &connection->from_server,
                        filter.scrubber ? filter_frames : NULL, &filter});
    frames_free(&filter.frames);
    return true;
}

static bool pass_body(Exchange *exchange, Decoder *decoder, bool chunked, Error *err) {
    HttpMessage *message = &exchange->reply.message;
    Socket *client = exchange->connection->client;
    SCOPED(Buf) plain = {0};
    SCOPED(Buf) held = {0};
    SCOPED(Buf) clean = {0};
    while (message->stage != HTTP_COMPLETE) {
        if (!http_incoming_body(&exchange->reply, deadline_in(SILENCE_MS), err)) {
            return false;
        }
        Slice rest = buf_slice(&message->body);
        do {
            if (!decoder_next(decoder, &rest, &plain, err)) {
                return false;
            }
            scrub_piece(scrubber_of(exchange), &held, &clean, buf_slice(&plain));
            if (!send_piece(client, buf_slice(&clean), chunked, false, err)) {
                return false;
            }
            buf_clear(&clean);
        } while (plain.len);
    }
    if (!decoder_is_whole(decoder)) {
        return fail(err, ERR_INVALID, "the reply was cut short");
    }
    scrub_end(scrubber_of(exchange), &held, &clean);
    return send_piece(client, buf_slice(&clean), chunked, true, err);
}

bool reply_pass(Exchange *exchange, Error *err) {
    HttpIncoming *reply = &exchange->reply;
    if (reply->message.status == SWITCHING) {
        return pass_websocket(exchange, err);
    }
    if (reply->message.stage == HTTP_COMPLETE) {
        send_head(exchange, "", "");
        return send_piece(exchange->connection->client, S(""), false, true, err);
    }
    const char *transfer = joined(reply, "Transfer-Encoding");
    if (*transfer && !slice_is_any_case(slice_of(transfer), "chunked")) {
        return fail(err, ERR_INVALID, "the reply has a transfer encoding that was not asked for");
    }
    OWNED(Decoder) decoder =
        decoder_new(exchange->reply_scrubber ? joined(reply, "Content-Encoding") : "", err);
    if (!decoder) {
        return false;
    }
    bool keeps_length = !exchange->reply_scrubber && *joined(reply, "Content-Length");
    bool chunked = !keeps_length && !exchange->request.message.is_old;
    send_head(exchange,
              exchange->reply_scrubber
                  ? "Content-Length Content-Encoding Content-MD5 Content-Digest"
                  : "",
              chunked ? "Transfer-Encoding: chunked\r\n" : "");
    return pass_body(exchange, decoder, chunked, err);
}
