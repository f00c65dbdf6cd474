/* Which words on GitHub start work, in which session, and with whose rights. */
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/forge.h"
#include "tests/system/support/people.h"
#include "tests/system/support/tasks.h"

SYSTEM_TEST(forge, a_remark_starts_no_turn_and_a_request_beside_one_does) {
    const char *remark = "a remark that asks nothing of Outboard";
    const char *approves = WRITER ", 'pull_request.number': 1, 'review.state': 'approved'";
    forge_up(AS_APP, NOTHING);
    agent_will("echo one >note");
    deliver("issue_comment", "created",
            WRITER ", 'issue.number': 40, 'comment.body': '@outboard go'");
    const char *session = json_text_at(deliveries_run(), "session_id");
    EACH (text, STRINGS("LGTM", "@reader can you look?", "@Writer, please")) {
        EXPECT_TEXT(outcome_of("issue_comment", "created",
                               fmt(WRITER ", " ON_PULL(1) ", 'comment.body': '%s'", *text)),
                    remark);
    }
    EXPECT_TEXT(outcome_of("pull_request_review", "submitted",
                           fmt("%s, 'review.id': 5, 'review.body': 'Fine'", approves)),
                remark);
    cr_expect(count_events(session, "message.user") == 1);

    agent_will("echo two >>note");
    deliver("pull_request_review", "submitted",
            fmt("%s, 'review.id': 6, 'review.body': 'LGTM, but add a line'", approves));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "updated");
    EXPECT_HAS(last_prompt(session), "LGTM, but add a line");
    EXPECT_HAS(final_comment(2), "Done. Pushed");

    agent_will("echo three >>note");
    deliver("issue_comment", "created",
            WRITER ", " ON_PULL(1) ", 'comment.body': '@Cacheable, please'");
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "updated");
}

SYSTEM_TEST(forge, a_mention_works_on_anothers_head_and_a_fork_gets_no_secrets) {
    forge_up(WITH_PLAIN_TOKEN, NOTHING);
    sh("cd clone; git checkout -qb topic; echo theirs >note; git add .; git commit -qm Theirs\n"
       "git push -q origin topic; echo forked >note; git commit -qam Forked\n"
       "git push -q origin HEAD:refs/pull/2/head");
    github_control("pull", "{'number': 1, 'repo': '" REPO "', 'head': {'ref': 'topic'}}");
    github_control("pull", "{'number': 2, 'repo': '" REPO
                           "', 'head': {'ref': 'topic'}, 'fork': 'other/app'}");
    EXPECT_TEXT(outcome_of("issue_comment", "created", WRITER ", " ON_PULL(1)),
                "not addressed to Outboard");
    cr_expect(
        !deliver("check_run", "completed", failure_of("check_run", github_git("rev-parse topic"))));

    agent_will("echo ${#TOKEN} >>note");
    deliver("issue_comment", "created",
            WRITER ", 'comment.body': 'Tidy it, @Outboard.', " ON_PULL(1));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "updated");
    EXPECT_TEXT(github_git("show topic:note"), "theirs\n18");
    EXPECT_HAS(final_comment(1), "I have seen to it.");

    const char *refs = github_git("for-each-ref");
    agent_will("echo ${#TOKEN} >>note");
    deliver("pull_request", "opened",
            WRITER ", 'pull_request.number': 2, 'pull_request.body': '@outboard look'");
    const char *forked = json_text_at(deliveries_run(), "session_id");
    EXPECT_TEXT(exec_ok(forked, "cat note"), "forked\n0");
    EXPECT_HAS(final_comment(2), "does not push to forks");
    EXPECT_TEXT(github_git("for-each-ref"), refs);
    cr_expect(json_array_size(github_list("pulls")) == 2);
    const char *copy =
        json_text_at(api("POST", fmt("/v1/sessions/%s/fork", forked), "{}").json, "id");
    EXPECT_TEXT(exec_ok(copy, "echo ${#TOKEN}"), "0");
    outboard_as(stack.token, fmt("replay %s", forked));
}

static const char *status_of(const char *commit, const char *context, const char *state) {
    return fmt("'sha': '%s', 'context': '%s', 'state': '%s'", commit, context, state);
}

static void a_failed_status_is_fixed_once(const char *session) {
    const char *broken = github_git(fmt("rev-parse %s", session_branch(session)));
    github_set("{'statuses': [{'context': 'docs', 'state': 'success'}, {'context': 'old-ci',"
               " 'state': 'error', 'description': 'no " VALUE "', 'target_url': 'ci:1'}]}");
    cr_expect(!deliver("status", "", status_of(broken, "old-ci", "pending")));
    EXPECT_TEXT(outcome_of("status", "", status_of(github_git("rev-parse trunk"), "x", "failure")),
                "not one of Outboard's pull requests");
    agent_will("echo two >>app/note");
    cr_assert(deliver("status", "", status_of(broken, "old-ci", "error")));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "updated");
    EXPECT_HAS(last_prompt(session),
               "<check_output>\n\n## old-ci: failure\nno [redacted:TOKEN]\nci:1\n\n</");
    cr_expect(!deliver("check_suite", "completed", failure_of("check_suite", broken)));
    EXPECT_TEXT(outcome_of("status", "", status_of(broken, "late", "failure")),
                "not one of Outboard's pull requests");
}

static void a_comment_needs_all_repositories_and_waits_redacted(void) {
    github_set("{'people': {'writer': {'id': 7, 'repos': {'acme/app': 'push'}}}}");
    sql("INSERT INTO forge_deliveries (id, repo, number, body, due_at) VALUES ('hold', '" REPO
        "', 1, '', 'infinity')");
    deliver("issue_comment", "created", WRITER ", 'comment.body': 'Use " VALUE "', " ON_PULL(1));
    EXPECT_HAS(sql("SELECT encode(body, 'escape') FROM forge_deliveries WHERE body <> ''"),
               "Use [redacted:TOKEN]");
    sql("DELETE FROM forge_deliveries WHERE id = 'hold'");
    EXPECT_TEXT(deliveries_outcome(), "the sender has no write access to acme/new");

    github_fail_once("{'on': 'acme/new/collaborators', 'status': 403}");
    EXPECT_TEXT(outcome_of("issue_comment", "created", WRITER ", " ON_PULL(1)),
                "the sender has no write access to acme/new");
    github_set(
        "{'people': {'writer': {'id': 7, 'repos': {'acme/app': 'push', 'acme/new': 'push'}}}}");
    model_says("Nothing to do.");
    deliver("issue_comment", "created", WRITER ", 'comment.body': 'Now?', " ON_PULL(1));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "no_changes");
}

SYSTEM_TEST(forge, a_task_on_two_repositories_without_drafts_and_with_statuses) {
    forge_up(AS_APP, STRINGS("OUTBOARD_FIX_CHECKS=3"));
    sh("git clone -q --bare github/acme/app.git github/acme/new.git");
    github_set("{'drafts': false}");
    Person ann = person_new("Ann", "admin");
    sql(fmt("INSERT INTO identities (user_id, provider, issuer, subject, email)"
            " VALUES ('%s', 'oidc', 'https://id.test', '1', 'ann@example.com')",
            ann.id));
    agent_will("echo one >app/note");
    const char *run =
        post_as(ann.key, "/v1/tasks/coding-agent",
                "{'repos': ['" REPO "', 'acme/new'], 'prompt': 'p', 'draft': true}", "run_id");
    const char *branch = json_text_at(run_result(run), "branch");
    cr_expect(json_is_false(json_at(pull_at(1), "draft")));
    EXPECT_TEXT(github_git(fmt("log -1 --format='%%(trailers)' %s", branch)),
                "Co-authored-by: Ann <ann@example.com>");
    a_failed_status_is_fixed_once(json_text_at(run_wait(run), "session_id"));
    a_comment_needs_all_repositories_and_waits_redacted();
}

SYSTEM_TEST(forge, a_comment_cannot_continue_a_session_that_has_a_repository_elsewhere) {
    forge_up(AS_APP, NOTHING);
    sh("git clone -q clone private");
    agent_will("echo one >app/note");
    task_do("coding-agent",
            fmt("{'repos': ['" REPO "', '%s/private'], 'prompt': 'Add a note'}", scratch()));
    model_says("Here it is.");
    EXPECT_HAS(outcome_of("issue_comment", "created",
                          WRITER ", 'comment.body': 'Show me ./private', " ON_PULL(1)),
               "the sender has no write access to ");
}

/* Pushes a new submodule, of a repository that the requester may write to, to a branch. */
static void somebody_links(const char *path, const char *branch) {
    sh(fmt("cd clone; git fetch -q; git checkout -q --detach origin/%s\n"
           "git config -f .gitmodules submodule.%s.path %s\n"
           "git config -f .gitmodules submodule.%s.url ../new.git; git add .gitmodules\n"
           "git update-index --add --cacheinfo 160000 $(git rev-parse trunk) %s\n"
           "git commit -qm Link; git push -q origin HEAD:%s",
           branch, path, path, path, path, branch));
}

static void gives_a_new_submodule_no_credentials(const char *where) {
    forge_up(AS_APP, NOTHING);
    sh("cd clone; mkdir -p .agents/skills/ship\n"
       "printf -- '---\\ndescription: d\\n---\\nShip' >.agents/skills/ship/SKILL.md\n"
       "git add .; git commit -qm Skill; git push -q");
    sh("git clone -q --bare github/acme/app.git github/acme/new.git");
    somebody_links("old", "trunk");
    agent_will("echo one >note");
    deliver("issue_comment", "created",
            WRITER ", 'issue.number': 40, 'issue.title': '/ship it', 'comment.body': '@outboard'");
    const char *session = json_text_at(deliveries_run(), "session_id");
    cr_expect(count_events(session, "skill.invoked") == 0, "anybody can write a title");
    somebody_links("new", session_branch(session));
    agent_will("ls */test.sh >note");
    deliver("issue_comment", "created",
            fmt(WRITER ", 'comment.body': '@outboard more', %s", where));
    EXPECT_TEXT(json_text_at(deliveries_run(), "session_id"), session);
    EXPECT_TEXT(github_git(fmt("show %s:note", session_branch(session))), "old/test.sh");
    EXPECT_HAS(dump(events_of(session, "submodule.skipped")), "\"path\":\"new\"");
}

SYSTEM_TEST(slow_forge, a_comment_on_the_pull_request_gives_a_new_submodule_no_credentials) {
    gives_a_new_submodule_no_credentials(ON_PULL(1));
}

SYSTEM_TEST(slow_forge, a_later_mention_on_the_issue_gives_a_new_submodule_no_credentials) {
    gives_a_new_submodule_no_credentials("'issue.number': 40");
}

SYSTEM_TEST(slow_forge, a_session_that_resumes_a_snapshot_takes_over_its_pull_request) {
    forge_up(AS_APP, NOTHING);
    agent_will("echo one >note");
    json_t *first = task_do("coding-agent", "{'repo': '" REPO "', 'prompt': 'Note'}");
    model_says("Nothing to do.");
    json_t *resumed = task_do("update-pr", fmt("{'snapshot': '%s', 'feedback': 'Look'}",
                                               json_text_at(first, "snapshot.id")));
    const char *session = json_text_at(resumed, "session_id");
    agent_will("echo two >>note");
    deliver("issue_comment", "created", WRITER ", " ON_PULL(1));
    cr_assert(text_equal(json_text_at(deliveries_run(), "session_id"), session));
    EXPECT_TEXT(outcome_of("pull_request", "closed", "'pull_request.number': 1"), "archived");
    WAIT_UNTIL(count_events(session, "session.archived"));
}
