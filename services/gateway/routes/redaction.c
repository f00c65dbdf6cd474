#include "services/gateway/routes/redaction.h"

#include "proto/vault.h"

Keyring *session_keyring(const Gateway *gateway, const char *session, Error *err) {
    OWNED(Keyring) keyring = keyring_new();
    Arena *arena = &keyring->arena;
    OWNED(PGresult) found =
        pg_query(gateway->database,
                 "SELECT state FROM sessions WHERE id = $1 AND EXISTS (SELECT FROM secrets)",
                 PG_PARAMS(pg_text(session)), err);
    if (PQntuples(found) == 0) {
        return found ? STEAL(keyring) : NULL;
    }
    const SessionState *state =
        wire_decode(arena, &WIRE_SESSION_STATE, pg_next_bytes(&(PgRow){found}), err);
    if (!state ||
        !vault_keyring(gateway->database, gateway->keys, session, state, arena, keyring, err)) {
        return NULL;
    }
    keyring_finish(keyring);
    return STEAL(keyring);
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
