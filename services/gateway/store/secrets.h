/* Writing the vault. Each change is audited, and reaches the sandboxes that are running. */
#pragma once

#include "common/queue/queue.h"
#include "services/shared/secrets/vault.h"

typedef struct {
    PgPool *database;
    Queue *queue;
    Keys keys;
    const char *scope;
    const char *user;
} VaultChange;

typedef ARRAY(Secret) Secrets;

/* Keeps their values, to be redacted once they have been replaced or deleted. */
bool secrets_retire(const VaultChange *change, Secrets secrets, Error *err);
/* All or none. */
bool secrets_put(const VaultChange *change, Secrets secrets, Error *err);
bool secret_delete(const VaultChange *change, const char *name, Error *err);
/* The scopes that have any, apart from sessions'. */
bool secret_scopes_select(PgPool *database, Arena *arena, Strings *out, Error *err);
