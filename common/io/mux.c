#include "common/io/mux.h"

#include "common/base/arena.h"
#include "common/base/map.h"

#include <endian.h>
#include <string.h>

/* A packet is its kind, a stream's number in 64 bits, and a payload. */
enum {
    PACKET_OPEN = 'O', /* the request */
    PACKET_ACCEPT = 'A',
    PACKET_REFUSE = 'R', /* an error's code, a space and its message */
    PACKET_DATA = 'D',
    PACKET_CREDIT = 'C', /* a count of bytes, in decimal */
    PACKET_CLOSE = 'X',
};
#define HEADER_BYTES (1 + sizeof(uint64_t))

/* The read that uses up the last of the credit may overshoot it. */
#define OWED_MAX_BYTES (MUX_WINDOW_BYTES + MUX_PACKET_MAX_BYTES)

struct Mux {
    MuxSpec spec;
    Map by_number;
    List streams;
    size_t counts[2]; /* These count the streams that the peer opened, and then ours. */
    int64_t last_number;
    FiberGroup servers;
    size_t held; /* Fibers are using this many streams. */
    Cond let_go;
    bool broken;
    Error cause;
};

struct MuxStream {
    Mux *mux;
    ListNode node;
    /* It is positive on the side that opened the stream, and negative on the other. */
    int64_t number;
    enum {
        STREAM_OPENING,
        STREAM_OPEN,
        STREAM_DRAINING, /* The peer has closed it, and the socket has yet to take the rest. */
        STREAM_ENDED,
    } state;
    bool held;
    bool accepted;
    Socket *socket;
    int64_t credit_bytes;
    size_t owed_bytes;
    size_t moved_bytes;
    Buf text; /* This holds the request, or the reply to it. */
    Cond changed;
};

static void send_packet(Mux *mux, char kind, int64_t number, Slice payload) {
    SCOPED(Buf) packet = {0};
    uint64_t theirs = htobe64(-(uint64_t)number);
    buf_add_byte(&packet, kind);
    buf_add(&packet, (Slice){(const char *)&theirs, sizeof theirs});
    buf_add(&packet, payload);
    if (!mux->broken) {
        mux->spec.send(mux->spec.arg, buf_slice(&packet));
    }
}

static void send_refusal(Mux *mux, int64_t number, const Error *err) {
    SCOPED(Buf) text = {0};
    buf_printf(&text, "%s %s", err->code, err->message);
    send_packet(mux, PACKET_REFUSE, number, buf_slice(&text));
}

static MuxStream *stream_new(Mux *mux, int64_t number, Error *err) {
    if (mux->counts[number > 0] >= mux->spec.streams_max) {
        fail_transient(err, ERR_TOO_MANY_STREAMS, "%zu connections are open already",
                       mux->counts[number > 0]);
        return NULL;
    }
    if (fibers_crowded()) {
        fail_transient(err, ERR_TOO_MANY_STREAMS, "the server has too many connections open");
        return NULL;
    }
    MuxStream *stream = NEW(MuxStream);
    *stream = (MuxStream){mux, .number = number, .held = true, .credit_bytes = MUX_WINDOW_BYTES};
    map_put(&mux->by_number, SLICE_INT(number).data, stream);
    list_append(&mux->streams, &stream->node);
    mux->counts[number > 0]++;
    mux->held++;
    return stream;
}

static void free_if_unused(MuxStream *stream) {
    if (stream->state == STREAM_ENDED && !stream->held) {
        buf_free(&stream->text);
        free(stream);
    }
}

static void stream_release(MuxStream *stream) {
    stream->held = false;
    stream->mux->held--;
    cond_wake_all(&stream->mux->let_go);
    free_if_unused(stream);
}
DEFINE_OWNED(MuxStream, stream_release)

static void stream_end(MuxStream *stream) {
    if (stream->state != STREAM_ENDED) {
        stream->state = STREAM_ENDED;
        map_remove(&stream->mux->by_number, SLICE_INT(stream->number).data);
        list_remove(&stream->mux->streams, &stream->node);
        stream->mux->counts[stream->number > 0]--;
        socket_close(STEAL(stream->socket));
        cond_wake_all(&stream->changed);
        free_if_unused(stream);
    }
}

static void note_traffic(MuxStream *stream, size_t count) {
    stream->moved_bytes += count;
    cond_wake_all(&stream->changed);
}

static void on_readable(void *arg) {
    MuxStream *stream = arg;
    SCOPED(Buf) chunk = {0};
    if (!socket_receive(stream->socket, &chunk, IGNORE_ERROR)) {
        send_packet(stream->mux, PACKET_CLOSE, stream->number, S(""));
        stream_end(stream);
    } else if (chunk.len) {
        send_packet(stream->mux, PACKET_DATA, stream->number, buf_slice(&chunk));
        note_traffic(stream, chunk.len);
        stream->credit_bytes -= (int64_t)chunk.len;
        socket_on_readable(stream->socket, stream->credit_bytes > 0 ? on_readable : NULL, stream);
    }
}

static void on_drained(void *arg) {
    MuxStream *stream = arg;
    if (socket_backlog(stream->socket)) {
        return;
    }
    if (stream->state == STREAM_DRAINING) {
        stream_end(stream);
    } else if (stream->owed_bytes >= MUX_WINDOW_BYTES / 2) {
        send_packet(stream->mux, PACKET_CREDIT, stream->number,
                    SLICE_INT((int64_t)stream->owed_bytes));
        stream->owed_bytes = 0;
    }
}

static void stream_begin(MuxStream *stream) {
    stream->state = STREAM_OPEN;
    stream->accepted = true;
    socket_on_readable(stream->socket, on_readable, stream);
    socket_on_drained(stream->socket, on_drained, stream);
    cond_wake_all(&stream->changed);
}

static bool open_stream(Mux *mux, Slice request, Socket *socket, Deadline deadline, Error *err) {
    OWNED(MuxStream) stream = mux->broken ? NULL : stream_new(mux, ++mux->last_number, err);
    if (!stream) {
        socket_close(socket);
        *err = mux->broken ? mux->cause : *err;
        return false;
    }
    stream->socket = socket;
    send_packet(mux, PACKET_OPEN, stream->number, request);
    while (stream->state == STREAM_OPENING && cond_wait(&stream->changed, deadline, err)) {
    }
    Slice reply = buf_slice(&stream->text);
    if (stream->accepted) {

        return true;
    }
    if (stream->state == STREAM_OPENING) {
        send_packet(mux, PACKET_CLOSE, stream->number, S(""));
        stream_end(stream);
    } else if (mux->broken) {
        *err = mux->cause;
    } else {
        SCOPED(Arena) arena = {0};
        Slice code = slice_split(&reply, ' ');
        fail(err, code.len && slice_is_word(code, "_") ? arena_text(&arena, code) : ERR_CLOSED,
             "%.*s", SLICE_ARG(reply));
    }
    return false;
}

Socket *mux_open(Mux *mux, Slice request, Deadline deadline, Error *err) {
    Socket *joined = NULL;
    OWNED(Socket) ours = socket_pair(&joined);
    return open_stream(mux, request, joined, deadline, err) ? STEAL(ours) : NULL;
}

bool mux_join(Mux *mux, Slice request, Socket *socket, Deadline deadline, Error *err) {
    return open_stream(mux, request, socket, deadline, err);
}

void mux_accept(MuxStream *stream, Socket *socket) {
    if (stream->state != STREAM_OPENING) {
        socket_close(socket);
        return;
    }
    stream->socket = socket;
    send_packet(stream->mux, PACKET_ACCEPT, stream->number, S(""));
    stream_begin(stream);
}

size_t mux_await_traffic(MuxStream *stream) {
    while (!stream->moved_bytes && stream->state == STREAM_OPEN &&
           cond_wait(&stream->changed, NO_DEADLINE, IGNORE_ERROR)) {
    }
    size_t count = stream->moved_bytes;
    stream->moved_bytes = 0;
    return count;
}

static void serve(void *arg) {
    OWNED(MuxStream) stream = arg;
    Mux *mux = stream->mux;
    Error err;
    if (stream->state == STREAM_OPENING &&
        !mux->spec.serve(mux->spec.arg, stream, buf_slice(&stream->text), &err) &&
        stream->state == STREAM_OPENING) {
        send_refusal(mux, stream->number, &err);
        stream_end(stream);
    }
}

static void take_opening(Mux *mux, int64_t number, Slice request) {
    Error err;
    MuxStream *stream = stream_new(mux, number, &err);
    if (stream) {
        buf_add(&stream->text, request);
        group_spawn(&mux->servers, serve, stream);
    } else {
        send_refusal(mux, number, &err);
    }
}

static bool take_while_opening(MuxStream *stream, char kind, Slice payload) {
    bool is_reply = stream->number > 0 && (kind == PACKET_ACCEPT || kind == PACKET_REFUSE);
    if (!is_reply && kind != PACKET_CLOSE) {
        return false;
    }
    if (is_reply) {
        buf_add(&stream->text, payload);
    }
    if (kind == PACKET_ACCEPT) {
        stream_begin(stream);
    } else {
        stream_end(stream);
    }
    return true;
}

static bool take_while_open(MuxStream *stream, char kind, Slice payload) {
    int64_t count = 0;
    if (kind == PACKET_DATA && stream->owed_bytes + payload.len <= OWED_MAX_BYTES) {
        stream->owed_bytes += payload.len;
        socket_send(stream->socket, payload);
        note_traffic(stream, payload.len);
        on_drained(stream);
    } else if (kind == PACKET_CREDIT && slice_to_int(payload, &count) && count > 0 &&
               count <= MUX_WINDOW_BYTES - stream->credit_bytes) {
        stream->credit_bytes += count;
        socket_on_readable(stream->socket, stream->credit_bytes > 0 ? on_readable : NULL, stream);
    } else if (kind == PACKET_CLOSE) {
        stream->state = STREAM_DRAINING;
        socket_on_readable(stream->socket, NULL, NULL);
        cond_wake_all(&stream->changed);
        on_drained(stream);
    } else {
        return false;
    }
    return true;
}

bool mux_receive(Mux *mux, Slice packet, Error *err) {
    if (packet.len < HEADER_BYTES || packet.len > MUX_PACKET_MAX_BYTES) {
        return fail(err, ERR_INVALID, "a stream's packet has %zu bytes", packet.len);
    }
    uint64_t bits = 0;
    memcpy(&bits, packet.data + 1, sizeof bits);
    int64_t number = (int64_t)be64toh(bits);
    char kind = packet.data[0];
    Slice payload = slice_skip(packet, HEADER_BYTES);
    MuxStream *stream = map_get(&mux->by_number, SLICE_INT(number).data);
    /* What is sent to a stream that has ended here has only crossed the news of that. */
    bool in_order = !stream && kind != PACKET_OPEN;
    if (!stream && kind == PACKET_OPEN && number < 0 && mux->spec.serve && !mux->broken) {
        take_opening(mux, number, payload);
        in_order = true;
    } else if (stream && stream->state == STREAM_OPENING) {
        in_order = take_while_opening(stream, kind, payload);
    } else if (stream && stream->state == STREAM_OPEN) {
        in_order = take_while_open(stream, kind, payload);
    }
    return in_order ||
           fail(err, ERR_INVALID, "a stream's packet is out of order or over its credit");
}

Mux *mux_new(MuxSpec spec) {
    Mux *mux = NEW(Mux);
    mux->spec = spec;
    return mux;
}

void mux_break(Mux *mux, const Error *cause) {
    if (!mux->broken) {
        mux->broken = true;
        mux->cause = *cause;
    }
    LIST_EACH (stream, &mux->streams, MuxStream, node) {
        stream_end(stream);
    }
}

void mux_free(Mux *mux) {
    Error cause;
    fail_transient(&cause, ERR_CLOSED, "the connection was closed");
    mux_break(mux, &cause);
    if (mux->held || mux->servers.members.count) {
        SCOPED(Shield) shield = fiber_shield();
        group_stop(&mux->servers);
        while (mux->held) {
            cond_wait(&mux->let_go, NO_DEADLINE, IGNORE_ERROR);
        }
    }
    map_free(&mux->by_number);
    free(mux);
}
