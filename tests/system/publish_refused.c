/* A push that is refused says why, loses nothing and overwrites nothing. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"

#define ADD_WORKFLOW "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml"
#define WITHOUT_WORKFLOWS "{'granted': {'contents': 'write', 'pull_requests': 'write'}}"

static void expect_refusal(const char *session, const char *command, const char *cause,
                           const char *changed_file) {
    size_t pulls = json_array_size(github_list("pulls"));
    const char *refs = github_git("show-ref");
    json_t *run = run_wait(turn_start(session, command));
    EXPECT_TEXT(json_text_at(run, "status"), "failed");
    EXPECT_HAS(json_text_at(run, "error.message"), cause);
    EXPECT_HAS(json_text_at(run, "error.message"), "the changes are in the session's diff");
    EXPECT_HAS(sh(fmt("cd clone; git apply --check --stat %s", session_patch(session))),
               changed_file);
    EXPECT_TEXT(github_git("show-ref"), refs);
    cr_expect(json_array_size(github_list("pulls")) == pulls);
}

SYSTEM_TEST(publish_refused, on_a_protected_branch_until_it_is_allowed) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("pr");
    github_set("{'protected': 'agent/*'}");
    expect_refusal(session, "echo 1 >new", "the branch is protected", "new");

    github_set("{'protected': ''}");
    run_result(turn_start(session, "true"));
    EXPECT_TEXT(github_git(fmt("show %s:new", session_branch(session))), "1");
    cr_expect(json_array_size(github_list("pulls")) == 1);
}

SYSTEM_TEST(publish_refused, for_a_workflow_unless_the_app_may_write_those) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    run_result(turn_start(session_on_repo("pr"), ADD_WORKFLOW));
    github_set(WITHOUT_WORKFLOWS);
    expect_refusal(session_on_repo("pr"), ADD_WORKFLOW "; echo '# new' >>.github/workflows/ci.yml",
                   "`workflows` permission", "ci.yml");
}

SYSTEM_TEST(publish_refused, behind_a_changed_workflow_unless_the_app_may_write_those) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    sh("cd clone; " ADD_WORKFLOW "; git add .; git commit -qm CI; git push -q");
    const char *session = session_on_repo("pr");
    exec_ok(session, "true");
    sh("cd clone; echo '# later' >>.github/workflows/ci.yml; git commit -qam Later; git push -q");
    github_set(WITHOUT_WORKFLOWS);
    expect_refusal(session, "echo 1 >new", "a workflow file has changed on the base", "new");

    github_set(
        "{'granted': {'contents': 'write', 'pull_requests': 'write', 'workflows': 'write'}}");
    run_result(turn_start(session, "true"));
    cr_expect(json_array_size(github_list("pulls")) == 1);
}

SYSTEM_TEST(publish_refused, by_a_ruleset_until_the_signing_key_is_the_authors) {
    sh("ssh-keygen -q -t ed25519 -N '' -f key; echo \"other@example.com $(cat key.pub)\" >signers");
    Strings env = STRINGS(fmt("OUTBOARD_SIGNING_KEY_FILE=%s/key", scratch()),
                          "OUTBOARD_AUTHOR_EMAIL=robot@example.com");
    stack_up(model_start(github_start(AS_APP, env)), NOTHING);
    github_set(fmt("{'signers': '%s/signers'}", scratch()));
    const char *session = session_on_repo("pr");
    expect_refusal(session, "echo 1 >new", "set OUTBOARD_SIGNING_KEY", "new");

    sh("sed -i s/other/robot/ signers");
    run_result(turn_start(session, "true"));
    cr_expect(json_array_size(github_list("pulls")) == 1);
}

SYSTEM_TEST(publish_refused, for_what_a_plain_token_may_not_do) {
    stack_up(model_start(github_start(WITH_PLAIN_TOKEN, NOTHING)), NOTHING);
    github_set(WITHOUT_WORKFLOWS);
    expect_refusal(session_on_repo("pr"), ADD_WORKFLOW, "`workflows` permission", "ci.yml");
    github_set("{'granted': {'contents': 'read'}}");
    expect_refusal(session_on_repo("pr"), "echo 1 >new", "credentials do not allow this", "new");
}
