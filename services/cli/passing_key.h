/*
 * An API key that lasts for one command. Whoever has POSTGRES_URL can make keys anyway, so beside
 * a gateway, as in its container, the CLI needs no stored one.
 */
#pragma once

#include "common/pg/pool.h"
#include "services/shared/settings.h"

/* Zeroed at first. */
typedef struct {
    const char *token;
    PgPool *database;
    Arena arena;
} PassingKey;

bool passing_key_make(PassingKey *key, const Settings *settings, Error *err);
/* Revokes it, if it was made. Its row stays, since sessions and runs name it. */
void passing_key_revoke(PassingKey *key);
