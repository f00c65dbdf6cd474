/* Keeps a session's secrets out of what people send it and read from it. */
#pragma once

#include "services/gateway/core/context.h"
#include "services/gateway/store/sessions.h"
#include "services/shared/secrets/keyring.h"

/* Says whose secrets: those of a stored session, or else of one that is yet to be made. */
typedef struct {
    const char *session;
    const SessionState *planned;
} SecretScope;

/* Returns the scope of that session or, if it is NULL or empty, of a new one on `repos`. */
SecretScope secret_scope(const char *session, Strings repos, Arena *arena);

/* These return NULL on failure. A keyring lacks any secret that the gateway has no key for. */
Keyring *redaction_keyring(Context *ctx, SecretScope scope);
/* This one also has the values that the secrets once had, for showing what was stored earlier. */
Keyring *history_keyring(Context *ctx, const char *session);
/* This one also hides a branch's name that was made from a value, since strangers will read it. */
Keyring *public_keyring(Context *ctx, const StoredSession *session);

/*
 * These redact what is about to be stored. `typed`, unless it is NULL, gets keyring_seal_typed's.
 */
bool redact_text(Context *ctx, SecretScope scope, Slice *text, Slice *typed);
bool redact_string(Context *ctx, SecretScope scope, const char **text, Slice *typed);
/* Redacts the title and the commands of a session that is about to be made. */
bool redact_new_session(Context *ctx, SessionState *state);

/* Steals `value`, and returns it redacted. It returns NULL if `keyring` is, and on failure. */
json_t *redact_json(Context *ctx, const Keyring *keyring, json_t *value);
/* Redacts each of `items` with the history's keyring of the session in the same place. */
bool redact_sessions(Context *ctx, StoredSessions sessions, json_t *items);
