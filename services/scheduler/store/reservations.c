#include "services/scheduler/store/reservations.h"

#include "common/pg/rows.h"

static const char LOAD[] =
    "SELECT round, (SELECT string_agg(name, ' ') FROM switches), EXISTS ("
    "    SELECT FROM snapshots WHERE kind IN ('" SNAPSHOT_IMAGE "', '" SNAPSHOT_PREBUILD "')),"
    "  session_id, owner, version, driver, body"
    " FROM placement, berths";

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

bool reservations_load(PgPool *database, Arena *arena, PlacementRound *out, Error *err) {
    OWNED(PGresult) found = pg_query(database, LOAD, PG_NO_PARAMS, err);
    *out = (PlacementRound){0};
    for (int i = 0; i < PQntuples(found); i++) {
        PgRow row = {found, i};
        out->number = pg_next_int(&row);
        Slice switches = pg_next_bytes(&row);
        out->switches = i == 0 ? arena_copy(arena, switches) : out->switches;
        out->templates_exist = pg_next_bool(&row);
        ReservationRow next = {.session = row_text(&row, arena)};
        next.owner = row_text(&row, arena);
        next.version = pg_next_int(&row);
        next.driver = row_text(&row, arena);
        const Reservation *reservation =
            wire_decode(arena, &WIRE_RESERVATION, pg_next_bytes(&row), IGNORE_ERROR);
        if (reservation) {
            next.reservation = *reservation;
            *ARRAY_PUSH(arena, &out->rows) = next;
        }
    }
    return found != NULL;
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
