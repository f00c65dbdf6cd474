#include "services/gateway/store/network_rules.h"

#define DETAILS "'id', id, 'repo', nullif(repo, ''), 'host', host"
#define RULE \
    "json_build_object(" DETAILS ", 'created_by', created_by, 'created_at', api_time(created_at))"
/* A forge takes a repository's name in any letter case. */
#define WANTED(hosts)                                                                  \
    "WITH wanted AS ("                                                                 \
    "  SELECT 'net_' || left(md5(concat(host, ' ', CASE WHEN repo LIKE '/%' THEN repo" \
    "                                   ELSE lower(repo) END)), 20) AS id, repo, host" \
    "  FROM unnest($1::text[]) repo, unnest(" hosts "::text[]) host)"

/* It adds all of them or none. */
static const char PUT[] =
    WANTED("$4") ", changed AS ("
                 "  INSERT INTO network_rules (id, repo, host, created_by) SELECT *, $2 FROM wanted"
                 "  WHERE (SELECT count(*) FROM (SELECT id FROM network_rules"
                 "                               UNION SELECT id FROM wanted) together) <= $5"
                 "  ON CONFLICT (id) DO NOTHING"
                 "  RETURNING audit('network_rule.created', $2, jsonb_build_object(" DETAILS
                 ")))" THEN_TELL_SESSIONS;

static const char STORED[] =
    WANTED("$2") " SELECT json_agg(" RULE " ORDER BY number)::text FROM network_rules"
                 " WHERE id IN (SELECT id FROM wanted)"
                 " HAVING count(*) = (SELECT count(DISTINCT id) FROM wanted)";

static const char DELETE[] =
    "WITH changed AS (DELETE FROM network_rules WHERE id = $1"
    "  RETURNING audit('network_rule.deleted', $2, jsonb_build_object(" DETAILS
    ")))" THEN_TELL_SESSIONS;

json_t *network_rules_put(Db db, Queue *queue, const char *by, Strings repos, Strings hosts) {
    PgParams params = PG_PARAMS(pg_texts(repos, db.arena), pg_text(by), pg_text(NULL),
                                pg_texts(hosts, db.arena), pg_int(NETWORK_RULES_MAX));
    OWNED(PGresult) told = sql_query(db, PUT, params);
    if (!told) {
        return NULL;
    }
    wake_told_sessions(queue, told);
    const char *full = arena_printf(
        db.arena, "there can be at most %d network rules; delete some, or use a wildcard",
        NETWORK_RULES_MAX);
    return row_json(db, STORED, PG_PARAMS(pg_texts(repos, db.arena), pg_texts(hosts, db.arena)),
                    ERR_CONFLICT, full);
}

bool network_rule_delete(Db db, Queue *queue, const char *by, const char *id) {
    OWNED(PGresult) told =
        sql_query(db, DELETE, PG_PARAMS(pg_text(id), pg_text(by), pg_text(NULL)));
    wake_told_sessions(queue, told);
    return has_row(db, told, ERR_NOT_FOUND, "there is no such network rule");
}

json_t *network_rules_select(Db db, ListPage *page) {
    return rows_json(db,
                     "SELECT " RULE "::text, number FROM network_rules WHERE number > $1"
                     " ORDER BY number LIMIT $2 + 1",
                     PG_PARAMS(pg_int(page->cursor), pg_int(page->limit)), page);
}
