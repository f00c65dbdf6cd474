#include "services/driver/broker/gate.h"

#include "common/base/log.h"
#include "common/io/file.h"
#include "services/driver/broker/swap.h"

#include <inttypes.h>

#define TERMS_MAX_BYTES (64 * MIB)

static const WireField TERMS_FIELDS[] = {
    FIELD("session", GateTerms, session),
    STRUCT_FIELD("policy", GateTerms, policy, WIRE_NETWORK_POLICY),
    FIELD("sealed", GateTerms, sealed),
    FIELD("reached", GateTerms, reached),
    FIELD("refused", GateTerms, refused),
};
const WireType WIRE_GATE_TERMS = WIRE_TYPE(GateTerms, TERMS_FIELDS);

void cipher_release(Cipher *cipher) {
    if (cipher && --cipher->users == 0) {
        scrubber_free(cipher->scrubber);
        keyring_release(cipher->keyring);
        free(cipher);
    }
}

Cipher *gate_cipher(Gate *gate) {
    if (!gate->cipher) {
        gate->cipher = NEW(Cipher);
        *gate->cipher = (Cipher){keyring_share(gate->keyring), scrubber_new(), 1};
        EACH (secret, gate->keyring->secrets) {
            if (secret_is_brokered(secret)) {
                scrubber_add(gate->cipher->scrubber, secret->value, secret->placeholder);
            }
        }
    }
    gate->cipher->users++;
    return gate->cipher;
}

Gate *gate_new(Broker *broker, const char *sandbox_id) {
    Gate *gate = NEW(Gate);
    gate->broker = broker;
    gate->path = mem_strdup(path_join(&gate->arena, broker->folder, sandbox_id));
    gate->keyring = keyring_new();
    return gate;
}

static bool take_terms(Gate *gate, Slice encoded) {
    SCOPED(Arena) arena = {0};
    const GateTerms *terms = wire_decode(&arena, &WIRE_GATE_TERMS, encoded, IGNORE_ERROR);
    if (terms) {
        gate->terms = *terms;
        arena_free(&gate->arena);
        arena_absorb(&gate->arena, &arena);
    }
    return terms != NULL;
}

static void take_keyring(Gate *gate, Keyring *keyring) {
    keyring_release(gate->keyring);
    cipher_release(STEAL(gate->cipher));
    gate->keyring = keyring;
}

Gate *gate_adopt(Broker *broker, const char *sandbox_id) {
    Gate *gate = gate_new(broker, sandbox_id);
    SCOPED(Buf) stored = {.limit = TERMS_MAX_BYTES};
    if (!file_read(gate->path, &stored, IGNORE_ERROR) || !take_terms(gate, buf_slice(&stored))) {
        return gate;
    }
    Error err;
    Keyring *keyring = keyring_open(broker->keys, "OUTBOARD_DRIVER_KEY", gate->terms.session,
                                    gate->terms.sealed, &err);
    if (keyring) {
        take_keyring(gate, keyring);
    } else {
        log_warn("%s has no secrets until its next job: %s", sandbox_id, err.message);
    }
    return gate;
}

void gate_forget(Broker *broker, const char *sandbox_id) {
    SCOPED(Arena) arena = {0};
    path_remove(path_join(&arena, broker->folder, sandbox_id), IGNORE_ERROR);
}

void gate_free(Gate *gate) {
    REQUIRE(gate->passages.count == 0);
    take_keyring(gate, NULL);
    logbook_close(gate->logbook);
    arena_free(&gate->arena);
    free(gate->path);
    free(gate);
}

NetworkPolicy gate_policy(const Gate *gate) {
    if (text_empty(gate->terms.session)) {
        return (NetworkPolicy){NETWORK_NONE};
    }
    return network_policy_resolve(&gate->terms.policy, &gate->broker->default_policy);
}

bool gate_allows(const Gate *gate, Address address) {
    NetworkPolicy policy = gate_policy(gate);
    return network_policy_allows(&policy, address) ||
           (network_policy_is_restricted(&policy) && keyring_binds(gate->keyring, address));
}

static void close_disallowed(Gate *gate) {
    LIST_EACH (passage, &gate->passages, Passage, node) {
        passage->banned |= !gate_allows(gate, passage->address);
        if (passage->banned ||
            (passage->intercepted && !keyring_binds(gate->keyring, passage->address))) {
            fiber_cancel(passage->fiber);
        }
    }
}

/* Older terms must not be left for a successor, which is better off with none. */
static void save(Gate *gate) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Arena) arena = {0};
    OWNED(Lock) held = lock_take(&gate->saving, NO_DEADLINE, IGNORE_ERROR);
    if (!gate->unsaved) {
        return;
    }
    gate->unsaved = false;
    Error err;
    if (!file_replace(gate->path, wire_encode_in(&arena, &WIRE_GATE_TERMS, &gate->terms), 0600,
                      FILE_SURVIVES_CRASH, &err)) {
        log_failure(&err, "cannot keep a sandbox's network policy on disk");
        path_remove(gate->path, IGNORE_ERROR);
    }
}

void gate_update(Gate *gate, const Envelope *job, Keyring *keyring, const NetworkPolicy *policy) {
    GateTerms terms = gate->terms;
    bool new_policy =
        policy && (text_empty(terms.session) || policy->revision > terms.policy.revision);
    bool new_keyring = keyring ? keyring->version > gate->keyring->version : terms.sealed.len > 0;
    if (new_policy) {
        terms.session = job->session;
        terms.policy = *policy;
    }
    if (new_keyring) {
        terms.sealed = keyring ? job->sealed : S("");
        take_keyring(gate, keyring ? keyring_share(keyring) : keyring_new());
    }
    if (new_policy || new_keyring) {
        SCOPED(Arena) arena = {0};
        REQUIRE(take_terms(gate, wire_encode_in(&arena, &WIRE_GATE_TERMS, &terms)));
        gate->changes++;
        gate->unsaved = true;
        close_disallowed(gate);
    }
    save(gate);
}

static void add_host(Gate *gate, Strings *list, size_t max, Address address) {
    SCOPED(Arena) arena = {0};
    Slice name = slice_of(address.host);
    const char *host = arena_printf(&arena, "%s:%" PRId64, address.host, address.port);
    /* A command may have made a name out of a secret's value. */
    if (list->count >= max || strings_have(*list, host) ||
        !slice_equal(scrub(gate->keyring->redactor, &arena, name), name)) {
        return;
    }
    strings_add(&gate->arena, list, arena_text(&gate->arena, slice_of(host)));
    gate->unsaved = true;
    save(gate);
}

void gate_add_reached(Gate *gate, Address address) {
    if (!gate->terms.policy.closed) {
        add_host(gate, &gate->terms.reached, ALLOWLIST_MAX, address);
    }
}

void gate_add_refused(Gate *gate, Address address) {
    add_host(gate, &gate->terms.refused, REFUSED_MAX, address);
}

static Strings copy_of(Strings hosts, Arena *arena) {
    Strings copy = {0};
    EACH (host, hosts) {
        strings_add(arena, &copy, arena_text(arena, slice_of(*host)));
    }
    return copy;
}

Strings gate_reached(const Gate *gate, Arena *arena) {
    return gate->terms.policy.closed ? (Strings){0} : copy_of(gate->terms.reached, arena);
}

Strings gate_take_refused(Gate *gate, Arena *arena) {
    Strings refused = copy_of(gate->terms.refused, arena);
    if (refused.count) {
        gate->terms.refused.count = 0;
        /* Decoding the terms anew frees the names. */
        REQUIRE(take_terms(gate, wire_encode_in(arena, &WIRE_GATE_TERMS, &gate->terms)));
        gate->unsaved = true;
        save(gate);
    }
    return refused;
}

bool gate_note(Gate *gate, Decision decision, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!gate->logbook) {
        gate->logbook = logbook_open(gate->broker->reporter, gate->terms.session);
    }
    /* A command may have made a name out of a value that it was handed. */
    decision.host = scrub(gate->keyring->redactor, &arena, slice_of(decision.host)).data;
    return logbook_note(gate->logbook, decision, err);
}
