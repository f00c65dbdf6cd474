#include "services/gateway/store/automations.h"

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

json_t *automation_insert(PgPool *database, const Creation *creation, Role role,
                          const Automation *automation, const char *trigger, Error *err) {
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
    return row_json(database, SQL,
                    PG_PARAMS(pg_text(creation->id), pg_text(creation->user),
                              pg_bytes(digest_slice(&creation->fingerprint)),
                              pg_text(role_name(role)), pg_text(automation->name),
                              pg_text(automation->task), pg_text(automation->payload.data),
                              pg_text(automation->cron), pg_text(automation->timezone),
                              pg_bool(automation->paused), pg_time(automation->next_ms),
                              pg_text(trigger), pg_int(AUTOMATIONS_OF_A_USER_MAX)),
                    ERR_CONFLICT,
                    "you have too many automations, or used this Idempotency-Key for another", err);
}

json_t *automation_update(PgPool *database, const char *id, const Automation *automation,
                          AutomationParts changed, const char *by, Error *err) {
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
        database, SQL,
        PG_PARAMS(pg_text(id), pg_text(by), pg_text(changed.name ? automation->name : NULL),
                  pg_text(changed.payload ? automation->payload.data : NULL),
                  pg_bool(changed.schedule), pg_text(automation->cron),
                  pg_text(automation->timezone), pg_bool(changed.paused && automation->paused),
                  pg_bool(changed.paused && !automation->paused), pg_time(automation->next_ms)),
        ERR_NOT_FOUND, ABSENT, err);
}

json_t *automation_select(PgPool *database, const char *id, const char *user, Error *err) {
    return row_json(database,
                    "SELECT " AUTOMATION " FROM automations"
                    " WHERE id = $1 AND coalesce(created_by = $2, true)",
                    PG_PARAMS(pg_text(id), pg_text(user)), ERR_NOT_FOUND, ABSENT, err);
}

json_t *automations_select(PgPool *database, const char *user, RowPage *page, Error *err) {
    return rows_json(database,
                     "SELECT " AUTOMATION ", number FROM automations"
                     " WHERE coalesce(created_by = $1, true) AND number > $2"
                     " ORDER BY number LIMIT $3 + 1",
                     PG_PARAMS(pg_text(user), pg_int(page->cursor), pg_int(page->limit)), page,
                     err);
}

bool automation_delete(PgPool *database, const char *id, const char *by, Error *err) {
    return row_changed(database,
                       "DELETE FROM automations WHERE id = $1"
                       " RETURNING audit('automation.deleted', $2, " DETAILS ")",
                       PG_PARAMS(pg_text(id), pg_text(by)), ERR_NOT_FOUND, ABSENT, err);
}

json_t *automation_by_trigger(PgPool *database, const char *trigger, Error *err) {
    Digest digest = sha256(slice_of(trigger));
    return row_json(database, "SELECT " AUTOMATION " FROM automations WHERE trigger_sha256 = $1",
                    PG_PARAMS(pg_bytes(digest_slice(&digest))), ERR_NOT_FOUND, ABSENT, err);
}

bool automations_due(PgPool *database, Arena *arena, DueAutomations *out, Error *err) {
    OWNED(PGresult) due = pg_query(database,
                                   "SELECT id, cron, timezone, next_at FROM automations"
                                   " WHERE paused IS NULL AND next_at <= now()"
                                   " ORDER BY next_at LIMIT 200",
                                   PG_NO_PARAMS, err);
    for (int i = 0; i < PQntuples(due); i++) {
        PgRow row = {due, i};
        DueAutomation *automation = ARRAY_PUSH(arena, out);
        automation->id = arena_text(arena, pg_next_bytes(&row));
        automation->cron = arena_text(arena, pg_next_bytes(&row));
        automation->timezone = arena_text(arena, pg_next_bytes(&row));
        automation->due_ms = pg_next_time(&row);
    }
    return due != NULL;
}

bool automation_postpone(PgPool *database, const DueAutomation *due, int64_t next_ms, Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "UPDATE automations SET next_at = $3"
                 " WHERE id = $1 AND date_trunc('milliseconds', next_at) = $2",
                 PG_PARAMS(pg_text(due->id), pg_time(due->due_ms), pg_time(next_ms)), err);
    return result != NULL;
}

bool firing_insert(PgPool *database, const char *id, const char *automation, const char *cause,
                   Slice body, Error *err) {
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
    OWNED(PGresult) result = pg_query(database, SQL,
                                      PG_PARAMS(pg_text(id), pg_text(automation), pg_text(cause),
                                                pg_bytes(body), pg_int(FIRINGS_KEPT)),
                                      err);
    return result != NULL;
}

bool firings_pending(PgPool *database, const char *id, Arena *arena, Firings *out, Error *err) {
    static const char SQL[] =
        "SELECT f.id, f.body, a.task, a.payload, a.created_by, a.role, u.role"
        " FROM firings f JOIN automations a ON a.id = f.automation_id"
        "   LEFT JOIN active_users u ON u.id = a.created_by"
        " WHERE f.status = 'pending' AND coalesce(f.id = $1, true) ORDER BY f.number LIMIT 50";
    OWNED(PGresult) pending = pg_query(database, SQL, PG_PARAMS(pg_text(id)), err);
    for (int i = 0; i < PQntuples(pending); i++) {
        PgRow row = {pending, i};
        Firing *firing = ARRAY_PUSH(arena, out);
        firing->id = arena_text(arena, pg_next_bytes(&row));
        firing->body = arena_copy(arena, pg_next_bytes(&row));
        firing->task = arena_text(arena, pg_next_bytes(&row));
        firing->payload = arena_copy(arena, pg_next_bytes(&row));
        firing->owner = (Caller){arena_text(arena, pg_next_bytes(&row)), .writes = true};
        Role most = role_parse(pg_next_text(&row));
        Role now = role_parse(pg_next_text(&row));
        firing->owner.role = now < most ? now : most;
    }
    return pending != NULL;
}

bool firing_begun(PgPool *database, const char *id, const char *session, const char *fault,
                  Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "UPDATE firings SET session_id = $2, error = $3, body = NULL,"
                 "  status = CASE WHEN $3 IS NULL THEN 'running' ELSE 'failed' END"
                 " WHERE id = $1 AND status = 'pending'",
                 PG_PARAMS(pg_text(id), pg_text(session), pg_text(fault)), err);
    return result != NULL;
}

bool firings_settle(PgPool *database, Error *err) {
    /* A run that is not there has been deleted with its session. */
    static const char SQL[] =
        "WITH ended AS ("
        "  SELECT f.id, coalesce(r.status, 'cancelled') AS status, r.error_message"
        "  FROM firings f LEFT JOIN runs r USING (id)"
        "  WHERE f.status = 'running' AND (r.id IS NULL OR r.finished_at IS NOT NULL)"
        "  ORDER BY f.automation_id FOR UPDATE OF f"
        ") UPDATE firings f SET status = ended.status, error = error_message FROM ended"
        "  WHERE f.id = ended.id";
    OWNED(PGresult) result = pg_query(database, SQL, PG_NO_PARAMS, err);
    return result != NULL;
}

json_t *firing_select(PgPool *database, const char *id, Error *err) {
    return row_json(database, "SELECT " FIRING " FROM firings WHERE id = $1",
                    PG_PARAMS(pg_text(id)), ERR_NOT_FOUND, ABSENT, err);
}

json_t *firings_select(PgPool *database, const char *automation, RowPage *page, Error *err) {
    return rows_json(database,
                     "SELECT " FIRING ", number FROM firings"
                     " WHERE automation_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3 + 1",
                     PG_PARAMS(pg_text(automation), pg_int(page->cursor), pg_int(page->limit)),
                     page, err);
}
