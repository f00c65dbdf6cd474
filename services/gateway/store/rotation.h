/* Moves all that is sealed in Postgres under the first of ENCRYPTION_KEY's keys. */
#pragma once

#include "common/crypto/seal.h"
#include "common/pg/pool.h"

typedef struct {
    int64_t resealed;
    int64_t unreadable; /* sealed with none of the keys, and left as they are */
} Rotation;

/* Safe beside any other work, and to stop halfway. */
bool rotate_keys(PgPool *database, Keys keys, const char *user, Rotation *out, Error *err);
