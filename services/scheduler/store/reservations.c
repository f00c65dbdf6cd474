#include "services/scheduler/store/reservations.h"

#define UNFOLDED_MAX "64"

#define BERTH "session_id, owner, driver, version, body"
/* The shortlist leaves out what the round reads anyway. */
#define LONGEST_IDLE                                                                    \
    " idle_from_ms > $1 - $2 AND visited_ms <= $1 - $3 AND coalesce(due_ms > $1, true)" \
    " ORDER BY idle_from_ms, asked_at NULLS FIRST, session_id LIMIT $4"

/*
 * One row is about the round, and the others are berths or holdings. Each ORDER BY keeps its
 * scan on the index, where it marks the entries of dead rows for later rounds to skip.
 */
static const char LOAD[] =
    "WITH due AS (SELECT " BERTH " FROM berths WHERE due_ms <= $1 ORDER BY due_ms),"
    " seen AS (TABLE due"
    "  UNION (SELECT " BERTH " FROM berths WHERE idle_from_ms <= $1 - $2 ORDER BY idle_from_ms)"
    "  UNION SELECT b.* FROM switches, LATERAL (SELECT " BERTH " FROM berths"
    "    WHERE driver = name AND idle_from_ms IS NOT NULL ORDER BY idle_from_ms) b"
    "  UNION SELECT b.* FROM unnest($5) name, LATERAL (SELECT " BERTH " FROM berths"
    "    WHERE driver = name AND" LONGEST_IDLE ") b"
    "  UNION SELECT b.* FROM unnest($6) name, LATERAL (SELECT " BERTH " FROM berths"
    "    WHERE owner = name AND array_position($7, driver) > 0 AND" LONGEST_IDLE ") b),"
    " waiting AS (SELECT DISTINCT unnest(ARRAY[owner, '']) AS owner FROM due WHERE driver IS NULL)"
    " SELECT EXISTS ("
    "    SELECT FROM snapshots WHERE kind IN ('" SNAPSHOT_IMAGE "', '" SNAPSHOT_PREBUILD "')),"
    "  EXISTS (SELECT FROM (SELECT FROM berth_counts WHERE NOT folded ORDER BY owner, driver"
    "    OFFSET " UNFOLDED_MAX ") c),"
    "  NULL::text, NULL::text, (SELECT string_agg(name, ' ') FROM switches), round, NULL::bytea"
    "  FROM placement"
    " UNION ALL SELECT NULL, NULL, * FROM seen"
    " UNION ALL SELECT NULL, NULL, NULL, owner, c.*, NULL FROM waiting w, LATERAL ("
    "  SELECT driver, sum(count)::bigint FROM berth_counts WHERE owner = w.owner GROUP BY driver) "
    "c";

/* Whichever rows it gets, the sums stay the same. So it skips those that another placer has. */
static const char FOLD[] =
    "WITH gone AS (DELETE FROM berth_counts WHERE ctid = ANY(ARRAY("
    "    SELECT c.ctid FROM (SELECT DISTINCT owner, driver FROM berth_counts WHERE NOT folded) n"
    "    JOIN berth_counts c USING (owner, driver) FOR UPDATE OF c SKIP LOCKED)) RETURNING *)"
    " INSERT INTO berth_counts SELECT owner, driver, sum(count), true FROM gone"
    " GROUP BY owner, driver HAVING sum(count) <> 0";

/* A row that the engine is writing is left for the next round, so neither waits for the other. */
static const char GRANT[] =
    "WITH turn AS (UPDATE placement SET round = round + 1 WHERE round = $1 RETURNING 1),"
    " free AS (SELECT session_id, n.driver, place FROM berths b"
    "   JOIN unnest($2, $3, $4) WITH ORDINALITY AS n (session_id, asked_at, driver, place)"
    "   USING (session_id, asked_at)"
    "   WHERE b.driver IS NULL AND EXISTS (SELECT FROM turn) FOR UPDATE OF b SKIP LOCKED),"
    " granted AS (UPDATE berths b SET driver = free.driver FROM free"
    "   WHERE b.session_id = free.session_id RETURNING place)"
    " SELECT place FROM granted ORDER BY place";

bool reservations_load(Db db, const RoundScope *scope, PlacementRound *out) {
    Arena *arena = db.arena;
    const Shortlist *shortlist = &scope->shortlist;
    OWNED(PGresult) found =
        sql_query(db, LOAD,
                  PG_PARAMS(pg_int(scope->now_ms), pg_int(scope->idle_ms), pg_int(scope->in_use_ms),
                            pg_int(shortlist->depth), pg_texts(shortlist->drivers, arena),
                            pg_texts(shortlist->owners, arena), pg_texts(shortlist->among, arena)));
    *out = (PlacementRound){0};
    ROW_EACH (row, found) {
        bool is_round = !PQgetisnull(found, row.row, 0);
        out->templates_exist |= pg_next_bool(&row);
        out->wants_folding |= pg_next_bool(&row);
        const char *session = row_text(&row, arena);
        const char *owner = row_text(&row, arena);
        const char *name = row_text(&row, arena);
        int64_t number = pg_next_int(&row);
        if (is_round) {
            out->switches = strings_split(arena, slice_of(name), ' ');
            out->number = number;
        } else if (!*session) {
            *ARRAY_PUSH(arena, &out->holdings) = (Holding){owner, name, number};
        } else {
            const Reservation *reservation =
                wire_decode(arena, &WIRE_RESERVATION, pg_next_bytes(&row), IGNORE_ERROR);
            if (reservation) {
                *ARRAY_PUSH(arena, &out->rows) =
                    (ReservationRow){session, owner, number, name, *reservation};
            }
        }
    }
    return found != NULL;
}

bool holdings_fold(Db db) {
    return sql_run(db, FOLD, PG_NO_PARAMS);
}

bool reservations_grant(PgPool *database, int64_t round, ReservationRows *rows, Error *err) {
    SCOPED(PgArray) sessions = {PG_TEXT};
    SCOPED(PgArray) asked = {PG_TIME};
    SCOPED(PgArray) drivers = {PG_TEXT};
    EACH (row, *rows) {
        pg_array_add(&sessions, pg_text(row->session));
        pg_array_add(&asked, pg_time(row->reservation.asked_ms));
        pg_array_add(&drivers, pg_text(row->driver));
    }
    OWNED(PGresult) granted = pg_query(
        database, GRANT,
        PG_PARAMS(pg_int(round), pg_array(&sessions), pg_array(&asked), pg_array(&drivers)), err);
    rows->count = 0;
    for (int i = 0; i < PQntuples(granted); i++) {
        rows->items[rows->count++] = rows->items[pg_next_int(&(PgRow){granted, i}) - 1];
    }
    return granted != NULL;
}
