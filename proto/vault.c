#include "proto/vault.h"

#include "proto/repo.h"

#include <ctype.h>

static const char SELECT[] =
    "SELECT version, scope, name, sealed, updated_by, updated_at"
    " FROM vault LEFT JOIN secrets ON scope = ANY($1) ORDER BY array_position($1, scope), name";

const char *scope_of_repo(const char *repo, Arena *arena) {
    char *scope = (char *)arena_printf(arena, SCOPE_REPO "%s", repo);
    for (char *at = scope; *at && !repo_is_local(repo); at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return scope;
}

Strings scopes_of_session(const char *session, const SessionState *state, Arena *arena) {
    Strings scopes = {0};
    strings_add(arena, &scopes, arena_printf(arena, SCOPE_SESSION "%s", session));
    EACH (checkout, state->checkouts) {
        /* Else a repository could name another as a submodule, to get its secrets. */
        if (*checkout->repo && !checkout->submodule) {
            strings_add(arena, &scopes, scope_of_repo(checkout->repo, arena));
        }
    }
    strings_add(arena, &scopes, SCOPE_GLOBAL);
    return scopes;
}

static const char *context_of(const char *name, const char *scope, Arena *arena) {
    return arena_printf(arena, "secret %s of %s", name, scope);
}

Slice secret_seal(const Secret *secret, const char *scope, Keys keys, Arena *arena) {
    return seal(arena, &keys.items[0], context_of(secret->name, scope, arena),
                wire_encode_in(arena, &WIRE_SECRET, secret));
}

static void read_secret(PgRow *row, Keys keys, Arena *arena, StoredSecret *out) {
    out->scope = arena_text(arena, pg_next_bytes(row));
    const char *name = arena_text(arena, pg_next_bytes(row));
    Slice plain;
    Error err;
    const Secret *secret =
        unseal(arena, keys, context_of(name, out->scope, arena), pg_next_bytes(row), &plain, &err)
            ? wire_decode(arena, &WIRE_SECRET, plain, &err)
            : NULL;
    out->secret = secret ? *secret : (Secret){name};
    if (!secret) {
        out->fault = arena_printf(arena,
                                  "the secret %s (%s) cannot be opened: %s; add its key to "
                                  "ENCRYPTION_KEY, or set or delete the secret",
                                  name, out->scope, err.message);
    }
    out->updated_by = arena_text(arena, pg_next_bytes(row));
    out->updated_ms = pg_next_time(row);
}

bool vault_select(PgPool *database, Keys keys, Strings scopes, Arena *arena, VaultPage *out,
                  Error *err) {
    SCOPED(PgArray) wanted = {PG_TEXT};
    EACH (scope, scopes) {
        pg_array_add(&wanted, pg_text(*scope));
    }
    OWNED(PGresult) result = pg_query(database, SELECT, PG_PARAMS(pg_array(&wanted)), err);
    *out = (VaultPage){0};
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        out->version = pg_next_int(&row);
        if (!PQgetisnull(result, i, row.column)) {
            read_secret(&row, keys, arena, ARRAY_PUSH(arena, &out->secrets));
        }
    }
    return result != NULL;
}

static bool is_taken(const Keyring *keyring, const char *name) {
    EACH (secret, keyring->secrets) {
        if (text_equal(secret->name, name)) {
            return true;
        }
    }
    return false;
}

static const char *placeholder_of(const Secret *secret, const char *session, Arena *arena) {
    Digest key = sha256(slice_of(arena_printf(arena, "placeholder in %s", session)));
    Digest mac = hmac_sha256(&key, secret->salt);
    return arena_printf(arena, PLACEHOLDER_PREFIX "%.*s", PLACEHOLDER_DIGITS,
                        digest_hex(&mac, arena));
}

bool vault_keyring(PgPool *database, Keys keys, const char *session, const SessionState *state,
                   Arena *arena, Keyring *out, Error *err) {
    VaultPage page;
    if (!vault_select(database, keys, scopes_of_session(session, state, arena), arena, &page,
                      err)) {
        return false;
    }
    out->version = page.version;
    EACH (stored, page.secrets) {
        Secret secret = stored->secret;
        if (stored->fault) {
            out->fault = stored->fault;
            continue;
        }
        /* What a build leaves on its disk reaches everybody who starts from it. */
        bool withheld =
            !secret.public &&
            (state->untrusted || (state->builds && text_equal(secret.delivery, DELIVERY_ENV)));
        if (withheld || is_taken(out, secret.name)) {
            secret = (Secret){secret.name, secret.value, DELIVERY_NONE, secret.public,
                              .salt = secret.salt};
        } else if (text_equal(secret.delivery, DELIVERY_BROKER)) {
            secret.placeholder = placeholder_of(&secret, session, arena);
        }
        *ARRAY_PUSH(arena, &out->secrets) = secret;
    }
    return true;
}
