/* API keys. They are random and long, so a plain SHA-256 is all that is stored of one. */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"

const char *api_key_generate(Arena *arena);
/* Lets `key` in, unless it is known already. */
bool api_key_register(PgPool *database, const char *key, const char *name, Error *err);
/* Sets `*id` to the key's id, or to NULL if it is unknown or revoked. */
bool api_key_find(PgPool *database, Slice key, Arena *arena, const char **id, Error *err);
/* Whether the key of that id exists, and has not been revoked. */
bool api_key_in_force(PgPool *database, const char *id, bool *out, Error *err);
