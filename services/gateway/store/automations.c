#include "services/gateway/store/automations.h"

#include "common/base/cron.h"

#define AUTOMATION                                                                               \
    "json_build_object('id', id, 'name', name, 'owner', created_by, 'task', task,"               \
    " 'payload', payload::json, 'cron', cron, 'timezone', timezone,"                             \
    " 'webhook', trigger_sha256 IS NOT NULL, 'paused', paused IS NOT NULL, 'paused_by', paused," \
    " 'failures', failures, 'next_at', CASE WHEN paused IS NULL THEN api_time(next_at) END,"     \
    " 'created_at', api_time(created_at))::text"
#define DETAILS \
    "jsonb_build_object('id', id, 'name', name, 'task', task, 'cron', cron, 'paused', paused)"
#define FIRING                                                                      \
    "json_build_object('cause', cause, 'status', status, 'session_id', session_id," \
    " 'run_id', CASE WHEN session_id IS NOT NULL THEN id END, 'error', error,"      \
    " 'created_at', api_time(created_at))::text"
#define ABSENT "there is no such automation"

json_t *automation_insert(Db db, const Creation *creation, Role role, const Automation *automation,
                          const char *trigger) {
    static const char SQL[] =
        "WITH made AS ("
        "  INSERT INTO automations (id, created_by, fingerprint, role, name, task, payload, cron,"
        "                           timezone, paused, next_at, trigger_sha256)"
        "  SELECT $1, $2, $3, $4, $5, $6, $7, nullif($8, ''), $9, CASE WHEN $10 THEN 'request' END,"
        "    $11, sha256(convert_to($12, 'UTF8'))"
        "  WHERE (SELECT count(*) FROM automations WHERE created_by = $2) < $13"
        "  ON CONFLICT (id) DO NOTHING RETURNING *"
        ") SELECT " AUTOMATION ", audit('automation.created', $2, " DETAILS ") FROM made"
        " UNION ALL SELECT " AUTOMATION ", 0 FROM automations WHERE id = $1 AND fingerprint = $3";
    return row_json(db, SQL,
                    PG_PARAMS(pg_text(creation->id), pg_text(creation->user),
                              pg_bytes(digest_slice(&creation->fingerprint)),
                              pg_text(role_name(role)), pg_text(automation->name),
                              pg_text(automation->task), pg_text(automation->payload.data),
                              pg_text(automation->cron), pg_text(automation->timezone),
                              pg_bool(automation->paused), pg_time(automation->next_ms),
                              pg_text(trigger), pg_int(AUTOMATIONS_OF_A_USER_MAX)),
                    ERR_CONFLICT,
                    "you have too many automations, or used this Idempotency-Key for another");
}

json_t *automation_update(Db db, const char *id, const Automation *automation,
                          AutomationParts changed, const char *by) {
    static const char SQL[] =
        "UPDATE automations SET name = coalesce($3, name), payload = coalesce($4, payload),"
        "  cron = CASE WHEN $5 THEN nullif($6, '') ELSE cron END,"
        "  timezone = CASE WHEN $5 THEN $7 ELSE timezone END,"
        "  paused = CASE WHEN $8 THEN coalesce(paused, 'request') WHEN NOT $9 THEN paused END,"
        "  failures = CASE WHEN $9 AND paused IS NOT NULL THEN 0 ELSE failures END,"
        "  next_at = CASE WHEN $9 AND paused IS NOT NULL"
        "    OR $5 AND (coalesce(cron, '') <> $6 OR timezone <> $7) THEN $10 ELSE next_at END"
        " WHERE id = $1 RETURNING " AUTOMATION ", audit('automation.changed', $2, " DETAILS ")";
    return row_json(
        db, SQL,
        PG_PARAMS(pg_text(id), pg_text(by), pg_text(changed.name ? automation->name : NULL),
                  pg_text(changed.payload ? automation->payload.data : NULL),
                  pg_bool(changed.schedule), pg_text(automation->cron),
                  pg_text(automation->timezone), pg_bool(changed.paused && automation->paused),
                  pg_bool(changed.paused && !automation->paused), pg_time(automation->next_ms)),
        ERR_NOT_FOUND, ABSENT);
}

json_t *automation_select(Db db, const char *id, const char *user) {
    return row_json(db,
                    "SELECT " AUTOMATION " FROM automations"
                    " WHERE id = $1 AND coalesce(created_by = $2, true)",
                    PG_PARAMS(pg_text(id), pg_text(user)), ERR_NOT_FOUND, ABSENT);
}

json_t *automations_select(Db db, const char *user, ListPage *page) {
    return rows_json(db,
                     "SELECT " AUTOMATION ", number FROM automations"
                     " WHERE coalesce(created_by = $1, true) AND number > $2"
                     " ORDER BY number LIMIT $3 + 1",
                     PG_PARAMS(pg_text(user), pg_int(page->cursor), pg_int(page->limit)), page);
}

bool automation_delete(Db db, const char *id, const char *by) {
    return row_changed(db,
                       "DELETE FROM automations WHERE id = $1"
                       " RETURNING audit('automation.deleted', $2, " DETAILS ")",
                       PG_PARAMS(pg_text(id), pg_text(by)), ERR_NOT_FOUND, ABSENT);
}

json_t *automation_by_trigger(Db db, const char *trigger) {
    return row_json(db, "SELECT " AUTOMATION " FROM automations WHERE trigger_sha256 = $1",
                    PG_PARAMS(pg_digest(sha256(slice_of(trigger)), db.arena)), ERR_NOT_FOUND,
                    ABSENT);
}

bool automations_due(Db db, DueAutomations *out) {
    OWNED(PGresult) due = sql_query(db,
                                    "SELECT id, cron, timezone, next_at FROM automations"
                                    " WHERE paused IS NULL AND next_at <= now()"
                                    " ORDER BY next_at LIMIT 200",
                                    PG_NO_PARAMS);
    ROW_EACH (row, due) {
        DueAutomation *automation = ARRAY_PUSH(db.arena, out);
        automation->id = row_text(&row, db.arena);
        automation->cron = row_text(&row, db.arena);
        automation->timezone = row_text(&row, db.arena);
        automation->due_ms = pg_next_time(&row);
    }
    return due != NULL;
}

bool automation_postpone(Db db, const DueAutomation *due, int64_t next_ms) {
    return sql_run(db,
                   "UPDATE automations SET next_at = $3"
                   " WHERE id = $1 AND date_trunc('milliseconds', next_at) = $2",
                   PG_PARAMS(pg_text(due->id), pg_time(due->due_ms), pg_time(next_ms)));
}

bool firing_insert(Db db, const char *id, const char *automation, const char *cause, Slice body) {
    static const char SQL[] =
        "WITH taken AS ("
        "  INSERT INTO firings (id, automation_id, cause, status, body)"
        "  SELECT $1, id, $3, 'pending', $4 FROM automations WHERE id = $2"
        "  ON CONFLICT DO NOTHING RETURNING 1"
        "), pruned AS ("
        "  DELETE FROM firings WHERE automation_id = $2 AND status NOT IN ('pending', 'running')"
        "    AND number <= (SELECT number FROM firings WHERE automation_id = $2"
        "                   ORDER BY number DESC OFFSET $5 LIMIT 1)"
        ") INSERT INTO firings (id, automation_id, cause, status)"
        "  SELECT $1, id, $3, 'skipped' FROM automations"
        "  WHERE id = $2 AND NOT EXISTS (SELECT FROM taken) ON CONFLICT DO NOTHING";
    return sql_run(db, SQL,
                   PG_PARAMS(pg_text(id), pg_text(automation), pg_text(cause), pg_bytes(body),
                             pg_int(FIRINGS_KEPT)));
}

bool firings_pending(Db db, const char *id, Firings *out) {
    static const char SQL[] =
        "SELECT f.id, f.body, a.task, a.payload, a.created_by, a.role, u.role"
        " FROM firings f JOIN automations a ON a.id = f.automation_id"
        "   LEFT JOIN active_users u ON u.id = a.created_by"
        " WHERE f.status = 'pending' AND coalesce(f.id = $1, true) ORDER BY f.number LIMIT 50";
    OWNED(PGresult) pending = sql_query(db, SQL, PG_PARAMS(pg_text(id)));
    ROW_EACH (row, pending) {
        Firing *firing = ARRAY_PUSH(db.arena, out);
        firing->id = row_text(&row, db.arena);
        firing->body = row_bytes(&row, db.arena);
        firing->task = row_text(&row, db.arena);
        firing->payload = row_bytes(&row, db.arena);
        firing->owner = (Caller){row_text(&row, db.arena), .writes = true};
        Role most = role_parse(pg_next_text(&row));
        Role now = role_parse(pg_next_text(&row));
        firing->owner.role = now < most ? now : most;
    }
    return pending != NULL;
}

bool firing_begun(Db db, const char *id, const char *session, const char *fault) {
    return sql_run(db,
                   "UPDATE firings SET session_id = $2, error = $3, body = NULL,"
                   "  status = CASE WHEN $3 IS NULL THEN 'running' ELSE 'failed' END"
                   " WHERE id = $1 AND status = 'pending'",
                   PG_PARAMS(pg_text(id), pg_text(session), pg_text(fault)));
}

bool firings_settle(Db db) {
    /* A run that is not there has been deleted with its session. */
    static const char SQL[] =
        "WITH ended AS ("
        "  SELECT f.id, coalesce(r.status, 'cancelled') AS status, r.error_message"
        "  FROM firings f LEFT JOIN runs r USING (id)"
        "  WHERE f.status = 'running' AND (r.id IS NULL OR r.finished_at IS NOT NULL)"
        "  ORDER BY f.automation_id FOR UPDATE OF f"
        ") UPDATE firings f SET status = ended.status, error = error_message FROM ended"
        "  WHERE f.id = ended.id";
    return sql_run(db, SQL, PG_NO_PARAMS);
}

json_t *firing_select(Db db, const char *id) {
    return row_json(db, "SELECT " FIRING " FROM firings WHERE id = $1", PG_PARAMS(pg_text(id)),
                    ERR_NOT_FOUND, ABSENT);
}

json_t *firings_select(Db db, const char *automation, ListPage *page) {
    return rows_json(db,
                     "SELECT " FIRING ", number FROM firings"
                     " WHERE automation_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3 + 1",
                     PG_PARAMS(pg_text(automation), pg_int(page->cursor), pg_int(page->limit)),
                     page);
}

const char *timezone_resolve(Db db, const char *name) {
    if (slice_is_any_case(slice_of(name), "UTC")) {
        return "UTC";
    }
    /* Names such as CET are refused, since Postgres would take them for a fixed offset. */
    return row_first(
        db, "SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1) AND name ~ '/'",
        PG_PARAMS(pg_text(name)), ERR_INVALID,
        "must be UTC, or a zone's name such as Europe/Berlin");
}

/* Finds what the clocks of one zone show when those of another show `ms`. */
static bool convert(Db db, int64_t ms, const char *from, const char *to, int64_t *out) {
    OWNED(PGresult) result = sql_query(
        db, "SELECT $1 AT TIME ZONE 'UTC' AT TIME ZONE $2 AT TIME ZONE $3 AT TIME ZONE 'UTC'",
        PG_PARAMS(pg_time(ms), pg_text(from), pg_text(to)));
    *out = result ? pg_next_time(&(PgRow){result}) : 0;
    return result != NULL;
}

bool schedule_next(Db db, const char *cron, const char *timezone, int64_t after_ms,
                   int64_t *out_ms) {
    Cron times;
    int64_t wall_ms = 0;
    if (!cron_parse(slice_of(cron), &times, db.err) ||
        !convert(db, after_ms, "UTC", timezone, &wall_ms)) {
        return false;
    }
    int64_t next_ms = cron_next(&times, wall_ms / SECOND_MS) * SECOND_MS;
    /* A schedule that is due every hour keeps its pace while the clocks change. */
    if (cron_is_hourly(&times) && next_ms - wall_ms <= HOUR_MS) {
        *out_ms = after_ms + next_ms - wall_ms;
        return true;
    }
    return convert(db, next_ms, timezone, "UTC", out_ms);
}
