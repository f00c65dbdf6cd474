#include "services/gateway/store/schedule.h"

#include "common/base/clock.h"
#include "common/base/cron.h"

const char *timezone_resolve(PgPool *database, const char *name, Arena *arena, Error *err) {
    if (slice_is_any_case(slice_of(name), "UTC")) {
        return "UTC";
    }
    /* Not the likes of CET, which Postgres would take for a fixed offset. */
    OWNED(PGresult) found = pg_query(
        database, "SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1) AND name ~ '/'",
        PG_PARAMS(pg_text(name)), err);
    if (found && PQntuples(found) == 0) {
        fail(err, ERR_INVALID, "must be UTC, or a zone's name such as Europe/Berlin");
    }
    return PQntuples(found) ? arena_text(arena, pg_next_bytes(&(PgRow){found})) : NULL;
}

/* What the clocks of one zone show when those of another show `ms`. */
static bool convert(PgPool *database, int64_t ms, const char *from, const char *to, int64_t *out,
                    Error *err) {
    OWNED(PGresult) result = pg_query(
        database, "SELECT $1 AT TIME ZONE 'UTC' AT TIME ZONE $2 AT TIME ZONE $3 AT TIME ZONE 'UTC'",
        PG_PARAMS(pg_time(ms), pg_text(from), pg_text(to)), err);
    *out = result ? pg_next_time(&(PgRow){result}) : 0;
    return result != NULL;
}

bool schedule_next(PgPool *database, const char *cron, const char *timezone, int64_t after_ms,
                   int64_t *out_ms, Error *err) {
    Cron times;
    int64_t wall_ms = 0;
    if (!cron_parse(slice_of(cron), &times, err) ||
        !convert(database, after_ms, "UTC", timezone, &wall_ms, err)) {
        return false;
    }
    int64_t next_ms = cron_next(&times, wall_ms / SECOND_MS) * SECOND_MS;
    /* One that is due every hour keeps its pace while the clocks change. */
    if (cron_is_hourly(&times) && next_ms - wall_ms <= HOUR_MS) {
        *out_ms = after_ms + next_ms - wall_ms;
        return true;
    }
    return convert(database, next_ms, timezone, "UTC", out_ms, err);
}
