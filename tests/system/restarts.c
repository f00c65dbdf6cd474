/* SIGTERM lets work in hand finish, and timers outlast the process that set them. */
#include "common/crypto/encoding.h"
#include "proto/session/open_runs.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <signal.h>
#include <string.h>

static void await_clean_end(const char *child) {
    WAIT_UNTIL(strstr(slurp(stack.up->log), fmt("%s ended with status", child)));
    EXPECT_HAS(slurp(stack.up->log), fmt("%s ended with status 0", child));
}

SYSTEM_TEST(restarts, a_worker_told_to_stop_finishes_the_job_in_hand) {
    static const char *const CASES[][2] = {
        {"scheduler-1", "job-taken:model.call"},
        {"driver-1", "job-taken:sandbox.tool"},
        {"github-1", "job-taken:github.pull_request"},
    };
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        fault_arm(CASES[i][1], "stop");
    }
    const char *session = session_on_repo("pr");
    const char *run = turn_start(session, "echo ran >>ran");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        pid_t worker = fault_await(CASES[i][1]);
        kill(worker, SIGTERM);
        thaw(worker);
        await_clean_end(CASES[i][0]);
    }
    EXPECT_TEXT(github_git(fmt("show %s:ran", json_text_at(run_result(run), "branch"))), "ran");
    EXPECT_TEXT(dump(events_of(session, "step.retrying")), "[]");
}

SYSTEM_TEST(restarts, a_gateway_told_to_stop_answers_the_request_in_hand) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    fault_arm("before-commit:request", "stop");
    const char *post = "const [url, key] = process.argv.slice(1);"
                       "fetch(url, {method: 'POST', headers: {authorization: `Bearer ${key}`},"
                       "  body: JSON.stringify({command: 'true'})})"
                       ".then((reply) => console.log(`status ${reply.status}`))";
    const char *url = fmt("%s/v1/sessions/%s/exec", stack.url, session);
    Background *client = background_start(STRINGS("node", "-e", post, url, stack.token), NOTHING);
    pid_t gateway = fault_await("before-commit:request");
    kill(gateway, SIGTERM);
    thaw(gateway);
    background_stop(client, 0);
    EXPECT_HAS(slurp(client->log), "status 202");
    await_clean_end("gateway-1");
    WAIT_UNTIL(count_events(session, "run.finished") == 1);
}

SYSTEM_TEST(restarts, a_retry_keeps_its_time_through_a_crash_and_a_wipe) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_new("{}");
    model_replies("{'error': {'status': 429, 'headers': {'retry-after': '3'}}}");
    model_says("Done.");
    const char *run = message_send(session, "Hello");
    WAIT_UNTIL(count_events(session, "step.retrying") == 1);
    stack_crash("scheduler-1");
    redis_cli("FLUSHALL");
    run_result(run);
    json_t *requests = model_requests();
    cr_assert(json_array_size(requests) == 2);
    cr_expect(json_int_at(json_array_get(requests, 1), "at_ms") >=
              json_int_at(json_array_get(requests, 0), "at_ms") + 3 * SECOND_MS);
}

/* A run's deadline is hours away, so the stored one is brought forward. */
static void make_timers_due(void) {
    SCOPED(Buf) bytes = {0};
    cr_assert(hex_decode(&bytes, slice_of(sql("SELECT encode(ledger, 'hex') FROM sessions"))));
    OpenRuns *open_runs =
        wire_decode(&test_arena, &WIRE_OPEN_RUNS, buf_slice(&bytes), IGNORE_ERROR);
    cr_assert(open_runs);
    EACH (run, open_runs->runs) {
        EACH (timer, run->timers) {
            timer->due_ms = clock_now_ms();
        }
    }
    SCOPED(Buf) hex = {0};
    hex_encode(&hex, wire_encode_in(&test_arena, &WIRE_OPEN_RUNS, open_runs));
    sql(fmt("UPDATE sessions SET ledger = decode('%s', 'hex')", buf_text(&hex)));
}

SYSTEM_TEST(restarts, a_deadline_that_passed_with_no_scheduler_running_ends_its_run) {
    stack_up(NOTHING, NOTHING);
    const char *run = exec_start(session_new("{}"), "touch began; sleep 600");
    WAIT_UNTIL(sh_try("test -e data/driver/1/sandboxes/*/workspace/began").status == 0);
    freeze(stack_pid("scheduler-1"));
    make_timers_due();
    stack_crash("scheduler-1");
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "deadline_exceeded");
}
