/* Stores as teams rent them: a bucket behind a role, a pooled Postgres and a restricted Redis. */
#include "common/blob/blob.h"
#include "common/io/fiber.h"
#include "common/pg/pool.h"
#include "tests/system/support/command.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/servers.h"

#include <signal.h>
#include <string.h>

#define AWS_SECRET "hunter2-for-aws"

static const char *s3;

static void start_s3(void) {
    s3 = fake_start("s3", STRINGS("--key", AWS_SECRET));
    sh("echo " AWS_SECRET " >token");
}

static json_t *s3_control(const char *route, const char *body) {
    return fake_control(s3, route, body ? requote(body) : NULL);
}

static size_t logins(void) {
    return json_array_size(json_at(s3_control("state", NULL), "logins"));
}

static void open_with_instance_role(BlobStore *store) {
    AwsSettings aws = {"", .web_identity_file = "", .container_path = "", .container_url = "",
                       .metadata_url = s3};
    BucketSpec spec = {fmt("%s/bucket", s3), "us-east-1", aws, 5 * MIB};
    cr_assert(blob_store_open_bucket(store, &spec, fmt("%s/spool", scratch()), IGNORE_ERROR));
}

static int outlive_tokens(void *arg) {
    SCOPED(BlobStore) store = {0};
    open_with_instance_role(&store);
    Error err = {0};
    const char *id = blob_save(&store, S("abc"), &test_arena, &err);
    cr_assert(id && blob_renew(&store, id) && logins() == 1, "%s", err.message);

    s3_control("revoke", "");
    cr_expect(blob_renew(&store, id) && logins() == 2);
    s3_control("revoke", "");
    s3_control("tokens", "{'life_s': 200}");
    cr_expect(blob_save(&store, S("def"), &test_arena, &err) && logins() == 3, "%s", err.message);
    cr_expect(blob_save(&store, S("ghi"), &test_arena, &err) && logins() == 4,
              "a token near its end should be renewed before it is refused");

    s3_control("tokens", "{'down': true}");
    cr_expect(blob_renew(&store, id), "the old token should serve while it lasts");
    s3_control("revoke", "");
    cr_expect(!blob_save(&store, S("jkl"), &test_arena, &err) && err.transient);
    s3_control("tokens", "{'down': false}");
    cr_expect(blob_renew(&store, id));
    return 0;
}

SYSTEM_TEST(managed_stores, a_bucket_takes_each_kind_of_credentials_and_renews_them) {
    start_s3();
    fiber_run(outlive_tokens, NULL);
    json_t *session =
        request("GET", fmt("%s/container", s3), STRINGS("Authorization: " AWS_SECRET), NULL).json;
    const char *token = json_text_at(session, "Token");
    const char *instance = fmt("AWS_EC2_METADATA_SERVICE_ENDPOINT=%s", s3);
    const struct {
        Strings variables;
        const char *finding;
    } cases[] = {
        {STRINGS("AWS_ACCESS_KEY_ID=ASIASTANDIN", "AWS_SECRET_ACCESS_KEY=" AWS_SECRET,
                 fmt("AWS_SESSION_TOKEN=%s", token))},
        {STRINGS("OUTBOARD_S3_ACCESS_KEY_ID=ASIASTANDIN",
                 "OUTBOARD_S3_SECRET_ACCESS_KEY=" AWS_SECRET, "OUTBOARD_S3_SESSION_TOKEN=old"),
         "(ExpiredToken); the session token is not valid"},
        {STRINGS(fmt("AWS_CONTAINER_CREDENTIALS_FULL_URI=%s/container", s3),
                 fmt("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=%s/token", scratch()))},
        {STRINGS(instance, "AWS_EC2_METADATA_DISABLED=true"), "or a role"},
        {NOTHING, "or a role (no answer from the metadata server"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Strings env = STRINGS(fmt("OUTBOARD_S3_URL=%s/bucket", s3));
        strings_extend(&test_arena, &env, cases[i].variables);
        Background *check =
            background_start(STRINGS(program("outboard-gateway"), "--check"), stack_env(env));
        background_stop(check, 0);
        const char *said = slurp(check->log);
        EXPECT_HAS(said, cases[i].finding ? cases[i].finding : "stored and read back");
        cr_expect(!sign_of_bug(said) && !strstr(said, "hunter2") && !strstr(said, "issued-token"));
    }
}

static void expect_uploads(int open, int aborted) {
    json_t *state = s3_control("state", NULL);
    cr_expect(json_int_at(state, "open") == open && json_int_at(state, "aborted") == aborted, "%s",
              dump(state));
}

static void save_large(void *store) {
    Error err;
    cr_expect(!blob_save_file(store, fmt("%s/large", scratch()), &test_arena, &err));
    cr_expect(error_is(&err, ERR_CANCELLED), "%s", err.message);
}

static int store_in_parts(void *arg) {
    SCOPED(BlobStore) store = {0};
    open_with_instance_role(&store);
    const char *id = sh("head -c 11M /dev/urandom | tee large | sha256sum | cut -c-64");
    const char *path = fmt("%s/large", scratch());
    Error err = {0};
    s3_control("fail", "{'match': 'partNumber=2', 'status': 403, 'times': 1}");
    cr_expect(!blob_save_file(&store, path, &test_arena, &err) && !err.transient);
    expect_uploads(0, 1);

    /* A completion may fail after it has answered 200. */
    s3_control("fail", "{'match': '?uploadId', 'status': 200, 'times': 1}");
    cr_expect(!blob_save_file(&store, path, &test_arena, &err) && err.transient);
    expect_uploads(0, 2);

    s3_control("fail", "{'match': 'partNumber=1', 'status': 503, 'times': 3}");
    FiberGroup saving = {0};
    group_spawn(&saving, save_large, &store);
    WAIT_UNTIL(fiber_sleep(1, &err) && json_int_at(s3_control("state", NULL), "open") == 1 &&
               fiber_sleep(1, &err));
    group_stop(&saving);
    expect_uploads(0, 3);
    cr_expect(!blob_renew(&store, id));

    s3_control("fail", "{'match': 'partNumber=3', 'status': 500, 'times': 1}");
    const char *saved = blob_save_file(&store, path, &test_arena, &err);
    cr_assert(text_equal(saved, id), "%s", err.message);
    cr_expect(blob_renew(&store, id));
    SCOPED(Buf) loaded = {0};
    cr_expect(blob_load(&store, id, &loaded, &err) && loaded.len == 11 * MIB, "%s", err.message);
    expect_uploads(0, 3);
    return 0;
}

SYSTEM_TEST(managed_stores, a_large_blob_is_saved_and_renewed_in_parts_and_leaves_none_behind) {
    start_s3();
    fiber_run(store_in_parts, NULL);
}

/* Returns its port. `settings` are further lines of its configuration. */
static int start_redis(const char *settings) {
    int port = free_port();
    sh(fmt("printf '%%s\\n' 'bind 127.0.0.1' 'port %d' 'save \"\"' 'cluster-config-file %d.nodes' "
           "'%s' >%d.conf",
           port, port, settings, port));
    server_await(background_start(STRINGS("redis-server", fmt("%d.conf", port)), NOTHING),
                 "ready to accept");
    return port;
}

static const char *redis_at(int port) {
    return fmt("REDIS_URL=redis://127.0.0.1:%d", port);
}

static const char *redis_says(int port, const char *command) {
    return sh(fmt("redis-cli -p %d %s", port, command));
}

static int query_through_pooler(void *arg) {
    Error err = {0};
    OWNED(PgPool) pool = pg_pool_new(stack.postgres_url, 1, &err);
    cr_expect(!pg_query(pool, "SELECT 1 / $1", PG_PARAMS(pg_int(0)), &err) && !err.transient);
    cr_assert(pg_script(pool, "CREATE TABLE late (n int UNIQUE INITIALLY DEFERRED)",
                        deadline_in(PG_QUERY_MS), &err));
    cr_expect(!pg_query(pool, "INSERT INTO late VALUES (1), (1) RETURNING n", PG_NO_PARAMS, &err),
              "a statement whose commit fails has failed");
    OWNED(PGresult) setting = pg_query(pool, "SHOW enable_seqscan", PG_NO_PARAMS, &err);
    cr_assert(setting, "%s", err.message);
    EXPECT_TEXT(pg_next_text(&(PgRow){setting}), "off");
    return 0;
}

static int query_after_dump(void *arg) {
    Error err = {0};
    OWNED(PgPool) pool = pg_pool_new(stack.postgres_url, 1, &err);
    for (int turn = 0; turn < 20; turn++) {
        OWNED(PGresult) rows = pg_query(pool, "SELECT 1 FROM dead_jobs", PG_NO_PARAMS, &err);
        cr_assert(rows, "%s", err.message);
    }
    return 0;
}

static void expect_migrations_to_take_turns(const char *url) {
    Strings migrate = STRINGS(program("outboard"), "migrate");
    Background *both[] = {background_start(migrate, stack_env(STRINGS(url))),
                          background_start(migrate, stack_env(STRINGS(url)))};
    long applied = 0;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        cr_assert(background_stop(both[i], 0) == 0, "%s", slurp(both[i]->log));
        applied += strtol(strrchr(slurp(both[i]->log), ':') + 1, NULL, 10);
    }
    EXPECT_TEXT(fmt("%ld", applied), sh("ls " SOURCE_DIR "/migrations | wc -l"));
}

SYSTEM_TEST(managed_stores, carry_a_turn_through_a_pooler_without_functions_under_a_role) {
    start_s3();
    int postgres = free_port();
    Background *server = postgres_start(postgres);
    int bouncer = pgbouncer_start(postgres, 3);
    const char *pooled = postgres_at(bouncer, "transaction");
    expect_migrations_to_take_turns(pooled);
    int redis = start_redis("rename-command FUNCTION \"\"\nrename-command FCALL \"\"\n"
                            "rename-command CONFIG \"\"\nrename-command CLIENT \"\"");
    Strings env = model_start(STRINGS(pooled, redis_at(redis), "OUTBOARD_BLOB_GRACE_S=2",
                                      fmt("OUTBOARD_S3_URL=%s/bucket", s3),
                                      fmt("AWS_ENDPOINT_URL_STS=%s/sts", s3),
                                      "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/outboard",
                                      fmt("AWS_WEB_IDENTITY_TOKEN_FILE=%s/token", scratch())));
    stack_up(env, STRINGS("--schedulers", "2"));
    const char *session = session_new("{}");
    run_result(turn_start(session, "echo made >file; seq 99999 >long"));
    s3_control("revoke", "");
    EXPECT_HAS(api("GET", fmt("/v1/sessions/%s/diff", session), NULL).body.data, "+made");
    WAIT_UNTIL(strstr(api("GET", "/metrics", NULL).body.data, "collections_total{outcome=\"succ"));
    cr_expect(json_array_size(json_at(api_get("/v1/status"), "workers")) == 5);
    EXPECT_HAS(command_says(0, "status"), "dead jobs: 0");

    fiber_run(query_through_pooler, NULL);
    EXPECT_TEXT(sql("SHOW enable_seqscan; SHOW enable_bitmapscan; SHOW jit;"
                    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
                "on\non\non\n0");

    const char *found = outboard_try("doctor", env).out;
    EXPECT_HAS(found, "answers, behind a pooler");
    const char *script = strstr(found, "EVALSHA");
    cr_assert(script, "%s", found);
    EXPECT_HAS(redis_says(redis, fmt("%.50s pause model", script)), "pending: pause model");
    WAIT_UNTIL(strstr(command_says(0, "status"), "applied: pause model"));
    cr_expect(!strstr(slurp(stack.log), "\"warn\""), "%s", slurp(stack.log));

    /* A backup leaves its settings in whichever of the pooler's servers it reaches. */
    sh(fmt("pg_dump --data-only --table=steps '%s' >dump", stack.postgres_url));
    fiber_run(query_after_dump, NULL);
    EXPECT_TEXT(exec_ok(session, "cat file"), "made");

    /* After a failover, the old primary is a replica until the clients have gone elsewhere. */
    redis_says(redis, fmt("REPLICAOF 127.0.0.1 %d", free_port()));
    WAIT_UNTIL(strstr(slurp(stack.log), "cannot read outboard:inbox"));
    found = outboard_try("doctor", STRINGS(postgres_at(bouncer, "statement"), redis_at(redis))).out;
    EXPECT_HAS(found, "POSTGRES_URL: it is a PgBouncer in statement mode");
    EXPECT_HAS(found, "REDIS_URL: it is a read-only replica");
    redis_says(redis, "REPLICAOF NO ONE");
    EXPECT_TEXT(exec_ok(session, "cat file"), "made");
    stack_down();

    const char *direct = strchr(postgres_at(postgres, "postgres"), '=') + 1;
    sh(fmt("psql '%s' -c \"CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0\"",
           direct));
    found = outboard_try("doctor", STRINGS(postgres_at(postgres, "latin"))).out;
    EXPECT_HAS(found, "FAULT  postgres   its encoding is LATIN1");
    const char *weak = fmt("POSTGRES_URL=%s?options=-crole%%3Dpg_monitor", direct);
    sh(fmt("psql '%s' -c 'REVOKE CREATE ON SCHEMA public FROM PUBLIC'", direct));
    EXPECT_HAS(outboard_try("doctor", STRINGS(weak)).out, "its user may not create tables");

    background_stop(server, SIGINT);
    sh("touch pg/data/standby.signal");
    postgres_start(postgres);
    int evicting = start_redis("maxmemory 1gb\nmaxmemory-policy volatile-lru");
    found =
        outboard_try("doctor", STRINGS(postgres_at(postgres, "postgres"), redis_at(evicting))).out;
    EXPECT_HAS(found, "POSTGRES_URL: it is a read-only replica");
    EXPECT_HAS(found, "FAULT  redis      its maxmemory-policy is volatile-lru");
}

SYSTEM_TEST(managed_stores, a_redis_that_cannot_work_is_named_even_if_it_refuses_info) {
    const char *no_info = "rename-command INFO \"\"";
    const char *const CASES[][2] = {
        {fmt("cluster-enabled yes\ncluster-port %d", free_port()), "it is a Redis Cluster"},
        {fmt("cluster-enabled yes\ncluster-port %d\n%s", free_port(), no_info),
         "it is a Redis Cluster"},
        {fmt("replicaof 127.0.0.1 %d\n%s", free_port(), no_info), "it is a read-only replica"},
        {"user default on nopass ~* &* +@all -@scripting", "it refuses what Outboard needs"},
        {"user default on nopass ~* resetchannels +@all", "it refuses what Outboard needs"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        /* Redis is tried first, so this only spares the making of a private database. */
        Strings env = STRINGS(postgres_at(1, "none"), redis_at(start_redis(CASES[i][0])));
        EXPECT_HAS(outboard_try("up --listen 127.0.0.1:0", env).out, CASES[i][1]);
    }
}
