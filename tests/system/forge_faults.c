/* Work that comes from GitHub goes on through outages, renames and kills. */
#include "tests/system/support/faults.h"
#include "tests/system/support/forge.h"

#include <string.h>

static size_t requests_with(const char *sign) {
    json_t *requests = github_list("requests");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(requests); i++) {
        count += strstr(json_text_at(json_array_get(requests, i), "request"), sign) != NULL;
    }
    return count;
}

SYSTEM_TEST(forge, a_mention_reaches_its_pull_request_through_outages_and_lagging_tokens) {
    forge_up(AS_APP, NOTHING);
    github_set("{'token_lag_ms': 1200, 'down': '/'}");
    agent_will("echo one >note");
    deliver("issue_comment", "created",
            WRITER ", 'issue.number': 40, 'comment.body': '@outboard go'");
    WAIT_UNTIL(requests_with("/installation") >= 2);
    github_set("{'down': '/pulls'}");
    WAIT_UNTIL(requests_with("/pulls") >= 2);
    github_set("{'down': ''}");
    json_t *run = deliveries_run();
    EXPECT_TEXT(json_text_at(run, "result.outcome"), "pr_created");
    EXPECT_HAS(final_comment(1), json_text_at(pull_at(1), "html_url"));
    cr_expect(count_events(json_text_at(run, "session_id"), "step.retrying") == 1);
    cr_expect(json_array_size(github_list("minted")) == 4, "one for each purpose");

    github_control("revoke", "{}");
    EXPECT_HAS(dump(api_get("/v1/repos")), REPO);
    EXPECT_HAS(dump(api_get("/v1/branches?repo=" REPO)), "trunk");
}

static void follows_a_rename(GithubLogin login) {
    forge_up(login, NOTHING);
    agent_will("echo one >note");
    deliver("issues", "opened",
            WRITER ", 'issue.number': 40, 'issue.body': 'For @outboard', 'issue.labels': []");
    const char *session = json_text_at(deliveries_run(), "session_id");
    final_comment(1);
    github_control("rename", "{'from': '" REPO "', 'to': 'acme/new'}");
    const char *renamed = WRITER ", 'repository.full_name': 'acme/new'";
    EXPECT_TEXT(outcome_of("repository", "renamed",
                           fmt("%s, 'changes.repository.name.from': 'app'", renamed)),
                "noted");

    github_fail_once("{'on': '/permission', 'status': 429, 'headers': {'retry-after': '1'}}");
    agent_will("echo two >>note");
    deliver("issue_comment", "created", fmt("%s, " ON_PULL(1), renamed));
    EXPECT_TEXT(json_text_at(deliveries_run(), "session_id"), session);
    EXPECT_TEXT(sh(fmt("git -C github/acme/new.git show %s:note", session_branch(session))),
                "one\ntwo");
    cr_expect(json_array_size(github_list("pulls")) == 1);
}

SYSTEM_TEST(slow_forge, an_app_follows_a_renamed_repository) {
    follows_a_rename(AS_APP);
}

SYSTEM_TEST(slow_forge, so_does_a_token) {
    follows_a_rename(WITH_PLAIN_TOKEN);
}

SYSTEM_TEST(slow_forge, kills_repeat_no_task_no_signed_commit_and_no_comment) {
    sh("ssh-keygen -q -t ed25519 -N '' -f key");
    forge_up(AS_APP, STRINGS(fmt("OUTBOARD_SIGNING_KEY_FILE=%s/key", scratch())));
    fault_arm("after-effect:webhook", "kill");
    fault_arm("after-effect:git.push", "kill");
    fault_arm("after-effect:forge.comment", "kill");
    agent_will("echo one >>note");
    deliver("issue_comment", "created",
            WRITER ", 'issue.number': 40, 'comment.body': '@outboard go'");
    EACH (point, STRINGS("webhook", "git.push", "forge.comment")) {
        fault_await(fmt("after-effect:%s", *point));
    }
    const char *session = json_text_at(deliveries_run(), "session_id");
    EXPECT_TEXT(sql("SELECT count(*) FROM runs WHERE workflow = 'forge-task'"), "1");
    EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", session_branch(session))), "1");
    WAIT_UNTIL(strstr(dump(github_list("comments")), "Done."));
    cr_expect(json_array_size(github_list("comments")) == 1);

    const char *silent = WRITER ", 'issue.number': 41, 'comment.body': '@outboard go'";
    model_replies("{'error': {'status': 400}}");
    cr_assert(deliver("issue_comment", "created", silent));
    EXPECT_TEXT(deliveries_outcome(), "started");
    EXPECT_HAS(final_comment(2), "Failed: `");
}
