/* A data folder that an earlier commit made and left work in. tests/run-upgrade builds that. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <signal.h>

#define SECRET "sealed-by-an-earlier-commit"

typedef struct {
    const char *key;
    const char *sleeper; /* a session */
    const char *snapshot;
    const char *worker; /* another, which has the next two runs */
    const char *turn;   /* held in a model call, with a command behind it */
    const char *queued;
    const char *approval; /* a run of a third */
} Legacy;

static void earlier_up(Strings env) {
    const char *earlier = getenv("EARLIER_OUTBOARD");
    cr_assert(earlier, "use tests/run-upgrade");
    stack.launcher = STRINGS("bash", "-c", "exec \"$0\" \"${@:2}\"", earlier);
    stack.unseeded = true;
    stack_up(env, NOTHING);
    stack.launcher = NOTHING;
}

static Legacy leave_work(void) {
    Legacy left = {.sleeper = session_new("{}"), .worker = session_on_repo("pr")};
    left.key = json_text_at(api("POST", "/v1/keys", "{\"name\":\"old\"}").json, "token");
    api("PUT", "/v1/secrets/KEPT", "{\"value\":\"" SECRET "\",\"delivery\":\"env\"}");
    exec_ok(left.sleeper, "echo first >file");
    left.snapshot =
        json_text_at(run_result(session_do(left.sleeper, "snapshots", "{}")), "snapshot.id");
    exec_ok(left.sleeper, "echo second >>file");
    run_result(session_do(left.sleeper, "hibernate", "{}"));

    model_runs("echo approved >file");
    left.approval = message_send(session_new("{\"policy\":{\"default\":\"ask\"}}"), "Ask");
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/runs/%s?wait=50", left.approval)), "status"),
                "waiting");

    model_runs("echo before >>log");
    model_replies("{'text': 'Never finished', 'hold': true}");
    left.turn = message_send(left.worker, "Work");
    left.queued = message_send(left.worker, "More");
    WAIT_UNTIL(json_array_size(model_requests()) == 3);
    return left;
}

static void finish_work(Legacy left) {
    stack.token = left.key;
    EXPECT_HAS(dump(run_result(left.turn)), "/pull/1");
    run_result(left.queued);
    EXPECT_TEXT(github_git(fmt("show %s:log", session_branch(left.worker))),
                "before\nafter\nqueued");
    cr_expect(json_array_size(github_list("pulls")) == 1);

    json_t *waiting = api_get(fmt("/v1/runs/%s", left.approval));
    const char *question = json_text_at(json_array_get(json_at(waiting, "waiting_on"), 0), "id");
    model_says("Done.");
    api("POST", fmt("/v1/runs/%s/answer", left.approval),
        fmt("{\"id\":\"%s\",\"approve\":true}", question));
    run_result(left.approval);
    EXPECT_TEXT(exec_ok(json_text_at(waiting, "session_id"), "cat file"), "approved");

    EXPECT_TEXT(exec_ok(left.sleeper, "cat file"), "first\nsecond");
    EXPECT_TEXT(exec_ok(left.sleeper, "printf %s \"$KEPT\" | sha256sum"),
                sh("printf " SECRET " | sha256sum"));
    EXPECT_TEXT(exec_ok(session_new(fmt("{\"snapshot\":\"%s\"}", left.snapshot)), "cat file"),
                "first");
    expect_gapless(left.worker);
    EXPECT_HAS(command_says(0, "audit verify"), "Intact");
}

static void upgrade_after(int signal_number) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    earlier_up(env);
    Legacy left = leave_work();
    background_stop(stack.up, signal_number);

    model_runs("echo after >>log");
    model_says("Done.");
    model_runs("echo queued >>log");
    model_says("Done.");
    stack_up(env, NOTHING);
    finish_work(left);
}

SYSTEM_TEST(upgrade, after_a_stop) {
    upgrade_after(SIGTERM);
}

SYSTEM_TEST(upgrade, after_a_crash) {
    upgrade_after(SIGKILL);
}
