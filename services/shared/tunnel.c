#include "services/shared/tunnel.h"

#include "common/io/tls.h"
#include "proto/messages/guest.h"

#define TUNNEL_VERSION 1
#define TUNNEL_STREAMS_MAX 4096
#define FRAME_PING "ping"
#define GREETING_MS (5 * SECOND_MS)
#define PING_EVERY_MS (5 * SECOND_MS)
#define SILENCE_MS (20 * SECOND_MS)

void tunnel_free(Tunnel *tunnel) {
    if (tunnel->mux) {
        mux_free(tunnel->mux);
    }
    socket_close(tunnel->socket);
    buf_free(&tunnel->input);
    buf_free(&tunnel->peer);
}

bool tunnel_key_parse(const Settings *settings, Digest *out, Error *err) {
    return key_parse(slice_of(settings->tunnel_key), out, err) ||
           error_wrap(err, "OUTBOARD_TUNNEL_KEY");
}

static void send_packet(void *tunnel, Slice packet) {
    guest_frame_send(((Tunnel *)tunnel)->socket, &(GuestFrame){FRAME_PACKET, .data = packet});
}

static bool serve(void *arg, MuxStream *stream, Slice request, Error *err) {
    Tunnel *tunnel = arg;
    return tunnel->serve(tunnel->arg, stream, request, err);
}

bool tunnel_greet(Tunnel *tunnel, const Digest *key, const char *own_name, Error *err) {
    SCOPED(Arena) arena = {0};
    Deadline deadline = deadline_in(GREETING_MS);
    Digest own_key = hmac_sha256(key, S("tunnel"));
    if (!tls_start_with_key(tunnel->socket, digest_slice(&own_key), !tunnel->serve, deadline,
                            err)) {
        return error_wrap(err, "is OUTBOARD_TUNNEL_KEY the same on both sides?");
    }
    guest_frame_send(tunnel->socket, &(GuestFrame){FRAME_HELLO, own_name, TUNNEL_VERSION});
    const GuestFrame *hello =
        guest_frame_read(tunnel->socket, &tunnel->input, &arena, deadline, err);
    if (!hello) {
        return false;
    }
    if (!text_equal(hello->kind, FRAME_HELLO) || hello->version != TUNNEL_VERSION) {
        return fail(err, ERR_INVALID, "the peer speaks another version of the tunnel");
    }
    socket_set_read_size(tunnel->socket, SOCKET_READ_MAX_BYTES);
    buf_add_text(&tunnel->peer, hello->id);
    tunnel->mux =
        mux_new((MuxSpec){send_packet, tunnel->serve ? serve : NULL, tunnel, TUNNEL_STREAMS_MAX});
    return true;
}

void tunnel_run(Tunnel *tunnel, Error *cause) {
    Deadline next_ping = deadline_in(PING_EVERY_MS);
    Deadline give_up = deadline_in(SILENCE_MS);
    for (bool open = true; open;) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(tunnel->socket, &tunnel->input, &arena, next_ping, cause);
        if (frame) {
            give_up = deadline_in(SILENCE_MS);
            open = !text_equal(frame->kind, FRAME_PACKET) ||
                   mux_receive(tunnel->mux, frame->data, cause);
        } else {
            open = error_is(cause, ERR_TIMEOUT) && deadline_left_ms(give_up);
        }
        if (deadline_left_ms(next_ping) == 0) {
            guest_frame_send(tunnel->socket, &(GuestFrame){FRAME_PING});
            next_ping = deadline_in(PING_EVERY_MS);
        }
    }
}
