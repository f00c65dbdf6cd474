#include "services/gateway/store/inbox.h"

#include <string.h>

/*
 * Each filter that decides where to start has a statement, and so a plan, of its own. By the
 * alphabet, the greatest of "queued", "running" and "waiting" is also the most pressing.
 */
#define SELECT_WHERE(filter)                                                                   \
    "SELECT " SESSION_COLUMNS ", place,"                                                       \
    "  coalesce((SELECT max(status) FROM runs WHERE session_id = s.id AND finished_at IS NULL" \
    "    AND created_by IS NOT NULL AND is_work(workflow)), last.status, ''),"                 \
    "  coalesce(last.finished_at, last.queued_at, created_at),"                                \
    "  coalesce(last.finished_at > coalesce("                                                  \
    "    (SELECT seen_at FROM visits WHERE session_id = s.id AND user_id = $1),"               \
    "    (SELECT created_at FROM users WHERE id = $1)), false),"                               \
    "  position(lower($7) IN lower(title)) > 0"                                                \
    " FROM inbox JOIN sessions s ON s.id = session_id LEFT JOIN LATERAL ("                     \
    "  SELECT status, created_at AS queued_at, finished_at FROM runs WHERE id = run_id"        \
    " ) last ON true"                                                                          \
    " WHERE (archived_at IS NOT NULL) = $3 AND place < $4 AND " filter " AND ($7 = ''"         \
    "  OR position(lower($7) IN lower(title)) > 0"                                             \
    "  OR position(lower($7) IN lower(encode(state, 'escape'))) > 0)"                          \
    " ORDER BY place DESC LIMIT $5"

#define OF_USER "s.id IN (SELECT session_id FROM standings WHERE user_id = $2)"
#define WAITING \
    "s.id IN (SELECT session_id FROM runs WHERE finished_at IS NULL AND status = 'waiting')"
#define MAY_ANSWER                                                             \
    "s.id IN (SELECT session_id FROM standings JOIN users u ON u.id = user_id" \
    " WHERE user_id = $2 AND (u.role = 'admin' OR (u.role = 'member' AND access <> 'view')))"

static const char ALL[] = SELECT_WHERE("$2 IS NULL AND NOT $6");
static const char OWN[] = SELECT_WHERE(OF_USER " AND NOT $6");
static const char ASKING[] = SELECT_WHERE(WAITING " AND $6 AND ($2 IS NULL OR " MAY_ANSWER ")");

static const char VISIT[] =
    "WITH noted AS ("
    "  INSERT INTO visits SELECT id, $2, now(), $3 FROM sessions WHERE id = $1"
    "  ON CONFLICT (session_id, user_id) DO UPDATE SET seen_at = now(), stays = $3 RETURNING 1"
    ") SELECT (SELECT coalesce(json_agg(json_build_object('user', id, 'name', name) ORDER BY name),"
    "                          '[]')"
    "  FROM visits JOIN users ON id = user_id WHERE session_id = $1 AND user_id <> $2 AND stays"
    "    AND seen_at > now() - $4 * interval '1 second')::text FROM noted";

static bool names_match(const SessionState *state, const char *search) {
    EACH (checkout, state->checkouts) {
        if (strcasestr(checkout->repo, search)) {
            return true;
        }
    }
    return strcasestr(state->branch, search) != NULL;
}

bool inbox_select(PgPool *database, const InboxQuery *query, Arena *arena, InboxEntries *out,
                  Error *err) {
    const char *search = arena_text(arena, query->search);
    const char *sql = query->waiting ? ASKING : query->horizon ? OWN : ALL;
    OWNED(PGresult) result =
        pg_query(database, sql,
                 PG_PARAMS(pg_text(query->reader), pg_text(query->horizon),
                           pg_bool(query->archived), pg_int(query->before), pg_int(query->limit),
                           pg_bool(query->waiting), pg_text(search)),
                 err);
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        InboxEntry *entry = ARRAY_PUSH(arena, out);
        if (!session_read(&row, arena, &entry->session, err)) {
            return false;
        }
        entry->place = pg_next_int(&row);
        entry->status = arena_text(arena, pg_next_bytes(&row));
        entry->active_ms = pg_next_time(&row);
        entry->unread = pg_next_bool(&row);
        entry->matches = pg_next_bool(&row) || names_match(entry->session.state, search);
    }
    return result != NULL;
}

json_t *visit_record(PgPool *database, const char *session, const char *user, bool stays,
                     Error *err) {
    return row_json(database, VISIT,
                    PG_PARAMS(pg_text(session), pg_text(user), pg_bool(stays), pg_int(PRESENCE_S)),
                    ERR_NOT_FOUND, "there is no such session", err);
}
