/* Changing the secrets of one scope. */
#pragma once

#include "services/gateway/core/context.h"
#include "services/gateway/store/secrets.h"
#include "services/shared/secrets/vault.h"

#define SECRET_MAX_BYTES (32 * KIB)
/* A session's secrets travel with each of its jobs, and share its commands' room for arguments. */
#define SCOPE_SECRETS_MAX 200

/* Fails unless the gateway has a key to seal things with. */
bool secrets_check_keys(Context *ctx);
/* Resolves what was typed as a scope, and checks that the caller may use it. */
bool secret_scope_admit(Context *ctx, Slice typed, const char **out);

typedef struct {
    VaultChange change;
    VaultPage before; /* This is what the scope held when it was opened. */
} SecretWrite;

bool secret_write_open(Context *ctx, Slice scope, SecretWrite *out);
/* Returns the secret that a write of that name would replace, or NULL. */
const StoredSecret *secret_write_find(const SecretWrite *write, const char *name);
/* This one also returns NULL if that secret cannot be opened. */
const Secret *secret_write_old(const SecretWrite *write, const char *name);
/* Checks that the scope has room for them, and stores them all unless this is a `dry_run`. */
bool secret_write_commit(Context *ctx, const SecretWrite *write, Secrets secrets, bool dry_run);
bool secret_write_delete(Context *ctx, const SecretWrite *write, const char *name);

Secret secret_with_value(Secret rules, const char *name, const char *value, Arena *arena);
bool secret_check_name(const char *name, Error *err);
/* Checks that a secret with these rules can have its value. */
bool secret_check_value(const Secret *secret, Error *err);

/* A .env file mixes credentials with mere settings, and may name what is there already. */
typedef struct {
    Secret rules;
    bool sorts;         /* Nobody has said whether all are secrets, or all are settings. */
    bool replace_rules; /* The rules hold for the names that are already there, too. */
    Strings secrets;    /* The user has chosen the kind of the names in these two lists. */
    Strings settings;
} SecretImport;

/* Works out what one of the file's entries becomes. */
Secret secret_import_entry(const SecretWrite *write, const SecretImport *import, const char *name,
                           const char *value, Arena *arena);
