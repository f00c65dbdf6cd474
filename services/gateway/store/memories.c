#include "services/gateway/store/memories.h"

#include "proto/messages/memory.h"

#define NO_SUCH_MEMORY "there is no such memory"
#define DETAILS "'id', id, 'repo', repo, 'text', text"
#define MEMORY                                                                             \
    "json_build_object(" DETAILS ", 'session_id', session_id, 'accepted_by', accepted_by," \
    " 'status', CASE WHEN accepted_by IS NULL THEN 'proposed' ELSE 'accepted' END,"        \
    " 'created_at', api_time(created_at))::text"

/* One that is accepted already is left as it is, and is given by the second half. */
static const char ACCEPT[] =
    "WITH changed AS ("
    "  INSERT INTO memories AS m (id, repo, text, accepted_by)"
    "  SELECT memory_id($1, $2), memory_repo($1), $2, $3"
    "  WHERE (SELECT count(*) FROM memories"
    "         WHERE repo = memory_repo($1) AND accepted_by IS NOT NULL) < $4"
    "  ON CONFLICT (id) DO UPDATE SET accepted_by = $3 WHERE m.accepted_by IS NULL"
    "  RETURNING *, audit('memory.accepted', $3, jsonb_build_object(" DETAILS "))"
    ") SELECT " MEMORY " FROM changed UNION ALL"
    "  SELECT " MEMORY " FROM memories WHERE id = memory_id($1, $2) AND accepted_by IS NOT NULL";

json_t *memory_find(Db db, const char *id) {
    return row_json(db, "SELECT " MEMORY " FROM memories WHERE id = $1", PG_PARAMS(pg_text(id)),
                    ERR_NOT_FOUND, NO_SUCH_MEMORY);
}

json_t *memories_select(Db db, const char *repo, ListPage *page) {
    return rows_json(db,
                     "SELECT " MEMORY ", number FROM memories"
                     " WHERE number > $1 AND ($3 = '' OR repo = memory_repo($3))"
                     " ORDER BY number LIMIT $2 + 1",
                     PG_PARAMS(pg_int(page->cursor), pg_int(page->limit), pg_text(repo)), page);
}

json_t *memory_accept(Db db, const char *by, const char *repo, const char *text) {
    const char *full = arena_printf(
        db.arena, "a repository can have at most %d memories; delete one first", MEMORIES_MAX);
    return row_json(db, ACCEPT,
                    PG_PARAMS(pg_text(repo), pg_text(text), pg_text(by), pg_int(MEMORIES_MAX)),
                    ERR_CONFLICT, full);
}

bool memory_delete(Db db, const char *by, const char *id) {
    return row_changed(db,
                       "DELETE FROM memories WHERE id = $1"
                       " RETURNING audit('memory.deleted', $2, jsonb_build_object(" DETAILS "))",
                       PG_PARAMS(pg_text(id), pg_text(by)), ERR_NOT_FOUND, NO_SUCH_MEMORY);
}
