/* What a session's policy lets the agent do, and the approvals that it calls for. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"

static json_t *awaited(const char *run) {
    json_t *found = api_get(fmt("/v1/runs/%s?wait=50", run));
    cr_assert(json_array_size(json_at(found, "waiting_on")) == 1, "%s", dump(found));
    EXPECT_TEXT(json_text_at(found, "status"), "waiting");
    return json_array_get(json_at(found, "waiting_on"), 0);
}

static int answer(const char *run, const json_t *question, const char *fields) {
    const char *body = fmt("{'id': '%s', %s}", json_text_at(question, "id"), fields);
    return api("POST", fmt("/v1/runs/%s/answer", run), requote(body)).status;
}

static void set_policy(const char *session, const char *policy) {
    Response set = api("PUT", fmt("/v1/sessions/%s/policy", session), requote(policy));
    cr_assert(set.status == 202, "%s", dump(set.json));
    run_result(json_text_at(set.json, "run_id"));
}

SYSTEM_TEST(policy, allows_denies_and_asks_and_the_answer_may_come_after_a_sleep_and_a_crash) {
    stack_up(model_start(STRINGS("OUTBOARD_SANDBOX_IDLE_S=1")), NOTHING);
    const char *session = session_new(
        requote("{'policy': {'default': 'ask', 'rules': [{'tool': 'wr*', 'action': 'deny'},"
                " {'tool': 'bash', 'command': 'touch *', 'action': 'allow'}]}}"));
    model_runs("touch allowed");
    model_calls("write", "{'path': 'denied', 'content': 'x'}");
    model_runs("touch first; echo once >>approved");
    model_runs("rm allowed");
    model_says("Done.");
    const char *run = message_send(session, "Go");
    json_t *first = awaited(run);
    EXPECT_TEXT(json_text_at(first, "arguments.command"), "touch first; echo once >>approved");
    EXPECT_TEXT(exec_ok(session, "ls"), "allowed");
    WAIT_UNTIL(text_equal(sandbox_state(session), "hibernated"));
    EXPECT_TEXT(sql("SELECT count(*) FROM sessions WHERE due_at IS NOT NULL"), "0");
    stack_crash("scheduler-1");

    const char *path = fmt("/v1/runs/%s/answer", run);
    EXPECT_TEXT(json_text_at(api("POST", path, "{\"approve\": true}").json, "field"), "id");
    cr_expect(answer(run, first, "'approve': 'yes'") == 422);
    const char *yes = fmt("{\"id\": \"%s\", \"approve\": true}", json_text_at(first, "id"));
    for (int i = 0; i < 2; i++) {
        cr_expect(api_with("POST", path, STRINGS("Idempotency-Key: k"), yes).status == 202);
    }
    cr_expect(answer(run, first, "'approve': false") == 409);
    json_t *second = awaited(run);
    cr_expect(answer(run, first, "'approve': true") == 409);
    EXPECT_HAS(command_says(0, fmt("answer %s", run)), "rm allowed");
    command_says(0, fmt("answer %s %s no Keep it", run, json_text_at(second, "id")));
    run_result(run);
    EXPECT_TEXT(exec_ok(session, "ls; cat approved"), "allowed\napproved\nfirst\nonce");
    Strings results = model_tool_results();
    EXPECT_HAS(results.items[1], "policy forbids it");
    EXPECT_HAS(results.items[3], "rejected it, and said: Keep it");
    json_t *answers = events_of(session, "question.answered");
    cr_assert(json_array_size(answers) == 2);
    EXPECT_TEXT(json_text_at(json_array_get(answers, 0), "data.by"),
                sql("SELECT created_by FROM sessions"));

    /* An approval does not outrank a later denial, and a cancel withdraws the question. */
    model_runs("rm first");
    model_runs("ls");
    run = message_send(session, "Again");
    first = awaited(run);
    set_policy(session, "{'default': 'ask', 'rules': [{'command': 'rm *', 'action': 'deny'}]}");
    cr_expect(answer(run, first, "'approve': true") == 202);
    second = awaited(run);
    EXPECT_HAS(model_tool_results().items[4], "policy forbids it");
    run_cancel(run);
    EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
    cr_expect(answer(run, second, "'approve': true") == 409);
    json_t *fork = api("POST", fmt("/v1/sessions/%s/fork", session), "{\"turn\": 1}").json;
    EXPECT_HAS(dump(json_at(fork, "policy")), "rm *");
}

SYSTEM_TEST(policy, read_only_is_kept_by_the_sandbox_and_can_be_changed_while_it_runs) {
    stack_up(model_start(NOTHING), NOTHING);
    sh("git init -q repo; cd repo; mkdir .outboard; echo 'echo 1 >set-up' >.outboard/setup.sh;"
       "echo 1 >file; git add -A; git commit -qm First");
    sh("printf '\\xef\\xbb\\xbf# Look only\\r\\nread_only: true\\r\\n' >policy.yaml");
    model_calls("write", "{'path': 'file', 'content': '2'}");
    model_runs("cat file set-up; touch /tmp/x ~/x && rm file");
    model_says("Done.");
    command_says(0, "run --repo ./repo --publish push --policy policy.yaml Look");
    const char *session = sql("SELECT id FROM sessions");
    EXPECT_TEXT(exec_ok(session, "exec 2>/dev/null; mount -o remount,rw . || unshare -rm mount -o "
                                 "remount,rw . || touch /proc/1/root/workspace/x || echo held"),
                "held");
    EXPECT_HAS(model_tool_results().items[0], "the workspace is read-only");
    EXPECT_HAS(model_tool_results().items[1], "1\n1\nrm: cannot remove 'file': Read-only");
    EXPECT_TEXT(sh("git -C repo branch --list 'agent/*'"), "");

    const char *try_writing = "echo 2 2>/dev/null >file && echo wrote || echo refused";
    set_policy(session, "{}");
    EXPECT_TEXT(exec_ok(session, try_writing), "wrote");
    set_policy(session, "{'read_only': true}");
    stack_crash("driver-1");
    EXPECT_TEXT(exec_ok(session, try_writing), "refused");
    run_result(session_do(session, "hibernate", "{}"));
    EXPECT_TEXT(exec_ok(session, try_writing), "refused");
    EXPECT_HAS(slurp(session_patch(session)), "-1\n+2");
    cr_expect(count_events(session, "sandbox.started") == 5);
}

SYSTEM_TEST(policy, read_only_is_refused_on_vercel) {
    stack_up(vercel_start(), NOTHING);
    Response refused = api("POST", "/v1/sessions",
                           requote("{'provider': 'vercel', 'policy': {'read_only': true}}"));
    EXPECT_TEXT(json_text_at(refused.json, "code"), "read_only_unsupported");
    const char *session = session_new(requote("{'policy': {'read_only': true}}"));
    EXPECT_TEXT(json_text_at(run_wait(exec_start(session, "touch x")), "error.code"),
                "read_only_unsupported");
    cr_expect(vercel_count("sandboxes") == 0);
}

static const char *patch_of(const char *session, const json_t *question) {
    return api("GET", fmt("/v1/sessions/%s/patches/%s", session, json_text_at(question, "patch")),
               NULL)
        .body.data;
}

SYSTEM_TEST(policy, only_the_commit_that_was_approved_is_pushed_and_only_to_a_listed_repository) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    stack_up(env, NOTHING);
    const char *session = session_new(
        requote("{'repo': '" REPO "', 'publish': 'pr', 'policy': {'approve_push': true}}"));
    const char *run = turn_start(session, "echo 1 >one");
    cr_expect(answer(run, awaited(run), "'approve': false, 'text': 'Not yet'") == 202);
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "push_rejected");

    run = turn_start(session, "true");
    json_t *question = awaited(run);
    EXPECT_HAS(dump(model_requests()), "Not yet");
    EXPECT_HAS(command_says(0, fmt("answer %s", run)), "+++ b/one");
    EXPECT_TEXT(github_git("branch --list 'agent/*'"), "");
    exec_ok(session, "echo 2 >later");
    run_result(session_do(session, "hibernate", "{}"));
    cr_expect(answer(run, question, "'approve': true") == 202);
    EXPECT_HAS(dump(run_result(run)), "/pull/1");
    const char *branch = session_branch(session);
    EXPECT_TEXT(github_git(fmt("rev-parse %s", branch)), json_text_at(question, "commit"));
    EXPECT_TEXT(fmt("%s\n", github_git(fmt("diff trunk %s", branch))), patch_of(session, question));
    cr_expect(
        api("GET",
            fmt("/v1/sessions/%s/patches/%s", session_new("{}"), json_text_at(question, "patch")),
            NULL)
            .status == 404);

    /* Without the branch, the commit has another parent, and so is another. */
    run = turn_start(session, "true");
    question = awaited(run);
    EXPECT_TEXT(json_text_at(question, "summary"), "later | 1 +\n 1 file changed, 1 insertion(+)");
    github_git(fmt("branch -D %s", branch));
    cr_expect(answer(run, question, "'approve': true") == 202);
    question = awaited(run);
    EXPECT_HAS(patch_of(session, question), "+++ b/one");

    stack_down();
    strings_add(&test_arena, &env, "OUTBOARD_PUBLISH_REPOS=acme/other");
    stack_up(env, NOTHING);
    cr_expect(answer(run, question, "'approve': true") == 202);
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "publish_forbidden");
    EXPECT_TEXT(github_git("branch --list 'agent/*'"), "");
    Response early =
        api("POST", "/v1/sessions", requote("{'repo': '" REPO "', 'publish': 'push'}"));
    EXPECT_HAS(json_text_at(early.json, "detail"), "OUTBOARD_PUBLISH_REPOS");
    session_on_repo("commit");
}
