#include "services/scheduler/placement/discard.h"

#include "common/base/log.h"
#include "common/queue/queue.h"
#include "proto/messages/inventory.h"
#include "services/shared/operator.h"

#define EVERY_MS MINUTE_MS
#define AT_ONCE 500

/* One that is referred to again comes back when that row goes. The rest stay until confirmed. */
static const char TAKE_DUE[] =
    "WITH due AS ("
    "  SELECT provider, reference, EXISTS (SELECT FROM snapshots n WHERE n.provider <> 'local'"
    "    AND (n.provider, n.reference) = (d.provider, d.reference)) AS needed"
    "  FROM dropped_snapshots d WHERE due_at <= now() AND provider = ANY ($1)"
    "  ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED"
    "), spared AS ("
    "  DELETE FROM dropped_snapshots d USING due"
    "  WHERE (d.provider, d.reference) = (due.provider, due.reference) AND needed"
    ") UPDATE dropped_snapshots d SET due_at = now() + interval '10 minutes' FROM due"
    "  WHERE (d.provider, d.reference) = (due.provider, due.reference) AND NOT needed"
    "  RETURNING d.provider, d.reference";

static bool order_discards(const EngineSpec *spec, Error *err) {
    OWNED(json_t) roster = roster_read(spec->queue, err);
    OWNED(json_t) drivers = json_object(); /* one for each provider */
    SCOPED(PgArray) providers = {PG_TEXT};
    const char *name = NULL;
    json_t *about = NULL;
    json_object_foreach (roster, name, about) {
        const char *provider = json_text_at(about, "provider");
        if (text_equal(json_text_at(about, "role"), DRIVER_ROLE)) {
            json_object_set_new(drivers, provider, json_string(name));
            pg_array_add(&providers, pg_text(provider));
        }
    }
    OWNED(PGresult) rows = roster ? pg_query(spec->database, TAKE_DUE,
                                             PG_PARAMS(pg_array(&providers), pg_int(AT_ONCE)), err)
                                  : NULL;
    for (int i = 0; i < PQntuples(rows); i++) {
        SCOPED(Arena) arena = {0};
        PgRow row = {rows, i};
        Discard discard = {.provider = pg_next_text(&row)};
        discard.reference = pg_next_text(&row);
        const char *driver = json_string_value(json_object_get(drivers, discard.provider));
        queue_post(
            spec->queue, arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", driver),
            &(Envelope){SIGNAL_DISCARD, .body = wire_encode_in(&arena, &WIRE_DISCARD, &discard)});
    }
    return rows != NULL;
}

void keep_discarding(void *spec) {
    do {
        Error err;
        if (!order_discards(spec, &err)) {
            log_failure(&err, "cannot look for snapshots to delete");
        }
    } while (fiber_sleep(EVERY_MS, IGNORE_ERROR));
}

bool discard_confirm(const EngineSpec *spec, Slice body, Error *err) {
    SCOPED(Arena) arena = {0};
    const Discard *done = wire_decode(&arena, &WIRE_DISCARD, body, err);
    OWNED(PGresult) gone =
        done ? pg_query(spec->database,
                        "DELETE FROM dropped_snapshots WHERE provider = $1 AND reference = $2",
                        PG_PARAMS(pg_text(done->provider), pg_text(done->reference)), err)
             : NULL;
    return gone != NULL;
}
