/* A process is frozen at the worst moment, the others carry on, and then it wakes. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <string.h>

static Background *second_github;

static void start_two_of_each(void) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    stack_up(env, STRINGS("--schedulers", "2"));
    second_github = service_start("github", env);
}

static const char *all_that_is_kept(void) {
    return fmt("%s\n%s\n%zu pull requests\n%s",
               sql("SELECT version, log_seq, md5(state), md5(ledger) FROM sessions ORDER BY id;"
                   "SELECT id, status FROM runs ORDER BY id; SELECT count(*) FROM steps"),
               github_git("for-each-ref"), json_array_size(github_list("pulls")),
               sh("cat data/driver/1/sandboxes/*/workspace/ran 2>/dev/null || true"));
}

/* Returns 0 if `pid` is not a scheduler. */
static pid_t other_scheduler(pid_t pid) {
    pid_t first = stack_pid("scheduler-1");
    pid_t second = stack_pid("scheduler-2");
    if (pid == first) {
        return second;
    }
    return pid == second ? first : 0;
}

/* `then` is a point that the sleeper passes once it has done its worst. */
static void expect_waking_to_change_nothing(pid_t sleeper, const char *then) {
    await_quiet();
    const char *before = all_that_is_kept();
    /* The other scheduler has work of its own, and must not reach the point first. */
    pid_t other = other_scheduler(sleeper);
    if (other) {
        freeze(other);
    }
    fault_arm(then, "stop");
    thaw(sleeper);
    cr_assert(fault_await(then) == sleeper);
    thaw_all();
    await_quiet();
    EXPECT_TEXT(all_that_is_kept(), before);
}

/* Returns the turn's run, with `*sleeper` frozen. */
static const char *turn_frozen_at(const char *session, const char *point, pid_t *sleeper) {
    fault_arm(point, "stop");
    const char *run = turn_start(session, "echo ran >>ran");
    *sleeper = fault_await(point);
    return run;
}

/* With the other worker frozen too, nobody can take the job before the cancellation does. */
static void cancel_before_takeover(const char *run, pid_t sleeper) {
    pid_t other = sleeper == second_github->pid ? stack_pid("github-1") : second_github->pid;
    freeze(other);
    run_cancel(run);
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    thaw(other);
}

static void delete_branch(const char *session) {
    github_git(fmt("branch -D %s", session_branch(session)));
}

SYSTEM_TEST(frozen, a_scheduler_cannot_commit_what_it_had_computed) {
    start_two_of_each();
    pid_t sleeper = 0;
    run_result(turn_frozen_at(session_on_repo("pr"), "before-commit:sandbox.tool", &sleeper));
    expect_waking_to_change_nothing(sleeper, "after-ack:outboard:inbox");
    service_stop(second_github);
}

SYSTEM_TEST(frozen, a_schedulers_late_command_does_not_run_again) {
    start_two_of_each();
    pid_t sleeper = 0;
    run_result(turn_frozen_at(session_on_repo("none"), "after-commit:sandbox.tool", &sleeper));
    expect_waking_to_change_nothing(sleeper, "after-send:sandbox.tool");
    EXPECT_TEXT(sh("cat data/driver/1/sandboxes/*/workspace/ran"), "ran");
    service_stop(second_github);
}

SYSTEM_TEST(frozen, a_schedulers_late_push_is_void_after_a_cancel_or_a_wipe) {
    start_two_of_each();
    pid_t sleeper = 0;
    const char *run = turn_frozen_at(session_on_repo("pr"), "after-commit:git.push", &sleeper);
    run_cancel(run);
    run_wait(run);
    /* A checkpoint follows the cancelled turn. */
    WAIT_UNTIL(text_equal(sql("SELECT count(*) FROM runs WHERE finished_at IS NULL"), "0"));
    /* It wakes within its lease, so only Redis can know that the job is void. */
    const char *before = all_that_is_kept();
    fault_arm("after-send:git.push", "stop");
    thaw(sleeper);
    thaw(fault_await("after-send:git.push"));
    await_quiet();
    EXPECT_TEXT(all_that_is_kept(), before);

    const char *session = session_on_repo("pr");
    run_result(turn_frozen_at(session, "after-commit:git.push", &sleeper));
    delete_branch(session);
    await_quiet(); /* which takes the sleeper's lease */
    redis_cli("FLUSHALL");
    expect_waking_to_change_nothing(sleeper, "after-send:git.push");
    service_stop(second_github);
}

SYSTEM_TEST(frozen, a_late_push_leaves_alone_a_branch_that_has_moved_on) {
    start_two_of_each();
    const char *session = session_on_repo("pr");
    pid_t sleeper = 0;
    run_result(turn_frozen_at(session, "before-effect:git.push", &sleeper));
    run_result(turn_start(session, "echo again >>ran"));
    expect_waking_to_change_nothing(sleeper, "after-result:git.push");
    service_stop(second_github);
}

SYSTEM_TEST(frozen, a_late_push_does_not_bring_back_a_deleted_branch) {
    start_two_of_each();
    EACH (point, STRINGS("job-taken:git.push", "before-effect:git.push")) {
        const char *session = session_on_repo("pr");
        pid_t sleeper = 0;
        run_result(turn_frozen_at(session, *point, &sleeper));
        delete_branch(session);
        expect_waking_to_change_nothing(sleeper, "after-result:git.push");
    }
    service_stop(second_github);
}

SYSTEM_TEST(frozen, the_next_turn_goes_on_from_a_push_that_was_never_confirmed) {
    start_two_of_each();
    const char *session = session_on_repo("pr");
    pid_t sleeper = 0;
    const char *run = turn_frozen_at(session, "after-effect:git.push", &sleeper);
    cancel_before_takeover(run, sleeper);
    cr_expect(count_events(session, "branch.pushed") == 0);
    expect_waking_to_change_nothing(sleeper, "after-result:git.push");

    /* Its push has to be tried again too, and then finds that it has arrived. */
    run_result(turn_frozen_at(session, "after-effect:git.push", &sleeper));
    thaw(sleeper);
    EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", session_branch(session))), "2");
    EXPECT_TEXT(github_git(fmt("show %s:ran", session_branch(session))), "ran\nran");
    service_stop(second_github);
}

SYSTEM_TEST(frozen, a_cancelled_run_gets_no_late_push_or_pull_request) {
    start_two_of_each();
    EACH (kind, STRINGS("git.push", "github.pull_request")) {
        pid_t sleeper = 0;
        const char *run =
            turn_frozen_at(session_on_repo("pr"), fmt("before-effect:%s", *kind), &sleeper);
        cancel_before_takeover(run, sleeper);
        expect_waking_to_change_nothing(sleeper, fmt("after-result:%s", *kind));
    }
    EXPECT_TEXT(dump(github_list("pulls")), "[]");
    service_stop(second_github);
}

/* Nobody takes over from it, since it keeps its folder locked. */
SYSTEM_TEST(frozen, a_driver_does_not_begin_a_command_that_was_cancelled_meanwhile) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    fault_arm("before-effect:sandbox.exec", "stop");
    const char *run = exec_start(session, "echo ran >>ran");
    pid_t driver = fault_await("before-effect:sandbox.exec");
    const char *name = sh("cat data/driver/1/name");
    run_cancel(run);
    WAIT_UNTIL(strstr(redis_stream(fmt("jobs:sandbox:%s", name)), "cancelled"));
    thaw(driver);
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    EXPECT_TEXT(exec_ok(session, "ls"), "");
}
