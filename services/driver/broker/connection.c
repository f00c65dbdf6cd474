#include "services/driver/broker/connection.h"

#include "common/metrics/metrics.h"
#include "proto/messages/stream.h"
#include "services/driver/broker/exchange.h"
#include "services/driver/broker/origin.h"

#include <ctype.h>

#define HTTP_PORT 80
/* This limits one driver. Each connection has up to four fibers. */
#define CONNECTIONS_MAX 4096
/* A client that has said nothing by then is taken to be waiting for the server to. */
#define FIRST_WORD_MS (5 * SECOND_MS)
/* For what a client sent before it hung up. */
#define LINGER_MS (10 * SECOND_MS)

#define ERR_POLICY "policy"
#define ERR_POLICY_CHANGED "policy_changed"
#define RECORD_PREFIX_BYTES 3 /* These are its type and version. */
#define VERSION_AND_RANDOM_BYTES 34

static Metric decisions = {METRIC_COUNTER, "outboard_broker_connections_total",
                           "Connections out of sandboxes that were `allowed` or `denied`.",
                           .labels = {"decision"}};

/* Returns 0 if the client says nothing. The byte is left to be read. */
static char first_byte(Socket *client) {
    char byte = 0;
    if (socket_wait_readable(client, deadline_in(FIRST_WORD_MS), IGNORE_ERROR)) {
        socket_receive_raw(client, &byte, 1, MSG_PEEK);
    }
    return byte;
}

static bool accept_tls(Connection *connection) {
    return authority_accept(connection->egress->broker->authority, connection->client,
                            connection->known_host ? &connection->known_host->leaf : NULL,
                            connection->entry.address.host, deadline_in(DIAL_MS), IGNORE_ERROR);
}

/* The client has been told that it is connected, so only an answer in its protocol can say why. */
static void explain(Connection *connection, int status, const Error *cause) {
    char first = first_byte(connection->client);
    if (first == HELLO_FIRST_BYTE ? accept_tls(connection) : isupper((unsigned char)first)) {
        exchange_refuse(connection, status, cause);
    }
}

static bool is_confined(const Connection *connection) {
    NetworkPolicy policy = egress_policy(connection->egress);
    return !network_policy_is_open(&policy);
}

/* An allowed host may share its address with others, which a client could ask for by name. */
static bool check_hello(void *arg, Buf *input, Buf *out) {
    Connection *connection = arg;
    Slice bytes = buf_slice(input);
    if (!connection->inspected && bytes.len && *bytes.data == HELLO_FIRST_BYTE) {
        if (!hello_is_whole(bytes)) {
            return true;
        }
        Slice name = {0};
        bool sound = hello_server_name(bytes, &name);
        Address asked = {host_clean(name, &connection->arena), connection->entry.address.port};
        if (!sound || (name.len && !(asked.host && egress_allows(connection->egress, asked)))) {
            connection_deny(connection, &(Error){ERR_OTHER_SERVER});
            return false;
        }
    }
    connection->inspected |= bytes.len > 0;
    buf_add(out, bytes);
    buf_free(input);
    return true;
}

static void relay(Connection *connection) {
    Error err;
    if (!connection_dial(connection, &err)) {
        explain(connection, 502, &err);
        return;
    }
    pipe_join((PipeEnd){connection->client, &connection->from_client,
                        is_confined(connection) ? check_hello : NULL, connection},
              (PipeEnd){connection->server, &connection->from_server});
}

static bool check_policy(Connection *connection, Error *err) {
    Egress *egress = connection->egress;
    Address address = connection->entry.address;
    if (egress_allows(egress, address)) {
        return true;
    }
    NetworkPolicy policy = egress_policy(egress);
    const char *host = address_format(address, &connection->arena);
    const char *remedy = "";
    if (network_policy_is_restricted(&policy)) {
        remedy = arena_printf(&connection->arena,
                              ". An agent can ask for it with request_network. A person can run: "
                              "outboard network allow %s --session %s",
                              host, egress->rules.session);
    }
    fail(err, ERR_POLICY, "this session's network policy (%s) does not allow %s%s", policy.mode,
         host, remedy);
    egress_add_refused(egress, address);
    return false;
}

/* Returns 0 if the connection may go ahead, and otherwise the status to say so with. */
static int decide(Connection *connection, Error *err) {
    Egress *egress = connection->egress;
    Address address = connection->entry.address;
    bool permitted = check_policy(connection, err);
    bool found = permitted && guard_find_route(&egress->broker->guard, address,
                                               address.port == HTTP_PORT, deadline_in(DIAL_MS),
                                               &connection->arena, &connection->route, err);
    /* A name that has no address was looked up all the same, and that is worth recording. */
    bool allowed =
        permitted && (found || !error_is(err, ERR_PRIVATE_ADDRESS)) &&
        egress_note(egress, (NetworkDecision){EVENT_ALLOWED, address.host, address.port}, err);
    metric_add(&decisions, LABELS(allowed ? "allowed" : "denied"), 1);
    if (!allowed) {
        connection_deny(connection, err);
        return 403;
    }
    if (!found) {
        return 502;
    }
    egress_add_reached(egress, address);
    return 0;
}

static void handle(Connection *connection) {
    Address address = connection->entry.address;
    if (text_equal(address.host, ORIGIN_HOST)) {
        connection->entry.to_origin = true;
        origin_serve(connection->egress, STEAL(connection->client));
        return;
    }
    Error err;
    int refusal = decide(connection, &err);
    if (refusal) {
        explain(connection, refusal, &err);
    } else if (keyring_binds(connection->egress->keyring, address) &&
               first_byte(connection->client) == HELLO_FIRST_BYTE) {
        connection->entry.intercepted = true;
        connection->known_host = egress_known_host(connection->egress, address);
        if (accept_tls(connection)) {
            exchange_serve(connection);
        }
    } else if (address.port == HTTP_PORT && (connection->route.proxy || is_confined(connection))) {
        /* Proxies allow no tunnel to this port, and each request may name another host. */
        connection->asks_proxy = connection->route.proxy != NULL;
        exchange_serve(connection);
    } else {
        relay(connection);
    }
}

static void run(void *arg) {
    Connection *connection = arg;
    List *connections = &connection->egress->connections;
    connection->entry.fiber = fiber_current();
    list_append(connections, &connection->entry.node);
    handle(connection);
    bool revoked = connection->entry.revoked;
    socket_close(connection->client);
    connection_offer_server(connection);
    list_remove(connections, &connection->entry.node);
    socket_close(connection->server);
    buf_free(&connection->from_client);
    buf_free(&connection->from_server);
    if (revoked) {
        connection_deny(connection, &(Error){ERR_POLICY_CHANGED});
    }
}

/* So that a server which never answers is not waited for once the client has gone. */
static void supervise(Connection *connection, MuxStream *stream) {
    FiberGroup group = {0};
    group_spawn(&group, run, connection);
    while (mux_await_traffic(stream)) {
    }
    if (group.members.count) {
        cond_wait(&group.changed, deadline_in(LINGER_MS), IGNORE_ERROR);
    }
    group_stop(&group);
}

bool connection_serve(void *arg, MuxStream *stream, Slice bytes, Error *err) {
    Egress *egress = arg;
    Broker *broker = egress->broker;
    if (text_empty(egress->rules.session) || broker->connection_count >= CONNECTIONS_MAX ||
        egress->connections.count >= SANDBOX_STREAMS_MAX) {
        return fail_transient(err, ERR_UNAVAILABLE, "the broker cannot take this just now");
    }
    SCOPED(Arena) arena = {0};
    const StreamRequest *request = wire_decode(&arena, &WIRE_STREAM_REQUEST, bytes, err);
    const char *host = request ? host_clean(slice_of(request->host), &arena) : NULL;
    if (!host || !text_equal(request->kind, STREAM_OUTWARD) || request->port < 1 ||
        request->port > UINT16_MAX) {
        return fail(err, ERR_INVALID, "a guest may ask only for a host and a port");
    }
    Connection connection = {egress, {.address = {host, request->port}}};
    mux_accept(stream, socket_pair(&connection.client));
    broker->connection_count++;
    supervise(&connection, stream);
    broker->connection_count--;
    arena_free(&connection.arena);
    return true;
}

/* Takes `skipped` bytes, then a length of `width` bytes and that many more, which are `*out`. */
static bool take_vector(Slice *rest, size_t skipped, size_t width, Slice *out) {
    if (rest->len < skipped + width) {
        return false;
    }
    size_t len = 0;
    for (size_t i = 0; i < width; i++) {
        len = len << 8 | (unsigned char)rest->data[skipped + i];
    }
    *out = slice_head(slice_skip(*rest, skipped + width), len);
    *rest = slice_skip(*rest, skipped + width + len);
    return out->len == len;
}

bool hello_is_whole(Slice bytes) {
    return take_vector(&bytes, RECORD_PREFIX_BYTES, 2, &(Slice){0});
}

bool hello_server_name(Slice bytes, Slice *out) {
    Slice record;
    Slice hello;
    Slice unused;
    Slice extensions = {0};
    if (!take_vector(&bytes, RECORD_PREFIX_BYTES, 2, &record) ||
        !take_vector(&record, 1, 3, &hello) ||
        !take_vector(&hello, VERSION_AND_RANDOM_BYTES, 1, &unused) || /* the session */
        !take_vector(&hello, 0, 2, &unused) ||                        /* the ciphers */
        !take_vector(&hello, 0, 1, &unused) ||                        /* the compressions */
        (hello.len && !take_vector(&hello, 0, 2, &extensions))) {
        return false;
    }
    Slice name = {0};
    while (extensions.len) {
        bool names_server = slice_starts_with(extensions, S("\0\0"));
        Slice body;
        Slice names;
        if (!take_vector(&extensions, 2, 2, &body) ||
            (names_server && (name.len || !take_vector(&body, 0, 2, &names) ||
                              !take_vector(&names, 1, 2, &name) || names.len))) {
            return false;
        }
    }
    *out = name;
    return true;
}
