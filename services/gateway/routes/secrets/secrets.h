/* What the routes that write secrets share. */
#pragma once

#include "services/gateway/routes/secrets/rules.h"
#include "services/gateway/store/secrets.h"

/* A session's secrets travel with each of its jobs, and share its commands' room for arguments. */
#define SCOPE_SECRETS_MAX 200

typedef struct {
    VaultChange change;
    VaultPage before; /* What the scope holds. */
} SecretWrite;

/* Reads the body's `scope`, and checks that the caller may write there. */
bool secret_write_begin(Call *call, SecretWrite *out);
/* The one that a write of that name would replace, if there is one and it can be opened. */
const Secret *secret_write_old(const SecretWrite *write, const char *name);
/* As the API shows one that is being written, with what it replaces. */
json_t *secret_write_json(const SecretWrite *write, const Secret *secret);
/* Whether the scope has room for them. */
bool secret_write_check(Call *call, const SecretWrite *write, Secrets secrets);
bool secret_write_commit(Call *call, const SecretWrite *write, Secrets secrets);

Secret secret_with_value(Secret rules, const char *name, const char *value, Arena *arena);
