/* TLS on a Socket, which is then read and written as before. Neither side blocks the loop. */
#pragma once

#include "common/io/socket.h"

typedef struct ssl_ctx_st TlsContext;
typedef struct ssl_st TlsSession;

/* For a client that trusts the authorities in SSL_CERT_FILE, or else the system's. */
TlsContext *tls_client_context(Error *err);
/* Sessions keep their own reference. */
void tls_context_free(TlsContext *context);
DEFINE_OWNED(TlsContext, tls_context_free)

/* Shakes hands as a client. The certificate must be trusted and name `host`, or its address. */
bool tls_connect(Socket *socket, TlsContext *context, const char *host, Deadline deadline,
                 Error *err);

/* What lets a client shake hands cheaply with a server that it has verified lately. It starts as
 * zero. */
typedef struct {
    struct ssl_session_st *session;
    Deadline expiry;
} TlsTicket;
void tls_ticket_free(TlsTicket *ticket);
/*
 * Works as tls_connect does, but offers the ticket, and keeps any new one there. A resumed
 * handshake has no certificate, so the ticket must serve this server alone. It must outlast the
 * socket.
 */
bool tls_resume(Socket *socket, TlsContext *context, const char *host, TlsTicket *ticket,
                Deadline deadline, Error *err);

/* Shakes hands with a peer that must hold the same key of 32 bytes. There is no certificate. */
bool tls_start_with_key(Socket *socket, Slice key, bool as_server, Deadline deadline, Error *err);
/*
 * Shakes hands in the role that `session` is set up for, and takes it. Nothing of the handshake
 * may have been read. After a failure, the socket can only be closed.
 */
bool tls_start(Socket *socket, TlsSession *session, Deadline deadline, Error *err);
