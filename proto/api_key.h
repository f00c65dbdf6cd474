/* API keys. They are random and long, so a plain SHA-256 is all that is stored of one. */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"

const char *api_key_generate(Arena *arena);
/* Lets `key` in as an admin of its own, unless it is known already. */
bool api_key_register(PgPool *database, const char *key, const char *name, Error *err);
