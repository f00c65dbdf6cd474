#include "common/io/tls.h"

#include "common/io/offload.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#define RECORD_MAX_BYTES (16 * KIB)
/* However often a ticket is renewed, the certificate is checked again after so long. */
#define TICKET_MS (10 * MINUTE_MS)

DEFINE_OWNED(TlsSession, SSL_free)

/* Where a session's records come from and go to, during one call into OpenSSL. */
typedef struct {
    Socket *socket; /* A handshake reads record by record, and leaves what follows in here. */
    Slice input;    /* Afterwards, records come from this. */
    Buf *output;
} Records;

/* The oldest error is the cause. Empties this thread's queue, which libpq and libcurl share. */
static const char *take_cause(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerrordesc_np(ERR_GET_REASON(code))
                                                : ERR_reason_error_string(code);
    return code && reason ? reason : "the connection was closed";
}

static bool load_authorities(void *context, Error *err) {
    const char *file = getenv("SSL_CERT_FILE");
    if (text_empty(file)) {
        return SSL_CTX_set_default_verify_paths(context) ||
               fail(err, ERR_SYSTEM, "cannot load the system's certificates: %s", take_cause());
    }
    return SSL_CTX_load_verify_file(context, file) ||
           fail(err, ERR_INVALID, "SSL_CERT_FILE: cannot load %s: %s", file, take_cause());
}

/* OpenSSL spoils the session of a connection that ends without a farewell, so each has a copy. */
static int keep_ticket(TlsSession *session, SSL_SESSION *issued) {
    TlsTicket *ticket = SSL_get_app_data(session);
    if (ticket) {
        SSL_SESSION_free(ticket->session);
        ticket->session = SSL_SESSION_dup(issued);
    }
    return 0;
}

void tls_ticket_free(TlsTicket *ticket) {
    SSL_SESSION_free(STEAL(ticket->session));
}

static void offer_ticket(TlsSession *session, TlsTicket *ticket) {
    if (deadline_left_ms(ticket->expiry) == 0) {
        tls_ticket_free(ticket);
        ticket->expiry = deadline_in(TICKET_MS);
    }
    SSL_SESSION *copy = ticket->session ? SSL_SESSION_dup(ticket->session) : NULL;
    SSL_set_session(session, copy);
    SSL_SESSION_free(copy);
    SSL_set_app_data(session, ticket);
}

TlsContext *tls_client_context(Error *err) {
    OWNED(TlsContext) context = SSL_CTX_new(TLS_client_method());
    REQUIRE(context && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL |
                                                SSL_SESS_CACHE_NO_AUTO_CLEAR);
    SSL_CTX_sess_set_new_cb(context, keep_ticket);
    return offload(load_authorities, context, err) ? STEAL(context) : NULL;
}

void tls_context_free(TlsContext *context) {
    SSL_CTX_free(context);
}

static int read_records(BIO *bio, char *into, size_t room, size_t *count) {
    Records *records = BIO_get_data(bio);
    bool more_to_come = true;
    if (records->socket) {
        ssize_t len = socket_receive_raw(records->socket, into, room, 0);
        more_to_come = len < 0 && (errno == EAGAIN || errno == EINTR);
        *count = (size_t)max_int(len, 0);
    } else {
        *count = min_size(room, records->input.len);
        memcpy(into, records->input.data, *count);
        records->input = slice_skip(records->input, *count);
    }
    BIO_clear_retry_flags(bio);
    if (!*count && more_to_come) {
        BIO_set_retry_read(bio);
    }
    return *count > 0;
}

static int write_records(BIO *bio, const char *bytes, size_t len, size_t *count) {
    buf_add(((Records *)BIO_get_data(bio))->output, (Slice){bytes, len});
    *count = len;
    return 1;
}

static long control_records(BIO *bio, int command, long number, void *pointer) {
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's own BIOs would need a descriptor, or else copy and clear every byte once more. */
static BIO *records_bio(void) {
    static BIO_METHOD *method;
    if (!method) {
        method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "records");
        REQUIRE(method && BIO_meth_set_read_ex(method, read_records) &&
                BIO_meth_set_write_ex(method, write_records) &&
                BIO_meth_set_ctrl(method, control_records));
    }
    BIO *bio = BIO_new(method);
    REQUIRE(bio);
    BIO_set_init(bio, true);
    return bio;
}

static void begin_call(TlsSession *session, Records *records) {
    ERR_clear_error();
    BIO_set_data(SSL_get_rbio(session), records);
}

static bool encrypt_records(void *session, Slice plain, Buf *wire) {
    Records records = {NULL, S(""), wire};
    begin_call(session, &records);
    size_t written = 0;
    bool sealed = SSL_write_ex(session, plain.data, plain.len, &written);
    ERR_clear_error();
    return sealed;
}

/* Takes out every whole record, since no poll would tell of one left inside the session. */
static bool decrypt_records(void *session, Slice wire, Buf *plain, Buf *answer, Error *err) {
    static char record[RECORD_MAX_BYTES];
    Records records = {NULL, wire, answer};
    begin_call(session, &records);
    for (size_t len = 0; SSL_read_ex(session, record, sizeof record, &len);) {
        buf_add(plain, (Slice){record, len});
    }
    return SSL_get_error(session, 0) == SSL_ERROR_WANT_READ ||
           fail_transient(err, ERR_CLOSED, "TLS: %s", take_cause());
}

static void free_session(void *session) {
    SSL_free(session);
}

static bool fail_handshake(const TlsSession *session, Error *err) {
    const char *cause = take_cause();
    long verdict = SSL_get_verify_result(session);
    if (verdict == X509_V_OK) {
        return fail_transient(err, ERR_UNAVAILABLE, "the TLS handshake failed: %s", cause);
    }
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
        return fail(err, ERR_UNAVAILABLE, "its certificate is for another host");
    }
    return fail(err, ERR_UNAVAILABLE,
                "its certificate is not trusted (%s); SSL_CERT_FILE names the authorities to trust",
                X509_verify_cert_error_string(verdict));
}

static bool shake_hands(Socket *socket, TlsSession *session, Deadline deadline, Error *err) {
    for (;;) {
        SCOPED(Buf) output = {0};
        Records records = {socket, .output = &output};
        begin_call(session, &records);
        int need = SSL_get_error(session, SSL_do_handshake(session));
        socket_send(socket, buf_slice(&output));
        if (need != SSL_ERROR_WANT_READ) {
            return need == SSL_ERROR_NONE || fail_handshake(session, err);
        }
        if (!socket_wait_readable(socket, deadline, err)) {
            return error_wrap(err, "no answer to the TLS handshake");
        }
    }
}

bool tls_start(Socket *socket, TlsSession *session, Deadline deadline, Error *err) {
    static const SocketFilter TLS = {encrypt_records, decrypt_records, free_session};
    OWNED(TlsSession) owned = session;
    /* Without renegotiation, a write never has to wait for a read. */
    SSL_set_options(owned, SSL_OP_NO_RENEGOTIATION);
    BIO *bio = records_bio();
    SSL_set_bio(owned, bio, bio);
    if (!shake_hands(socket, owned, deadline, err)) {
        return false;
    }
    socket_set_filter(socket, &TLS, STEAL(owned));
    return true;
}

bool tls_resume(Socket *socket, TlsContext *context, const char *host, TlsTicket *ticket,
                Deadline deadline, Error *err) {
    OWNED(TlsSession) session = SSL_new(context);
    REQUIRE(session);
    SSL_set_connect_state(session);
    /* Only a name may be announced to the server, not an address. */
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) &&
        !(SSL_set1_host(session, host) && SSL_set_tlsext_host_name(session, host))) {
        return fail(err, ERR_INVALID, "TLS: %s", take_cause());
    }
    if (ticket) {
        offer_ticket(session, ticket);
    }
    return tls_start(socket, STEAL(session), deadline, err);
}

bool tls_connect(Socket *socket, TlsContext *context, const char *host, Deadline deadline,
                 Error *err) {
    return tls_resume(socket, context, host, NULL, deadline, err);
}

static unsigned give_key(TlsSession *session, const char *identity, unsigned char *out,
                         unsigned room) {
    const Slice *key = SSL_get_app_data(session);
    REQUIRE(key && key->len <= room);
    memcpy(out, key->data, key->len);
    return (unsigned)key->len;
}

static unsigned offer_key(TlsSession *session, const char *hint, char *identity,
                          unsigned identity_room, unsigned char *out, unsigned room) {
    snprintf(identity, identity_room, "outboard");
    return give_key(session, identity, out, room);
}

bool tls_start_with_key(Socket *socket, Slice key, bool as_server, Deadline deadline, Error *err) {
    OWNED(TlsContext) context = SSL_CTX_new(TLS_method());
    REQUIRE(context && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
            SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"));
    SSL_CTX_set_num_tickets(context, 0);
    TlsSession *session = SSL_new(context);
    REQUIRE(session);
    SSL_set_app_data(session, &key); /* The key is used only during the handshake. */
    if (as_server) {
        SSL_set_psk_server_callback(session, give_key);
        SSL_set_accept_state(session);
    } else {
        /* No authority is trusted, so a server cannot offer a certificate in place of the key. */
        SSL_set_verify(session, SSL_VERIFY_PEER, NULL);
        SSL_set_psk_client_callback(session, offer_key);
        SSL_set_connect_state(session);
    }
    return tls_start(socket, session, deadline, err);
}
