/* Jobs that need one repository at the same time. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

/* A worker does fewer jobs at once. */
#define CROWD 18

static int fetches_taken(void) {
    return (int)strtol(redis_cli("XPENDING outboard:jobs:github workers"), NULL, 10);
}

SYSTEM_TEST(mirrors, a_crowd_shares_one_fetch_and_holds_up_no_other_repository) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    sh("git clone -q --bare github/" REPO ".git github/acme/slow.git");
    const char *sessions[CROWD];
    const char *runs[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        sessions[i] = session_new("{\"repo\": \"acme/slow\"}");
    }
    size_t before = slice_count(slice_of(dump(github_list("requests"))), S("slow.git/"));
    github_set("{'held': 'acme/slow'}");
    for (size_t i = 0; i < CROWD; i++) {
        runs[i] = exec_start(sessions[i], "git log -1 --format=%s");
    }
    WAIT_UNTIL(fetches_taken() == CROWD);
    const char *other = session_on_repo("push");
    run_result(turn_start(other, "echo pushed >file"));
    EXPECT_TEXT(github_git(fmt("show %s:file", session_branch(other))), "pushed");

    github_set("{'held': ''}");
    for (size_t i = 0; i < CROWD; i++) {
        EXPECT_TEXT(json_text_at(run_result(runs[i]), "stdout"), "First\n");
    }
    size_t made = slice_count(slice_of(dump(github_list("requests"))), S("slow.git/")) - before;
    cr_expect(made <= 5, "they made %zu requests", made);

    sh("cd clone; git commit -q --allow-empty -m Second; git push -q ../github/acme/slow.git");
    EXPECT_TEXT(exec_ok(session_new("{\"repo\": \"acme/slow\"}"), "git log -1 --format=%s"),
                "Second");
}
