#include "services/gateway/store/deliveries.h"

#include "services/gateway/store/threads.h"

/* A review's summary and its line comments come as webhooks of their own, moments apart. */
#define BATCH_WAIT_MS (2 * SECOND_MS)
#define BATCH_PARTS_MAX 200

bool delivery_insert(PgPool *database, Slice occasion, const char *delivery, const Trigger *trigger,
                     bool *fresh, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *id = id_make(&arena, "dlv", sha256(occasion));
    OWNED(PGresult) made = pg_query(
        database,
        "INSERT INTO forge_deliveries (id, delivery, repo, number, body, batch, due_at)"
        " VALUES ($1, nullif($2, ''), $3, $4, $5, $6, now() + $7 * interval '1 ms')"
        " ON CONFLICT DO NOTHING RETURNING 1",
        PG_PARAMS(pg_text(id), pg_text(delivery), pg_text(thread_key(trigger->repo, &arena)),
                  pg_int(trigger->number), pg_bytes(wire_encode_in(&arena, &WIRE_TRIGGER, trigger)),
                  pg_text(trigger->batch), pg_int(trigger->batch ? BATCH_WAIT_MS : 0)),
        err);
    *fresh = PQntuples(made) > 0;
    return made != NULL;
}

/* The first claim settles what is in the batch, so that every attempt has the same text. */
static const char CLAIM[] =
    "WITH first AS ("
    "  SELECT id, repo, number, batch, leader FROM forge_deliveries d"
    "  WHERE outcome IS NULL AND due_at <= now() AND NOT EXISTS ("
    "    SELECT FROM forge_deliveries WHERE outcome IS NULL AND repo = d.repo"
    "      AND number = d.number AND position < d.position)"
    "  ORDER BY position LIMIT 1 FOR UPDATE SKIP LOCKED"
    "), parts AS ("
    "  SELECT d.id FROM forge_deliveries d JOIN first f USING (repo, number)"
    "  WHERE d.outcome IS NULL"
    "    AND (d.id = f.id OR d.leader = f.id OR f.leader IS NULL AND d.batch = f.batch)"
    "  ORDER BY position LIMIT $2"
    "), claimed AS ("
    "  UPDATE forge_deliveries"
    "  SET leader = (SELECT id FROM first), due_at = now() + $1 * interval '1 ms'"
    "  WHERE id IN (SELECT id FROM parts) RETURNING id, failures, body, position)"
    " SELECT id, failures, body FROM claimed ORDER BY position";

bool delivery_claim(PgPool *database, Arena *arena, ForgeDelivery *out, Error *err) {
    OWNED(PGresult) parts = pg_query(
        database, CLAIM, PG_PARAMS(pg_int(DELIVERY_CLAIM_MS), pg_int(BATCH_PARTS_MAX)), err);
    SCOPED(Buf) text = {0};
    *out = (ForgeDelivery){0};
    for (int i = 0; i < PQntuples(parts); i++) {
        PgRow row = {parts, i};
        const char *id = arena_text(arena, pg_next_bytes(&row));
        int64_t failures = pg_next_int(&row);
        const Trigger *part = wire_decode(arena, &WIRE_TRIGGER, pg_next_bytes(&row), err);
        if (!part) {
            return false;
        }
        if (i == 0) {
            *out = (ForgeDelivery){id, failures, *part};
        }
        out->trigger.addressed |= part->addressed;
        buf_printf(&text, "%s%s", i ? "\n\n" : "", part->text);
    }
    out->trigger.text = arena_text(arena, buf_slice(&text));
    return parts != NULL;
}

bool delivery_finish(PgPool *database, const char *id, const char *outcome, const char *run,
                     Error *err) {
    OWNED(PGresult) done =
        pg_query(database,
                 "UPDATE forge_deliveries SET outcome = $2, run_id = $3, body = ''"
                 " WHERE outcome IS NULL AND leader = $1",
                 PG_PARAMS(pg_text(id), pg_text(outcome), pg_text(run)), err);
    return done != NULL;
}

bool delivery_postpone(PgPool *database, const ForgeDelivery *delivery, int64_t wait_ms,
                       Error *err) {
    OWNED(PGresult) done = pg_query(
        database,
        "UPDATE forge_deliveries SET failures = $2 + 1,"
        " due_at = now() + $3 * interval '1 ms' WHERE id = $1 AND failures = $2",
        PG_PARAMS(pg_text(delivery->id), pg_int(delivery->failures), pg_int(wait_ms)), err);
    return done != NULL;
}

bool deliveries_prune(PgPool *database, Error *err) {
    OWNED(PGresult) done =
        pg_query(database,
                 "DELETE FROM forge_deliveries WHERE id IN (SELECT id FROM forge_deliveries"
                 " WHERE received_at < now() - interval '30 days' LIMIT 10000)",
                 PG_NO_PARAMS, err);
    return done != NULL;
}
