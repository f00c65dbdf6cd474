/* What a pull request holds and says as its session goes on, and what looking at it costs. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"

#include <string.h>

static json_t *pull(void) {
    return json_array_get(github_list("pulls"), 0);
}

static const char *body(void) {
    return json_text_at(pull(), "body");
}

static bool is_draft(void) {
    return json_is_true(json_at(pull(), "draft"));
}

static json_t *turn(const char *session, const char *prompt, const char *command,
                    const char *report) {
    model_runs(command);
    model_says(report);
    return run_wait(message_send(session, prompt));
}

static const char *session_checked_by(const char *command) {
    return session_new(requote(fmt("{'repo': '" REPO
                                   "', 'publish': 'pr', 'check': {'command': '%s', 'retries': 0}}",
                                   command)));
}

SYSTEM_TEST(pull_request_upkeep, what_the_check_does_to_files_is_never_published) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    stack_up(env, NOTHING);
    sh("cd clone; echo cache >.gitignore; echo 1 >lock; echo 1 >doomed\n"
       "git add .; git commit -qm More; git push -q");
    const char *session = session_checked_by(
        "mkdir -p out; echo o >out/.gitignore; touch out/o built cache; echo 2 >>lock; rm doomed; "
        "echo x >>mine; : >.gitignore; if test -e hang; then touch hung; sleep 600; fi");
    json_t *first = turn(session, "Add mine", "echo mine >mine; echo kept >cache", "Added.");
    EXPECT_HAS(json_text_at(first, "result.check.undone"), "doomed");
    turn(session, "Add more", "touch more", "Added more.");
    const char *changed = fmt("diff --name-only trunk %s", session_branch(session));
    EXPECT_TEXT(github_git(changed), "mine\nmore");
    EXPECT_TEXT(exec_ok(session, "git status --short; cat mine cache"), "mine\nkept");
    EXPECT_TEXT(exec_ok(session, "git show refs/outboard/check:lock"), "1\n2");

    const char *hung = "test -e data/driver/*/sandboxes/*/workspace/hung";
    const char *run = turn_start(session, "touch hang");
    WAIT_UNTIL(sh_try(hung).status == 0);
    run_cancel(run);
    run_wait(run);
    EXPECT_TEXT(exec_ok(session, "git status --short"), "?? hang");

    /* The sandbox's processes end with the check's changes still in its files. */
    run = turn_start(session, "true");
    WAIT_UNTIL(sh_try(hung).status == 0);
    stack_down();
    stack_up(env, NOTHING);
    EXPECT_TEXT(json_text_at(run_result(run), "check.ending"), "interrupted");
    EXPECT_TEXT(exec_ok(session, "git status --short"), "");
    EXPECT_TEXT(github_git(changed), "hang\nmine\nmore");
}

SYSTEM_TEST(pull_request_upkeep, it_is_a_draft_for_as_long_as_its_check_fails) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_checked_by("test -e /tmp/good");
    run_result(turn_start(session, "touch one"));
    cr_expect(is_draft());
    run_result(turn_start(session, "touch /tmp/good"));
    cr_expect(!is_draft(), "the same commit has now passed");
    EXPECT_HAS(body(), "**Check passed**");
    run_result(turn_start(session, "touch two; rm /tmp/good"));
    cr_expect(is_draft());
    run_result(turn_start(session, "touch three /tmp/good"));
    cr_expect(!is_draft());

    /* A draft that a person made is theirs to end. */
    github_control("pull", "{'number': 1, 'draft': true}");
    run_result(turn_start(session, "touch four; rm /tmp/good"));
    run_result(turn_start(session, "touch /tmp/good"));
    cr_expect(is_draft());

    github_control("pull", "{'number': 1, 'draft': false}");
    github_set("{'drafts': false}");
    run_result(turn_start(session, "touch five; rm /tmp/good"));
    EXPECT_HAS(body(), "**Check failed**");
}

SYSTEM_TEST(pull_request_upkeep, it_describes_the_whole_branch_and_spares_a_persons_edits) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("pr");
    model_replies_aside("{'error': {'status': 400}}");
    github_set("{'granted': {'contents': 'write'}}");
    EXPECT_TEXT(json_text_at(turn(session, "Add a badge\nwith hunter2-pasted", "touch badge",
                                  "It has a badge."),
                             "status"),
                "failed");
    github_set("{'granted': {'contents': 'write', 'pull_requests': 'write'}}");
    const char *secret = requote("{'value': 'hunter2-pasted', 'delivery': 'env'}");
    EXPECT_STATUS(api("PUT", "/v1/secrets/KEY", secret), 200);
    turn(session, "try again", "true", "Nothing is left to do.");
    EXPECT_TEXT(json_text_at(pull(), "title"), "Add a badge");
    EXPECT_HAS(body(), "It has a badge.");
    EXPECT_HAS(body(), "\n    Add a badge\n    with $KEY");

    turn(session, "What is a badge?", "true", "A picture.");
    model_runs("sleep 600");
    size_t calls = count_events(session, "tool.started");
    const char *withdrawn = message_send(session, "Drop the users table");
    WAIT_UNTIL(count_events(session, "tool.started") > calls);
    run_cancel(withdrawn);
    run_wait(withdrawn);
    turn(session, "Make it green", "echo green >badge", "It is green.");
    EXPECT_HAS(body(), "It has a badge.");
    EXPECT_HAS(body(), "It is green.");
    run_result(session_do(session, "rewind", "{\"turn\": 4}"));
    turn(session, "Make it blue with tok_a8Kd02LmQz7Xc4Vb9Nw1", "echo blue >badge",
         "It is blue. I used tok_a8Kd02LmQz7Xc4Vb9Nw1.");
    EACH (absent, STRINGS("try again", "Nothing is left", "What is", "Drop", "green", "tok_")) {
        cr_expect(!strstr(body(), *absent), "%s", body());
    }

    char *edited = (char *)fmt("%s", body());
    *strstr(edited, "has a badge.") = 'w';
    OWNED(json_t) change = json_pack("{si ss}", "number", 1, "body", edited);
    github_control("pull", dump(change));
    turn(session, "Make it round", "echo round >>badge", "It is round.");
    turn(session, "Make it big", "echo big >>badge", "It is big.");
    cr_expect(slice_starts_with(slice_of(body()), slice_of(edited)), "%s", body());
    EACH (once, STRINGS("It is blue.", "It is round.", "It is big.")) {
        cr_expect(slice_count(slice_of(body()), slice_of(*once)) == 1, "%s", body());
    }
}

static json_t *look(const char *session) {
    Response answer = api("GET", fmt("/v1/sessions/%s/pull-requests", session), NULL);
    return json_array_get(json_at(EXPECT_STATUS(answer, 200).json, "pull_requests"), 0);
}

SYSTEM_TEST(pull_request_upkeep, looks_are_cached_start_no_run_and_leave_quota_for_work) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("pr");
    run_result(turn_start(session, "touch one"));
    EXPECT_TEXT(json_text_at(look(session), "state"), "open");
    size_t requests = json_array_size(github_list("requests"));
    for (int i = 0; i < 5; i++) {
        EXPECT_TEXT(json_text_at(look(session), "state"), "open");
    }
    cr_expect(json_array_size(github_list("requests")) == requests);
    EXPECT_TEXT(sql("SELECT count(*) FROM runs WHERE workflow = 'pull-requests'"), "0");

    json_t *second = run_result(turn_start(session, "touch two"));
    EXPECT_TEXT(json_text_at(look(session), "head.commit"), json_text_at(second, "pushed_commit"));

    github_set("{'quota_left': 2000}");
    run_result(turn_start(session, "touch three"));
    requests = json_array_size(github_list("requests"));
    json_t *stale = look(session);
    EXPECT_TEXT(json_text_at(stale, "error"), "github_rate_limited");
    EXPECT_TEXT(json_text_at(stale, "head.commit"), json_text_at(second, "pushed_commit"));
    cr_expect(json_array_size(github_list("requests")) == requests);
    cr_expect(count_events(session, "step.retrying") == 0);
}
