/*
 * From a request to the result of a sandbox's first command, beside a bare bubblewrap in the same
 * run. Nothing here fails for being slow.
 */
#include "common/metrics/metrics.h"
#include "tests/system/support/faults.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRIALS 31

typedef double Trial(const void *arg);

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double bare_bwrap(void) {
    char *argv[] = {"bwrap", "--unshare-all", "--ro-bind", "/",    "/", "--proc",
                    "/proc", "--dev",         "/dev",      "true", NULL};
    double began = metric_clock();
    pid_t pid = 0;
    int status = 0;
    cr_assert(posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) == 0);
    cr_assert(waitpid(pid, &status, 0) == pid && status == 0);
    return metric_clock() - began;
}

static void measure(const char *what, Trial *trial, const void *arg) {
    double took[TRIALS];
    double bare[TRIALS];
    for (size_t i = 0; i < TRIALS; i++) {
        bare[i] = bare_bwrap();
        took[i] = trial(arg);
    }
    qsort(took, TRIALS, sizeof *took, by_size);
    qsort(bare, TRIALS, sizeof *bare, by_size);
    printf("%-44s %8.1f ms  bwrap %5.1f ms  ratio %6.1f\n", what, took[TRIALS / 2] * 1000,
           bare[TRIALS / 2] * 1000, took[TRIALS / 2] / bare[TRIALS / 2]);
    fflush(stdout);
}

static double first_command(const char *session) {
    double began = metric_clock();
    exec_ok(session, "true");
    return metric_clock() - began;
}

/* Running ones would be saved a moment later, during another trial. */
static double in_new_session(const void *body) {
    const char *session = session_new(body);
    double took = first_command(session);
    run_result(session_do(session, "hibernate", "{}"));
    return took;
}

static double after_sleep(const void *session) {
    run_result(session_do(session, "hibernate", "{}"));
    return first_command(session);
}

static double while_running(const void *session) {
    return first_command(session);
}

SYSTEM_TEST(starts, of_empty_and_woken_sandboxes) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "touch file");
    measure("running already", while_running, session);
    measure("empty", in_new_session, "{}");
    measure("woken", after_sleep, session);
}

static const char *prebuilt(const char *name, int folders, int files_in_each) {
    sh(fmt("git init -q %1$s; cd %1$s; mkdir .outboard; echo deps >.gitignore;"
           "echo 'for d in $(seq %2$d); do mkdir -p deps/$d;"
           "  head -c $((%3$d * 10240)) /dev/urandom | split -b 10240 -a 4 - deps/$d/; done'"
           "  >.outboard/setup.sh; git add .; git commit -qm first",
           name, folders, files_in_each));
    const char *body = fmt("{\"repo\":\"%s/%s\"}", scratch(), name);
    const char *run = json_text_at(api("POST", "/v1/prebuilds", body).json, "run_id");
    for (int waits = 0; waits < 30; waits++) {
        api_get(fmt("/v1/runs/%s?wait=20", run));
    }
    run_result(run);
    const char *session = session_new(body);
    printf("%-44s %8.1f ms\n", fmt("%s prebuild, its first on a driver", name),
           first_command(session) * 1000);
    run_result(session_do(session, "hibernate", "{}"));
    return body;
}

SYSTEM_TEST(starts, from_prebuilds) {
    stack_up(NOTHING, NOTHING);
    const char *tiny = prebuilt("tiny", 1, 10);
    const char *large = prebuilt("large", 100, 1000);
    if (!*sh("find data/driver/1/sandboxes -maxdepth 2 -name upper")) {
        puts("This driver cannot mount overlays, so every start is like its first.");
        return;
    }
    measure("tiny prebuild, on an overlay", in_new_session, tiny);
    measure("1 GB in 100,000 files, on an overlay", in_new_session, large);
}
