/* The API's manners: keys, bad input, repeats, lists and archiving. */
#include "tests/system/support/api.h"
#include "tests/system/support/people.h"
#include "tests/system/support/shared_stack.h"

#include <string.h>

#define ROW_COUNTS "SELECT (SELECT count(*) FROM sessions), (SELECT count(*) FROM runs)"

static void expect_problem(Response response, int status, const char *field) {
    cr_expect(response.status == status && json_int_at(response.json, "status") == status,
              "expected %d about %s, got %d %s", status, field, response.status,
              response.body.data);
    EXPECT_HAS(response.headers, "Content-Type: application/problem+json");
    EXPECT_TEXT(json_text_at(response.json, "field"), field);
    EXPECT_HAS(json_text_at(response.json, "detail"), field);
}

static const char *repeated(char byte, size_t count) {
    return memset(arena_alloc(&test_arena, count + 1), byte, count);
}

SYSTEM_TEST(gateway, bad_input_names_its_field_and_changes_nothing) {
    stack_up(NOTHING, NOTHING);
    const char *session = fmt("/v1/sessions/%s", session_new("{}"));
    const char *messages = fmt("%s/messages", session);
    const char *exec = fmt("%s/exec", session);
    sh("mkdir not-a-repo; ln -s / way-out");
    const char *const bodies[][3] = {
        {"/v1/sessions", "{\"repo\": 7}", "repo"},
        {"/v1/sessions", "{\"repo\": \"\"}", "repo"},
        {"/v1/sessions", "{\"repo\": \"--upload-pack=x/y\"}", "repo"},
        {"/v1/sessions", "{\"repo\": \"https://elsewhere.invalid/a/b\"}", "repo"},
        {"/v1/sessions", "{\"repo\": \"/etc\"}", "repo"},
        {"/v1/sessions", fmt("{\"repo\": \"%s/way-out/etc\"}", scratch()), "repo"},
        {"/v1/sessions", fmt("{\"repo\": \"%s/not-a-repo\"}", scratch()), "repo"},
        {"/v1/sessions", "{\"repo\": \"a/b\", \"base\": \"-x\"}", "base"},
        {"/v1/sessions", "{\"repo\": \"a/b\", \"publish\": \"merge\"}", "publish"},
        {"/v1/sessions", "{\"publish\": \"pr\"}", "publish"},
        {"/v1/sessions", "{\"model\": \"gpt\"}", "model"},
        {"/v1/sessions", "{\"repository\": \"a/b\"}", "repository"},
        {messages, "{}", "text"},
        {messages, "{\"text\": \" \\n\"}", "text"},
        {messages, fmt("{\"text\": \"%s\"}", repeated('x', 600 * KIB)), "text"},
        {exec, "{\"command\": [\"ls\"]}", "command"},
        {exec, "{\"command\": \"a\\u0000b\"}", "command"},
        {exec, "{\"command\": \"ls\", \"timeout_s\": 3601}", "timeout_s"},
        {exec, "{\"command\": \"ls\", \"timeout_s\": \"5\"}", "timeout_s"},
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        expect_problem(api("POST", bodies[i][0], bodies[i][1]), 422, bodies[i][2]);
    }
    EACH (body, STRINGS("{\"text\":", "[]", "{\"text\": \"\xFF\"}", repeated('[', 100000))) {
        expect_problem(api("POST", messages, *body), 400, "");
    }
    expect_problem(api("POST", messages, repeated(' ', 5 * MIB)), 413, "");
    expect_problem(api("GET", "/v1/sessions?limit=0", NULL), 400, "limit");
    expect_problem(api("GET", "/v1/sessions?cursor=x", NULL), 400, "cursor");
    expect_problem(api("GET", "/v1/runs/run_x?wait=-1", NULL), 400, "wait");
    expect_problem(api("GET", fmt("%s/events?after=x", session), NULL), 400, "after");
    expect_problem(api("POST", "/v1/sessions/ses_x/messages", "{\"text\": \"hi\"}"), 404, "");
    expect_problem(api("POST", "/v1/runs/run_x/cancel", ""), 404, "");
    expect_problem(api("PUT", session, NULL), 405, "");
    EXPECT_TEXT(sql(ROW_COUNTS), "1|0");
}

SYSTEM_TEST(gateway, a_key_is_made_and_revoked_in_the_database) {
    stack_up(NOTHING, NOTHING);
    const char *key = sh(fmt("%s keys create --name second --data-dir data", program("outboard")));
    Strings as_second = STRINGS(fmt("Authorization: bearer %s", key));
    cr_expect(request("GET", fmt("%s/v1/sessions", stack.url), as_second, NULL).status == 200);
    sql("UPDATE api_keys SET revoked_at = now() WHERE name = 'second'");
    cr_expect(request("GET", fmt("%s/v1/sessions", stack.url), as_second, NULL).status == 401);
}

SYSTEM_TEST(gateway, a_repeated_post_is_done_once) {
    stack_share();
    Strings key = STRINGS("Idempotency-Key: first");
    const char *session = json_text_at(api_with("POST", "/v1/sessions", key, "{}").json, "id");
    Response again = api_with("POST", "/v1/sessions", key, "{ }");
    cr_expect(again.status == 201);
    EXPECT_TEXT(json_text_at(again.json, "id"), session);
    cr_expect(api_with("POST", "/v1/sessions", key, "{\"title\": \"other\"}").status == 422);

    const char *runs =
        sh(fmt("for i in $(seq 8); do curl -sf --noproxy '*' -H 'Authorization: Bearer %s' "
               "-H 'Idempotency-Key: first' -d '{\"command\": \"echo once >>log\"}' "
               "%s/v1/sessions/%s/exec & done | sort | uniq -c",
               stack.token, stack.url, session));
    cr_expect(!strchr(runs, '\n') && strstr(runs, " 8 {\"run_id\""), "%s", runs);
    EXPECT_TEXT(exec_ok(session, "cat log"), "once");
    Response reused =
        api_with("POST", fmt("/v1/sessions/%s/exec", session), key, "{\"command\": \"ls\"}");
    cr_expect(reused.status == 422);
    EXPECT_TEXT(json_text_at(reused.json, "field"), "Idempotency-Key");
}

SYSTEM_TEST(gateway, sessions_are_listed_by_page_until_archived) {
    stack_up(NOTHING, NOTHING);
    const char *oldest = session_new("{\"title\": \"oldest\"}");
    session_new("{}");
    const char *newest = session_new("{}");
    json_t *first = api_get("/v1/sessions?limit=2");
    json_t *second =
        api_get(fmt("/v1/sessions?limit=2&cursor=%s", json_text_at(first, "next_cursor")));
    EXPECT_TEXT(json_text_at(json_array_get(json_at(first, "sessions"), 0), "id"), newest);
    EXPECT_TEXT(json_text_at(json_array_get(json_at(second, "sessions"), 0), "title"), "oldest");
    cr_expect(json_is_null(json_at(second, "next_cursor")));

    EXPECT_TEXT(api("GET", fmt("/v1/sessions/%s/diff", oldest), NULL).body.data, "");
    exec_ok(oldest, "echo work >file");
    const char *endless = exec_start(oldest, "sleep 600");
    Response refused = {0};
    for (int i = 0; i < 64; i++) {
        refused = api("POST", fmt("/v1/sessions/%s/exec", oldest), "{\"command\": \"sleep 600\"}");
    }
    expect_problem(refused, 429, "");
    EXPECT_HAS(refused.headers, "Retry-After: ");

    const char *descriptors = fmt("ls /proc/%d/fd | wc -l", stack_pid("gateway-1"));
    long before = strtol(sh(descriptors), NULL, 10);
    sh(fmt("for i in $(seq 30); do curl -s -m 1 --noproxy '*' -H 'Authorization: Bearer %s' "
           "'%s/v1/runs/%s?wait=3600' & done; wait",
           stack.token, stack.url, endless));
    WAIT_UNTIL(strtol(sh(descriptors), NULL, 10) < before + 20); /* the pool may have grown */

    run_result(
        json_text_at(api("POST", fmt("/v1/sessions/%s/archive", oldest), "").json, "run_id"));
    EXPECT_TEXT(json_text_at(run_wait(endless), "status"), "cancelled");
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/sessions/%s", oldest)), "sandbox.state"), "stopped");
    EXPECT_TEXT(sh("ls data/driver/1/running"), "");
    EXPECT_HAS(api("GET", fmt("/v1/sessions/%s/diff", oldest), NULL).body.data, "+work");
    expect_problem(api("POST", fmt("/v1/sessions/%s/messages", oldest), "{\"text\": \"hi\"}"), 409,
                   "");
    cr_expect(json_array_size(json_at(api_get("/v1/sessions"), "sessions")) == 2);
    cr_expect(json_array_size(json_at(api_get("/v1/sessions?archived=true"), "sessions")) == 1);
    json_t *runs = json_at(api_get(fmt("/v1/sessions/%s/runs?limit=200", oldest)), "runs");
    cr_expect(json_array_size(runs) == 66);
    EXPECT_TEXT(json_text_at(json_array_get(runs, 0), "kind"), "archive");
}

SYSTEM_TEST(gateway, a_run_without_a_model_says_what_to_set) {
    stack_share();
    const char *session = session_new("{}");
    EXPECT_HAS(json_text_at(run_wait(message_send(session, "Hello\nthere")), "error.message"),
               "ANTHROPIC_API_KEY");
    EXPECT_TEXT(json_text_at(json_array_get(events_of(session, "message.user"), 0), "data.text"),
                "Hello\nthere");
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/sessions/%s", session)), "title"), "Hello");
}

SYSTEM_TEST(gateway, a_diff_asked_for_while_archiving_is_the_last_one) {
    stack_share();
    const char *session = session_new("{}");
    exec_ok(session, "echo work >file");
    cr_assert(api("POST", fmt("/v1/sessions/%s/archive", session), "").status == 202);
    EXPECT_HAS(api("GET", fmt("/v1/sessions/%s/diff", session), NULL).body.data, "+work");
}

static const char *steps_of(const char *run) {
    SCOPED(Buf) list = {0};
    const char *cursor = "";
    do {
        json_t *page =
            api_get(fmt("/v1/runs/%s/steps?limit=1%s%s", run, *cursor ? "&cursor=" : "", cursor));
        json_t *step = json_array_get(json_at(page, "steps"), 0);
        buf_printf(&list, "%s %s %d;", json_text_at(step, "kind"), json_text_at(step, "status"),
                   (int)json_int_at(step, "attempts"));
        cursor = json_text_at(page, "next_cursor");
    } while (*cursor);
    return fmt("%s", buf_text(&list));
}

SYSTEM_TEST(gateway, a_runs_steps_show_their_state_attempts_and_times) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *first = exec_start(session, "touch begun; sleep 600");
    const char *second = exec_start(session, "true");
    WAIT_UNTIL(sh_try("ls data/driver/1/sandboxes/*/workspace/begun").status == 0);
    WAIT_UNTIL(text_equal(steps_of(second), "sandbox.start succeeded 1;sandbox.exec held 1;"));
    stack_crash("driver-1");
    WAIT_UNTIL(strstr(steps_of(first), "sandbox.exec sent 2;"));
    run_cancel(second);
    run_wait(second);
    EXPECT_HAS(steps_of(second), "sandbox.exec cancelled 1;");

    json_t *start = json_array_get(json_at(api_get(fmt("/v1/runs/%s/steps", first)), "steps"), 1);
    EXPECT_TEXT(json_text_at(start, "kind"), "sandbox.start");
    EXPECT_HAS(json_text_at(start, "worker"), "driver_");
    cr_expect(strcmp(json_text_at(start, "created_at"), json_text_at(start, "started_at")) <= 0);
    cr_expect(strcmp(json_text_at(start, "started_at"), json_text_at(start, "finished_at")) <= 0);
    expect_problem(api("GET", "/v1/runs/run_x/steps", NULL), 404, "");
    run_cancel(first);
    run_wait(first);
}

SYSTEM_TEST(gateway, a_full_queue_can_still_be_cancelled_and_cut_off) {
    stack_share();
    const char *session = session_new("{}");
    exec_ok(session, "true");
    const char *first = exec_start(session, "sleep 600");
    for (int i = 1; i < 64; i++) {
        exec_start(session, "sleep 600");
    }
    const char *path = fmt("/v1/sessions/%s", session);
    EXPECT_STATUS(api("POST", fmt("%s/exec", path), "{\"command\": \"true\"}"), 429);
    Response closed = api("PUT", fmt("%s/network", path), "{\"policy\": \"none\"}");
    run_result(json_text_at(EXPECT_STATUS(closed, 202).json, "run_id"));
    Response tightened = api("PUT", fmt("%s/policy", path), "{\"approve_push\": true}");
    run_result(json_text_at(EXPECT_STATUS(tightened, 202).json, "run_id"));
    run_cancel(first);
    EXPECT_TEXT(json_text_at(run_wait(first), "status"), "cancelled");
}
