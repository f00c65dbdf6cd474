/* Crashes in the middle of a command. Each command appends a line, so that a second run would show.
 */
#include "tests/system/support/faults.h"

#include <signal.h>
#include <string.h>

#define WORKSPACE "data/driver/1/sandboxes/*/workspace"

/* Returns once the command is running. It ends when the test calls `let_finish`. */
static const char *start_held_command(const char *session) {
    exec_ok(session, "rm -f go ran");
    const char *run = exec_start(
        session, "echo ran | tee -a ran; until [ -e go ]; do sleep 0.02; done; echo done");
    WAIT_UNTIL(sh_try("test -s " WORKSPACE "/ran").status == 0);
    return run;
}

static void let_finish(void) {
    sh("cd " WORKSPACE "; touch go");
}

static void expect_ran_once(const char *session, const char *run) {
    EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "ran\ndone\n");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
}

SYSTEM_TEST(recovery, a_command_outlives_any_service_and_runs_once) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    EACH (victim, STRINGS("driver-1", "scheduler-1", "gateway-1", "redis")) {
        const char *run = start_held_command(session);
        stack_crash(*victim);
        let_finish();
        expect_ran_once(session, run);
    }
    cr_expect(json_array_size(events_of(session, "sandbox.started")) == 1);
}

SYSTEM_TEST(recovery, a_cancel_reaches_a_command_whose_driver_was_away) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    kill(stack_pid("driver-1"), SIGSTOP);
    run_cancel(run);
    WAIT_UNTIL(json_array_size(events_of(session, "run.cancelling")) == 1);
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/runs/%s", run)), "status"), "running");
    stack_crash("driver-1");
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
    EXPECT_TEXT(exec_ok(session, "exec cat /proc/[0-9]*/comm"),
                "outboard-guest\noutboard-guest\ncat");
}

SYSTEM_TEST(recovery, work_queued_in_a_wiped_redis_is_sent_again) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "true");
    pid_t scheduler = stack_pid("scheduler-1");
    pid_t driver = stack_pid("driver-1");

    kill(scheduler, SIGSTOP);
    kill(driver, SIGSTOP);
    const char *run = exec_start(session, "echo ran | tee -a ran; echo done");
    redis_cli("FLUSHALL");
    kill(scheduler, SIGCONT);
    WAIT_UNTIL(text_equal(json_text_at(api_get(fmt("/v1/runs/%s", run)), "status"), "running"));
    redis_cli("FLUSHALL");
    kill(driver, SIGCONT);
    expect_ran_once(session, run);
}

SYSTEM_TEST(recovery, postgres_may_restart_under_a_run) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    pid_t postgres = stack_pid("postgres");
    kill(postgres, SIGQUIT); /* no shutdown checkpoint, so it has to recover */
    let_finish();
    WAIT_UNTIL(stack_pid("postgres") && stack_pid("postgres") != postgres);
    expect_ran_once(session, run);
}

SYSTEM_TEST(recovery, a_command_whose_sandbox_died_is_interrupted_and_not_repeated) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    const char *behind = exec_start(session, "cat ran");
    const char *token = stack.token;
    stack_down();
    EXPECT_TEXT(sh("ls data/driver/1/running data/run | grep -cE 'sbx|pid' || true"), "0");

    stack_up(NOTHING, NOTHING);
    EXPECT_TEXT(stack.token, token);
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "interrupted");
    EXPECT_HAS(json_text_at(run_wait(run), "error.message"), "may have had effects");
    EXPECT_TEXT(json_text_at(run_result(behind), "stdout"), "ran\n");
}

SYSTEM_TEST(recovery, what_a_dead_worker_held_is_taken_over_and_cleared_away) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);

    /* With no scheduler reading, a consumer that has no lease takes the outcome and a wake-up. */
    pid_t scheduler = stack_pid("scheduler-1");
    WAIT_UNTIL(text_equal(redis_cli("XLEN outboard:inbox"), "0"));
    kill(scheduler, SIGSTOP);
    redis_cli("CLIENT KILL TYPE normal");
    let_finish();
    redis_cli(fmt("XADD outboard:inbox '*' v 1 kind wake session %s", session));
    WAIT_UNTIL(strstr(redis_stream("inbox"), "outcome"));
    EXPECT_HAS(redis_cli("XREADGROUP GROUP workers departed STREAMS outboard:inbox '>'"),
               "outcome");
    redis_cli("HSET outboard:workers driver_departed '1 {}'");
    redis_cli("XADD outboard:jobs:sandbox:driver_departed '*' v 1");
    kill(scheduler, SIGCONT);

    expect_ran_once(session, run);
    WAIT_UNTIL(text_equal(redis_cli("EXISTS outboard:jobs:sandbox:driver_departed"), "0"));
    WAIT_UNTIL(!strstr(redis_cli("XINFO CONSUMERS outboard:inbox workers"), "departed"));
    WAIT_UNTIL(text_equal(redis_cli("XLEN outboard:inbox"), "0"));
    WAIT_UNTIL(text_equal(redis_cli("HLEN outboard:places"), "0"));
}

SYSTEM_TEST(recovery, a_job_claimed_after_a_wipe_is_not_left_to_its_holders_successor) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    redis_cli("FLUSHALL");
    WAIT_UNTIL(strstr(redis_cli("HVALS outboard:places"), "driver_"));
    stack_crash("driver-1");
    let_finish();
    expect_ran_once(session, run);
}

SYSTEM_TEST(recovery, every_workspace_finds_its_driver_after_a_sudden_restart) {
    stack_up(NOTHING, STRINGS("--drivers", "2"));
    const char *sessions[2];
    for (int i = 0; i < 2; i++) {
        /* With one driver away for the moment, the sandbox goes to the other. */
        pid_t away = stack_pid(fmt("driver-%d", 2 - i));
        kill(away, SIGSTOP);
        redis_cli("CLIENT KILL TYPE normal");
        sessions[i] = session_new("{}");
        exec_ok(sessions[i], fmt("echo %d >mine", i));
        kill(away, SIGCONT);
    }
    EXPECT_TEXT(sh("cat data/driver/[12]/sandboxes/*/workspace/mine"), "0\n1");

    /* The orphaned driver keeps its folder locked while it waits for this command. */
    start_held_command(sessions[0]);
    background_stop(stack.up, SIGKILL);
    stack_up(NOTHING, NOTHING);
    EXPECT_TEXT(exec_ok(sessions[0], "cat mine"), "0");
    EXPECT_TEXT(exec_ok(sessions[1], "cat mine"), "1");
    EXPECT_TEXT(sh("ls data/driver"), "1\n2");
}

SYSTEM_TEST(recovery, a_driver_told_to_stop_leaves_its_command_to_its_successor) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    pid_t driver = stack_pid("driver-1");
    kill(driver, SIGTERM);
    WAIT_UNTIL(stack_pid("driver-1") && stack_pid("driver-1") != driver);
    let_finish();
    expect_ran_once(session, run);
    EXPECT_HAS(slurp(stack.up->log), "driver-1 ended with status 0");
}

SYSTEM_TEST(recovery, a_damaged_session_holds_up_no_other_and_can_be_cancelled) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    const char *emptied = session_new("{}");
    WAIT_UNTIL(json_array_size(events_of(emptied, "session.created")));
    sql(fmt("UPDATE sessions SET ledger = '\\xc1', version = version + 1 WHERE id = '%s'",
            session));
    sql(fmt("UPDATE sessions SET state = '\\x80' WHERE id = '%s'", emptied));
    EXPECT_TEXT(exec_ok(session_new("{}"), "echo well"), "well");
    cr_expect(json_array_size(json_at(api_get("/v1/sessions"), "sessions")) == 3);
    cr_expect(api("GET", fmt("/v1/sessions/%s", emptied), NULL).status == 500);

    run_cancel(run);
    sql("UPDATE inputs SET created_at = now() - interval '1 minute'");
    json_t *ended = run_wait(run);
    EXPECT_TEXT(json_text_at(ended, "status"), "cancelled");
    EXPECT_HAS(json_text_at(ended, "error.message"), "could not go on");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
}

SYSTEM_TEST(recovery, a_bug_in_a_workflow_fails_its_session_and_spares_the_scheduler) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = start_held_command(session);
    fault_arm(fmt("advance:%s", session), "bug");
    let_finish();
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "internal_error");
    EXPECT_TEXT(exec_ok(session_new("{}"), "echo well"), "well");
    sh("rm data/faults/advance:*");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
}
