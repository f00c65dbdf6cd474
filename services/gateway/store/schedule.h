/* A cron schedule in a time zone. The zones are Postgres's, so every gateway agrees on them. */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"

/* Takes a name in any letter case, and returns it as it is written. NULL on failure. */
const char *timezone_resolve(PgPool *database, const char *name, Arena *arena, Error *err);

/* When it is next due after `after_ms`. */
bool schedule_next(PgPool *database, const char *cron, const char *timezone, int64_t after_ms,
                   int64_t *out_ms, Error *err);
