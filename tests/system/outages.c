/* Postgres, Redis or a model provider lets Outboard down. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"

#include <signal.h>
#include <string.h>

static Response post_exec(const char *session, const char *key, const char *command) {
    return api_with("POST", fmt("/v1/sessions/%s/exec", session),
                    STRINGS(fmt("Idempotency-Key: %s", key)),
                    dump(keep(json_pack("{ss}", "command", command))));
}

static const char *run_of(Response response) {
    cr_assert(response.status == 202, "%d %s", response.status, response.body.data);
    return json_text_at(response.json, "run_id");
}

static void expect_come_back_later(Response response) {
    cr_expect(response.status == 503, "%d %s", response.status, response.body.data);
    EXPECT_HAS(response.headers, "Retry-After: 1");
    EXPECT_TEXT(json_text_at(response.json, "code"), "unavailable");
}

SYSTEM_TEST(outages, while_postgres_is_down_writes_get_503_and_what_was_accepted_is_kept) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    freeze(stack_pid("scheduler-1"));
    const char *accepted = exec_start(session, "echo accepted >>ran");

    freeze(stack.up->pid); /* or it would start Postgres again */
    kill(stack_pid("postgres"), SIGQUIT);
    WAIT_UNTIL(api("GET", "/readyz", NULL).status == 503);
    thaw(stack_pid("scheduler-1"));
    expect_come_back_later(api("POST", "/v1/sessions", "{}"));
    expect_come_back_later(post_exec(session, "refused", "echo refused >>ran"));
    expect_come_back_later(api("POST", fmt("/v1/runs/%s/cancel", accepted), ""));
    cr_expect(api("GET", "/healthz", NULL).status == 200);

    thaw(stack.up->pid);
    run_result(accepted);
    EXPECT_TEXT(exec_ok(session, "cat ran"), "accepted");
    expect_gapless(session);
}

/* Returns its control URL. `*env` leads a service to Postgres through it. */
static const char *proxy_start(Strings *env) {
    Slice port = slice_of(strrchr(stack.postgres_url, ':') + 1);
    int prefix_len = (int)(port.data - stack.postgres_url);
    const char *url =
        fake_start("proxy", STRINGS("--port", arena_text(&test_arena, slice_split(&port, '/'))));
    strings_add(&test_arena, env,
                fmt("POSTGRES_URL=%.*s%d/outboard", prefix_len, stack.postgres_url,
                    (int)json_int_at(fake_control(url, "state", NULL), "port")));
    return url;
}

SYSTEM_TEST(outages, the_engine_loses_the_reply_to_a_commit) {
    stack_up(NOTHING, NOTHING);
    Strings env = {0};
    const char *proxy = proxy_start(&env);
    freeze(stack_pid("scheduler-1"));
    redis_cli("CLIENT KILL TYPE normal"); /* so that its last read takes nothing */
    Background *scheduler = service_start("scheduler", env);

    const char *session = session_new("{}");
    /* The commits that begin a run, issue its command, and record the result. */
    Strings signs = STRINGS("exec.requested", "sandbox.exec", "run.finished");
    EACH (sign, signs) {
        fake_control(proxy, "cut", *sign);
        exec_ok(session, fmt("echo %s >>ran", *sign));
    }
    WAIT_UNTIL(json_int_at(fake_control(proxy, "state", NULL), "cuts") == 3);
    cr_expect(count_events(session, "exec.requested") == 3);
    cr_expect(count_events(session, "run.finished") == 3);
    EXPECT_TEXT(exec_ok(session, "cat ran"), "exec.requested\nsandbox.exec\nrun.finished");
    expect_gapless(session);
    service_stop(scheduler);
}

SYSTEM_TEST(outages, usage_is_counted_once_through_a_lost_reply_and_a_restart) {
    Strings env = model_start(NOTHING);
    stack_up(env, NOTHING);
    const char *proxy = proxy_start(&env);
    freeze(stack_pid("scheduler-1"));
    redis_cli("CLIENT KILL TYPE normal");
    Background *scheduler = service_start("scheduler", env);
    const char *session = session_new("{\"title\": \"Given\"}");
    const char *counted = "SELECT count(*) || ' ' || (SELECT sum(steps) FROM user_spending)"
                          " FROM model_calls WHERE purpose = ''";

    fake_control(proxy, "cut", "use_");
    model_says("One");
    run_result(message_send(session, "Go"));
    cr_expect(json_int_at(fake_control(proxy, "state", NULL), "cuts") == 1);

    model_replies("{'text': 'Two', 'hold': true}");
    const char *run = message_send(session, "Go on");
    WAIT_UNTIL(json_array_size(model_requests()) == 2);
    freeze(stack.up->pid); /* or it would start Postgres again */
    kill(stack_pid("postgres"), SIGQUIT);
    WAIT_UNTIL(api("GET", "/readyz", NULL).status == 503);
    model_release();
    WAIT_UNTIL(strstr(slurp(scheduler->log), "cannot commit"));
    thaw(stack.up->pid);
    WAIT_UNTIL(api("GET", "/readyz", NULL).status == 200);
    run_result(run);
    service_stop(scheduler);
    EXPECT_TEXT(sql(counted), "2 2");
}

SYSTEM_TEST(outages, the_gateway_loses_the_reply_to_a_commit) {
    stack_up(NOTHING, NOTHING);
    Strings env = STRINGS("OUTBOARD_LISTEN=127.0.0.1:0");
    const char *proxy = proxy_start(&env);
    Background *gateway = service_start("gateway", env);
    Slice address = slice_of(strstr(slurp(gateway->log), "127.0.0.1:"));
    stack.url = fmt("http://%.*s", (int)strspn(address.data, "0123456789.:"), address.data);

    const char *session = session_new("{}");
    fake_control(proxy, "cut", "echo ran");
    expect_come_back_later(post_exec(session, "once", "echo ran >>ran"));
    /* It was committed, and goes ahead although no scheduler was told. */
    WAIT_UNTIL(count_events(session, "run.finished") == 1);
    run_result(run_of(post_exec(session, "once", "echo ran >>ran")));
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
    service_stop(gateway);
}

SYSTEM_TEST(outages, work_goes_on_while_redis_is_out_of_memory) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("pr");
    exec_ok(session, "true");
    redis_cli("CONFIG SET maxmemory-policy noeviction maxmemory 1");
    EXPECT_HAS(redis_cli("SET anything more"), "OOM");

    fault_arm("before-result:sandbox.tool", "kill");
    fault_arm("after-commit:git.push", "kill");
    const char *branch = json_text_at(run_result(turn_start(session, "echo ran >>ran")), "branch");
    EXPECT_TEXT(github_git(fmt("show %s:ran", branch)), "ran");
    cr_expect(json_array_size(github_list("pulls")) == 1);

    /* A driver that stops in good order has to make its stream of signals again. */
    pid_t driver = stack_pid("driver-1");
    kill(driver, SIGTERM);
    WAIT_UNTIL(stack_pid("driver-1") != driver);
    const char *run = exec_start(session, "touch began; sleep 600");
    WAIT_UNTIL(sh_try("test -e data/driver/1/sandboxes/*/workspace/began").status == 0);
    run_cancel(run);
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    expect_gapless(session);
}

SYSTEM_TEST(outages, a_sandbox_sleeps_while_the_model_is_down_and_the_turn_then_goes_on) {
    Strings env = STRINGS("OUTBOARD_OUTAGE_WAIT_S=60", "OUTBOARD_SANDBOX_IDLE_S=1");
    stack_up(model_start(github_start(AS_APP, env)), NOTHING);
    const char *session = session_on_repo("pr");
    model_runs("echo before >note");
    model_replies("{'error': {'status': 529}}");
    model_replies("{'error': {'status': 503, 'headers': {'retry-after': '6'}}}");
    const char *run = turn_start(session, "echo after >>note");
    const char *branch = json_text_at(run_result(run), "branch");
    EXPECT_TEXT(github_git(fmt("show %s:note", branch)), "before\nafter");
    cr_expect(count_events(session, "sandbox.started") == 2);
    cr_expect(count_events(session, "step.retrying") == 1);
    EXPECT_HAS(dump(model_requests()), "The sandbox slept");
}

SYSTEM_TEST(outages, a_server_that_has_never_answered_fails_a_turn_within_seconds) {
    stack_up(STRINGS("ANTHROPIC_API_KEY=" MODEL_KEY), NOTHING);
    EACH (body, STRINGS("{}", "{'repo': '" REPO "'}")) {
        json_t *run = run_wait(message_send(session_new(requote(*body)), "Hello"));
        EXPECT_HAS(json_text_at(run, "error.code"), "_unreachable");
        EXPECT_HAS(json_text_at(run, "error.message"), "gave up after 3 attempts");
    }
}
