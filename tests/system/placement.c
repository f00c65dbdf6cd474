/* Many sessions, little room. */
#include "tests/system/support/faults.h"

#include <signal.h>
#include <string.h>

#define HELD "touch held; until [ -e go ]; do sleep 0.02; done; rm held"

static const char *another_key(void) {
    return sh(fmt("%s keys create --data-dir data 2>/dev/null", program("outboard")));
}

static void await_held(const char *count) {
    WAIT_UNTIL(text_equal(sh("find data/driver -name held | wc -l"), count));
}

static void release_held(void) {
    sh("for held in data/driver/*/sandboxes/*/workspace/held; do touch ${held%held}go; done");
}

SYSTEM_TEST(placement, spreads_over_drivers_and_lets_a_newcomer_in_before_a_busy_user) {
    stack_up(STRINGS("OUTBOARD_DRIVER_CAPACITY=1"), STRINGS("--drivers", "2", "--schedulers", "2"));
    const char *sessions[6];
    const char *runs[6];
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        sessions[i] = session_new("{}");
        runs[i] = exec_start(sessions[i], HELD);
        WAIT_UNTIL(!text_equal(sandbox_state(sessions[i]), "none"));
    }
    await_held("2");
    EXPECT_TEXT(sh("ls data/driver/{1,2}/running | grep -c sbx"), "2");
    EXPECT_TEXT(sandbox_state(sessions[2]), "waiting");

    stack.token = another_key();
    const char *newcomer = session_new("{}");
    const char *quick = exec_start(newcomer, "true");
    WAIT_UNTIL(text_equal(sandbox_state(newcomer), "waiting"));
    sh("held=(data/driver/1/sandboxes/*/workspace); touch $held/go");
    run_result(quick);

    /* The busy user's go in the order that they came. */
    WAIT_UNTIL(text_equal(sandbox_state(sessions[2]), "running"));
    EXPECT_TEXT(sandbox_state(sessions[3]), "waiting");
    run_cancel(runs[3]);
    EXPECT_TEXT(json_text_at(run_wait(runs[3]), "status"), "cancelled");
    EXPECT_TEXT(sandbox_state(sessions[3]), "none");
    WAIT_UNTIL(sh_try("for s in data/driver/*/sandboxes/*/workspace; do touch $s/go; done").out &&
               json_is_string(json_at(api_get(fmt("/v1/runs/%s", runs[5])), "finished_at")));
    run_result(runs[5]);
    EXPECT_HAS(dump(events_of(newcomer, "sandbox.hibernated")), "\"reason\":\"capacity\"");
}

SYSTEM_TEST(placement, a_user_has_a_quota_of_sandboxes_and_a_bounded_backlog) {
    stack_up(STRINGS("OUTBOARD_USER_SANDBOXES=1", "OUTBOARD_USER_BACKLOG=2", "OUTBOARD_BACKLOG=3"),
             NOTHING);
    const char *first = session_new("{}");
    const char *second = session_new("{}");
    exec_start(first, HELD);
    await_held("1");
    const char *behind = exec_start(second, "true");
    Response refused = api("POST", fmt("/v1/sessions/%s/exec", second), "{\"command\":\"true\"}");
    cr_expect(refused.status == 429);
    EXPECT_HAS(refused.headers, "Retry-After");
    EXPECT_HAS(json_text_at(refused.json, "detail"), "one user may have 2");

    stack.token = another_key();
    const char *others = session_new("{}");
    exec_start(others, HELD);
    await_held("2");
    refused = api("POST", fmt("/v1/sessions/%s/exec", others), "{\"command\":\"true\"}");
    EXPECT_HAS(json_text_at(refused.json, "detail"), "Outboard already has 3 unfinished runs");

    EXPECT_TEXT(sandbox_state(second), "waiting");
    release_held();
    run_result(behind);
    WAIT_UNTIL(strstr(dump(events_of(first, "sandbox.hibernated")), "\"reason\":\"quota\""));
}

SYSTEM_TEST(placement, orphans_are_stopped_and_files_that_are_saved_are_removed) {
    stack_up(STRINGS("OUTBOARD_SANDBOX_KEEP_S=0"), NOTHING);
    const char *sessions[3];
    const char *folders[3];
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        sessions[i] = session_new("{}");
        exec_ok(sessions[i], "echo kept >file; mkdir -p /tmp/locked/in; chmod 0 /tmp/locked");
        folders[i] = json_text_at(api_get(fmt("/v1/sessions/%s", sessions[i])), "sandbox.id");
    }
    run_result(session_do(sessions[0], "hibernate", "{}"));
    /* Its folder is all that could mend this. */
    const char *pack =
        sql(fmt("SELECT b FROM snapshots, string_to_table(encode(blobs, 'escape'), E'\\n') b"
                " WHERE session_id = '%s' AND b NOT IN (reference, '') LIMIT 1",
                sessions[0]));
    sh(fmt("echo rot >data/blobs/%.2s/%s", pack, pack));
    /* As after restoring a backup from before that session. */
    sql(fmt("DELETE FROM runs WHERE session_id = '%1$s'; DELETE FROM berths WHERE session_id = "
            "'%1$s'; DELETE FROM sessions WHERE id = '%1$s'",
            sessions[1]));
    stack_crash("driver-1");

    WAIT_UNTIL(text_equal(sh("ls data/driver/1/running"), folders[2]));
    WAIT_UNTIL(!strstr(sh("ls data/driver/1/sandboxes"), folders[0]));
    EXPECT_TEXT(sh(fmt("cat data/driver/1/sandboxes/%s/workspace/file", folders[1])), "kept");
    EXPECT_TEXT(exec_ok(sessions[0], "cat file"), "kept");
    cr_expect(count_events(sessions[0], "sandbox.rolled_back") == 0);
}
