#include "services/gateway/store/network_rules.h"

#include "services/gateway/store/configure.h"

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

json_t *network_rules_put(const RuleChange *change, Strings repos, Strings hosts, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(PgArray) repo_list = {PG_TEXT};
    SCOPED(PgArray) host_list = {PG_TEXT};
    EACH (repo, repos) {
        pg_array_add(&repo_list, pg_text(*repo));
    }
    EACH (host, hosts) {
        pg_array_add(&host_list, pg_text(*host));
    }
    PgParams params = PG_PARAMS(pg_array(&repo_list), pg_text(change->user), pg_text(NULL),
                                pg_array(&host_list), pg_int(NETWORK_RULES_MAX));
    OWNED(PGresult) told = pg_query(change->database, PUT, params, err);
    if (!told) {
        return NULL;
    }
    wake_told_sessions(change->queue, told);
    const char *full = arena_printf(
        &arena, "there can be at most %d network rules; delete some, or use a wildcard",
        NETWORK_RULES_MAX);
    return row_json(change->database, STORED, PG_PARAMS(pg_array(&repo_list), pg_array(&host_list)),
                    ERR_CONFLICT, full, err);
}

bool network_rule_delete(const RuleChange *change, const char *id, Error *err) {
    OWNED(PGresult) told =
        pg_query(change->database, DELETE,
                 PG_PARAMS(pg_text(id), pg_text(change->user), pg_text(NULL)), err);
    wake_told_sessions(change->queue, told);
    return told && (PQntuples(told) || fail(err, ERR_NOT_FOUND, "there is no such network rule"));
}

json_t *network_rules_select(PgPool *database, RowPage *page, Error *err) {
    return rows_json(database,
                     "SELECT " RULE "::text, number FROM network_rules WHERE number > $1"
                     " ORDER BY number LIMIT $2 + 1",
                     PG_PARAMS(pg_int(page->cursor), pg_int(page->limit)), page, err);
}
