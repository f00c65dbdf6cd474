/* What small changes cost in large repositories. Nothing here fails for being dear. */
#include "tests/system/support/growth.h"

#include "tests/bench/footprint.h"
#include "tests/system/support/fake_model.h"

#include <stdio.h>
#include <sys/resource.h>

#define TRIALS 7
#define LONG_SESSION_TURNS 100

typedef struct {
    int64_t blobs;
    int64_t forge;
    int64_t disk;
} Sizes;

/* The sandboxes' overlays are mounted in the driver's folder, and are not its disk. */
static Sizes sizes_now(void) {
    const char *disk = sh("du -sxB1 --exclude=merged data/driver 2>/dev/null || true");
    return (Sizes){blob_bytes(), forge_bytes(), strtoll(disk, NULL, 10)};
}

static void report(const char *what, Sizes *before) {
    Sizes now = sizes_now();
    printf("%-52s blobs %7ld KiB, forge %7.1f KiB, driver's disk %7ld KiB\n", what,
           (now.blobs - before->blobs) / KIB, (double)(now.forge - before->forge) / KIB,
           (now.disk - before->disk) / KIB);
    fflush(stdout);
    *before = now;
}

static void start(Strings env) {
    stack_up(github_start(AS_APP, model_start(env)), NOTHING);
}

static const char *session_after_a_turn(void) {
    const char *session = session_on_repo("push");
    turn_of_one_line(session);
    return session;
}

SYSTEM_TEST(growth, a_new_commit_of_19_mib) {
    start(NOTHING);
    trunk_add_files(20, 10000);
    Sizes sizes = sizes_now();
    const char *session = session_after_a_turn();
    report("the first session, with one turn", &sizes);
    trunk_change_files(1);
    sizes = sizes_now();
    turn_of_one_line(session);
    report("a one-line turn after the base has moved", &sizes);
    session_after_a_turn();
    report("one more session, on a commit that changed 1 file", &sizes);
    trunk_change_files(5);
    sizes = sizes_now();
    session_after_a_turn();
    report("one more, on a commit that changed 5", &sizes);
    run_result(
        json_text_at(api("POST", "/v1/prebuilds", "{\"repo\":\"" REPO "\"}").json, "run_id"));
    session_after_a_turn();
    trunk_change_files(1);
    sizes = sizes_now();
    session_after_a_turn();
    report("one more, from a prebuild that is a commit behind", &sizes);
}

SYSTEM_TEST(growth, a_file_of_10_mb_on_the_branch) {
    start(NOTHING);
    const char *session = session_after_a_turn();
    Sizes sizes = sizes_now();
    run_result(turn_start(session, "head -c 10000000 /dev/urandom >large.bin"));
    report("the turn that adds the file", &sizes);
    double began_ms = stack_cpu_ms();
    for (int turn = 0; turn < 5; turn++) {
        turn_of_one_line(session);
    }
    printf("%.0f ms of CPU a turn\n", (stack_cpu_ms() - began_ms) / 5);
    report("five one-line turns", &sizes);
}

/* Its checkpoints are made to expire, as they would in a month. */
SYSTEM_TEST(growth, slow_a_long_session) {
    start(STRINGS("OUTBOARD_BLOB_GRACE_S=8"));
    const char *session = session_after_a_turn();
    Sizes sizes = sizes_now();
    for (int part = 0; part < 3; part++) {
        for (int turn = 0; turn < LONG_SESSION_TURNS; turn++) {
            turn_of_one_line(session);
        }
        sql("UPDATE snapshots SET expires_at = now()");
        stack_crash("scheduler-1");
        WAIT_UNTIL(text_equal(sql("SELECT count(*) <= 3 FROM snapshots"), "t"));
        WAIT_UNTIL(!text_equal(sql("SELECT count(*) FROM unreferenced_blobs"), "0"));
        WAIT_UNTIL(text_equal(sql("SELECT count(*) FROM unreferenced_blobs"), "0"));
        report(fmt("%d more turns, once their checkpoints have expired", LONG_SESSION_TURNS),
               &sizes);
    }
}

static double children_cpu_ms(void) {
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e3 +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e3;
}

SYSTEM_TEST(growth, the_cpu_of_a_turn_at_100000_files) {
    start(NOTHING);
    trunk_add_files(1000, 100);
    const char *sessions[] = {session_on_repo("none"), session_on_repo("push")};
    sh("cd clone; git status");
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        turn_of_one_line(sessions[i]);
        Samples status = {0};
        Samples turns = {0};
        Sizes sizes = sizes_now();
        for (int trial = 0; trial < TRIALS; trial++) {
            double began_ms = children_cpu_ms();
            sh("cd clone; git status");
            sample_add(&status, children_cpu_ms() - began_ms);
            began_ms = stack_cpu_ms();
            turn_of_one_line(sessions[i]);
            sample_add(&turns, stack_cpu_ms() - began_ms);
        }
        printf("a turn that %s: %.0f ms of CPU; git status: %.0f ms; ratio %.1f\n",
               i ? "pushes" : "publishes nothing", percentile(turns, 0.5), percentile(status, 0.5),
               percentile(turns, 0.5) / percentile(status, 0.5));
        report(fmt("those %d turns", TRIALS), &sizes);
    }
}
