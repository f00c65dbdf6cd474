#include "services/gateway/store/grants.h"

#define DETAILS "'id', id, 'user', user_id, 'repo', repo, 'access', access"
#define GRANT "json_build_object(" DETAILS ", 'created_at', api_time(created_at))::text"

json_t *grant_put(Db db, const char *user, const char *pattern, const char *access,
                  const char *by) {
    static const char SQL[] =
        "INSERT INTO repo_grants (id, user_id, repo, access)"
        " VALUES ('grt_' || left(md5(concat($1, ' ', CASE WHEN $2 LIKE '/%' THEN $2"
        "                                            ELSE lower($2) END)), 20), $1, $2, $3)"
        " ON CONFLICT (id) DO UPDATE SET access = $3"
        " RETURNING " GRANT ", audit('grant.created', $4, jsonb_build_object(" DETAILS "))";
    return row_json(db, SQL,
                    PG_PARAMS(pg_text(user), pg_text(pattern), pg_text(access), pg_text(by)),
                    ERR_SYSTEM, "the grant was not stored");
}

json_t *grants_select(Db db, const char *user, ListPage *page) {
    static const char SQL[] = "SELECT " GRANT ", number FROM repo_grants"
                              " WHERE coalesce(user_id = $1, true) AND number > $2"
                              " ORDER BY number LIMIT $3 + 1";
    return rows_json(db, SQL, PG_PARAMS(pg_text(user), pg_int(page->cursor), pg_int(page->limit)),
                     page);
}

bool grant_delete(Db db, const char *id, const char *by) {
    return row_changed(db,
                       "DELETE FROM repo_grants WHERE id = $1"
                       " RETURNING audit('grant.deleted', $2, jsonb_build_object(" DETAILS "))",
                       PG_PARAMS(pg_text(id), pg_text(by)), ERR_NOT_FOUND,
                       "there is no such grant");
}

bool grants_held(Db db, const char *user, const char *repo, bool to_push, int64_t fresh_s,
                 Strings *patterns) {
    static const char SQL[] =
        "SELECT repo FROM ("
        "  SELECT repo, access FROM repo_grants WHERE user_id = $1 OR user_id IS NULL"
        "  UNION ALL SELECT repo, access FROM repo_checks"
        "    WHERE user_id = $1 AND repo = lower($2) AND checked_at > now() - $4 * interval '1 s'"
        "  UNION ALL SELECT '*', '" GRANT_PUSH "' FROM users WHERE id = $1 AND role = 'admin'"
        ") held WHERE access = '" GRANT_PUSH "' OR NOT $3";
    return sql_texts(db, SQL,
                     PG_PARAMS(pg_text(user), pg_text(repo), pg_bool(to_push), pg_int(fresh_s)),
                     patterns);
}

bool repo_check_note(Db db, const char *user, const char *repo, const char *access) {
    static const char SQL[] =
        "WITH gone AS (DELETE FROM repo_checks WHERE user_id = $1 AND repo = lower($2) AND $3 = '')"
        " INSERT INTO repo_checks SELECT $1, lower($2), $3, now() WHERE $3 <> ''"
        " ON CONFLICT (user_id, repo) DO UPDATE SET access = $3, checked_at = now()";
    return sql_run(db, SQL, PG_PARAMS(pg_text(user), pg_text(repo), pg_text(access)));
}
