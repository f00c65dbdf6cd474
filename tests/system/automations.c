#include "services/gateway/store/automations.h"
#include "common/io/fiber.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"
#include "tests/system/support/tasks.h"

#include <time.h>

static Response create(const char *key, const char *body, int status) {
    return EXPECT_STATUS(api_as(key, "POST", "/v1/automations", body), status);
}

/* Oldest first. */
static const char *statuses(const char *id) {
    json_t *firings = json_at(api_get(fmt("/v1/automations/%s/firings", id)), "firings");
    const char *all = "";
    for (size_t i = 0; i < json_array_size(firings); i++) {
        all = fmt("%s%s%s", json_text_at(json_array_get(firings, i), "status"), i ? " " : "", all);
    }
    return all;
}

static void make_due(const char *id, const char *time) {
    sql(fmt("UPDATE automations SET next_at = '%s' WHERE id = '%s'", time, id));
}

static void secrets_stay_out_of_postgres(void) {
    json_t *made = create(stack.token,
                          "{'name': 'a the-real-value', 'webhook': true, 'task': "
                          "'run-sandbox-command', 'payload': {'command': 'true'}}",
                          201)
                       .json;
    EXPECT_TEXT(json_text_at(made, "name"), "a [redacted:KEY]");
    Response renamed =
        api_as(stack.token, "PATCH", fmt("/v1/automations/%s", json_text_at(made, "id")),
               "{'name': 'b the-real-value'}");
    EXPECT_TEXT(json_text_at(renamed.json, "name"), "b [redacted:KEY]");
    /* A body is there only until its task begins. */
    sql("CREATE TABLE bodies (body bytea); CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN INSERT INTO bodies VALUES (NEW.body); RETURN NULL; END $$;"
        "CREATE TRIGGER keep AFTER INSERT ON firings FOR EACH ROW EXECUTE FUNCTION keep()");
    EXPECT_STATUS(request("POST", json_text_at(made, "webhook_url"), NOTHING, "c the-real-value"),
                  202);
    EXPECT_TEXT(sql("SELECT encode(body, 'escape') FROM bodies"), "c [redacted:KEY]");
}

/* Berlin's clocks change at 01:00 UTC on 30 March and 26 October 2025. All times are UTC. */
static int clocks_change(void *arg) {
    static const char *const CASES[][4] = {
        {"30 2 * * *", "Europe/Berlin", "2025-03-29", "29 01:30, 30 01:30, 31 00:30, 01 00:30"},
        {"30 2 * * *", "Europe/Berlin", "2025-10-25", "25 00:30, 26 01:30, 27 01:30, 28 01:30"},
        {"30 2,3 * * *", "Europe/Berlin", "2025-03-30", "30 01:30, 31 00:30, 31 01:30, 01 00:30"},
        {"30 1-3 * * *", "Europe/Berlin", "2025-10-25 23:00",
         "25 23:30, 26 01:30, 26 02:30, 27 00:30"},
        {"30 * * * *", "Europe/Berlin", "2025-03-30", "30 00:30, 30 01:30, 30 02:30, 30 03:30"},
        {"*/30 * * * *", "Europe/Berlin", "2025-10-26", "26 00:30, 26 01:00, 26 01:30, 26 02:00"},
        /* Midnight itself is skipped; and the clocks move by half an hour. */
        {"@daily", "America/Santiago", "2025-09-06", "06 04:00, 07 04:00, 08 03:00, 09 03:00"},
        {"0 * * * *", "Australia/Lord_Howe", "2025-10-04 14:00",
         "04 14:30, 04 15:30, 04 16:00, 04 17:00"},
    };
    Error err;
    OWNED(PgPool) database = pg_pool_new(stack.postgres_url, 1, &err);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        int64_t at_ms = 0;
        slice_to_int(slice_of(sh(fmt("date -ud '%s' +%%s000", CASES[i][2]))), &at_ms);
        const char *times = "";
        for (int n = 0; n < 4; n++) {
            char text[16];
            cr_assert(schedule_next(db_of(database, &test_arena, &err), CASES[i][0], CASES[i][1],
                                    at_ms, &at_ms),
                      "%s", err.message);
            cr_assert(strftime(text, sizeof text, "%d %H:%M",
                               gmtime_r(&(time_t){at_ms / SECOND_MS}, &(struct tm){0})));
            times = fmt("%s%s%s", times, n ? ", " : "", text);
        }
        EXPECT_TEXT(times, CASES[i][3]);
    }
    return 0;
}

SYSTEM_TEST(automations, a_schedule_fires_once_among_gateways_and_never_beside_its_last_run) {
    stack_up(NOTHING, STRINGS("--schedulers", "2"));
    /* Months away, so that it does not come due by itself. */
    const char *month = sql("SELECT to_char(now() + interval '6 months', 'MM')");
    json_t *made =
        create(stack.token,
               fmt("{'name': 'n', 'cron': '30 9 1 %s *', 'timezone': 'asia/kolkata', 'task': "
                   "'run-sandbox-command', 'payload': {'command': 'sleep', 'args': ['600']}}",
                   month),
               201)
            .json;
    const char *id = json_text_at(made, "id");
    EXPECT_TEXT(json_text_at(made, "timezone"), "Asia/Kolkata");
    EXPECT_HAS(json_text_at(made, "next_at"), fmt("-%s-01T04:00:00.000Z", month));

    fault_arm("after-commit:firing", "kill");
    make_due(id, "2020-01-01");
    fault_await("after-commit:firing");
    Background *second = service_start("gateway", STRINGS("OUTBOARD_LISTEN=127.0.0.1:0"));
    WAIT_UNTIL(text_equal(statuses(id), "running"));
    make_due(id, "2020-01-02");
    WAIT_UNTIL(text_equal(statuses(id), "running skipped"));
    run_cancel(sql("SELECT id FROM runs WHERE workflow = 'run-sandbox-command'"));
    WAIT_UNTIL(text_equal(statuses(id), "cancelled skipped"));
    EXPECT_TEXT(sql("SELECT count(*) FROM sessions"), "1");
    WAIT_UNTIL(text_equal(json_text_at(api_get(fmt("/v1/automations/%s", id)), "next_at"),
                          json_text_at(made, "next_at")));
    service_stop(second);

    static const char *const REFUSED[][2] = {
        {"'cron': '* * *', 'payload': {}", "cron"},
        {"'timezone': 'CET', 'payload': {}", "timezone"},
        {"'payload': {'repo': 'a/b'}", "payload.prompt"},
        {"'payload': {'repo': 'a/b', 'prompt': 'p', 'modle': 'm'}", "payload.modle"},
        {"'payload': {'repo': 'a/b', 'prompt': 'use the-real-value'}", "payload"},
    };
    EXPECT_STATUS(api_as(stack.token, "PUT", "/v1/secrets/KEY",
                         "{'value': 'the-real-value', 'delivery': 'env'}"),
                  200);
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        Response refused = create(stack.token, fmt("{'name': 'n', %s}", REFUSED[i][0]), 422);
        EXPECT_TEXT(json_text_at(refused.json, "field"), REFUSED[i][1]);
    }
    secrets_stay_out_of_postgres();
    fiber_run(clocks_change, NULL);
}

/* The other change commits once this one has read the row and waits to write it. */
static void a_change_keeps_one_that_lands_meanwhile(const char *path) {
    const char *change = "DO $$ BEGIN UPDATE automations SET paused = 'request', payload = '{}',"
                         " cron = '@daily'; WHILE NOT EXISTS (SELECT FROM pg_locks"
                         " WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid)))"
                         " LOOP PERFORM pg_sleep(0.01); END LOOP; END $$";
    Background *other =
        background_start(STRINGS("psql", stack.postgres_url, "-c", change), NOTHING);
    WAIT_UNTIL(*sql("SELECT max(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"));
    json_t *renamed = api_as(stack.token, "PATCH", path, "{'name': 'other'}").json;
    cr_expect(background_stop(other, 0) == 0);
    EXPECT_TEXT(json_text_at(renamed, "name"), "other");
    EXPECT_TEXT(json_text_at(renamed, "paused_by"), "request");
    EXPECT_TEXT(json_text_at(renamed, "cron"), "@daily");
    EXPECT_TEXT(dump(json_at(renamed, "payload")), "{}");
}

SYSTEM_TEST(automations, a_webhook_acts_as_the_owner_until_three_failures_pause_it) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    Person member = person_new("member", "member");
    const char *body =
        "{'name': 'n', 'webhook': true, 'payload': {'repo': '" REPO "', 'prompt': 'Mend'}}";
    create(member.key, body, 403);
    const char *grant = post_as(stack.token, "/v1/grants", "{'repo': '" REPO "'}", "id");
    json_t *made = create(member.key, body, 201).json;
    const char *id = json_text_at(made, "id");
    const char *path = fmt("/v1/automations/%s", id);
    const char *url = json_text_at(made, "webhook_url");
    EXPECT_STATUS(api_as(person_new("other", "member").key, "GET", path, NULL), 404);
    EXPECT_STATUS(request("POST", fmt("%sx", url), NOTHING, ""), 404);

    agent_will_run("touch mended");
    const char *run = json_text_at(
        EXPECT_STATUS(request("POST", url, STRINGS("webhook-id: 1"), "disk\r\nfull"), 202).json,
        "run_id");
    EXPECT_TEXT(json_text_at(run_result(run), "outcome"), "pr_created");
    EXPECT_TEXT(json_text_at(run_wait(run), "by"), member.id);
    EXPECT_HAS(dump(model_requests()), "    disk\\n    full");
    EXPECT_HAS(json_text_at(json_array_get(github_list("pulls"), 0), "body"), "\n    Mend\n\n<!--");
    EXPECT_TEXT(json_text_at(request("POST", url, STRINGS("webhook-id: 1"), "").json, "run_id"),
                run);

    /* Two runs that fail, and one that cannot begin. */
    sh("mv github/acme/app.git github/acme/gone.git");
    for (int i = 0; i < 2; i++) {
        run_wait(json_text_at(request("POST", url, NOTHING, "").json, "run_id"));
    }
    EXPECT_STATUS(api("DELETE", fmt("/v1/grants/%s", grant), NULL), 200);
    EXPECT_STATUS(request("POST", url, NOTHING, ""), 202);
    EXPECT_STATUS(request("POST", url, NOTHING, ""), 409);
    EXPECT_TEXT(statuses(id), "succeeded failed failed failed");
    EXPECT_TEXT(json_text_at(api_get(path), "paused_by"), "failures");
    cr_expect(audited("automation.paused") == 1);

    EXPECT_TEXT(
        json_text_at(api_as(member.key, "PATCH", path, "{'paused': null}").json, "paused_by"),
        "failures");

    json_t *resumed =
        EXPECT_STATUS(api_as(member.key, "PATCH", path, "{'paused': false}"), 200).json;
    cr_expect(json_int_at(resumed, "failures") == 0);
    EXPECT_TEXT(json_text_at(resumed, "payload.prompt"), "Mend");
    a_change_keeps_one_that_lands_meanwhile(path);
    EXPECT_STATUS(api_as(member.key, "DELETE", path, NULL), 200);
    EXPECT_STATUS(request("POST", url, NOTHING, ""), 404);
}
