/* However a session's files go back, no push of its undoes somebody else's commit. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/tasks.h"

static const char *session;

static void begin_with(const char *command) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    agent_will_run(command);
    session =
        json_text_at(task_do("coding-agent", "{'repo': '" REPO "', 'prompt': 'Go'}"), "session_id");
}

static void update(const char *command) {
    agent_will_run(command);
    task_do("update-pr", fmt("{'session_id': '%s', 'feedback': 'More'}", session));
}

static void a_person_pushes(void) {
    sh(fmt("cd clone; git fetch -q; git checkout -q %s; touch theirs; git add .\n"
           "git commit -qm Theirs; git push -q",
           session_branch(session)));
}

static void rewind_to(int turn) {
    run_result(session_do(session, "rewind", fmt("{\"turn\": %d}", turn)));
}

static const char *published(void) {
    return github_git(fmt("diff --name-only trunk %s", session_branch(session)));
}

SYSTEM_TEST(slow_syncing, a_rewind_undoes_the_sessions_own_turns_and_keeps_a_persons_commit) {
    begin_with("touch one");
    a_person_pushes();
    update("touch two");
    rewind_to(1);
    rewind_to(1);
    run_result(turn_start(session, "touch late"));
    EXPECT_TEXT(published(), "late\none\ntheirs");
    rewind_to(2);
    run_result(turn_start(session, "touch three"));
    EXPECT_TEXT(published(), "one\ntheirs\nthree\ntwo");
}

SYSTEM_TEST(slow_syncing, so_does_a_rewind_to_the_beginning) {
    begin_with("touch one");
    a_person_pushes();
    update("touch two");
    rewind_to(0);
    run_result(turn_start(session, "touch late"));
    EXPECT_TEXT(published(), "late\none\ntheirs");
    rewind_to(0);
    update("touch three");
    EXPECT_TEXT(published(), "one\ntheirs\nthree");
}

SYSTEM_TEST(slow_syncing, a_snapshot_from_before_the_first_push_takes_the_branch_in) {
    begin_with("true");
    json_t *early = run_result(session_do(session, "snapshots", "{}"));
    update("touch one");
    agent_will_run("true");
    const char *resume =
        fmt("{'snapshot': '%s', 'feedback': 'More'}", json_text_at(early, "snapshot.id"));
    session = json_text_at(task_do("update-pr", resume), "session_id");
    update("touch two");
    EXPECT_TEXT(published(), "one\ntwo");
    cr_expect(json_array_size(github_list("pulls")) == 1);
}

SYSTEM_TEST(slow_syncing, work_whose_branch_was_deleted_unmerged_is_kept) {
    begin_with("touch one");
    github_git(fmt("branch -D %s", session_branch(session)));
    update("true");
    EXPECT_TEXT(published(), "one");
}

SYSTEM_TEST(slow_syncing, a_session_that_has_only_followed_its_base_can_start_over) {
    begin_with("true");
    sh("cd clone; touch news; git add .; git commit -qm News; git push -q");
    update("touch one");
    EACH (name, STRINGS("two", "three")) {
        rewind_to(0);
        run_result(turn_start(session, fmt("touch %s", *name)));
        EXPECT_TEXT(published(), *name);
    }
    rewind_to(1);
    run_result(turn_start(session, "touch four"));
    EXPECT_TEXT(github_git(fmt("diff --name-status trunk...%s", session_branch(session))),
                "A\tfour");
}
