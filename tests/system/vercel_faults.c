/* Vercel's API fails, and no command runs twice. */
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"

#include <string.h>

#define RUN "'match': '/cmd$', 'body': '\\u0022run\\u0022'"

static const char *up(void) {
    stack.variables = vercel_start();
    stack_up(NOTHING, NOTHING);
    return session_new("{}");
}

static void inject(const char *faults) {
    vercel_control("faults", fmt("[%s]", faults));
}

static void expect_all_struck(void) {
    EXPECT_TEXT(dump(vercel_list("faults")), "[]");
}

SYSTEM_TEST(vercel_faults, lost_answers_and_broken_streams_repeat_nothing) {
    const char *session = up();
    inject("{'match': 'v3/sandboxes', 'status': 502, 'after': true},"
           "{'match': 'fs/write', 'status': 429, 'headers': {'retry-after': '0.5'}}");
    exec_ok(session, "true");
    expect_all_struck();
    cr_expect(vercel_count("sandboxes") == 1);

    Strings cases =
        STRINGS("{" RUN ", 'status': 429}", "{" RUN ", 'status': 500}",
                "{" RUN ", 'status': 504, 'after': true}", "{" RUN ", 'cut': 0}",
                "{" RUN ", 'cut': 1}", "{" RUN ", 'cut': 2}, {'match': 'logs', 'cut': 1}",
                "{" RUN ", 'cut': 1}, {'match': 'logs', 'status': 404}");
    EACH (faults, cases) {
        inject(*faults);
        json_t *result = run_result(exec_start(session, "echo >>ran; printf 'a\\0b'; exit 3"));
        cr_expect(slice_equal(json_slice_at(result, "stdout"), S("a\0b")) &&
                      json_int_at(result, "exit_code") == 3,
                  "%s: %s", *faults, dump(result));
        expect_all_struck();
    }
    inject("{'match': '/snapshot$', 'status': 500, 'after': true}");
    run_result(session_do(session, "snapshots", "{}"));
    EXPECT_TEXT(exec_ok(session, "wc -l <ran"), fmt("%zu", cases.count));
    cr_expect(vercel_count("snapshots") == 1 && count_events(session, "sandbox.started") == 2);
}

SYSTEM_TEST(vercel_faults, a_crash_before_vercel_names_a_command_neither_loses_nor_repeats_it) {
    const char *session = up();
    exec_ok(session, "true");
    EACH (arrived, STRINGS("true", "false")) {
        inject(fmt("{" RUN ", 'hang': true, 'after': %s}", *arrived));
        const char *run = exec_start(session, "echo once | tee -a ran");
        WAIT_UNTIL(vercel_count("faults") == 0);
        stack_crash("driver-1");
        EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "once\n");
    }
    EXPECT_TEXT(exec_ok(session, "cat ran"), "once\nonce");
}

SYSTEM_TEST(vercel_faults, a_machine_that_stops_interrupts_only_a_command_that_has_begun) {
    const char *session = up();
    const char *run = held_start(session);
    vercel_control("settings", "{'settle_ms': 700}");
    vercel_control("stop", "{}");
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "interrupted");
    EXPECT_TEXT(exec_ok(session, "cat ran; sleep 600 &"), "ran");

    /* Its old processes must go, even if the first stop does not get through. */
    inject("{" RUN ", 'status': 422, 'code': 'sandbox_stopping'},"
           "{'match': '/stop$', 'status': 503, 'times': 3}");
    EXPECT_TEXT(exec_ok(session, "cat ran; pgrep -c sleep || true"), "ran\n0");
    expect_all_struck();

    run = exec_start(session, "echo killer >>ran; pkill -KILL outboard-envoy; sleep 600");
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "interrupted");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran\nkiller");
    cr_expect(count_events(session, "sandbox.rolled_back") == 0);
}

SYSTEM_TEST(vercel_faults, an_outage_opens_the_breaker_and_work_goes_to_another_driver) {
    stack.variables = vercel_start();
    stack_up(STRINGS("OUTBOARD_OUTAGE_WAIT_S=2"), NOTHING);
    inject("{'match': 'v3/sandboxes', 'status': 503, 'times': 1000}");
    Strings runs = {0};
    for (int i = 0; i < 5; i++) {
        strings_add(&test_arena, &runs, exec_start(session_new("{}"), "true"));
    }
    EACH (run, runs) {
        EXPECT_TEXT(json_text_at(run_wait(*run), "error.code"), "provider_unavailable");
    }
    size_t requests = vercel_count("requests");
    EXPECT_HAS(json_text_at(run_wait(exec_start(session_new("{}"), "true")), "error.message"),
               "sandboxes keep failing to start: Vercel answered 503");
    cr_expect(vercel_count("requests") == requests);
    cr_expect(!strstr(slurp(stack.up->log), VERCEL_TOKEN));

    Background *local = service_start("driver", STRINGS("SANDBOX_PROVIDER=local"));
    WAIT_UNTIL(text_equal(redis_cli("--scan --pattern 'outboard:worker:driver*' | wc -l"), "2"));
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, "whoami"), "agent");
    run_result(session_do(session, "hibernate", "{}"));
    service_stop(local);
}
