/* What is particular to GitLab. The suite `forge_conformance` has what all forges do. */
#include "tests/system/support/fake_gitlab.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_slack.h"

#include <string.h>

#define FIRST_REQUEST PROJECT_PATH "/merge_requests/1"
#define SIGN_IN "/v1/auth/gitlab/sign-in"

static const char *repo;

static json_t *request_at(size_t number) {
    return json_array_get(gitlab_state("merge_requests"), number - 1);
}

static const char *notes_of(size_t number) {
    return dump(json_at(request_at(number), "notes"));
}

static void expect_nothing_set_off(void) {
    EXPECT_TEXT(dump(gitlab_state("actions")), "[]");
    EXPECT_TEXT(dump(gitlab_state("mentions")), "[]");
}

static const char *a_rate_limit_and_a_lost_answer_open_one_request(void) {
    gitlab_control("faults", "[{'on': 'GET .*/merge_requests$', 'status': 429},"
                             " {'on': 'POST .*/merge_requests$', 'status': 502, 'late': true}]");
    const char *session =
        session_new(requote(fmt("{'repo': '%s/-/tree/trunk', 'publish': 'pr'}", repo)));
    model_runs("sed -i '5s/.*/five\\nand more/' lines; git commit -qam 'Tell @acme of it'");
    model_says("/close\n\nDone, @all.\n/merge");
    run_result(message_send(session, "Spell it"));
    cr_expect(json_array_size(gitlab_state("faults")) == 0);
    cr_expect(json_array_size(gitlab_state("merge_requests")) == 1);
    /* What was defused must not pass for a person's edit. */
    tool_result_of(session, "forge_describe", "{'title': 'Better', 'body': 'ALL OF IT'}");
    EXPECT_TEXT(json_text_at(request_at(1), "title"), "Better");
    cr_expect(!strstr(json_text_at(request_at(1), "description"), "/merge"));
    return session;
}

static void an_issue_and_a_request_share_a_number(const char *session) {
    gitlab("reader", "POST", PROJECT_PATH "/issues", "{'title': 'Slow sums'}");
    gitlab("reader", "POST", PROJECT_PATH "/issues",
           "{'title': 'Slow SECRET @outboard', 'confidential': true}");
    gitlab("writer", "POST", FIRST_REQUEST "/notes", "{'body': 'A SECRET', 'internal': true}");
    gitlab("writer", "POST", FIRST_REQUEST "/approve", "{}");
    EXPECT_HAS(tool_result_of(session, "forge_read", "{'number': 1}"), "say which you mean");
    const char *read =
        tool_result_of(session, "forge_read", "{'number': 1, 'kind': 'pull_request'}");
    EXPECT_HAS(read, "Pull request !1 (open)");
    EXPECT_HAS(read, "Review (APPROVED) by writer (has write access)");
    model_calls("forge_read", "{'number': 2}");
    EXPECT_HAS(tool_result_of(session, "forge_search", "{'query': 'slow'}"), "Issue #1 (open)");
    cr_expect(!strstr(dump(model_requests()), "SECRET"));

    model_says("It is not slow.");
    AWAIT_WEBHOOK(gitlab("writer", "PUT", PROJECT_PATH "/issues/1", "{'assignee_ids': [9]}"));
    cr_expect(!text_equal(json_text_at(deliveries_run(), "session_id"), session));
}

static void a_review_that_was_cut_short_is_completed(const char *session) {
    EXPECT_HAS(tool_result_of(session, "forge_review",
                              "{'number': 1, 'body': 'No.', 'comments': [{'path': 'lines', 'line': "
                              "5, 'body': 'No.'}, {'path': 'lines', 'line': 19, 'body': 'No.'}]}"),
               "nothing was posted");
    gitlab_control("faults", "[{'on': 'POST .*/discussions$', 'status': 502, 'late': true}]");
    EXPECT_TEXT(tool_result_of(session, "forge_review",
                               "{'number': 1, 'body': 'SUMMARY\\n/approve', 'comments': ["
                               "{'path': 'lines', 'line': 8, 'body': 'UNCHANGED, @acme/team'},"
                               "{'path': 'lines', 'start_line': 4, 'line': 6, 'body': 'RANGE',"
                               " 'suggestion': '/close'}]}"),
                "Posted.");
    const char *notes = notes_of(1);
    EACH (word, STRINGS("SUMMARY", "UNCHANGED", "RANGE")) {
        cr_expect(slice_count(slice_of(notes), slice_of(*word)) == 1, "%s", notes);
    }
    EXPECT_HAS(notes, "\\n ```suggestion:-2+0\\n /close\\n ```");
    cr_expect(!strstr(notes, "No."));
}

static void a_merged_results_pipeline_goes_back(const char *session) {
    agent_will("touch mended");
    AWAIT_WEBHOOK(gitlab_control(
        "pipeline", "{'iid': 1, 'on': 'merge', 'jobs': [{'name': 'lint', 'status': 'success'},"
                    " {'name': 'flaky', 'status': 'failed', 'allow_failure': true},"
                    " {'name': 'deploy', 'status': 'manual'}],"
                    " 'child_jobs': [{'name': 'test', 'status': 'failed', 'log': 'expected 5'}]}"));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "updated");
    EXPECT_HAS(last_prompt(session), "## test: failure\nscript_failure\n");
    EXPECT_HAS(last_prompt(session),
               "of the job script\nexpected 5\nERROR: Job failed: exit code 1\n");
    cr_expect(!strstr(last_prompt(session), "flaky"));

    AWAIT_WEBHOOK(
        gitlab_control("pipeline", "{'iid': 1, 'on': 'branch', 'yaml_errors': 'no jobs'}"));
    EXPECT_TEXT(deliveries_outcome(), "its checks have failed too often");
    const char *checks = tool_result_of(session, "forge_read", "{'number': 1, 'part': 'checks'}");
    EXPECT_HAS(checks, "has 1 checks");
    EXPECT_HAS(checks, "## pipeline: failure\nno jobs\n");
}

static void without_sign_in_nobody_works_unconnected(void) {
    sql("INSERT INTO identities (issuer, subject, provider, user_id)"
        " SELECT 'https://former.test', '1', provider, user_id FROM identities");
    AWAIT_WEBHOOK(
        gitlab("owner", "POST", PROJECT_PATH "/issues/1/notes", "{'body': '@outboard go'}"));
    EXPECT_TEXT(deliveries_outcome(), "the sender was told how to connect");
    WAIT_UNTIL(strstr(dump(gitlab_state("issues")), "Its admin must first set up signing in"));
    EXPECT_HAS(dump(api_get("/v1/doctor")), "nobody can connect a GitLab account");
}

static void a_bot_starts_nothing(void) {
    gitlab_control("people", "{'deployer': {'id': 10, 'roles': {'acme': 40}, 'bot': true}}");
    AWAIT_WEBHOOK(
        gitlab("deployer", "POST", PROJECT_PATH "/issues/1/notes", "{'body': '`x` @outboard'}"));
    EXPECT_TEXT(deliveries_outcome(), "the sender has no write access");
}

/* A fast-forward brings the branch's own merge along, and all before that merge must go too. */
static void a_moved_project_is_followed_and_a_fast_forward_reverted(const char *session) {
    sh("cd clone; touch theirs; git add .; git commit -qm Theirs; git push -q");
    gitlab_control("move", "{'from': '" PROJECT "', 'to': 'acme/team/new'}");
    agent_will("git merge -q --no-edit origin/trunk; touch last");
    AWAIT_WEBHOOK(gitlab("writer", "POST", "/projects/acme%2Fteam%2Fnew/merge_requests/1/notes",
                         "{'body': 'Merge the base'}"));
    EXPECT_TEXT(json_text_at(deliveries_run(), "session_id"), session);
    gitlab_control("settings", "{'merge_method': 'ff'}");
    gitlab("writer", "PUT", "/projects/acme%2Fteam%2Fnew/merge_requests/1/merge", "{}");
    Response accepted =
        api("POST", "/v1/pull-requests/revert", requote(fmt("{'repo': '%s', 'number': 1}", repo)));
    EXPECT_HAS(dump(run_result(json_text_at(accepted.json, "run_id"))), "new/-/merge_requests/2");
    EXPECT_TEXT(sh(fmt("git -C gitlab/acme/team/new.git diff --name-status trunk %s",
                       json_text_at(request_at(2), "source_branch"))),
                "D\tlast\nM\tlines\nD\tmended");
}

SYSTEM_TEST(gitlab, a_merge_request_meets_the_rules_that_only_gitlab_has) {
    repo = fmt("%s/" PROJECT, gitlab_start());
    gitlab_stack_up(false, STRINGS("OUTBOARD_FIX_CHECKS=1"));
    gitlab_connect_writer();
    const char *session = a_rate_limit_and_a_lost_answer_open_one_request();
    a_review_that_was_cut_short_is_completed(session);
    a_merged_results_pipeline_goes_back(session);
    expect_nothing_set_off();
    an_issue_and_a_request_share_a_number(session);
    without_sign_in_nobody_works_unconnected();
    a_bot_starts_nothing();
    a_moved_project_is_followed_and_a_fast_forward_reverted(session);
}

static Response sign_in(Browser *browser, const char *who) {
    gitlab_control("settings", fmt("{'visitor': '%s'}", who));
    return browser_visit(browser, SIGN_IN);
}

static const char *key_of(const char *who) {
    Browser browser = {0};
    EXPECT_TEXT(json_text_at(sign_in(&browser, who).json, "name"), who);
    return json_text_at(browser_call(&browser, "POST", "/v1/keys", "{'name': 'k'}").json, "token");
}

static Response try_session(const char *key, const char *publish) {
    return api_as(key, "POST", "/v1/sessions",
                  fmt("{'repo': '%s', 'publish': '%s'}", repo, publish));
}

static void members_reach_what_their_accounts_do(void) {
    gitlab_control("people", "{'guest': {'id': 20, 'roles': {'acme': 10}},"
                             " 'claimer': {'id': 21, 'roles': {}, 'email': 'a@example.org',"
                             "  'unconfirmed': true}}");
    EXPECT_STATUS(sign_in(&(Browser){0}, "claimer"), 403);
    EXPECT_HAS(EXPECT_STATUS(try_session(key_of("guest"), "none"), 403).body.data,
               "your GitLab account cannot");
    gitlab_control("settings", "{'token_life_s': 30}");
    const char *reader = key_of("reader");
    EXPECT_STATUS(try_session(reader, "none"), 201);
    EXPECT_HAS(EXPECT_STATUS(try_session(reader, "pr"), 403).body.data, "may not push");
    gitlab_control("faults", "[{'on': '/repository/branches', 'status': 429}]");
    EXPECT_STATUS(try_session(reader, "none"), 503);
    gitlab_control("token", "{'username': 'reader', 'revoked': true}");
    EXPECT_HAS(try_session(reader, "none").body.data, "sign in with GitLab");
    EXPECT_STATUS(
        api("POST", "/v1/grants",
            requote(fmt("{'repo': '%.*s*', 'access': 'read'}", (int)strlen(repo) - 3, repo))),
        201);
    EXPECT_STATUS(try_session(reader, "none"), 201);
}

static void a_writer_must_connect_first(void) {
    for (int asked = 0; asked < 2; asked++) {
        AWAIT_WEBHOOK(
            gitlab("writer", "POST", PROJECT_PATH "/issues/1/notes", "{'body': '@outboard go'}"));
        EXPECT_TEXT(deliveries_outcome(), "the sender was told how to connect");
        run_result(sql(
            "SELECT id FROM runs WHERE workflow = 'forge-comment' ORDER BY number DESC LIMIT 1"));
    }
    const char *notes = dump(gitlab_state("issues"));
    cr_expect(slice_count(slice_of(notes), S("`writer` is not connected")) == 1, "%s", notes);
    EXPECT_TEXT(sql("SELECT count(*) FROM runs WHERE workflow = 'forge-task'"), "0");
}

/* The submodule is in another group, so only the sender's own role can open it. */
static void a_writer_works_as_their_user(void) {
    const char *key = key_of("writer");
    EXPECT_HAS(dump(api_as(key, "GET", "/v1/repos", NULL).json), "/acme/team/libs/core\"");
    agent_will("cat core/core >seen");
    AWAIT_WEBHOOK(
        gitlab("writer", "POST", PROJECT_PATH "/issues/1/notes", "{'body': '@outboard go'}"));
    const char *session = json_text_at(deliveries_run(), "session_id");
    EXPECT_TEXT(sql(fmt("SELECT created_by FROM sessions WHERE id = '%s'", session)),
                json_text_at(api_as(key, "GET", "/v1/me", NULL).json, "id"));
    const char *branch = json_text_at(request_at(1), "source_branch");
    EXPECT_HAS(sh(fmt("git -C gitlab/" PROJECT ".git show %s", branch)),
               "Co-authored-by: writer <7-writer@users.noreply.127.0.0.1>");
    const char *own = json_text_at(EXPECT_STATUS(try_session(key, "pr"), 201).json, "id");
    EXPECT_TEXT(exec_ok(own, "cat core/core"), "inside");
}

static void slack_knows_a_project_by_its_name(void) {
    slack_control("settings", fmt("{'url': '%s/v1/webhooks/slack'}", stack.url));
    slack_connect((Person){.key = key_of("writer")}, "UANN");
    agent_will("touch asked");
    slack_say("DANN", "UANN", NULL, "mend src/a/b.c in " PROJECT);
    turn_await_end(turn_begun());
    EXPECT_HAS(slack_shown("DANN", "UANN"), fmt("[Pull request !3](%s/-/merge_requests/3)", repo));
}

static void a_fork_gets_a_review_and_no_push(void) {
    sh("git clone -q --bare gitlab/" PROJECT ".git gitlab/reader/app.git; cd clone\n"
       "git checkout -qb offer; echo 21 >>lines; git commit -qam Offer\n"
       "git push -q ../gitlab/reader/app.git offer");
    gitlab_control("people", "{'reader': {'id': 8, 'roles': {'" PROJECT "': 20, 'reader': 50}}}");
    gitlab("reader", "POST", "/projects/reader%2Fapp/merge_requests",
           "{'title': 'Offer', 'source_branch': 'offer', 'target_branch': 'trunk',"
           " 'target_project_id': '" PROJECT "'}");
    model_calls("forge_reply", "{'number': 2, 'kind': 'issue', 'body': 'ELSEWHERE'}");
    model_calls("forge_review", "{'number': 2, 'body': 'Fine.', 'comments': [{'path': 'lines', "
                                "'line': 21, 'body': 'ONE MORE'}]}");
    model_says("Reviewed.");
    AWAIT_WEBHOOK(
        gitlab("writer", "PUT", PROJECT_PATH "/merge_requests/2", "{'reviewer_ids': [9]}"));
    const char *session = json_text_at(deliveries_run(), "session_id");
    EXPECT_HAS(last_prompt(session), "Review pull request !2.");
    EXPECT_HAS(dump(model_requests()), "may not post there");
    EXPECT_HAS(notes_of(2), "ONE MORE");
    EXPECT_TEXT(
        exec_ok(session,
                "git fetch -q origin merge-requests/2/head; git diff FETCH_HEAD; tail -1 lines"),
        "21");
}

SYSTEM_TEST(gitlab, people_sign_in_and_act_only_as_themselves) {
    repo = fmt("%s/" PROJECT, gitlab_start());
    sh("git init -q -b trunk core; cd core; echo inside >core; git add .; git commit -qm Core\n"
       "git clone -q --bare . ../gitlab/acme/team/libs/core.git; cd ../clone\n"
       "git config -f .gitmodules submodule.core.path core; mkdir core\n"
       "git config -f .gitmodules submodule.core.url ../libs/core.git; git add .\n"
       "git update-index --add --cacheinfo 160000 $(git -C ../core rev-parse HEAD) core\n"
       "git commit -qm Core; git push -q");
    gitlab("reader", "POST", PROJECT_PATH "/issues", "{'title': 'Look inside'}");
    stack.variables = slack_env(false);
    gitlab_stack_up(true, STRINGS("OUTBOARD_ALLOWED_ORGS=gitlab:acme/team",
                                  "OUTBOARD_REPO_CHECK_S=0", "OUTBOARD_ALLOWED_USERS=gitlab:Reader",
                                  "OUTBOARD_ALLOWED_DOMAINS=example.org"));
    a_writer_must_connect_first();
    a_writer_works_as_their_user();
    a_fork_gets_a_review_and_no_push();
    slack_knows_a_project_by_its_name();
    members_reach_what_their_accounts_do();
    const char *checks = dump(api_get("/v1/doctor"));
    EXPECT_HAS(checks, "takes the token of group_");
    EXPECT_HAS(checks, "GitLab takes our client");
}

static const char *diagnosis(const char *url, const char *token) {
    return sh(fmt("GITLAB_URL=%s GITLAB_TOKEN=%s %s --check 2>&1 || true", url, token,
                  program("outboard-github")));
}

SYSTEM_TEST(gitlab, one_command_sets_it_up_on_any_plan) {
    const char *url = gitlab_start();
    sh("git init -q --bare gitlab/acme/other.git");
    EXPECT_HAS(gitlab_setup("nobody", "", "acme"), "401");
    EXPECT_HAS(gitlab_setup("owner", "", "acme/absent"), "no group or project acme/absent");
    gitlab_control("settings", "{'page_max': 100, 'access_tokens': false, 'signs': false,"
                               " 'plan': 'community'}");
    gitlab_control("people", "{'lead': {'id': 2, 'roles': {'acme': 50}}}");
    EXPECT_HAS(gitlab_setup("lead", "", "acme"), "set GITLAB_TOKEN to a token of its own");
    const char *said =
        gitlab_setup("lead", "GITLAB_TOKEN=glpat-outboard", fmt("%s/groups/acme", url));
    EXPECT_HAS(said, "Each project of acme (2)");
    EXPECT_HAS(said, "/v1/auth/gitlab/callback");
    EXPECT_TEXT(sh("stat -c %a gitlab.env; grep -c 'glpat\\|whsec' gitlab.env || true"), "600\n0");

    sh("git init -q --bare gitlab/acme/team/later.git");
    EXPECT_HAS(gitlab_setup("lead", "", "acme"), "has variables that are not set here");
    gitlab_setup("lead", "GITLAB_TOKEN=glpat-outboard $(cat gitlab.env)", "acme");
    cr_expect(json_array_size(gitlab_state("hooks")) == 3);
    JSON_EACH (hook, gitlab_state("hooks")) {
        EXPECT_TEXT(json_text_at(hook, "token"), sh("sed -n s/.*SECRET=//p gitlab.env"));
    }
    gitlab_control("settings", "{'plan': 'premium', 'access_tokens': true, 'signs': true,"
                               " 'local_requests': false}");
    EXPECT_HAS(gitlab_setup("owner", "", "acme --output refused.env"), "under Outbound requests");
    gitlab_control("settings", "{'local_requests': true}");
    EXPECT_HAS(gitlab_setup("owner", "", "acme --output paid.env"), "unless you have a paid plan");
    EXPECT_HAS(sh("cat paid.env"), "GITLAB_WEBHOOK_SECRET=whsec_");

    cr_expect(!strstr(diagnosis(url, "glpat-outboard"), "GITLAB_TOKEN"));
    gitlab_control("token", "{'username': 'owner', 'expires_at': '2020-01-01'}");
    said = diagnosis(url, "glpat-owner");
    EACH (warning,
          STRINGS("an administrator's", "expires on 2020-01-01", "default branch of " PROJECT)) {
        EXPECT_HAS(said, *warning);
    }
    gitlab_control("token", "{'username': 'reader', 'scopes': ['read_api']}");
    EXPECT_HAS(diagnosis(url, "glpat-reader"), "lacks the scope `api`");
    EXPECT_HAS(diagnosis(url, "wrong"), "check GITLAB_URL and GITLAB_TOKEN");
}
