/* The commands of docs/operate/operations.md. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <signal.h>
#include <string.h>

#define HELD "until [ -e go ]; do sleep 0.02; done"

static const char *status_of(const char *run) {
    return json_text_at(api_get(fmt("/v1/runs/%s", run)), "status");
}

static bool shows(const char *call, const char *pattern) {
    const char *said = fcall(call);
    return sh_try(fmt("grep -qE -- '%s' <<'SAID'\n%s\nSAID", pattern, said)).status == 0;
}

SYSTEM_TEST(operators, see_workers_queues_runs_and_jobs) {
    stack_up(STRINGS("OUTBOARD_DRIVER_CAPACITY=7"), STRINGS("--schedulers", "2"));
    const char *session = session_new("{}");
    const char *run = exec_start(session, ": '\033[2J'\n" HELD);
    WAIT_UNTIL(
        shows("runs 0", fmt("^%s +%s +exec +running .* sandbox.exec with driver_", run, session)));
    WAIT_UNTIL(shows("status 0", "^driver_[a-z0-9]+ +driver .* 1 +1/7 +up$"));
    cr_expect(shows("status 0", "^sandbox:driver_[a-z0-9]+ +0 +1 +- +open$"));
    cr_expect(shows("status 0", "^unfinished runs: 1, dead jobs: 0"));
    EXPECT_TEXT(sh(fmt("%s status --data-dir data 2>/dev/null | awk '$NF == \"up\" { print $2 }' | "
                       "sort | xargs",
                       program("outboard"))),
                "driver gateway github scheduler scheduler");

    const char *job = fcall(fmt("job 0 %s", run));
    EXPECT_HAS(job, "kind: sandbox.exec");
    EXPECT_HAS(job, "body.command: : '\\x1b[2J'\\n" HELD);
    EXPECT_HAS(job, "body.timeout_s: 600");
    EXPECT_HAS(job, "body.sandbox.incarnation: 1");
    Slice place = slice_of(job);
    place = slice_split(&place, '(');
    EXPECT_TEXT(fcall(fmt("job 0 %.*s", SLICE_ARG(place))), job);

    EXPECT_HAS(fcall(fmt("cancel 0 %s", run)), "pending: cancel");
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    EXPECT_HAS(dump(events_of(session, "run.cancelling")), "\"by\":\"operator\"");
    WAIT_UNTIL(shows("status 0", fmt("applied: cancel %s", run)));
    WAIT_UNTIL(shows("runs 0", "^no unfinished runs$"));

    EACH (name, STRINGS("status", "runs", "job", "dead", "requeue", "cancel", "pause", "resume",
                        "drain")) {
        cr_expect(shows("help 0", fmt("^  %s ", *name)));
    }
    EXPECT_HAS(fcall("pause 0 nonsense"), "ERR the queues are model");
    EXPECT_HAS(fcall("drain 0 nobody"), "ERR name a driver");
    EXPECT_HAS(fcall("cancel 0 \"x'; --\""), "ERR cancel takes one name or id");
    EXPECT_HAS(fcall("job 0 run_none"), "ERR run_none has no such job");
    fcall("cancel 0 run_none");
    WAIT_UNTIL(shows("status 0", "refused: cancel run_none: there is no such run"));
    EXPECT_TEXT(sql("SELECT seq, type FROM admin_events"), "1|operator.cancel\n2|operator.cancel");
}

SYSTEM_TEST(operators, a_pause_holds_jobs_back_and_survives_a_wipe) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "true");
    EXPECT_HAS(fcall("pause 0 sandbox"), "pending: pause sandbox");
    const char *run = exec_start(session, "echo ran >>ran");
    WAIT_UNTIL(shows("pause 0 sandbox", "^applied: sandbox is paused$"));
    WAIT_UNTIL(shows("runs 0", "sandbox.start paused"));
    cr_expect(shows("status 0", "^sandbox:driver_[a-z0-9]+ +1 +0 +[0-9.]+s +paused$"));

    stack_crash("redis");
    WAIT_UNTIL(shows("runs 0", "sandbox.start paused"));
    EXPECT_TEXT(status_of(run), "running");
    cr_expect(sh_try("ls data/driver/1/sandboxes/*/workspace/ran").status != 0);

    const char *dropped = exec_start(session_new("{}"), "true");
    WAIT_UNTIL(shows("runs 0", fmt("%s .*sandbox.start paused", dropped)));
    run_cancel(dropped);
    EXPECT_TEXT(json_text_at(run_wait(dropped), "status"), "cancelled");

    EXPECT_HAS(fcall("resume 0 sandbox"), "pending: resume sandbox");
    run_result(run);
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
    EXPECT_HAS(fcall("resume 0 sandbox"), "applied: sandbox is open");
}

SYSTEM_TEST(operators, a_command_waits_for_a_scheduler_and_takes_back_what_is_queued) {
    stack_up(model_start(github_start(WITH_PLAIN_TOKEN, NOTHING)), NOTHING);
    pid_t github = stack_pid("github-1");
    freeze(github);
    redis_cli("CLIENT KILL TYPE normal");
    const char *run = exec_start(session_on_repo("none"), "true");
    WAIT_UNTIL(shows("runs 0", "git.fetch queued"));
    freeze(stack_pid("scheduler-1"));
    fcall("pause 0 github");
    cr_expect(shows("status 0", "pending commands: 1"));
    thaw(stack_pid("scheduler-1"));
    WAIT_UNTIL(shows("runs 0", "git.fetch paused"));
    thaw(github);
    fcall("resume 0 github");
    run_result(run);
}

SYSTEM_TEST(operators, a_job_that_kills_its_worker_is_dead_until_it_is_requeued) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("pr");
    fault_arm("job-taken:git.push", "poison");
    const char *run = turn_start(session, "echo once >>effects");
    EXPECT_HAS(json_text_at(run_wait(run), "error.message"), "was cut off (gave up after");
    sh("rm data/faults/*");

    redis_cli("FLUSHALL");
    WAIT_UNTIL(shows("dead 0", fmt("^%s +git.push +[0-9]+ .*was cut off", run)));
    EXPECT_TEXT(redis_cli("XLEN outboard:dead"), "1");
    EXPECT_HAS(fcall(fmt("job 0 %s", run)), "body.repo: " REPO);

    EXPECT_HAS(fcall(fmt("requeue 0 %s", run)), "pending: requeue");
    WAIT_UNTIL(count_events(session, "run.reopened") == 1);
    cr_expect(json_array_size(json_at(run_result(run), "pull_requests")) == 1);
    EXPECT_TEXT(github_git(fmt("show %s:effects", session_branch(session))), "once");
    WAIT_UNTIL(shows("dead 0", "^no dead jobs$"));
    fcall(fmt("requeue 0 %s", run));
    WAIT_UNTIL(shows("status 0", "refused: requeue .*: it has no dead job"));
    expect_gapless(session);
}

SYSTEM_TEST(operators, a_drained_driver_finishes_its_runs_and_its_sessions_move) {
    stack_up(NOTHING, STRINGS("--drivers", "2"));
    const char *session = session_new("{}");
    exec_ok(session, "echo kept >file");
    const char *driver = driver_of(session);
    const char *run = exec_start(session, HELD "; echo also >>file");
    WAIT_UNTIL(shows("runs 0", "sandbox.exec with"));
    EXPECT_HAS(fcall(fmt("drain 0 %s", driver)), "pending: drain");
    WAIT_UNTIL(shows(fmt("drain 0 %s", driver), "^applied"));
    cr_expect(shows("status 0", fmt("^%s .* draining$", driver)));

    sh("cd data/driver/*/sandboxes/*/workspace; touch go");
    run_result(run);
    WAIT_UNTIL(shows("status 0", fmt("^%s .* drained$", driver)));
    EXPECT_TEXT(exec_ok(session, "cat file"), "kept\nalso");
    cr_expect(!text_equal(driver_of(session), driver));
    cr_expect(count_events(session, "sandbox.rolled_back") == 0);

    fcall(fmt("resume 0 %s", driver));
    WAIT_UNTIL(shows("status 0", fmt("^%s .* up$", driver)));
}

static void load_the_dump(void) {
    const char *restore = fmt("pg_restore --clean --if-exists --single-transaction --no-owner "
                              "--dbname='%s' backup/outboard.dump",
                              stack.postgres_url);
    Ran restored = {0};
    WAIT_UNTIL(!slice_contains(slice_of((restored = sh_try(restore)).out), S("deadlock detected")));
    cr_assert(restored.status == 0, "%s", restored.out);
}

SYSTEM_TEST(operators, a_backup_restores_on_another_machine) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "echo kept >file");
    run_result(session_do(session, "hibernate", "{}"));
    size_t events = count_events(session, NULL);
    sh(fmt("mkdir backup; pg_dump --format=custom --file=backup/outboard.dump '%s';"
           "cp -a data/blobs backup/; cp data/secrets/{encryption,admin}-key backup/",
           stack.postgres_url));
    stack_down();

    sh("rm -rf data; mkdir -p -m 700 data data/secrets; cp backup/*-key data/secrets/");
    stack_up(NOTHING, NOTHING);
    load_the_dump();
    stack_down();
    sh("rm -rf data/blobs; cp -a backup/blobs data/");
    stack_up(NOTHING, NOTHING);
    cr_expect(count_events(session, NULL) == events);
    EXPECT_TEXT(exec_ok(session, "cat file"), "kept");
}

SYSTEM_TEST(operators, a_backup_restored_in_place_takes_the_files_back_too) {
    stack_up(NOTHING, NOTHING);
    const char *asleep = session_new("{}");
    const char *awake = session_new("{}");
    const char *untouched = session_new("{}");
    EACH (session, STRINGS(asleep, awake, untouched)) {
        exec_ok(*session, "echo old >file");
        run_result(session_do(*session, *session == asleep ? "hibernate" : "snapshots", "{}"));
    }
    exec_ok(untouched, "echo unsaved >file");
    sh(fmt("mkdir backup; pg_dump --format=custom --file=backup/outboard.dump '%s'",
           stack.postgres_url));
    exec_ok(asleep, "echo new >file");
    exec_ok(awake, "echo new >file");
    load_the_dump();
    stack_down();
    stack_up(NOTHING, NOTHING);
    EXPECT_TEXT(exec_ok(awake, "cat file"), "old");
    EXPECT_HAS(dump(events_of(awake, "sandbox.rolled_back")), "newer than the database");
    EXPECT_TEXT(exec_ok(asleep, "cat file"), "old");
    EXPECT_TEXT(exec_ok(untouched, "cat file"), "unsaved");
}
