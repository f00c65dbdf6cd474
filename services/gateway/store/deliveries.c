#include "services/gateway/store/deliveries.h"

#include "services/shared/index.h"

/* A review's summary and its line comments come as webhooks of their own, moments apart. */
#define BATCH_WAIT_MS (2 * SECOND_MS)
#define BATCH_PARTS_MAX 200

bool delivery_insert(Db db, const NewDelivery *delivery, bool *fresh) {
    static const char SQL[] =
        "INSERT INTO forge_deliveries (id, delivery, repo, number, body, batch, due_at)"
        " VALUES ($1, nullif($2, ''), $3, $4, $5, $6, now() + $7 * interval '1 ms')"
        " ON CONFLICT DO NOTHING RETURNING 1";
    const char *id = id_make(db.arena, "dlv", sha256(delivery->occasion));
    return sql_any(db, SQL,
                   PG_PARAMS(pg_text(id), pg_text(delivery->given_id),
                             pg_text(thread_index_key(delivery->thread, db.arena)),
                             pg_int(delivery->thread.number), pg_bytes(delivery->body),
                             pg_text(delivery->batch), pg_int(delivery->batch ? BATCH_WAIT_MS : 0)),
                   fresh);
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

bool delivery_claim(Db db, ClaimedDelivery *out) {
    OWNED(PGresult) parts =
        sql_query(db, CLAIM, PG_PARAMS(pg_int(DELIVERY_CLAIM_MS), pg_int(BATCH_PARTS_MAX)));
    *out = (ClaimedDelivery){0};
    for (int i = 0; i < PQntuples(parts); i++) {
        PgRow row = {parts, i};
        const char *id = row_text(&row, db.arena);
        int64_t failures = pg_next_int(&row);
        if (i == 0) {
            *out = (ClaimedDelivery){id, failures};
        }
        *ARRAY_PUSH(db.arena, &out->bodies) = row_bytes(&row, db.arena);
    }
    return parts != NULL;
}

bool delivery_finish(Db db, const char *id, const char *outcome, const char *run) {
    return sql_run(db,
                   "UPDATE forge_deliveries SET outcome = $2, run_id = $3, body = ''"
                   " WHERE outcome IS NULL AND leader = $1",
                   PG_PARAMS(pg_text(id), pg_text(outcome), pg_text(run)));
}

bool delivery_postpone(Db db, const ClaimedDelivery *delivery, int64_t wait_ms) {
    return sql_run(db,
                   "UPDATE forge_deliveries SET failures = $2 + 1,"
                   " due_at = now() + $3 * interval '1 ms' WHERE id = $1 AND failures = $2",
                   PG_PARAMS(pg_text(delivery->id), pg_int(delivery->failures), pg_int(wait_ms)));
}

bool deliveries_prune(Db db) {
    return sql_run(db,
                   "DELETE FROM forge_deliveries WHERE id IN (SELECT id FROM forge_deliveries"
                   " WHERE received_at < now() - interval '30 days' LIMIT 10000)",
                   PG_NO_PARAMS);
}
