/* The Vercel provider's settings, and its sandboxes' lives. The conformance suite has the rest. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/servers.h"

#include <string.h>

#define REACH                                                                           \
    "for host in a.example.test other.test; do curl -sw '%{http_code} ' --unix-socket " \
    "/run/egress.sock http://$host; done"

static void up(Strings env) {
    stack.variables = vercel_start();
    stack_up(env, NOTHING);
}

static json_t *latest(const char *session, const char *type) {
    json_t *events = events_of(session, type);
    return json_at(json_array_get(events, json_array_size(events) - 1), "data");
}

static void hibernate(const char *session) {
    run_result(session_do(session, "hibernate", "{}"));
}

static const char *first_of(const char *list, const char *field) {
    return json_text_at(json_array_get(vercel_list(list), 0), field);
}

SYSTEM_TEST(vercel, terms_are_clamped_to_the_plan_and_apply_from_the_next_wake) {
    up(STRINGS("OUTBOARD_VERCEL_VCPUS=64", "OUTBOARD_LOG_LEVEL=debug"));
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, REACH), "403 403");
    json_t *running = json_array_get(vercel_list("running"), 0);
    cr_expect(json_int_at(running, "timeout") == 45 * MINUTE_MS &&
              json_int_at(running, "vcpus") == 4);
    cr_expect(sh_try("grep -rs " VERCEL_TOKEN " vercel data/driver").out[0] == '\0');
    stack_down();
    cr_expect(vercel_count("running") == 0);

    stack_up(STRINGS("OUTBOARD_VERCEL_NETWORK=*.Example.test, b.test"), NOTHING);
    EXPECT_TEXT(exec_ok(session, REACH), "200 403");
    stack_down();
    stack_up(STRINGS("OUTBOARD_VERCEL_NETWORK=Public", "OUTBOARD_VERCEL_PUBLIC_PORTS=3000"),
             NOTHING);
    EXPECT_TEXT(exec_ok(session, REACH), "200 200");
    const char *url = exec_ok(session, "echo $OUTBOARD_PUBLIC_URL_3000");
    exec_ok(session,
            "perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalPort => 3000, Listen => 1);"
            "exit if fork; $c = $s->accept; while (<$c> =~ /\\S/) {}"
            "print $c \"HTTP/1.0 200 OK\\r\\n\\r\\nserved\"'");
    EXPECT_TEXT(request("GET", url, NOTHING, NULL).body.data, "served");
    cr_expect(vercel_count("sandboxes") == 1);
}

SYSTEM_TEST(vercel, doctor_starts_a_sandbox_and_names_each_fault) {
    stack.variables = vercel_start();
    EXPECT_HAS(outboard_try("doctor", NOTHING).out, "a sandbox started, with bash, git and rg");
    static const char *const FAULTS[][2] = {
        {"VERCEL_TOKEN=wrong", "check VERCEL_TOKEN"},
        {"VERCEL_PROJECT_ID=prj_other", "check VERCEL_PROJECT_ID"},
        {"VERCEL_TEAM_ID=", "needs VERCEL_TEAM_ID"},
        {"OUTBOARD_VERCEL_NETWORK=https://a.test", "OUTBOARD_VERCEL_NETWORK must be"},
        {"VERCEL_SANDBOX_BASE_SNAPSHOT_ID=snap_gone", "snap_gone has expired or was deleted"},
        {"VERCEL_BASE_SNAPSHOT_NAME=absent", "no sandbox called absent"},
    };
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        EXPECT_HAS(outboard_try("doctor", STRINGS(FAULTS[i][0])).out, FAULTS[i][1]);
    }
    vercel_control("settings", "{'missing': ['rg']}");
    EXPECT_HAS(outboard_try("doctor", NOTHING).out, "need bash, git and rg (rg is in neither");
    cr_expect(vercel_count("sandboxes") == 0 && vercel_count("snapshots") == 0);
}

SYSTEM_TEST(vercel, starts_from_a_base_snapshot_by_name_or_id) {
    up(NOTHING);
    const char *maker = session_new("{}");
    EACH (version, STRINGS("older", "newer")) {
        exec_ok(maker, fmt("echo %s >/vercel/base", *version));
        hibernate(maker);
    }
    stack_down();
    const char *by_name = fmt("VERCEL_BASE_SNAPSHOT_NAME=%s", first_of("sandboxes", "name"));
    stack_up(STRINGS(by_name), NOTHING);
    EXPECT_TEXT(exec_ok(session_new("{}"), "cat /vercel/base"), "newer");
    stack_down();
    stack_up(
        STRINGS(by_name, fmt("VERCEL_SANDBOX_BASE_SNAPSHOT_ID=%s", first_of("snapshots", "id"))),
        NOTHING);
    EXPECT_TEXT(exec_ok(session_new("{}"), "cat /vercel/base"), "older");
}

SYSTEM_TEST(vercel, rolls_over_before_its_lifetime_ends) {
    up(model_start(STRINGS("OUTBOARD_VERCEL_LIFETIME_S=125")));
    const char *session = session_new("{}");
    model_runs("echo before >file; until [ -e go ]; do sleep 0.02; done");
    model_runs("true"); /* it may get in while the patch is captured */
    model_runs("cat file");
    model_says("Done.");
    const char *run = message_send(session, "Go on");
    WAIT_UNTIL(text_equal(sql("SELECT position('leaving' IN body) > 0 FROM berths"), "t"));
    held_finish();
    run_result(run);
    EXPECT_TEXT(model_tool_results().items[0], "[exit code 0]");
    EXPECT_HAS(model_tool_results().items[2], "before");
    EXPECT_TEXT(json_text_at(latest(session, "sandbox.hibernated"), "reason"), "lifetime");
    cr_expect(count_events(session, "sandbox.started") >= 2);
}

SYSTEM_TEST(vercel, says_what_was_lost_with_a_machine_or_an_expired_snapshot) {
    up(NOTHING);
    const char *session = session_new("{}");
    EACH (version, STRINGS("first", "second")) {
        exec_ok(session, fmt("echo %s >file", *version));
        hibernate(session);
    }
    exec_ok(session, "echo third >file");
    vercel_control("fail", "{}");
    EXPECT_TEXT(exec_ok(session, "cat file"), "second");
    cr_expect(count_events(session, "sandbox.rolled_back") == 1);

    vercel_control("fail", "{}");
    vercel_control("expire", fmt("{'id': '%s'}", sql("SELECT reference FROM snapshots"
                                                     " ORDER BY number DESC LIMIT 1")));
    EXPECT_TEXT(exec_ok(session, "cat file"), "first");
    EXPECT_HAS(json_text_at(latest(session, "snapshot.unusable"), "reason"), "has expired");
}

SYSTEM_TEST(vercel, deletes_what_nothing_refers_to) {
    up(STRINGS("OUTBOARD_SANDBOX_KEEP_S=0"));
    const char *session = session_new("{}");
    exec_ok(session, "echo shared >file");
    vercel_control("stop", "{}"); /* leaves a snapshot that no row will ever refer to */
    exec_ok(session, "true");
    const char *id =
        json_text_at(run_result(session_do(session, "snapshots", "{}")), "snapshot.id");
    const char *copy = session_new(fmt("{\"snapshot\":\"%s\"}", id));
    exec_ok(session, "echo own >file");
    run_result(session_do(session, "archive", "{}"));
    cr_expect(vercel_count("snapshots") == 2);

    stack_crash("driver-1");
    WAIT_UNTIL(vercel_count("sandboxes") == 0);
    sql(fmt("DELETE FROM snapshots WHERE session_id = '%s';"
            "UPDATE dropped_snapshots SET due_at = now()",
            session));
    stack_crash("scheduler-1");
    WAIT_UNTIL(text_equal(sql("SELECT count(*) FROM dropped_snapshots"), "0"));
    cr_expect(vercel_count("snapshots") == 1);
    EXPECT_TEXT(exec_ok(copy, "cat file"), "shared");
}

SYSTEM_TEST(vercel, a_snapshot_goes_only_to_its_own_provider_in_a_mixed_pool) {
    stack_up(STRINGS("OUTBOARD_DRIVER_CAPACITY=1"), NOTHING);
    const char *sessions[2] = {session_new("{}"), session_new("{}")};
    exec_ok(sessions[0], "echo 0 >file");
    Strings env = vercel_start();
    strings_add(&test_arena, &env, "OUTBOARD_DRIVER_CAPACITY=1");
    Background *other = service_start("driver", env);
    WAIT_UNTIL(text_equal(redis_cli("--scan --pattern 'outboard:worker:driver*' | wc -l"), "2"));
    exec_ok(sessions[1], "echo 1 >file");
    cr_assert(vercel_count("running") == 1);

    /* Each time, the driver with room is the wrong one. */
    for (int i = 0; i < 2; i++) {
        json_t *taken = run_result(session_do(sessions[i], "snapshots", "{}"));
        EXPECT_TEXT(json_text_at(taken, "snapshot.provider"), i ? "vercel" : "local");
        hibernate(sessions[!i]);
        exec_ok(sessions[i], "true");
        const char *copy =
            session_new(fmt("{\"snapshot\":\"%s\"}", json_text_at(taken, "snapshot.id")));
        EXPECT_TEXT(exec_ok(copy, "cat file"), fmt("%d", i));
        EXPECT_TEXT(driver_of(copy), driver_of(sessions[i]));
        hibernate(copy);
    }
    service_stop(other);
}

SYSTEM_TEST(vercel, a_driver_that_changes_provider_leaves_the_others_files_alone) {
    Strings providers[] = {NOTHING, vercel_start()};
    const char *sessions[2];
    for (size_t i = 0; i < 3; i++) {
        stack_up(providers[i % 2], NOTHING);
        if (i > 0) {
            EXPECT_HAS(json_text_at(run_wait(exec_start(sessions[i - 1], "true")), "error.message"),
                       "its driver now has SANDBOX_PROVIDER=");
        }
        if (i < 2) {
            sessions[i] = session_new("{}");
            exec_ok(sessions[i], "echo kept >file");
        } else {
            EXPECT_TEXT(exec_ok(sessions[0], "cat file"), "kept");
        }
        stack_down();
    }
}

SYSTEM_TEST(vercel, an_image_is_built_by_a_script_and_a_failed_one_is_deleted_in_time) {
    up(NOTHING);
    sh("echo 'echo built >/vercel/flavour' >build.sh; echo false >bad.sh");
    EXPECT_HAS(outboard_try("base build --script build.sh --smoke-test bad.sh", NOTHING).out,
               "the smoke test failed");
    EXPECT_TEXT(sql("SELECT kind, reference FROM snapshots"),
                fmt("checkpoint|%s", first_of("snapshots", "id")));
    EXPECT_HAS(outboard_try("base build --script build.sh", NOTHING).out, "passed its smoke test");
    EXPECT_TEXT(exec_ok(session_new("{}"), "cat /vercel/flavour"), "built");
}
