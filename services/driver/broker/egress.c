#include "services/driver/broker/egress.h"

#include "common/base/log.h"
#include "common/io/file.h"
#include "services/driver/broker/swap.h"

#include <inttypes.h>

#define TERMS_MAX_BYTES (64 * MIB)
#define KNOWN_HOSTS_MAX 16
/* Few servers close an idle connection so soon. */
#define SPARE_MS SECOND_MS

static const WireField TERMS_FIELDS[] = {
    FIELD("session", EgressRules, session),
    STRUCT_FIELD("policy", EgressRules, policy, WIRE_NETWORK_POLICY),
    FIELD("sealed", EgressRules, sealed),
    FIELD("reached", EgressRules, reached),
    FIELD("refused", EgressRules, refused),
    ARRAY_FIELD("origins", EgressRules, origins, WIRE_ORIGIN),
};
const WireType WIRE_EGRESS_RULES = WIRE_TYPE(EgressRules, TERMS_FIELDS);

void reply_scrubber_release(ReplyScrubber *reply_scrubber) {
    if (reply_scrubber && --reply_scrubber->users == 0) {
        scrubber_free(reply_scrubber->scrubber);
        keyring_release(reply_scrubber->keyring);
        free(reply_scrubber);
    }
}

ReplyScrubber *egress_reply_scrubber(Egress *egress) {
    if (!egress->reply_scrubber) {
        egress->reply_scrubber = NEW(ReplyScrubber);
        *egress->reply_scrubber =
            (ReplyScrubber){keyring_share(egress->keyring), scrubber_new(), 1};
        EACH (secret, egress->keyring->secrets) {
            if (secret_is_brokered(secret)) {
                scrubber_add(egress->reply_scrubber->scrubber, secret->value, secret->placeholder);
            }
        }
    }
    egress->reply_scrubber->users++;
    return egress->reply_scrubber;
}

KnownHost *egress_known_host(Egress *egress, Address address) {
    SCOPED(Arena) arena = {0};
    const char *name = address_format(address, &arena);
    LIST_EACH (known, &egress->known_hosts, KnownHost, node) {
        if (text_equal(known->address, name)) {
            return known;
        }
    }
    if (egress->known_hosts.count >= KNOWN_HOSTS_MAX) {
        return NULL;
    }
    KnownHost *known = NEW(KnownHost);
    known->address = mem_strdup(name);
    list_append(&egress->known_hosts, &known->node);
    return known;
}

Egress *egress_new(Broker *broker, const char *sandbox_id) {
    Egress *egress = NEW(Egress);
    egress->broker = broker;
    egress->path = mem_strdup(path_join(&egress->arena, broker->folder, sandbox_id));
    egress->keyring = keyring_new();
    return egress;
}

static bool take_rules(Egress *egress, Slice encoded) {
    SCOPED(Arena) arena = {0};
    const EgressRules *rules = wire_decode(&arena, &WIRE_EGRESS_RULES, encoded, IGNORE_ERROR);
    if (rules) {
        egress->rules = *rules;
        arena_free(&egress->arena);
        arena_absorb(&egress->arena, &arena);
    }
    return rules != NULL;
}

static void take_keyring(Egress *egress, Keyring *keyring) {
    keyring_release(egress->keyring);
    reply_scrubber_release(STEAL(egress->reply_scrubber));
    egress->keyring = keyring;
}

Egress *egress_adopt(Broker *broker, const char *sandbox_id) {
    Egress *egress = egress_new(broker, sandbox_id);
    SCOPED(Buf) stored = {.limit = TERMS_MAX_BYTES};
    if (!file_read(egress->path, &stored, IGNORE_ERROR) ||
        !take_rules(egress, buf_slice(&stored))) {
        return egress;
    }
    Error err;
    Keyring *keyring = keyring_open(broker->keys, "OUTBOARD_DRIVER_KEY", egress->rules.session,
                                    egress->rules.sealed, &err);
    if (keyring) {
        take_keyring(egress, keyring);
    } else {
        log_warn("%s has no secrets until its next job: %s", sandbox_id, err.message);
    }
    return egress;
}

void egress_forget(Broker *broker, const char *sandbox_id) {
    SCOPED(Arena) arena = {0};
    path_remove(path_join(&arena, broker->folder, sandbox_id), IGNORE_ERROR);
}

void egress_free(Egress *egress) {
    REQUIRE(egress->connections.count == 0);
    take_keyring(egress, NULL);
    LIST_EACH (known, &egress->known_hosts, KnownHost, node) {
        leaf_free(&known->leaf);
        tls_ticket_free(&known->ticket);
        free(known->address);
        free(known);
    }
    decision_log_close(egress->log);
    arena_free(&egress->arena);
    free(egress->path);
    free(egress);
}

NetworkPolicy egress_policy(const Egress *egress) {
    if (text_empty(egress->rules.session)) {
        return (NetworkPolicy){NETWORK_NONE};
    }
    return network_policy_resolve(&egress->rules.policy, &egress->broker->default_policy);
}

bool egress_allows(const Egress *egress, Address address) {
    NetworkPolicy policy = egress_policy(egress);
    return network_policy_allows(&policy, address) ||
           (network_policy_is_restricted(&policy) && keyring_binds(egress->keyring, address));
}

static void close_disallowed(Egress *egress) {
    LIST_EACH (entry, &egress->connections, ConnectionEntry, node) {
        entry->revoked |= !entry->to_origin && !egress_allows(egress, entry->address);
        if (entry->revoked ||
            (entry->intercepted && !keyring_binds(egress->keyring, entry->address))) {
            fiber_cancel(entry->fiber);
        }
    }
}

/* Older rules must not be left for a successor, which is better off with none. */
static void save(Egress *egress) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Arena) arena = {0};
    OWNED(Lock) held = lock_take(&egress->saving, NO_DEADLINE, IGNORE_ERROR);
    if (!egress->unsaved) {
        return;
    }
    egress->unsaved = false;
    Error err;
    if (!file_replace(egress->path, wire_encode_in(&arena, &WIRE_EGRESS_RULES, &egress->rules),
                      0600, FILE_SURVIVES_CRASH, &err)) {
        log_failure(&err, "cannot keep a sandbox's network policy on disk");
        path_remove(egress->path, IGNORE_ERROR);
    }
}

void egress_update(Egress *egress, const Envelope *job, Keyring *keyring,
                   const NetworkPolicy *policy) {
    EgressRules rules = egress->rules;
    bool new_policy =
        policy && (text_empty(rules.session) || policy->revision > rules.policy.revision);
    bool new_keyring = keyring ? keyring->version > egress->keyring->version : rules.sealed.len > 0;
    if (new_policy) {
        rules.session = job->session;
        rules.policy = *policy;
    }
    if (new_keyring) {
        rules.sealed = keyring ? job->sealed : S("");
        take_keyring(egress, keyring ? keyring_share(keyring) : keyring_new());
    }
    if (new_policy || new_keyring) {
        SCOPED(Arena) arena = {0};
        REQUIRE(take_rules(egress, wire_encode_in(&arena, &WIRE_EGRESS_RULES, &rules)));
        egress->changes++;
        egress->unsaved = true;
        close_disallowed(egress);
    }
    save(egress);
}

void egress_set_origins(Egress *egress, Origins origins) {
    SCOPED(Arena) arena = {0};
    EgressRules rules = egress->rules;
    rules.origins = origins;
    Slice encoded = wire_encode_in(&arena, &WIRE_EGRESS_RULES, &rules);
    if (!slice_equal(encoded, wire_encode_in(&arena, &WIRE_EGRESS_RULES, &egress->rules))) {
        REQUIRE(take_rules(egress, encoded));
        egress->unsaved = true;
        save(egress);
    }
}

static void add_host(Egress *egress, Strings *list, size_t max, Address address) {
    SCOPED(Arena) arena = {0};
    Slice name = slice_of(address.host);
    const char *host = arena_printf(&arena, "%s:%" PRId64, address.host, address.port);
    /* A command may have made a name out of a secret's value. */
    if (list->count >= max || strings_have(*list, host) ||
        !slice_equal(scrub(egress->keyring->redactor, &arena, name), name)) {
        return;
    }
    strings_add(&egress->arena, list, arena_text(&egress->arena, slice_of(host)));
    egress->unsaved = true;
    save(egress);
}

void egress_add_reached(Egress *egress, Address address) {
    if (!egress->rules.policy.closed) {
        add_host(egress, &egress->rules.reached, ALLOWLIST_MAX, address);
    }
}

void egress_add_refused(Egress *egress, Address address) {
    add_host(egress, &egress->rules.refused, REFUSED_MAX, address);
}

Strings egress_reached(const Egress *egress, Arena *arena) {
    return egress->rules.policy.closed ? (Strings){0} : strings_copy(arena, egress->rules.reached);
}

Strings egress_take_refused(Egress *egress, Arena *arena) {
    Strings refused = strings_copy(arena, egress->rules.refused);
    if (refused.count) {
        egress->rules.refused.count = 0;
        /* Decoding the rules anew frees the names. */
        REQUIRE(take_rules(egress, wire_encode_in(arena, &WIRE_EGRESS_RULES, &egress->rules)));
        egress->unsaved = true;
        save(egress);
    }
    return refused;
}

bool egress_note(Egress *egress, NetworkDecision decision, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!egress->log) {
        egress->log = decision_log_open(egress->broker->reporter, egress->rules.session);
    }
    /* A command may have made a name out of a value that it was handed. */
    decision.host = scrub(egress->keyring->redactor, &arena, slice_of(decision.host)).data;
    return decision_log_note(egress->log, decision, err);
}

void connection_deny(Connection *connection, const Error *cause) {
    Address address = connection->entry.address;
    egress_note(connection->egress,
                (NetworkDecision){EVENT_DENIED, address.host, address.port, .reason = cause->code},
                IGNORE_ERROR);
}

bool connection_dial(Connection *connection, Error *err) {
    const NetRoute *route = &connection->route;
    Deadline deadline = deadline_in(DIAL_MS);
    socket_close(STEAL(connection->server));
    buf_clear(&connection->from_server);
    OWNED(Socket) server = connection->asks_proxy
                               ? url_connect(&route->proxy->parts, deadline, err)
                               : route_connect(route, &connection->from_server, deadline, err);
    if (server && connection->entry.intercepted) {
        if (route->proxy && route->proxy->parts.tls) {
            return fail(err, ERR_INVALID, "secrets cannot be brokered through an https:// proxy");
        }
        buf_clear(&connection->from_server); /* Nothing counts that came before the handshake. */
        TlsTicket *ticket = connection->known_host ? &connection->known_host->ticket : NULL;
        if (!broker_verify(connection->egress->broker, server, route->address.host, ticket,
                           deadline, err)) {
            return error_wrap(err, "%s", route->address.host);
        }
    }
    connection->server = STEAL(server);
    return connection->server != NULL;
}

void connection_offer_server(Connection *connection) {
    KnownHost *known = connection->known_host;
    if (known && !known->spare && connection->server_idle && !connection->from_server.len) {
        known->spare = &connection->server;
        cond_wait(&known->spare_taken, deadline_in(SPARE_MS), IGNORE_ERROR);
        known->spare = known->spare == &connection->server ? NULL : known->spare;
    }
}

bool connection_take_server(Connection *connection) {
    KnownHost *known = connection->known_host;
    if (!known || !known->spare) {
        return false;
    }
    Socket **spare = STEAL(known->spare);
    connection->server = STEAL(*spare);
    cond_wake_all(&known->spare_taken);
    return true;
}
