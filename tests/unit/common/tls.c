#include "common/io/tls.h"
#include "common/io/file.h"
#include "common/io/net.h"
#include "common/io/process.h"
#include "common/pg/pool.h"
#include "tests/unit/support/check.h"

#include <arpa/inet.h>
#include <openssl/ssl.h>

#define SOON deadline_in(MINUTE_MS)

typedef struct {
    Socket *listener;
    Address address;
    TlsContext *identity;
    const char *certificate;
    FiberGroup fibers;
} Server;

static void server_start(Server *server, FiberMain *serve) {
    const char *key = path_join(scratch, test_folder(), "key.pem");
    server->certificate = path_join(scratch, test_folder(), "certificate.pem");
    ProcessSpec spec = {STRINGS("openssl", "req", "-x509", "-nodes", "-newkey", "ed25519", "-subj",
                                "/CN=test", "-addext",
                                "subjectAltName=DNS:served.test,IP:127.0.0.1", "-keyout", key,
                                "-out", server->certificate)};
    SCOPED(ProcessOutput) output = {0};
    CHECK(process_run(&spec, S(""), SOON, &output, problem) && output.status == 0);
    server->identity = SSL_CTX_new(TLS_server_method());
    CHECK(SSL_CTX_use_certificate_chain_file(server->identity, server->certificate) &&
          SSL_CTX_use_PrivateKey_file(server->identity, key, SSL_FILETYPE_PEM));
    server->address = (Address){"127.0.0.1", 0};
    server->listener = socket_adopt(tcp_listen(&server->address, problem));
    group_spawn(&server->fibers, serve, server);
}

static void server_stop(Server *server) {
    group_stop(&server->fibers);
    socket_close(server->listener);
    tls_context_free(server->identity);
}
DEFINE_SCOPED(Server, server_stop)

static void secure(Server *server, Socket *peer) {
    TlsSession *session = SSL_new(server->identity);
    SSL_set_accept_state(session);
    CHECK(tls_start(peer, session, SOON, problem));
}

static void echo(void *server) {
    OWNED(Socket) peer = net_accept(((Server *)server)->listener);
    secure(server, peer);
    SCOPED(Buf) input = {0};
    while (socket_read(peer, &input, SOON, IGNORE_ERROR)) {
        socket_send(peer, buf_slice(&input));
        buf_clear(&input);
    }
}

TEST(tls, carries_more_than_the_kernel_holds_both_ways) {
    SCOPED(Server) server = {0};
    server_start(&server, echo);
    setenv("SSL_CERT_FILE", server.certificate, true);
    OWNED(TlsContext) trust = tls_client_context(problem);
    OWNED(Socket) client = tcp_connect(server.address, SOON, problem);
    CHECK(trust && client && tls_connect(client, trust, "served.test", SOON, problem));
    Slice sent = slice_of(repeated("seventeen letters", 500000));
    socket_send(client, sent);
    SCOPED(Buf) received = {0};
    while (received.len < sent.len) {
        CHECK(socket_read(client, &received, SOON, problem));
    }
    CHECK_TEXT(received, sent);
    group_stop(&server.fibers);
    CHECK_FAILS(socket_read(client, &received, SOON, problem), ERR_CLOSED, "closed");
}

static void add_message(Buf *out, char type, Slice body) {
    uint32_t len = htonl((uint32_t)body.len + 4);
    buf_add_byte(out, type);
    buf_add(out, (Slice){(const char *)&len, sizeof len});
    buf_add(out, body);
}

static void answer(Socket *peer, Buf *reply) {
    SCOPED(Buf) request = {0};
    CHECK(socket_read(peer, &request, SOON, problem));
    add_message(reply, 'Z', S("I"));
    socket_send(peer, buf_slice(reply));
    buf_clear(reply);
}

/* Answers in two full records, as a pooler may. libpq's buffer has no room for all the second. */
static void play_postgres(void *server) {
    OWNED(Socket) peer = net_accept(((Server *)server)->listener);
    SCOPED(Buf) bytes = {0};
    CHECK(socket_read(peer, &bytes, SOON, problem));
    socket_send(peer, S("S"));
    secure(server, peer);
    buf_clear(&bytes);
    add_message(&bytes, 'R', S("\0\0\0\0"));
    answer(peer, &bytes);
    add_message(&bytes, 'C', S("SET\0"));
    answer(peer, &bytes);
    const char *tag = repeated("x", 2970);
    for (int i = 0; i < 11; i++) {
        add_message(&bytes, 'C', (Slice){tag, 2971});
    }
    answer(peer, &bytes);
    socket_read(peer, &bytes, SOON, IGNORE_ERROR);
}

TEST(tls, postgres_is_not_awaited_for_what_is_already_decrypted) {
    SCOPED(Server) server = {0};
    server_start(&server, play_postgres);
    const char *url = arena_printf(
        scratch, "postgres://test@%s/test?gssencmode=disable&sslmode=verify-full&sslrootcert=%s",
        address_format(server.address, scratch), server.certificate);
    OWNED(PgPool) pool = pg_pool_new(url, 1, problem);
    CHECK(pool && pg_script(pool, "SELECT", deadline_in(10 * SECOND_MS), problem));
}
