/* Every hog and bomb here is bounded, so that it is harmless even where no limit holds. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/servers.h"

#include <string.h>

#define HOG "head -c 1G /dev/zero | tail -c 1G >/dev/null"
/* At most 1,023 shells, and a sleep for each of the last 512. */
#define BOMB "b() { if (($1)); then b $(($1 - 1)) & b $(($1 - 1)) & wait; else sleep 20; fi; }; "
#define WRITER "for i in {1..400}; do head -c 1M /dev/zero >f$i; sleep 0.02; done"
#define MEMORY_WORDS "past its memory limit of 128 MiB"
#define PROCESS_WORDS "past its limit of 100 processes and threads"
#define DISK_WORDS "past its disk limit of 32 MiB"

static Strings limited(const char *cgroups) {
    Strings env = {0};
    strings_extend(&test_arena, &env,
                   STRINGS("OUTBOARD_SANDBOX_MEMORY_MIB=128", "OUTBOARD_SANDBOX_PROCESSES=100",
                           "OUTBOARD_SANDBOX_DISK_MIB=32", "OUTBOARD_SANDBOX_CPUS=1",
                           fmt("OUTBOARD_SANDBOX_CGROUPS=%s", cgroups)));
    return env;
}

static const char *doctor_says(const char *cgroups) {
    return outboard_try(fmt("doctor --data-dir %s/doctor", scratch()), limited(cgroups)).out;
}

static void need_cgroups(void) {
    if (!strstr(doctor_says("auto"), "by cgroup v")) {
        cr_skip_test("no cgroups can be had here");
    }
}

/* It has a bystander, which is a daemon with some memory of its own. */
static const char *session_with_bystander(void) {
    const char *session = session_new("{}");
    exec_ok(session, "(env -i setsid bash -c 'echo $$ >~agent/bystander; printf -v x %9000000s; "
                     "sleep 600; :' &); until test -s ~/bystander; do sleep 0.01; done");
    return session;
}

/* It shows that the guest is the same one, too. */
static void expect_only_the_bystander(const char *session) {
    EXPECT_TEXT(exec_ok(session, "kill -0 $(<~/bystander) && exec sort /proc/[0-9]*/comm"),
                "bash\noutboard-guest\noutboard-guest\nsleep\nsort");
}

static void expect_ended(const char *session, const char *command, const char *limit,
                         const char *words) {
    json_t *result = run_result(exec_start(session, command));
    cr_expect(text_equal(json_text_at(result, "limit"), limit), "%s: %s", command, dump(result));
    cr_expect_eq(json_int_at(result, "exit_code"), 137, "%s: %s", command, dump(result));
    EXPECT_HAS(json_text_at(result, "stderr"), "this command was killed");
    EXPECT_HAS(json_text_at(result, "stderr"), words);
    expect_only_the_bystander(session);
}

/* The offence begins only once the command that started it is over. */
static void expect_ended_in_background(const char *session, const char *command,
                                       const char *words) {
    exec_ok(session, fmt("rm -f ~/go; (setsid bash -c 'echo $$ >~/job; "
                         "until test -e ~/go; do sleep 0.01; done; %s; sleep 20' &)",
                         command));
    json_t *result = run_result(exec_start(
        session, "until test -s ~/job; do sleep 0.01; done; touch ~/go; "
                 "while test -e /proc/$(<~/job); do read -t 0.05 <> <(:); done; rm ~/job"));
    cr_expect(json_is_null(json_at(result, "limit")), "%s: %s", command, dump(result));
    EXPECT_HAS(json_text_at(result, "stderr"), "a background process");
    EXPECT_HAS(json_text_at(result, "stderr"), words);
    expect_only_the_bystander(session);
}

static void offenders_end_alone(const char *cgroups) {
    stack_up(limited(cgroups), NOTHING);
    const char *session = session_with_bystander();
    const char *neighbour = session_new("{}");
    /* Together with the bomb's, these are more than one sandbox may have. */
    exec_ok(neighbour, "for i in {1..80}; do sleep 600 & done");
    const char *beside = exec_start(neighbour, "for i in {1..20}; do sleep 0.05; done; echo done");

    expect_ended(session, BOMB "b 9", "processes", PROCESS_WORDS);
    expect_ended(session, HOG "; sleep 20", "memory", MEMORY_WORDS);
    expect_ended(session, "for i in {1..12}; do (printf -v x %20000000s; sleep 20; :) & done; wait",
                 "memory", MEMORY_WORDS);
    json_t *result = run_result(beside);
    EXPECT_TEXT(json_text_at(result, "stdout"), "done\n");
    EXPECT_TEXT(json_text_at(result, "stderr"), "");

    stack_crash("driver-1");
    expect_ended_in_background(session, HOG, MEMORY_WORDS);
    expect_ended_in_background(session, BOMB "b 9", PROCESS_WORDS);
    EXPECT_TEXT(exec_ok(neighbour, "grep -lx sleep /proc/[0-9]*/comm | wc -l"), "80");
}

SYSTEM_TEST(limits, a_hog_or_a_bomb_ends_alone_under_cgroups) {
    need_cgroups();
    offenders_end_alone("auto");
}

SYSTEM_TEST(limits, a_hog_or_a_bomb_ends_alone_under_the_watchdog) {
    EXPECT_HAS(doctor_says("off"), "memory 128 MiB, processes 100, CPUs 1, disk 32 MiB, by ");
    EXPECT_HAS(doctor_says("off"), "(no cgroups: OUTBOARD_SANDBOX_CGROUPS is off)");
    offenders_end_alone("off");
    EXPECT_TEXT(exec_ok(session_new("{}"), "nproc"), "1");
}

SYSTEM_TEST(limits, only_memory_that_is_really_used_counts) {
    stack_up(limited("off"), NOTHING);
    const char *session = session_with_bystander();
    EXPECT_TEXT(exec_ok(session, "ulimit -v"), "unlimited");
    exec_ok(session, "printf -v x %20000000s; for i in {1..12}; do (sleep 0.5; :) & done; wait");

    const char *fill = "head -c 200M /dev/zero >/dev/shm/x; head -c 1M /dev/zero >/dev/x";
    const char *refusals = json_text_at(run_result(exec_start(session, fill)), "stderr");
    EXPECT_HAS(refusals, "No space left");
    EXPECT_HAS(refusals, "Read-only file system");
    const char *modest = "head -c 70M /dev/zero | tail -c 70M | sleep 1";
    expect_ended(session, modest, "memory", MEMORY_WORDS);
    exec_ok(session, fmt("rm /dev/shm/x; %s", modest));
}

SYSTEM_TEST(limits, a_sandbox_over_its_disk_limit_can_remove_but_not_add) {
    stack_up(limited("auto"), NOTHING);
    const char *session = session_with_bystander();
    exec_ok(session, "head -c 20M /dev/zero >one; for i in {1..9}; do ln one same$i; done; "
                     "truncate -s 1G sparse");
    expect_ended(session, "cd /tmp; " WRITER, "disk", DISK_WORDS);
    expect_ended(session, "mkdir ~/more; cd ~/more; " WRITER, "disk", DISK_WORDS);
    exec_ok(session, "sleep 0.3; rm -r one same* /tmp/f* ~/more");
    exec_ok(session, "head -c 20M /dev/zero >one; sleep 0.3; rm one");

    expect_ended_in_background(session, "cd /tmp; " WRITER, DISK_WORDS);
    exec_ok(session, "rm /tmp/f*");
    expect_ended(session,
                 "exec 3>gone; rm gone; for i in {1..400}; do head -c 1M /dev/zero >&3; "
                 "sleep 0.02; done",
                 "disk", DISK_WORDS);
    expect_ended(session,
                 "deep=$(printf 'd/%.0s' {1..100}); mkdir -p /tmp/$deep; cd /tmp/$deep; "
                 "chmod 0 /tmp/d; " WRITER,
                 "disk", DISK_WORDS);
    EXPECT_TEXT(exec_ok(session, "stat -c %a /tmp/d; chmod 700 /tmp/d; rm -r /tmp/d"), "0");

    json_t *quick = run_result(exec_start(session, "fallocate -l 200M large"));
    EXPECT_HAS(json_text_at(quick, "stderr"), DISK_WORDS);
}

SYSTEM_TEST(limits, the_model_is_told_which_limit_it_hit) {
    stack_up(model_start(limited("auto")), NOTHING);
    run_result(turn_start(session_new("{}"), "printf begun; " HOG));
    EXPECT_HAS(model_tool_results().items[0],
               "begun\n[outboard: this command was killed, as it took the sandbox " MEMORY_WORDS);
}

static const char *cgroups_of(const char *sandbox) {
    return sh(fmt("find /sys/fs/cgroup -type d -name 'outboard-*-%s' 2>/dev/null; true", sandbox));
}

SYSTEM_TEST(limits, the_kernel_holds_what_the_watchdog_cannot_see_and_no_cgroup_is_left) {
    need_cgroups();
    stack_up(limited("auto"), NOTHING);
    const char *session = session_with_bystander();
    const char *sandbox = sh("ls data/driver/1/sandboxes");
    EXPECT_HAS(
        sh(fmt("for folder in $(echo '%s'); do cat $folder/cpu.{max,cfs_quota_us} || true; done",
               cgroups_of(sandbox))),
        "100000");

    /* With the guest frozen, only the kernel can act. */
    const char *run = exec_start(session, "touch begun; until test -e go; do sleep 0.01; done; " HOG
                                          "; code=$?; touch over; exit $code");
    const char *workspace = fmt("data/driver/1/sandboxes/%s/workspace", sandbox);
    WAIT_UNTIL(sh_try(fmt("test -e %s/begun", workspace)).status == 0);
    const char *guest =
        sh(fmt("for pid in $(cat $(echo '%s' | head -1)/cgroup.procs); do "
               "grep -qsP '^NSpid:.*\\t1$' /proc/$pid/status && echo $pid || true; done",
               cgroups_of(sandbox)));
    pid_t guest_pid = (pid_t)strtol(guest, NULL, 10);
    cr_assert(guest_pid > 1, "the guest is not in its cgroup");
    freeze(guest_pid);
    sh(fmt("touch %s/go", workspace));
    WAIT_UNTIL(sh_try(fmt("test -e %s/over", workspace)).status == 0);
    thaw_all();
    EXPECT_TEXT(json_text_at(run_result(run), "limit"), "memory");
    expect_only_the_bystander(session);

    stack_crash("driver-1");
    exec_ok(session, "true");
    stack_down();
    EXPECT_TEXT(cgroups_of(sandbox), "");
}
