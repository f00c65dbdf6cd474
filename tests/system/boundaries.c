/*
 * kill -9 at each boundary of a step. One turn has a command, a push and a pull request, and is
 * struck at the same boundary of all three.
 */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#define KINDS STRINGS("sandbox.tool", "git.push", "github.pull_request")

typedef struct {
    const char *session;
    const char *run;
    size_t pulls_before;
} Turn;

static Turn begin_turn(void) {
    Turn turn = {session_on_repo("pr"), .pulls_before = json_array_size(github_list("pulls"))};
    model_forget();
    model_runs("echo ran | tee -a ran");
    /* A reply that is lost with its scheduler is not played again. */
    model_says("Done.");
    model_says("Done.");
    turn.run = message_send(turn.session, "Change it");
    return turn;
}

static void expect_all_once(Turn turn) {
    json_t *result = run_result(turn.run);
    const char *branch = json_text_at(result, "branch");
    EXPECT_TEXT(github_git(fmt("show %s:ran", branch)), "ran");
    EXPECT_TEXT(github_git(fmt("rev-list trunk..%s", branch)),
                json_text_at(result, "pushed_commit"));
    EXPECT_HAS(model_tool_results().items[0], "ran\n");
    cr_expect(json_array_size(github_list("pulls")) == turn.pulls_before + 1);
    EACH (type, STRINGS("tool.finished", "branch.pushed", "pull_request.opened")) {
        cr_expect(count_events(turn.session, *type) == 1, "%s", *type);
    }
    expect_gapless(turn.session);
    await_quiet();
}

static void crash_at(Strings points, const char *suffix) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    EACH (point, points) {
        EACH (kind, KINDS) {
            fault_arm(fmt("%s:%s%s", *point, *kind, suffix), "kill");
        }
        Turn turn = begin_turn();
        EACH (kind, KINDS) {
            fault_await(fmt("%s:%s%s", *point, *kind, suffix));
        }
        expect_all_once(turn);
    }
}

SYSTEM_TEST(boundaries, the_scheduler_dies_as_it_issues_a_step) {
    crash_at(STRINGS("before-commit", "after-send", "after-commit"), "");
}

SYSTEM_TEST(boundaries, the_worker_dies_around_the_effect_and_the_result) {
    crash_at(STRINGS("job-taken", "before-effect", "after-effect", "before-result", "after-result"),
             "");
}

/* Its sends are the last thing before the acknowledgement. */
SYSTEM_TEST(boundaries, the_scheduler_dies_as_it_records_a_result) {
    crash_at(STRINGS("before-commit", "after-send", "after-commit"), ".result");
}

/* An acknowledgement is for a whole batch, so the scheduler is stopped to arm the right one. */
SYSTEM_TEST(boundaries, the_scheduler_dies_once_it_has_acknowledged_a_result) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    EACH (kind, KINDS) {
        fault_arm(fmt("after-send:%s.result", *kind), "stop");
    }
    Turn turn = begin_turn();
    EACH (kind, KINDS) {
        pid_t scheduler = fault_await(fmt("after-send:%s.result", *kind));
        fault_arm("after-ack:outboard:inbox", "kill");
        thaw(scheduler);
        cr_assert(fault_await("after-ack:outboard:inbox") == scheduler);
    }
    expect_all_once(turn);
}
