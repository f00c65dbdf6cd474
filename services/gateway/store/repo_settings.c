#include "services/gateway/store/repo_settings.h"

#define ID_OF(pattern) "'rps_' || left(md5(lower(" pattern ")), 20)"
#define DETAILS                                                                                  \
    "'id', id, 'repo', repo, 'review', review, 'keep_mergeable', keep_mergeable, 'fix_checks', " \
    "fix_checks"
#define ROW                      \
    "json_build_object(" DETAILS \
    ", 'updated_by', updated_by, 'updated_at', api_time(updated_at))::text"
#define CHANGED(name) \
    " " name " = CASE WHEN $3::jsonb ? '" name "' THEN excluded." name " ELSE old." name " END,"

bool repo_settings_apply(Db db, const char *repo, RepoSettings *settings) {
    static const char SQL[] =
        "WITH fitting AS ("
        "  SELECT *, CASE WHEN repo LIKE '%*' THEN length(repo) END AS prefix FROM repo_settings"
        "  WHERE repo = lower($1) OR repo LIKE '%*' AND starts_with(lower($1), rtrim(repo, '*')))"
        " SELECT"
        "  (SELECT review FROM fitting WHERE review IS NOT NULL ORDER BY prefix DESC LIMIT 1),"
        "  (SELECT keep_mergeable FROM fitting WHERE keep_mergeable IS NOT NULL"
        "   ORDER BY prefix DESC LIMIT 1),"
        "  (SELECT fix_checks FROM fitting WHERE fix_checks IS NOT NULL ORDER BY prefix DESC LIMIT "
        "1)";
    OWNED(PGresult) found = sql_query(db, SQL, PG_PARAMS(pg_text(repo)));
    if (!found) {
        return false;
    }
    if (!PQgetisnull(found, 0, 0)) {
        settings->review = pg_next_bool(&(PgRow){found, .column = 0});
    }
    if (!PQgetisnull(found, 0, 1)) {
        settings->keep_mergeable = pg_next_bool(&(PgRow){found, .column = 1});
    }
    if (!PQgetisnull(found, 0, 2)) {
        settings->fix_checks = pg_next_int(&(PgRow){found, .column = 2});
    }
    return true;
}

json_t *repo_settings_update(Db db, const char *by, const char *pattern, const json_t *changes) {
    static const char SQL[] =
        "INSERT INTO repo_settings AS old (id, repo, review, keep_mergeable, fix_checks, "
        "updated_by)"
        " SELECT " ID_OF("$1") ", lower($1), review, keep_mergeable, fix_checks, $2"
                               " FROM jsonb_to_record($3::jsonb) given (review boolean, "
                               "keep_mergeable boolean, fix_checks bigint)"
                               " ON CONFLICT (id) DO UPDATE SET" CHANGED("review")
                                   CHANGED("keep_mergeable")
                                       CHANGED("fix_checks") "  updated_by = $2, updated_at = now()"
                                                             " RETURNING " ROW
                                                             ", audit('repo_settings.updated', $2, "
                                                             "jsonb_build_object(" DETAILS "))";
    return row_json(
        db, SQL,
        PG_PARAMS(pg_text(pattern), pg_text(by), pg_text(json_dump_in(db.arena, changes).data)),
        ERR_SYSTEM, "the settings were not stored");
}

bool repo_settings_delete(Db db, const char *by, const char *id) {
    return row_changed(
        db,
        "DELETE FROM repo_settings WHERE id = $1"
        " RETURNING audit('repo_settings.deleted', $2, jsonb_build_object(" DETAILS "))",
        PG_PARAMS(pg_text(id), pg_text(by)), ERR_NOT_FOUND, "there are no such settings");
}

json_t *repo_settings_select(Db db, ListPage *page) {
    return rows_json(db,
                     "SELECT " ROW ", number FROM repo_settings WHERE number > $1"
                     " ORDER BY number LIMIT $2 + 1",
                     PG_PARAMS(pg_int(page->cursor), pg_int(page->limit)), page);
}

bool repo_settings_rename(Db db, const char *former, const char *repo) {
    return sql_run(db,
                   "UPDATE repo_settings SET id = " ID_OF(
                       "$2") ", repo = lower($2)"
                             " WHERE repo = lower($1) AND NOT EXISTS (SELECT FROM repo_settings "
                             "WHERE repo = lower($2))",
                   PG_PARAMS(pg_text(former), pg_text(repo)));
}
