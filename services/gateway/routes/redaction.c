#include "services/gateway/routes/redaction.h"

#include "proto/vault.h"

Keyring *state_keyring(const Gateway *gateway, const char *session, const SessionState *state,
                       Error *err) {
    OWNED(Keyring) keyring = keyring_new();
    if (!vault_keyring(gateway->database, gateway->keys, session, state, &keyring->arena, keyring,
                       err)) {
        return NULL;
    }
    keyring_finish(keyring);
    return STEAL(keyring);
}

Keyring *session_keyring(const Gateway *gateway, const char *session, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) found =
        pg_query(gateway->database,
                 "SELECT state FROM sessions WHERE id = $1 AND EXISTS (SELECT FROM secrets)",
                 PG_PARAMS(pg_text(session)), err);
    if (PQntuples(found) == 0) {
        return found ? keyring_new() : NULL;
    }
    const SessionState *state =
        wire_decode(&arena, &WIRE_SESSION_STATE, pg_next_bytes(&(PgRow){found}), err);
    return state ? state_keyring(gateway, session, state, err) : NULL;
}

bool call_redact(Call *call, const char *session, Slice *text, Slice *typed) {
    OWNED(Keyring) keyring = session_keyring(call->gateway, session, &call->err);
    if (!keyring) {
        return false;
    }
    if (typed) {
        *typed = keyring_seal_typed(keyring, *text, call->arena);
    }
    *text = scrub(keyring->redactor, call->arena, *text);
    return true;
}
