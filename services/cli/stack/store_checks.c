#include "services/cli/stack/store_checks.h"

#include "common/base/config.h"
#include "common/pg/pool.h"
#include "services/shared/operator.h"

#define OLDEST_POSTGRES 14
#define OLDEST_REDIS 7

#define IS_CLUSTER \
    "it is a Redis Cluster, which cannot run Outboard's scripts; use one with cluster mode off"
#define IS_REPLICA "it is a read-only replica; name the primary"

/* It does as the queue's scripts do, but leaves nothing. The two keys are in different slots. */
static const char TRIAL_SCRIPT[] = "#!lua flags=allow-oom\n"
                                   "redis.call('TIME')\n"
                                   "redis.call('XADD', 'outboard:trial:a', '*', 'v', 1)\n"
                                   "redis.call('DEL', 'outboard:trial:a')\n"
                                   "redis.call('DEL', 'outboard:trial:b')\n"
                                   "return redis.call('PUBLISH', 'outboard:trial', '')";

static bool check_version(Slice version, int64_t oldest, Error *err) {
    Slice rest = version;
    int64_t major = 0;
    if (slice_to_int(slice_split(&rest, '.'), &major) && major < oldest) {
        return fail(err, ERR_MISCONFIGURED, "version %.*s is too old; %d is needed",
                    SLICE_ARG(version), (int)oldest);
    }
    return true;
}

static bool mentions(const Error *err, const char *words) {
    return slice_contains(slice_of(err->message), slice_of(words));
}

static bool try_transaction(PgPool *pool, Error *err) {
    if (pg_script(pool, "BEGIN", deadline_in(PG_QUERY_MS), err)) {
        return pg_script(pool, "COMMIT", deadline_in(PG_QUERY_MS), err);
    }
    if (mentions(err, "statement pooling mode")) {
        return fail(err, ERR_MISCONFIGURED,
                    "it is a PgBouncer in statement mode, which allows no transactions; set "
                    "pool_mode to transaction");
    }
    return false;
}

bool postgres_examine(const char *url, Arena *arena, StoreFindings *out, Error *err) {
    static const char SQL[] = "SELECT current_setting('server_version'), pg_is_in_recovery(),"
                              " current_setting('transaction_read_only') = 'on',"
                              " coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),"
                              " current_setting('server_encoding')";
    OWNED(PgPool) pool = pg_pool_new(url, 1, err);
    OWNED(PGresult) result = pool ? pg_query(pool, SQL, PG_NO_PARAMS, err) : NULL;
    if (!result) {
        return false;
    }
    PgRow row = {result};
    Slice version = pg_next_bytes(&row);
    if (pg_next_bool(&row)) {
        return fail(err, ERR_MISCONFIGURED, IS_REPLICA);
    }
    if (pg_next_bool(&row)) {
        return fail(err, ERR_MISCONFIGURED, "it is read-only; see default_transaction_read_only");
    }
    *out = (StoreFindings){arena_printf(arena, "version %.*s answers%s", SLICE_ARG(version),
                                        pg_pool_is_behind_pooler(pool) ? ", behind a pooler" : "")};
    if (!pg_next_bool(&row)) {
        out->fault = "its user may not create tables, as migrations do; make it the database's "
                     "owner, or grant it CREATE on the schema";
    }
    /* SQL_ASCII converts nothing, and so holds any text. */
    Slice encoding = pg_next_bytes(&row);
    if (!slice_is_among(encoding, "UTF8 SQL_ASCII")) {
        out->fault = arena_printf(arena,
                                  "its encoding is %.*s, which cannot hold every text; create the "
                                  "database with ENCODING UTF8",
                                  SLICE_ARG(encoding));
    }
    return check_version(version, OLDEST_POSTGRES, err) && try_transaction(pool, err);
}

static redisReply *ask(Redis *redis, Slices command, Error *err) {
    redisReply *reply = redis_call(redis, command, REDIS_CALL_MS, err);
    if (!reply) {
        /* A server that does not know a command repeats its arguments. */
        Slice cause = slice_of(err->message);
        error_reword(err, ERR_UNAVAILABLE, "%.*s",
                     SLICE_ARG(slice_head(cause, slice_find(cause, S(", with args")))));
    }
    return reply;
}

static Slice info_field(const redisReply *info, const char *name) {
    EACH_PART (value, redis_slice(info), '\n') {
        if (slice_is(slice_split(&value, ':'), name)) {
            return slice_trim(value);
        }
    }
    return S("");
}

/* A server may refuse INFO, so its refusals are read for the same causes. */
static bool explain_refusal(Error *err) {
    EACH (sign, STRINGS("CLUSTERDOWN", "CROSSSLOT", "MOVED", "cluster mode", "cluster node",
                        "same slot")) {
        if (mentions(err, *sign)) {
            return fail(err, ERR_MISCONFIGURED, IS_CLUSTER);
        }
    }
    if (mentions(err, "READONLY")) {
        return fail(err, ERR_MISCONFIGURED, IS_REPLICA);
    }
    return false;
}

static bool check_kind(const redisReply *info, Error *err) {
    if (slice_is(info_field(info, "cluster_enabled"), "1")) {
        return fail(err, ERR_MISCONFIGURED, IS_CLUSTER);
    }
    if (slice_is(info_field(info, "redis_mode"), "sentinel")) {
        return fail(err, ERR_MISCONFIGURED, "it is a Sentinel; name the primary");
    }
    if (slice_is_among(info_field(info, "role"), "slave replica")) {
        return fail(err, ERR_MISCONFIGURED, IS_REPLICA);
    }
    return check_version(info_field(info, "redis_version"), OLDEST_REDIS, err);
}

static const char *eviction_fault(const redisReply *info, Arena *arena) {
    Slice policy = info_field(info, "maxmemory_policy");
    if (!policy.len || slice_is(policy, "noeviction") ||
        slice_is(info_field(info, "maxmemory"), "0")) {
        return NULL;
    }
    return arena_printf(arena,
                        "its maxmemory-policy is %.*s, so it may evict jobs or their workers' "
                        "leases; set noeviction",
                        SLICE_ARG(policy));
}

static bool has_functions(Redis *redis) {
    Error err;
    Slices call = SLICES(S("FCALL"), S("outboard_help"), S("0"));
    OWNED(redisReply) reply = ask(redis, call, &err);
    if (!reply && mentions(&err, "Function not found")) {
        reply = ask(redis, SLICES(S("FUNCTION"), S("LOAD"), operator_library()), &err);
        return reply || mentions(&err, "already exists");
    }
    return reply != NULL;
}

bool redis_examine(const char *url, Arena *arena, StoreFindings *out, Error *err) {
    RedisUrl parsed;
    if (!redis_url_parse(url, arena, &parsed, err)) {
        return false;
    }
    OWNED(Redis) redis = redis_open(&parsed, (RedisHooks){0});
    OWNED(redisReply) pong = ask(redis, SLICES(S("PING")), err);
    if (!pong) {
        return explain_refusal(err);
    }
    OWNED(redisReply) info = ask(redis, SLICES(S("INFO")), IGNORE_ERROR);
    if (!check_kind(info, err)) {
        return false;
    }
    OWNED(redisReply) tried = ask(redis, SLICES(S("EVAL"), slice_of(TRIAL_SCRIPT), S("0")), err);
    OWNED(redisReply) script =
        tried ? ask(redis, SLICES(S("SCRIPT"), S("LOAD"), operator_script(arena)), err) : NULL;
    if (!script) {
        error_prefix(err, "it refuses what Outboard needs");
        return explain_refusal(err);
    }
    *out = (StoreFindings){"it answers, but refuses INFO; make sure that it has noeviction",
                           eviction_fault(info, arena)};
    if (info) {
        out->detail = arena_printf(arena, "version %.*s answers",
                                   SLICE_ARG(info_field(info, "redis_version")));
    }
    if (!has_functions(redis)) {
        out->warning = arena_printf(arena,
                                    "it refuses functions; in place of FCALL outboard_NAME 0, use "
                                    "EVALSHA %s 0 NAME",
                                    redis_slice(script).data);
    }
    return true;
}
