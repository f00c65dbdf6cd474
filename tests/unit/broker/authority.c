#include "services/driver/broker/authority.h"
#include "common/io/file.h"
#include "common/io/net.h"
#include "services/driver/broker/trust.h"
#include "tests/unit/support/check.h"

typedef struct {
    Digest key;
    const char *host;
    Socket *socket;
} Server;

static void answer(void *arg) {
    Server *server = arg;
    OWNED(Authority) authority = authority_new(&server->key);
    OWNED(Socket) socket = server->socket;
    authority_accept(authority, socket, NULL, server->host, deadline_in(MINUTE_MS), IGNORE_ERROR);
}

static bool is_trusted(Digest key, const char *host) {
    Server server = {key, host};
    OWNED(TlsContext) context = tls_client_context(problem);
    Socket *client = socket_pair(&server.socket);
    FiberGroup fibers = {0};
    group_spawn(&fibers, answer, &server);
    bool trusted = tls_connect(client, context, host, deadline_in(MINUTE_MS), problem);
    group_stop(&fibers);
    socket_close(client);
    return trusted;
}

TEST(authority, any_driver_with_a_listed_key_is_trusted) {
    Digest keys[] = {sha256(S("new")), sha256(S("old"))};
    unsetenv("SSL_CERT_FILE");
    SCOPED(Trust) trust = {0};
    trust_gather(&trust, "", (Keys){keys, COUNT_OF(keys)});
    setenv("SSL_CERT_FILE", test_file("added.pem", buf_slice(&trust.added)), true);
    CHECK(is_trusted(keys[0], arena_printf(scratch, "%1$s.%1$s.test", repeated("a", 63))));
    CHECK(is_trusted(keys[1], "192.0.2.1"));
    CHECK_FAILS(is_trusted(sha256(S("other")), "a.test"), ERR_UNAVAILABLE, "not trusted");
}

static const char *certificate_of(const char *name) {
    Digest key = sha256(slice_of(name));
    OWNED(Authority) authority = authority_new(&key);
    SCOPED(Buf) text = {0};
    authority_write(authority, &text);
    return arena_text(scratch, buf_slice(&text));
}

/* Node is given `added` alone. A file counts only once it has been taken into the system's list. */
TEST(authority, those_that_an_admin_has_installed_are_added_for_node) {
    const char *installed = certificate_of("installed");
    const char *bundle = arena_printf(scratch, "%s%s", certificate_of("public"), installed);
    const char *root = test_folder();
    const char *files[][2] = {
        {"etc/ssl/certs/ca-certificates.crt", bundle},
        {"usr/local/share/ca-certificates/ours/a.crt",
         arena_printf(scratch, "A key\n%s", installed)},
        {"usr/local/share/ca-certificates/b.crt", certificate_of("not installed")},
    };
    EACH (folder, STRINGS("etc/ssl/certs", "usr/local/share/ca-certificates/ours")) {
        CHECK(folder_make(path_join(scratch, root, *folder), 0700, problem));
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        test_file(files[i][0], slice_of(files[i][1]));
    }
    unsetenv("SSL_CERT_FILE");
    SCOPED(Trust) trust = {0};
    trust_gather(&trust, root, (Keys){0});
    CHECK_TEXT(buf_text(&trust.system), bundle);
    CHECK_TEXT(buf_text(&trust.added), installed);
}
