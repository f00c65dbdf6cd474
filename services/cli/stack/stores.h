/* The private Postgres and Redis, on loopback with passwords. */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"
#include "services/cli/stack/supervisor.h"

/* Each starts its server under the stack's care, waits until it answers, and sets its URL. */
bool postgres_start(Stack *stack, Error *err);
bool redis_start(Stack *stack, Error *err);

/* The folder of the Postgres programs that fit the data folder's database, or NULL. */
const char *postgres_find(const char *data_dir, Arena *arena, Error *err);
const char *redis_find(Arena *arena, Error *err);

typedef struct {
    const char *name;
    /* Sets the child's arguments, and the stack's URL, for a port. */
    bool (*configure)(Stack *stack, Child *child, int64_t port, const char *password, Error *err);
    bool (*answers)(Stack *stack, Error *err);
} StoreKind;

bool store_start(Stack *stack, const StoreKind *kind, Child *child, const char *password,
                 Error *err);
const char *store_password(Stack *stack, const char *name, Error *err);

/*
 * The key "admin", which commands on a data folder use. Whoever can read the folder has the
 * database's password too, so revoking the key replaces it and locks nobody out.
 */

/* Returns the folder's key, or NULL. A key that no longer acts as an admin is replaced. */
const char *admin_key_renew(PgPool *database, const char *data_dir, Arena *arena, Error *err);
