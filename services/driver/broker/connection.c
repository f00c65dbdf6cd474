#include "services/driver/broker/connection.h"

#include "common/metrics/metrics.h"
#include "proto/messages/stream.h"
#include "services/driver/broker/exchange.h"
#include "services/driver/broker/hello.h"
#include "services/driver/broker/pipe.h"
#include "services/driver/broker/swap.h"

#include <ctype.h>
#include <sys/socket.h>

#define HTTP_PORT 80
/* Of one driver. Each has up to four fibers. */
#define CONNECTIONS_MAX 4096
#define DIAL_MS (30 * SECOND_MS)
/* A client that has said nothing by then is taken to be waiting for the server to. */
#define FIRST_WORD_MS (5 * SECOND_MS)
/* For what a client sent before it hung up. */
#define LINGER_MS (10 * SECOND_MS)

#define ERR_POLICY "policy"
#define ERR_POLICY_CHANGED "policy_changed"

static Metric decisions = {METRIC_COUNTER, "outboard_broker_connections_total",
                           "Connections out of sandboxes.", .labels = {"decision"}};

void connection_deny(Connection *connection, const Error *cause) {
    Address address = connection->passage.address;
    gate_note(connection->gate,
              (Decision){EVENT_DENIED, address.host, address.port, .reason = cause->code},
              IGNORE_ERROR);
}

/* 0 if it says nothing. The byte is left to be read. */
static char first_byte(Socket *client) {
    char byte = 0;
    if (socket_wait_readable(client, deadline_in(FIRST_WORD_MS), IGNORE_ERROR)) {
        recv(socket_fd(client), &byte, 1, MSG_PEEK);
    }
    return byte;
}

static bool accept_tls(Connection *connection) {
    return authority_accept(connection->gate->broker->authority, connection->client,
                            connection->passage.address.host, deadline_in(DIAL_MS), IGNORE_ERROR);
}

/* The client has been told that it is connected, so only an answer in its protocol can say why. */
static void explain(Connection *connection, int status, const Error *cause) {
    char first = first_byte(connection->client);
    if (first == HELLO_FIRST_BYTE ? accept_tls(connection) : isupper((unsigned char)first)) {
        exchange_refuse(connection, status, cause);
    }
}

bool connection_dial(Connection *connection, Error *err) {
    const NetRoute *route = &connection->route;
    Deadline deadline = deadline_in(DIAL_MS);
    socket_close(STEAL(connection->server));
    buf_clear(&connection->from_server);
    OWNED(Socket) server = connection->asks_proxy
                               ? url_connect(&route->proxy->parts, deadline, err)
                               : route_connect(route, &connection->from_server, deadline, err);
    if (server && connection->passage.intercepted) {
        if (route->proxy && route->proxy->parts.tls) {
            return fail(err, ERR_INVALID, "secrets cannot be brokered through an https:// proxy");
        }
        buf_clear(&connection->from_server); /* nothing counts that came before the handshake */
        if (!broker_verify(connection->gate->broker, server, route->address.host, deadline, err)) {
            return error_wrap(err, "%s", route->address.host);
        }
    }
    connection->server = STEAL(server);
    return connection->server != NULL;
}

static bool is_confined(const Connection *connection) {
    NetworkPolicy policy = gate_policy(connection->gate);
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
        Address asked = {host_clean(name, &connection->arena), connection->passage.address.port};
        if (!sound || (name.len && !(asked.host && gate_allows(connection->gate, asked)))) {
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
    Gate *gate = connection->gate;
    Address address = connection->passage.address;
    if (gate_allows(gate, address)) {
        return true;
    }
    NetworkPolicy policy = gate_policy(gate);
    const char *host = address_format(address, &connection->arena);
    const char *remedy = "";
    if (network_policy_is_restricted(&policy)) {
        remedy = arena_printf(&connection->arena,
                              ". An agent can ask for it with request_network. A person can run: "
                              "outboard network allow %s --session %s",
                              host, gate->terms.session);
    }
    fail(err, ERR_POLICY, "this session's network policy (%s) does not allow %s%s", policy.mode,
         host, remedy);
    gate_add_refused(gate, address);
    return false;
}

/* Returns 0 if the connection may go ahead, and otherwise the status to say so with. */
static int decide(Connection *connection, Error *err) {
    Gate *gate = connection->gate;
    Address address = connection->passage.address;
    bool permitted = check_policy(connection, err);
    bool found = permitted && guard_find_route(&gate->broker->guard, address,
                                               address.port == HTTP_PORT, deadline_in(DIAL_MS),
                                               &connection->arena, &connection->route, err);
    /* A name that has no address was looked up all the same, and that is worth recording. */
    bool allowed = permitted && (found || !error_is(err, ERR_PRIVATE_ADDRESS)) &&
                   gate_note(gate, (Decision){EVENT_ALLOWED, address.host, address.port}, err);
    metric_add(&decisions, LABELS(allowed ? "allowed" : "denied"), 1);
    if (!allowed) {
        connection_deny(connection, err);
        return 403;
    }
    if (!found) {
        return 502;
    }
    gate_add_reached(gate, address);
    return 0;
}

static void conduct(Connection *connection) {
    Address address = connection->passage.address;
    Error err;
    int refusal = decide(connection, &err);
    if (refusal) {
        explain(connection, refusal, &err);
    } else if (keyring_binds(connection->gate->keyring, address) &&
               first_byte(connection->client) == HELLO_FIRST_BYTE) {
        connection->passage.intercepted = true;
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
    List *passages = &connection->gate->passages;
    connection->passage.fiber = fiber_current();
    list_append(passages, &connection->passage.node);
    conduct(connection);
    list_remove(passages, &connection->passage.node);
    socket_close(connection->server);
    socket_close(connection->client);
    buf_free(&connection->from_client);
    buf_free(&connection->from_server);
    if (connection->passage.banned) {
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
    Gate *gate = arg;
    Broker *broker = gate->broker;
    if (text_empty(gate->terms.session) || broker->connection_count >= CONNECTIONS_MAX ||
        gate->passages.count >= SANDBOX_STREAMS_MAX) {
        return fail_transient(err, ERR_UNAVAILABLE, "the broker cannot take this just now");
    }
    SCOPED(Arena) arena = {0};
    const StreamRequest *request = wire_decode(&arena, &WIRE_STREAM_REQUEST, bytes, err);
    const char *host = request ? host_clean(slice_of(request->host), &arena) : NULL;
    if (!host || !text_equal(request->kind, STREAM_OUTWARD) || request->port < 1 ||
        request->port > UINT16_MAX) {
        return fail(err, ERR_INVALID, "a guest may ask only for a host and a port");
    }
    Connection connection = {gate, {.address = {host, request->port}}};
    Socket *far_end = socket_pair(&connection.client, err);
    if (!far_end) {
        return false;
    }
    mux_accept(stream, far_end, S(""));
    broker->connection_count++;
    supervise(&connection, stream);
    broker->connection_count--;
    arena_free(&connection.arena);
    return true;
}
