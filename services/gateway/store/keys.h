/* API keys and browsers' sign-ins, as the API shows them: never with their secrets. */
#pragma once

#include "services/gateway/store/callers.h"

#define USER_KEYS_MAX 200 /* in force at once */

typedef struct {
    const char *token;
    const char *name;
    const char *user; /* NULL for a key that is a user of its own, in `role` */
    Role role;
    Strings scopes;
    Strings repos;
    int64_t expires_ms;
} NewKey;

/* A repeat does nothing. */
bool key_insert(Db db, const Creation *creation, const NewKey *key);
json_t *key_select(Db db, const char *id);
/* Those that are neither revoked nor expired, newest first: of `user`, or for NULL of all. */
json_t *keys_select(Db db, const char *user, ListPage *page);
/* `user`, unless NULL, is whose it must be. */
bool key_revoke(Db db, const char *id, const char *user, const char *by);

typedef struct {
    const char *token;
    const char *user;
    const char *method; /* a provider's id, or "link" */
    const char *address;
    int64_t expires_ms;
} NewSignIn;

/* ERR_FORBIDDEN if the user is disabled. */
bool sign_in_insert(Db db, const NewSignIn *sign_in);
