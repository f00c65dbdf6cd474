/* How commands end, what they print and how they are stopped. */
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/shared_stack.h"

#include <string.h>

static const char *sleepers(const char *session) {
    return exec_ok(session, "cat /proc/[0-9]*/comm | grep -cx sleep || true");
}

static json_t *exec_with_timeout(const char *session, const char *command, int timeout_s) {
    json_t *body = keep(json_pack("{ss si}", "command", command, "timeout_s", timeout_s));
    Response accepted = api("POST", fmt("/v1/sessions/%s/exec", session), dump(body));
    return run_result(json_text_at(accepted.json, "run_id"));
}

static int64_t peak_kib(const char *child) {
    int64_t kib = 0;
    cr_assert(slice_to_int(
        slice_of(sh(fmt("awk '/VmHWM/ {print $2}' /proc/%d/status", stack_pid(child)))), &kib));
    return kib;
}

CONFORMANCE_TEST(commands_return_when_the_shell_exits_and_wait_for_nobody) {
    stack_share();
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, "pwd; ls -A"), "/workspace");

    EXPECT_TEXT(exec_ok(session, "sleep 600 & echo hi"), "hi");
    WAIT_UNTIL(text_equal(sleepers(session), "1"));

    /* A background job that prints lives on, and what it prints later is nobody's. */
    EXPECT_HAS(exec_ok(session, "(while echo tick; do echo >>ticks; sleep 0.01; done) & echo hi"),
               "hi");
    EXPECT_TEXT(
        exec_ok(session,
                ": >ticks; until [ $(wc -l <ticks) -gt 5 ]; do sleep 0.01; done; echo alone"),
        "alone");

    EXPECT_TEXT(
        exec_ok(session, "pkill -f 'sleep 600'; echo survived; env | grep ^OUTBOARD_= || true"),
        "survived");
    exec_ok(session, "chmod 000 .");
    EXPECT_TEXT(exec_ok(session, "cat; read -r line || echo nothing"), "nothing");
    json_t *commit = run_result(exec_start(session, "git init -q && git add . && git commit"));
    cr_expect(json_int_at(commit, "exit_code") == 1);
    EXPECT_HAS(json_text_at(commit, "stderr"), "empty commit message");
    EXPECT_HAS(exec_ok(session, "git commit -qm first && git --paginate log"), "first");
}

CONFORMANCE_TEST(output_is_bytes_and_floods_are_cut) {
    /* ASan holds on to what is freed, and the slower the flood, the more of that there is. */
    stack_up(STRINGS("ASAN_OPTIONS=quarantine_size_mb=16"), NOTHING);
    const char *session = session_new("{}");
    json_t *bytes =
        run_result(exec_start(session, "printf 'a\\0b\\377\\376c'; echo oops >&2; exit 3"));
    cr_expect(slice_equal(json_slice_at(bytes, "stdout"), S("a\0b\uFFFD\uFFFDc")), "%s",
              dump(bytes));
    EXPECT_TEXT(json_text_at(bytes, "stderr"), "oops\n");
    cr_expect(json_int_at(bytes, "exit_code") == 3);
    cr_expect(json_int_at(run_result(exec_start(session, "kill -SEGV $$")), "exit_code") == 139);

    int64_t before_kib = peak_kib("driver-1");
    json_t *flood = run_result(exec_start(session, "echo first; yes | head -c 2G; echo last"));
    Slice out = json_slice_at(flood, "stdout");
    cr_expect(out.len <= MIB && json_is_true(json_at(flood, "truncated")));
    cr_expect(slice_starts_with(out, S("first\ny\n")) && slice_ends_with(out, S("y\nlast\n")));
    const char *note = strstr(out.data, "\n[... ");
    cr_assert(note);
    int64_t left_out = strtoll(note + strlen("\n[... "), NULL, 10);
    size_t note_len = (size_t)(strstr(note, "]\n") + 2 - note);
    cr_expect(left_out + (int64_t)(out.len - note_len) ==
              2 * GIB + (int64_t)strlen("first\nlast\n"));
    cr_expect(peak_kib("driver-1") - before_kib < GIB / KIB / 4, "the flood was held in memory");
}

CONFORMANCE_TEST(a_timeout_or_cancel_kills_all_that_they_started) {
    static const char FAMILY[] =
        "sleep 600 & setsid sleep 600 & (setsid sleep 600 &); echo so far; wait";
    stack_share();
    const char *session = session_new("{}");
    exec_ok(session, "sleep 600 &");

    /* Opened early, since a watcher gets no deltas until it has caught up. */
    EventStream *stream = stream_open(session, (int64_t)json_array_size(events_of(session, NULL)));
    json_t *timed_out = exec_with_timeout(session, FAMILY, 2);
    cr_expect(json_is_true(json_at(timed_out, "timed_out")) &&
              json_int_at(timed_out, "exit_code") == 124);
    EXPECT_TEXT(json_text_at(timed_out, "stdout"), "so far\n");
    EXPECT_TEXT(sleepers(session), "1"); /* the earlier command's is not theirs */

    stream_until(stream, "run.finished");
    stream_until(stream, "run.finished");
    const char *run = exec_start(session, FAMILY);
    const char *behind = exec_start(session, "touch never");
    EXPECT_TEXT(json_text_at(stream_until(stream, "exec.output"), "data.text"), "so far\n");
    run_cancel(behind);
    EXPECT_TEXT(json_text_at(run_wait(behind), "status"), "cancelled");
    run_cancel(run);
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    EXPECT_TEXT(json_text_at(run_wait(run), "result.stdout"), "so far\n");
    EXPECT_TEXT(sleepers(session), "1");
    EXPECT_TEXT(exec_ok(session, "ls"), "");
    stream_close(stream);
}

SYSTEM_TEST(commands, take_turns_in_one_workspace) {
    stack_up(NOTHING, STRINGS("--schedulers", "2", "--drivers", "2"));
    const char *sessions[4];
    const char *last[COUNT_OF(sessions)];
    for (size_t s = 0; s < COUNT_OF(sessions); s++) {
        sessions[s] = session_new("{}");
    }
    for (int n = 1; n <= 6; n++) {
        for (size_t s = 0; s < COUNT_OF(sessions); s++) {
            last[s] =
                exec_start(sessions[s], fmt("printf '(%d' >>log; sleep 0.02; printf ')' >>log", n));
        }
    }
    const char *branch = "";
    for (size_t s = 0; s < COUNT_OF(sessions); s++) {
        run_result(last[s]);
        EXPECT_TEXT(exec_ok(sessions[s], "cat log"), "(1)(2)(3)(4)(5)(6)");
        const char *next = json_text_at(api_get(fmt("/v1/sessions/%s", sessions[s])), "branch");
        cr_expect(slice_starts_with(slice_of(next), S("agent/")) && !text_equal(next, branch));
        branch = next;
    }
}

SYSTEM_TEST(commands, a_full_driver_stops_its_idlest_sandbox_and_keeps_the_files) {
    stack_up(STRINGS("OUTBOARD_DRIVER_CAPACITY=1"), NOTHING);
    const char *first = session_new("{}");
    exec_ok(first, "echo kept >file; sleep 600 &");
    exec_ok(session_new("{}"), "true");
    EXPECT_HAS(api("GET", fmt("/v1/sessions/%s/diff", first), NULL).body.data, "+kept");
    EXPECT_TEXT(sleepers(first), "0");
    cr_expect(json_array_size(events_of(first, "sandbox.started")) == 2);
}
