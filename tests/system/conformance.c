/* What every provider must do. Files on other topics add to the suite with CONFORMANCE_TEST. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/shared_stack.h"
#include "tests/system/support/visitor.h"

CONFORMANCE_TEST(a_turn_ends_in_a_pull_request) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    /* More than goes in one upload. */
    sh("cd clone; head -c 9M /dev/urandom >large; git add .; git commit -qm Large; git push -q");
    const char *session = session_on_repo("pr");
    json_t *result = run_result(
        turn_start(session, "head -c 300K large >part; ln -s part link; git mv large moved"));
    cr_expect(json_array_size(json_at(result, "pull_requests")) == 1);
    const char *branch = session_branch(session);
    EXPECT_TEXT(github_git(fmt("diff --name-status trunk %s", branch)),
                "A\tlink\nR100\tlarge\tmoved\nA\tpart");
    EXPECT_TEXT(github_git(fmt("rev-parse %s:part", branch)),
                sh("head -c 300K clone/large | git hash-object --stdin"));
    sh(fmt("cd clone; git apply %s", session_patch(session)));
}

CONFORMANCE_TEST(a_command_outlives_its_driver_and_runs_once) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = held_start(session);
    stack_crash("driver-1");
    held_finish();
    EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "ran\ndone\n");

    EACH (point, STRINGS("before-effect:sandbox.exec", "after-effect:sandbox.exec")) {
        fault_arm(*point, "kill");
        EXPECT_TEXT(exec_ok(session, "echo again | tee -a ran"), "again");
        fault_await(*point);
    }
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran\nagain\nagain");

    run = held_start(session);
    freeze(stack_pid("driver-1"));
    run_cancel(run);
    WAIT_UNTIL(count_events(session, "run.cancelling") == 1);
    stack_crash("driver-1");
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    EXPECT_TEXT(exec_ok(session, "cat ran; pgrep -c sleep || true"), "ran\n0");
    cr_expect(count_events(session, "sandbox.started") == 1);
}

CONFORMANCE_TEST(files_outlast_hibernation_and_start_other_sessions) {
    static const char LOOK[] = "cat file ~/note; stat -c '%a %h' file; pgrep -c sleep || true";
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "echo then | tee file ~/note; chmod 751 file; ln file twin; sleep 600 &");
    run_result(session_do(session, "hibernate", "{}"));
    EXPECT_TEXT(sandbox_state(session), "hibernated");
    EXPECT_TEXT(exec_ok(session, LOOK), "then\nthen\n751 2\n0");

    /* A snapshot does not cut a command short. */
    const char *held = held_start(session);
    const char *saving = session_do(session, "snapshots", "{}");
    WAIT_UNTIL(!text_equal(json_text_at(api_get(fmt("/v1/runs/%s", saving)), "status"), "queued"));
    held_finish();
    EXPECT_TEXT(json_text_at(run_result(held), "stdout"), "ran\ndone\n");
    const char *id = json_text_at(run_result(saving), "snapshot.id");
    exec_ok(session, "echo now >file");
    EXPECT_TEXT(exec_ok(session_new(fmt("{\"snapshot\":\"%s\"}", id)), LOOK),
                "then\nthen\n751 2\n0");
    EXPECT_TEXT(exec_ok(session, "cat file"), "now");
}

CONFORMANCE_TEST(a_background_process_is_logged_and_stopped) {
    stack_share();
    const char *session = session_new("{}");
    const char *path = fmt("/v1/sessions/%s/processes/%s", session,
                           process_begin(session, "setsid sleep 600 & echo up; wait"));
    WAIT_UNTIL(text_equal(api("GET", fmt("%s/log", path), NULL).body.data, "up\n"));
    EXPECT_TEXT(json_text_at(api("POST", fmt("%s/stop", path), "").json, "status"), "stopped");
    EXPECT_TEXT(exec_ok(session, "pgrep -c sleep || true"), "0");
}
