/* Brings a database's schema up to date. */
#pragma once

#include "common/base/asset.h"
#include "common/pg/pool.h"

/*
 * Applies, in order and each in one transaction, the migrations that the database lacks. Any
 * number of processes may do this at once. Refuses a database in which a migration of the same
 * name had other content. `applied` may be NULL.
 */
bool pg_migrate(const char *url, const Assets *migrations, size_t *applied, Error *err);
