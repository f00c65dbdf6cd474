/*
 * Secrets at rest, as the gateway and the scheduler read them. Each is sealed under ENCRYPTION_KEY
 * together with its rules, and opens only under its own scope and name.
 */
#pragma once

#include "common/pg/pool.h"
#include "proto/session/state.h"
#include "services/shared/secrets/keyring.h"

#define SCOPE_GLOBAL "global"
#define SCOPE_REPO "repo:"
#define SCOPE_SESSION "session:"
/* The context of a row's `sealed`, in SQL. */
#define SECRET_CONTEXT_SQL "'secret ' || name || ' of ' || scope"
#define RETIRED_CONTEXT_SQL "'retired secret ' || id || ' of ' || scope"

typedef struct {
    const char *scope;
    Secret secret;     /* If there is a fault, only its name is set. */
    const char *fault; /* It is NULL unless the secret could not be opened. */
    const char *updated_by;
    int64_t updated_ms;
} StoredSecret;

typedef struct {
    int64_t version;
    bool has_retired;
    /* They are in the order of the scopes asked for, and then by name. */
    ARRAY(StoredSecret) secrets;
} VaultPage;

/* A forge takes a repository's name in any letter case. */
const char *scope_of_repo(const char *repo, Arena *arena);
/* The narrowest first. */
Strings scopes_of_session(const char *session, const SessionState *state, Arena *arena);

Slice secret_seal(const Secret *secret, const char *scope, Keys keys, Arena *arena);
bool vault_select(PgPool *database, Keys keys, Strings scopes, Arena *arena, VaultPage *out,
                  Error *err);
/* Fills in the stored fields of `out`, in `arena`. */
bool vault_keyring(PgPool *database, Keys keys, const char *session, const SessionState *state,
                   Arena *arena, Keyring *out, Error *err);

/* A value that a secret no longer has is sealed under an id of its own. */
Slice secret_seal_retired(const Secret *secret, const char *id, const char *scope, Keys keys,
                          Arena *arena);
/*
 * vault_keyring has only the keys among those values that were retired lately, which may still be
 * in a sandbox. This adds all that are kept, for redacting what was stored at any time.
 */
bool vault_add_retired(PgPool *database, Keys keys, const char *session, const SessionState *state,
                       Arena *arena, Keyring *keyring, Error *err);
