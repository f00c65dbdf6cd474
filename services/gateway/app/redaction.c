#include "services/gateway/app/redaction.h"

#include "common/base/map.h"
#include "common/crypto/scrub.h"
#include "services/shared/repo.h"
#include "services/shared/secrets/vault.h"

#include <ctype.h>

/* A branch's name has only the start of a long value. */
#define SLUG_MATCH_BYTES 10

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

/* Leaves `*out` NULL if there has never been a secret. */
static bool select_state(const Gateway *gateway, const char *session, Arena *arena,
                         const SessionState **out, Error *err) {
    OWNED(PGresult) found =
        pg_query(gateway->database,
                 "SELECT state FROM sessions WHERE id = $1 AND (SELECT version > 0 FROM vault)",
                 PG_PARAMS(pg_text(session)), err);
    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    *out = session_decode(arena, pg_next_bytes(&(PgRow){found}), err);
    return *out != NULL;
}

Keyring *session_keyring(const Gateway *gateway, const char *session, Error *err) {
    SCOPED(Arena) arena = {0};
    const SessionState *state = NULL;
    if (!select_state(gateway, session, &arena, &state, err)) {
        return NULL;
    }
    return state ? state_keyring(gateway, session, state, err) : keyring_new();
}

static void add_letters_and_digits(Buf *out, Slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (isalnum((unsigned char)text.data[i])) {
            buf_add_byte(out, (char)tolower((unsigned char)text.data[i]));
        }
    }
}

/* A name keeps only a value's letters and digits, in lower case, so no form of the value matches.
 */
void keyring_redact_branch(Keyring *keyring, const char *branch) {
    SCOPED(Buf) name = {0};
    add_letters_and_digits(&name, slice_of(branch));
    EACH (secret, keyring->secrets) {
        SCOPED(Buf) value = {0};
        add_letters_and_digits(&value, secret->value);
        Slice start = slice_head(buf_slice(&value), SLUG_MATCH_BYTES);
        if (!secret->public && start.len >= SCRUB_MIN_BYTES &&
            slice_contains(buf_slice(&name), start)) {
            scrubber_add(
                keyring->redactor, slice_of(branch),
                arena_printf(&keyring->arena, AGENT_BRANCH_PREFIX MARK_HEAD "%s]", secret->name));
            return;
        }
    }
}

Keyring *history_keyring(const Gateway *gateway, const char *session, Error *err) {
    OWNED(Keyring) keyring = keyring_new();
    Arena *arena = &keyring->arena;
    const SessionState *state = NULL;
    if (!select_state(gateway, session, arena, &state, err)) {
        return NULL;
    }
    if (state) {
        if (!vault_keyring(gateway->database, gateway->keys, session, state, arena, keyring, err) ||
            !vault_add_retired(gateway->database, gateway->keys, session, state, arena, keyring,
                               err)) {
            return NULL;
        }
        keyring_finish(keyring);
    }
    return STEAL(keyring);
}

static json_t *redacted(const Keyring *keyring, json_t *value, Call *call) {
    if (!keyring->redactor) {
        return json_incref(value);
    }
    Slice clean = scrub_json(keyring->redactor, call->arena, json_dump_in(call->arena, value));
    return json_parse(clean, &call->err);
}

bool respond_redacted(Call *call, const char *session, json_t *body) {
    OWNED(json_t) stolen = body;
    OWNED(Keyring) keyring = history_keyring(call->gateway, session, &call->err);
    json_t *clean = keyring ? redacted(keyring, stolen, call) : NULL;
    if (clean) {
        http_respond_json(call->http, 200, clean);
    }
    return clean != NULL;
}

/* Those of the sessions' scopes in which there has ever been a secret, as keys of `out`. */
static bool select_scopes_in_use(Call *call, StoredSessions sessions, Map *out) {
    SCOPED(PgArray) wanted = {PG_TEXT};
    EACH (session, sessions) {
        Strings scopes = scopes_of_session(session->id, session->state, call->arena);
        EACH (scope, scopes) {
            pg_array_add(&wanted, pg_text(*scope));
        }
    }
    OWNED(PGresult) rows =
        pg_query(call->gateway->database,
                 "SELECT scope FROM secrets WHERE scope = ANY($1)"
                 " UNION SELECT scope FROM retired_secrets WHERE scope = ANY($1)",
                 PG_PARAMS(pg_array(&wanted)), &call->err);
    for (int i = 0; i < PQntuples(rows); i++) {
        map_put(out, pg_next_text(&(PgRow){rows, i}), out);
    }
    return rows != NULL;
}

static const char *scopes_key(const StoredSession *session, const Map *in_use, Arena *arena) {
    SCOPED(Buf) key = {0};
    Strings scopes = scopes_of_session(session->id, session->state, arena);
    EACH (scope, scopes) {
        if (map_get(in_use, *scope)) {
            buf_printf(&key, "%s\n", *scope);
        }
    }
    return arena_text(arena, buf_slice(&key));
}

bool redact_sessions(Call *call, StoredSessions sessions, json_t *items) {
    SCOPED(Map) in_use = {0};
    if (!select_scopes_in_use(call, sessions, &in_use)) {
        return false;
    }
    Strings keys = {0};
    EACH (session, sessions) {
        strings_add(call->arena, &keys, scopes_key(session, &in_use, call->arena));
    }
    /* Sessions that have the same secrets share a keyring, and their keys are then cleared. */
    for (size_t first = 0; first < keys.count; first++) {
        const char *key = keys.items[first];
        /* A damaged session is listed without the state that a keyring needs. */
        if (!*key || sessions.items[first].damaged) {
            continue;
        }
        OWNED(Keyring) keyring =
            history_keyring(call->gateway, sessions.items[first].id, &call->err);
        if (!keyring) {
            return false;
        }
        for (size_t i = first; i < keys.count; i++) {
            if (!text_equal(keys.items[i], key)) {
                continue;
            }
            keys.items[i] = "";
            if (json_array_set_new(items, i, redacted(keyring, json_array_get(items, i), call))) {
                return false;
            }
        }
    }
    return true;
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
