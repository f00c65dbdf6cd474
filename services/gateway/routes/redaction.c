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

/* One that was inherited is redacted already, and keeps its `typed`. */
static void redact_command(const Keyring *keyring, const char *preamble, const char **command,
                           Slice *typed, Arena *arena) {
    if (!typed->len && scrub_find(keyring->redactor, slice_of(*command))) {
        Slice line = slice_of(arena_printf(arena, "%s%s", preamble, *command));
        *typed = keyring_seal_typed(keyring, line, arena);
        *command = scrub(keyring->redactor, arena, slice_of(*command)).data;
    }
}

bool call_redact_session(Call *call, SessionState *state, const char **title) {
    Check *check = &state->check;
    OutsideAgent *agent = &state->outside;
    if (text_empty(*title) && text_empty(check->command) && text_empty(agent->command)) {
        return true;
    }
    OWNED(Keyring) keyring = state_keyring(call->gateway, "", state, &call->err);
    if (!keyring) {
        return false;
    }
    *title = scrub(keyring->redactor, call->arena, slice_of(*title)).data;
    redact_command(keyring, "", &check->command, &check->typed, call->arena);
    redact_command(keyring, OUTSIDE_PREAMBLE, &agent->command, &agent->typed, call->arena);
    return true;
}
