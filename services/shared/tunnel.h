/*
 * The connection that each driver keeps to each gateway, for the streams of
 * proto/messages/stream.h.
 *
 * It is TLS 1.3 under OUTBOARD_TUNNEL_KEY as a pre-shared key, so Redis, where a gateway gives its
 * address, cannot lead a driver to an impostor. Then come GuestFrames: hello {version, id} from
 * each side, and after that packets of a Mux, and a ping now and then.
 */
#pragma once

#include "common/crypto/hash.h"
#include "common/io/mux.h"
#include "services/shared/settings.h"

/* What a gateway adds to the roster. An address without a host is on the host of Redis. */
#define ROSTER_TUNNEL "tunnel"
#define ROSTER_PREVIEWS "previews"

typedef struct {
    Socket *socket;
    Buf input;
    Buf peer; /* This is the peer's name in the roster. */
    Mux *mux; /* It is set while the tunnel runs. */
    MuxServe *serve;
    void *arg;
} Tunnel;

void tunnel_free(Tunnel *tunnel);
DEFINE_SCOPED(Tunnel, tunnel_free)

/* The variable must be set. */
bool tunnel_key_parse(const Settings *settings, Digest *out, Error *err);

/* Set `socket`, and on a driver `serve` and `arg`. Streams can be opened once this returns. */
bool tunnel_greet(Tunnel *tunnel, const Digest *key, const char *own_name, Error *err);
/* Returns, with the cause, once the peer has gone or fallen silent, or the fiber is cancelled. */
void tunnel_run(Tunnel *tunnel, Error *cause);
