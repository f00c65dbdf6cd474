/*
 * The key "admin", which commands on a data folder use. Whoever can read the folder has the
 * database's password too, so revoking the key replaces it and locks nobody out.
 */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"

/* Returns the folder's key, after replacing it if it no longer acts as an admin. NULL on failure.
 */
const char *admin_key_renew(PgPool *database, const char *data_dir, Arena *arena, Error *err);
