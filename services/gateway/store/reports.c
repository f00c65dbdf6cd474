#include "services/gateway/store/reports.h"

#define LEASE "now() + interval '40 seconds'"
#define IF_CLAIMED " WHERE run_id = $1 AND destination = $2 AND claim = $3 RETURNING 1"
#define CLAIM_PARAMS(report) \
    pg_text((report)->run), pg_text((report)->destination), pg_int((report)->claim)

bool report_insert(Db db, const Report *report) {
    const ThreadRef *thread = &report->thread;
    return sql_run(db,
                   "INSERT INTO reports (run_id, destination, session_id, user_id, source, place,"
                   "  thread_key, due_at)"
                   " VALUES ($1, $2, $3, $4, $5, $6, $7, (SELECT now() FROM runs WHERE id = $1))"
                   " ON CONFLICT DO NOTHING",
                   PG_PARAMS(pg_text(report->run), pg_text(report->destination),
                             pg_text(report->session), pg_text(report->user),
                             pg_text(thread->source), pg_text(thread->place),
                             pg_text(thread->key)));
}

bool report_is_open(Db db, const char *session, ThreadRef thread, bool *out) {
    return sql_any(db,
                   "SELECT FROM reports WHERE session_id = $1 AND NOT finished"
                   " AND source = $2 AND thread_key = $3 LIMIT 1",
                   PG_PARAMS(pg_text(session), pg_text(thread.source), pg_text(thread.key)), out);
}

bool report_claim(Db db, Report *out) {
    static const char SQL[] =
        "UPDATE reports r SET claim = claim + 1, held_until = " LEASE
        " WHERE (run_id, destination) = (SELECT run_id, destination FROM reports"
        "   WHERE due_at <= now() AND held_until <= now()"
        "   ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)"
        " RETURNING run_id, destination, session_id, user_id, source, place, thread_key, state,"
        "   news, claim, failures, due_at < now() - interval '1 day',"
        "   thread_key = '' AND NOT EXISTS (SELECT FROM connections WHERE source = r.source"
        "     AND account = r.destination COLLATE \"default\" AND user_id = r.user_id AND "
        "notifies)";
    OWNED(PGresult) found = sql_query(db, SQL, PG_NO_PARAMS);
    *out = (Report){0};
    ROW_EACH (row, found) {
        out->run = row_text(&row, db.arena);
        out->destination = row_text(&row, db.arena);
        out->session = row_text(&row, db.arena);
        out->user = row_text(&row, db.arena);
        out->thread.source = row_text(&row, db.arena);
        out->thread.place = row_text(&row, db.arena);
        out->thread.key = row_text(&row, db.arena);
        out->state = row_bytes(&row, db.arena);
        out->news = pg_next_int(&row);
        out->claim = pg_next_int(&row);
        out->failures = pg_next_int(&row);
        out->overdue = pg_next_bool(&row);
        out->unwanted = pg_next_bool(&row);
    }
    return found != NULL;
}

static bool change(Db db, const char *sql, PgParams params) {
    return row_changed(db, sql, params, ERR_CONFLICT, "the report is no longer this gateway's");
}

bool report_save(Db db, const Report *report, Slice state) {
    return change(db, "UPDATE reports SET state = $4, held_until = " LEASE IF_CLAIMED,
                  PG_PARAMS(CLAIM_PARAMS(report), pg_bytes(state)));
}

bool report_release(Db db, const Report *report, Slice state, int64_t wait_ms) {
    return change(
        db,
        "UPDATE reports SET state = $4, held_until = now(), failures = 0, due_at = CASE"
        "  WHEN news <> $5 THEN now() ELSE now() + nullif($6, 0) * interval '1 ms' END" IF_CLAIMED,
        PG_PARAMS(CLAIM_PARAMS(report), pg_bytes(state), pg_int(report->news), pg_int(wait_ms)));
}

bool report_postpone(Db db, const Report *report, Slice state, int64_t wait_ms) {
    return change(db,
                  "UPDATE reports SET state = $4, failures = failures + 1,"
                  " held_until = now() + $5 * interval '1 ms'" IF_CLAIMED,
                  PG_PARAMS(CLAIM_PARAMS(report), pg_bytes(state), pg_int(wait_ms)));
}

bool report_finish(Db db, const Report *report) {
    return change(db, "UPDATE reports SET finished = true, due_at = NULL, state = ''" IF_CLAIMED,
                  PG_PARAMS(CLAIM_PARAMS(report)));
}
