/*
 * How long a step is held up when its process is lost: from the fault until a worker has the
 * step's result, which includes doing the step. Nothing here fails for being slow.
 */
#include "common/queue/queue.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <stdio.h>

#define TRIALS 5

typedef struct {
    const char *what;
    const char *point;
    const char *kind;
} Case;

static int64_t trial(const Case *fault, const char *action) {
    const char *struck = fmt("%s:%s", fault->point, fault->kind);
    const char *done = fmt("after-result:%s", fault->kind);
    fault_arm(struck, action);
    fault_arm(done, "stop");
    const char *run = turn_start(session_on_repo("pr"), "touch new");
    fault_await(struck);
    int64_t began_ms = clock_monotonic_ms();
    pid_t worker = fault_await(done);
    int64_t took_ms = clock_monotonic_ms() - began_ms;
    thaw(worker);
    run_result(run);
    thaw_all();
    await_quiet();
    return took_ms;
}

static int by_size(const void *a, const void *b) {
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

static void measure(const Case *cases, size_t count, const char *action) {
    /* Nothing counts as lost during a new Redis's first lease. */
    for (Deadline steady = deadline_in(LEASE_MS + SECOND_MS); deadline_left_ms(steady) > 0;) {
        poll_pause();
    }
    for (const Case *fault = cases; fault < cases + count; fault++) {
        int64_t took_ms[TRIALS];
        for (size_t i = 0; i < TRIALS; i++) {
            took_ms[i] = trial(fault, action);
        }
        qsort(took_ms, TRIALS, sizeof *took_ms, by_size);
        fprintf(stderr, "%-52s median %5d ms, worst %5d ms\n", fault->what,
                (int)took_ms[TRIALS / 2], (int)took_ms[TRIALS - 1]);
    }
}

SYSTEM_TEST(recovery, after_a_restart) {
    static const Case CASES[] = {
        {"scheduler killed before a commit", "before-commit", "sandbox.tool"},
        {"scheduler killed between commit and send", "after-commit", "sandbox.tool"},
        {"scheduler killed holding a model call", "job-taken", "model.call"},
        {"driver killed after a command", "after-effect", "sandbox.tool"},
        {"GitHub worker killed before a push", "before-effect", "git.push"},
    };
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    measure(CASES, COUNT_OF(CASES), "kill");
}

/* To the others, a frozen process is one that has died and not come back. */
SYSTEM_TEST(recovery, by_takeover) {
    static const Case CASES[] = {
        {"scheduler frozen before a commit", "before-commit", "sandbox.tool"},
        {"scheduler frozen between commit and send", "after-commit", "sandbox.tool"},
        {"scheduler frozen holding a model call", "job-taken", "model.call"},
        {"GitHub worker frozen before a push", "before-effect", "git.push"},
    };
    Strings env = model_start(github_start(AS_APP, NOTHING));
    stack_up(env, STRINGS("--schedulers", "2"));
    Background *github = service_start("github", env);
    measure(CASES, COUNT_OF(CASES), "stop");
    service_stop(github);
}
