#include "common/http/websocket.h"

#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "common/http/guard.h"

#include <openssl/sha.h>
#include <string.h>

#define HANDSHAKE_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define NONCE_BYTES 16
#define MASK_BYTES 4
#define GOODBYE_MS (2 * SECOND_MS)
#define REFUSAL_MAX_BYTES (64 * KIB)

enum {
    FINAL_BIT = 0x80,
    RESERVED_BITS = 0x70,
    OPCODE_BITS = 0x0F,
    MASKED_BIT = 0x80,
    LENGTH_BITS = 0x7F,
    LENGTH_IN_2_BYTES = 126,
    LENGTH_IN_8_BYTES = 127,
    CONTINUATION = 0,
    CLOSE_NORMAL = 1000,
    CLOSE_PROTOCOL_ERROR = 1002,
    CLOSE_TOO_BIG = 1009,
};

typedef struct {
    bool final;
    int opcode;
    Slice payload; /* It points into the input buffer. */
    size_t size;   /* It counts the header, and is 0 until the whole frame is there. */
} Frame;

void websocket_free(WebSocket *websocket) {
    socket_close(websocket->socket);
    buf_free(&websocket->input);
}

static const char *proof_of(const char *key, Arena *arena) {
    const char *text = arena_printf(arena, "%s" HANDSHAKE_GUID, key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)text, strlen(text), digest);
    SCOPED(Buf) proof = {0};
    base64_encode(&proof, (Slice){(const char *)digest, sizeof digest});
    return arena_text(arena, buf_slice(&proof));
}

bool websocket_check_request(const HttpRequest *request, Error *err) {
    const HttpHeaders *headers = &request->message.headers;
    if (!text_equal(request->message.method, "GET") ||
        !slice_is_any_case(slice_of(http_header(headers, "Upgrade")), "websocket") ||
        !text_equal(http_header(headers, "Sec-WebSocket-Version"), "13") ||
        !*http_header(headers, "Sec-WebSocket-Key")) {
        return fail(err, ERR_INVALID, "this path takes a WebSocket's handshake, of version 13");
    }
    return true;
}

void websocket_accept(WebSocket *websocket, HttpRequest *request) {
    const char *key = http_header(&request->message.headers, "Sec-WebSocket-Key");
    http_set_header(request, "Sec-WebSocket-Accept", proof_of(key, &request->arena));
    websocket->socket = http_upgrade(request, "websocket", &websocket->input);
}

bool websocket_connect(WebSocket *websocket, const char *url, Strings headers, Buf *refusal,
                       Deadline deadline, Error *err) {
    SCOPED(Arena) arena = {0};
    UrlParts parts;
    websocket->is_client = true;
    if (!url_parse(url, &arena, &parts, err) ||
        !(websocket->socket = url_connect_by_proxy(&parts, deadline, err))) {
        return false;
    }
    Digest nonce = random_digest();
    SCOPED(Buf) key = {0};
    SCOPED(Buf) head = {0};
    base64_encode(&key, slice_head(digest_slice(&nonce), NONCE_BYTES));
    buf_printf(&head,
               "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
               "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n",
               parts.target, parts.authority, key.data);
    EACH (header, headers) {
        buf_printf(&head, "%s\r\n", *header);
    }
    buf_add(&head, S("\r\n"));
    socket_send(websocket->socket, buf_slice(&head));

    SCOPED(HttpIncoming) reply = {websocket->socket, &websocket->input};
    if (!http_incoming_head(&reply, false, deadline, err)) {
        return false;
    }
    if (reply.message.status == 101) {
        return text_equal(http_header(&reply.message.headers, "Sec-WebSocket-Accept"),
                          proof_of(key.data, &arena)) ||
               fail(err, ERR_INVALID, "the server's handshake is not a WebSocket's");
    }
    while (reply.message.stage != HTTP_COMPLETE && refusal->len < REFUSAL_MAX_BYTES &&
           http_incoming_body(&reply, deadline, IGNORE_ERROR)) {
        buf_add(refusal, buf_slice(&reply.message.body));
    }
    return fail(err, ERR_UNAVAILABLE, "HTTP %d", reply.message.status);
}

static void add_big_endian(Buf *out, uint64_t number, size_t size) {
    while (size--) {
        buf_add_byte(out, (char)(number >> (size * 8)));
    }
}

static void apply_mask(char *bytes, size_t len, const char *mask) {
    for (size_t i = 0; i < len; i++) {
        bytes[i] = (char)(bytes[i] ^ mask[i % MASK_BYTES]);
    }
}

void websocket_send(WebSocket *websocket, WebSocketOpcode opcode, Slice payload) {
    SCOPED(Buf) frame = {0};
    size_t length_bytes = payload.len < LENGTH_IN_2_BYTES ? 0 : payload.len <= UINT16_MAX ? 2 : 8;
    size_t length = length_bytes == 0   ? payload.len
                    : length_bytes == 2 ? LENGTH_IN_2_BYTES
                                        : LENGTH_IN_8_BYTES;
    buf_add_byte(&frame, (char)(FINAL_BIT | opcode));
    buf_add_byte(&frame, (char)(length | (websocket->is_client ? MASKED_BIT : 0)));
    add_big_endian(&frame, payload.len, length_bytes);
    if (websocket->is_client) {
        Digest mask = random_digest();
        buf_add(&frame, slice_head(digest_slice(&mask), MASK_BYTES));
    }
    size_t start = frame.len;
    buf_add(&frame, payload);
    if (websocket->is_client) {
        apply_mask(frame.data + start, payload.len, frame.data + start - MASK_BYTES);
    }
    if (!websocket->close_sent) {
        socket_send(websocket->socket, buf_slice(&frame));
    }
    websocket->close_sent |= opcode == WEBSOCKET_CLOSE;
}

static bool refuse(WebSocket *websocket, int close_code, Error *err) {
    websocket->close_code = close_code;
    if (close_code == CLOSE_TOO_BIG) {
        return fail(err, ERR_TOO_LARGE, "a message is over %ld bytes", WEBSOCKET_MESSAGE_MAX_BYTES);
    }
    return fail(err, ERR_INVALID, "a WebSocket frame is malformed");
}

/* Unmasks the frame in place, so it must be consumed before this is called again. */
static bool peek_frame(WebSocket *websocket, Frame *out, Error *err) {
    Buf *input = &websocket->input;
    const unsigned char *bytes = (const unsigned char *)buf_text(input);
    *out = (Frame){0};
    if (input->len < 2) {
        return true;
    }
    bool masked = bytes[1] & MASKED_BIT;
    uint64_t length = bytes[1] & LENGTH_BITS;
    bool control = (bytes[0] & OPCODE_BITS) >= WEBSOCKET_CLOSE;
    if ((bytes[0] & RESERVED_BITS) || masked == websocket->is_client ||
        (control && (length >= LENGTH_IN_2_BYTES || !(bytes[0] & FINAL_BIT)))) {
        return refuse(websocket, CLOSE_PROTOCOL_ERROR, err);
    }
    size_t length_bytes = length == LENGTH_IN_8_BYTES ? 8 : length == LENGTH_IN_2_BYTES ? 2 : 0;
    size_t start = 2 + length_bytes + (masked ? MASK_BYTES : 0);
    if (input->len < start) {
        return true;
    }
    for (size_t i = 0; i < length_bytes; i++) {
        length = (i ? length << 8 : 0) | bytes[2 + i];
    }
    if (length > WEBSOCKET_MESSAGE_MAX_BYTES) {
        return refuse(websocket, CLOSE_TOO_BIG, err);
    }
    if (input->len - start >= length) {
        char *payload = input->data + start;
        if (masked) {
            apply_mask(payload, length, payload - MASK_BYTES);
        }
        *out = (Frame){
            bytes[0] & FINAL_BIT, bytes[0] & OPCODE_BITS, {payload, length}, start + length};
    }
    return true;
}

/* `*opcode` is that of the message so far, or CONTINUATION if none has begun. */
static bool take_frame(WebSocket *websocket, const Frame *frame, int *opcode, Buf *message,
                       Error *err) {
    if (frame->opcode == WEBSOCKET_CLOSE) {
        return fail(err, ERR_CLOSED, "the connection was closed");
    }
    if (frame->opcode == WEBSOCKET_PING || frame->opcode == WEBSOCKET_PONG) {
        /* A peer that pings without reading gets no more answers. */
        if (frame->opcode == WEBSOCKET_PING &&
            socket_backlog(websocket->socket) < WEBSOCKET_MESSAGE_MAX_BYTES) {
            websocket_send(websocket, WEBSOCKET_PONG, frame->payload);
        }
        return true;
    }
    if (frame->opcode > WEBSOCKET_BINARY || (frame->opcode == CONTINUATION) != (*opcode != 0)) {
        return refuse(websocket, CLOSE_PROTOCOL_ERROR, err);
    }
    *opcode |= frame->opcode;
    buf_add(message, frame->payload);
    return message->len <= WEBSOCKET_MESSAGE_MAX_BYTES || refuse(websocket, CLOSE_TOO_BIG, err);
}

bool websocket_read(WebSocket *websocket, Buf *message, bool *is_text, int64_t silence_ms,
                    Error *err) {
    buf_clear(message);
    int opcode = CONTINUATION;
    for (Frame frame; peek_frame(websocket, &frame, err);) {
        bool going = frame.size ? take_frame(websocket, &frame, &opcode, message, err)
                                : socket_read(websocket->socket, &websocket->input,
                                              deadline_in(silence_ms), err);
        if (!going) {
            return false;
        }
        buf_consume(&websocket->input, frame.size);
        if (frame.final && frame.opcode < WEBSOCKET_CLOSE) {
            *is_text = opcode == WEBSOCKET_TEXT;
            return true;
        }
    }
    return false;
}

void websocket_close(WebSocket *websocket) {
    SCOPED(Buf) bytes = {0};
    add_big_endian(&bytes, (uint64_t)(websocket->close_code ? websocket->close_code : CLOSE_NORMAL),
                   2);
    websocket_send(websocket, WEBSOCKET_CLOSE, buf_slice(&bytes));
    /* Closing with input unread resets the connection, and the last messages may be lost. */
    socket_flush(websocket->socket, deadline_in(HTTP_WRITE_MS), IGNORE_ERROR);
    Deadline deadline = deadline_in(GOODBYE_MS);
    for (bool open = true; open && deadline_left_ms(deadline);) {
        buf_clear(&bytes);
        /* After a frame that was refused, no other can be made out. */
        open = websocket->close_code
                   ? socket_read(websocket->socket, &bytes, deadline, IGNORE_ERROR)
                   : websocket_read(websocket, &bytes, &(bool){false}, GOODBYE_MS, IGNORE_ERROR);
    }
}
