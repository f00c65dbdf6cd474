#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"
#include "tests/system/support/tasks.h"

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

SYSTEM_TEST(automations, a_schedule_fires_once_among_gateways_and_never_beside_its_last_run) {
    stack_up(NOTHING, STRINGS("--schedulers", "2"));
    json_t *made =
        create(stack.token,
               "{'name': 'n', 'cron': '30 9 1 1 *', 'timezone': 'asia/kolkata', 'task': "
               "'run-sandbox-command', 'payload': {'command': 'sleep', 'args': ['600']}}",
               201)
            .json;
    const char *id = json_text_at(made, "id");
    EXPECT_TEXT(json_text_at(made, "timezone"), "Asia/Kolkata");
    EXPECT_HAS(json_text_at(made, "next_at"), "-01-01T04:00:00.000Z");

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

    json_t *resumed =
        EXPECT_STATUS(api_as(member.key, "PATCH", path, "{'paused': false}"), 200).json;
    cr_expect(json_int_at(resumed, "failures") == 0);
    EXPECT_TEXT(json_text_at(resumed, "payload.prompt"), "Mend");
    EXPECT_STATUS(api_as(member.key, "DELETE", path, NULL), 200);
    EXPECT_STATUS(request("POST", url, NOTHING, ""), 404);
}
