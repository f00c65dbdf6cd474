#include "common/io/tls.h"

#include "common/io/offload.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#define RECORD_MAX_BYTES (16 * KIB)

DEFINE_OWNED(TlsSession, SSL_free)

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

TlsContext *tls_client_context(Error *err) {
    OWNED(TlsContext) context = SSL_CTX_new(TLS_client_method());
    REQUIRE(context && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return offload(load_authorities, context, err) ? STEAL(context) : NULL;
}

void tls_context_free(TlsContext *context) {
    SSL_CTX_free(context);
}

static void take_records(TlsSession *session, Buf *wire) {
    char *records = NULL;
    long len = BIO_get_mem_data(SSL_get_wbio(session), &records);
    buf_add(wire, (Slice){records, (size_t)len});
    (void)BIO_reset(SSL_get_wbio(session));
}

static bool encrypt_records(void *session, Slice plain, Buf *wire) {
    ERR_clear_error();
    size_t written = 0;
    bool sealed = SSL_write_ex(session, plain.data, plain.len, &written);
    ERR_clear_error();
    take_records(session, wire);
    return sealed;
}

/* Takes out every whole record, since no poll would tell of one left inside the session. */
static bool decrypt_records(void *session, Slice wire, Buf *plain, Buf *answer, Error *err) {
    static char record[RECORD_MAX_BYTES];
    ERR_clear_error();
    size_t len = 0;
    REQUIRE(BIO_write_ex(SSL_get_rbio(session), wire.data, wire.len, &len));
    while (SSL_read_ex(session, record, sizeof record, &len)) {
        buf_add(plain, (Slice){record, len});
    }
    bool open = SSL_get_error(session, 0) == SSL_ERROR_WANT_READ;
    take_records(session, answer);
    return open || fail_transient(err, ERR_CLOSED, "TLS: %s", take_cause());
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
        ERR_clear_error();
        int need = SSL_get_error(session, SSL_do_handshake(session));
        if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) {
            return need == SSL_ERROR_NONE || fail_handshake(session, err);
        }
        if (need == SSL_ERROR_WANT_READ ? !socket_wait_readable(socket, deadline, err)
                                        : !socket_wait_writable(socket, deadline, err)) {
            return error_wrap(err, "no answer to the TLS handshake");
        }
    }
}

bool tls_start(Socket *socket, TlsSession *session, Deadline deadline, Error *err) {
    static const SocketFilter TLS = {encrypt_records, decrypt_records, free_session};
    OWNED(TlsSession) owned = session;
    /* Without renegotiation, a write never has to wait for a read. */
    SSL_set_options(owned, SSL_OP_NO_RENEGOTIATION);
    /* On the descriptor, OpenSSL reads record by record, and leaves what follows in the kernel. */
    REQUIRE(SSL_set_fd(owned, socket_fd(socket)));
    if (!socket_flush(socket, deadline, err) || !shake_hands(socket, owned, deadline, err)) {
        return false;
    }
    SSL_set_bio(owned, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    socket_set_filter(socket, &TLS, STEAL(owned));
    return true;
}

bool tls_connect(Socket *socket, TlsContext *context, const char *host, Deadline deadline,
                 Error *err) {
    OWNED(TlsSession) session = SSL_new(context);
    REQUIRE(session);
    SSL_set_connect_state(session);
    /* Only a name may be announced to the server, not an address. */
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) &&
        !(SSL_set1_host(session, host) && SSL_set_tlsext_host_name(session, host))) {
        return fail(err, ERR_INVALID, "TLS: %s", take_cause());
    }
    return tls_start(socket, STEAL(session), deadline, err);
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
