#include "services/gateway/store/inbox.h"

#include <string.h>

#define IN_TITLE "position(lower($6) IN lower(title)) > 0"
#define IN_NAMES "position(lower($6) IN lower(search_text)) > 0"
#define LATEST " ORDER BY place DESC LIMIT $5"
#define LISTED                                                                       \
    "SELECT session_id, run_id, place FROM inbox WHERE archived = $3 AND place < $4" \
    " AND ($6 = '' OR (SELECT " IN_TITLE " OR " IN_NAMES " FROM sessions WHERE id = session_id))"

/* The page of some sessions, for which OFFSET keeps Postgres from walking all in order. */
#define PAGE_OF(sessions)                                          \
    "SELECT page.* FROM (" sessions ") few (id), LATERAL (" LISTED \
    " AND session_id = few.id OFFSET 0) page" LATEST

#define SHARED "SELECT session_id FROM session_members WHERE user_id = $2"
#define WAITING                                                                               \
    "SELECT DISTINCT session_id FROM runs r WHERE finished_at IS NULL AND status = 'waiting'" \
    " AND ($2 IS NULL OR EXISTS (SELECT FROM standings JOIN users u ON u.id = user_id"        \
    "   WHERE user_id = $2 AND session_id = r.session_id"                                     \
    "     AND (u.role = 'admin' OR u.role = 'member' AND access <> 'view') OFFSET 0))"

/* By the alphabet, the greatest of "queued", "running" and "waiting" is also the most pressing. */
#define ENTRIES_OF(page)                                                                       \
    "SELECT " SESSION_COLUMNS ", place,"                                                       \
    "  coalesce((SELECT max(status) FROM runs WHERE session_id = s.id AND finished_at IS NULL" \
    "    AND created_by IS NOT NULL AND is_work(workflow)), last.status, ''),"                 \
    "  coalesce(last.finished_at, last.queued_at, created_at),"                                \
    "  coalesce(last.finished_at > coalesce("                                                  \
    "    (SELECT seen_at FROM visits WHERE session_id = s.id AND user_id = $1),"               \
    "    (SELECT created_at FROM users WHERE id = $1)), false), " IN_TITLE " FROM (" page      \
    ") page, LATERAL (SELECT * FROM sessions WHERE id = session_id OFFSET 0) s"                \
    " LEFT JOIN LATERAL ("                                                                     \
    "  SELECT status, created_at AS queued_at, finished_at FROM runs WHERE id = page.run_id"   \
    " ) last ON true ORDER BY place DESC"

#define OWN_PAGE "(" LISTED " AND owner = $2" LATEST ") UNION (" PAGE_OF(SHARED) ")" LATEST

static const char ALL[] = ENTRIES_OF(LISTED " AND $2 IS NULL" LATEST);
static const char OWN[] = ENTRIES_OF(OWN_PAGE);
static const char ASKING[] = ENTRIES_OF(PAGE_OF(WAITING));

static const char PRESENCE[] =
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

bool inbox_select(Db db, const InboxQuery *query, InboxEntries *out) {
    const char *search = arena_text(db.arena, query->search);
    const char *sql = query->waiting ? ASKING : query->member ? OWN : ALL;
    OWNED(PGresult) result = sql_query(db, sql,
                                       PG_PARAMS(pg_text(query->reader), pg_text(query->member),
                                                 pg_bool(query->archived), pg_int(query->before),
                                                 pg_int(query->limit), pg_text(search)));
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        InboxEntry *entry = ARRAY_PUSH(db.arena, out);
        session_read_listed(&row, db.arena, &entry->session);
        entry->place = pg_next_int(&row);
        entry->status = row_text(&row, db.arena);
        entry->active_ms = pg_next_time(&row);
        entry->unread = pg_next_bool(&row);
        entry->matches = pg_next_bool(&row) || names_match(entry->session.state, search);
    }
    return result != NULL;
}

json_t *presence_record(Db db, const char *session, const char *user, bool stays) {
    return row_json(db, PRESENCE,
                    PG_PARAMS(pg_text(session), pg_text(user), pg_bool(stays), pg_int(PRESENCE_S)),
                    ERR_NOT_FOUND, "there is no such session");
}
