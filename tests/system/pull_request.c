/* From a prompt to a pull request, through all four services and both stand-ins. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"

#include <string.h>

#define BROKEN_SUM "echo 'echo $(($1 - $2))' >sum.sh"

static json_t *first(const json_t *list) {
    return json_array_get(list, 0);
}

static const char *pull_request_url(const json_t *result) {
    return json_text_at(first(json_at(result, "pull_requests")), "url");
}

static void script_the_fix(void) {
    model_replies("{'thinking': 'Test first.', 'text': 'Let me look.', 'calls': ["
                  "{'name': 'bash', 'arguments': {'command': 'sh check.sh'}},"
                  "{'name': 'read', 'arguments': {'path': 'sum.sh'}}]}");
    model_calls("edit", "{'path': 'sum.sh', 'old_string': '$1 - $2', 'new_string': '$1 + $2'}");
    model_runs("sh check.sh");
    model_says("The sum subtracted. It adds now.");
    model_replies_aside("{'text': '```\\nAdd in sum.sh\\n\\nIt subtracted.\\n```'}");
}

static void fix_and_follow_up(const char *model) {
    sh("cd clone; " BROKEN_SUM "; echo 'test $(sh sum.sh 2 3) = 5' >check.sh\n"
       "git add .; git commit -qm Second; git push -q");
    const char *base = github_git("rev-parse trunk");
    const char *session =
        session_new(requote(fmt("{'repo': '" REPO "', 'publish': 'pr', 'model': '%s'}", model)));
    script_the_fix();
    json_t *result = run_result(message_send(session, "Fix the sum, @someone"));

    Strings seen = model_tool_results();
    cr_assert(seen.count == 4);
    EXPECT_TEXT(seen.items[0], "[exit code 1]");
    EXPECT_HAS(seen.items[1], "1\techo $(($1 - $2))");
    EXPECT_TEXT(seen.items[3], "[exit code 0]");
    EXPECT_TEXT(json_text_at(result, "text"), "The sum subtracted. It adds now.");
    EXPECT_TEXT(dump(json_at(first(events_of(session, "message.assistant")), "data.usage")),
                requote("{'input_tokens':100,'output_tokens':30,'cache_read_tokens':20,"
                        "'cache_write_tokens':0,'cost_usd':null}"));

    const char *branch = session_branch(session);
    json_t *pull = first(github_list("pulls"));
    cr_assert(pull);
    EXPECT_HAS(branch, "agent/fix-the-sum");
    EXPECT_TEXT(pull_request_url(result), json_text_at(pull, "html_url"));
    EXPECT_TEXT(json_text_at(pull, "head.ref"), branch);
    EXPECT_TEXT(json_text_at(pull, "base.ref"), "trunk");
    EXPECT_TEXT(json_text_at(pull, "title"), "Add in sum.sh");
    EXPECT_HAS(json_text_at(pull, "body"), "It adds now.");
    EXPECT_HAS(json_text_at(pull, "body"), "\n    Fix the sum, @someone");
    EXPECT_TEXT(github_git(fmt("log --format=%%B trunk..%s", branch)),
                "Add in sum.sh\n\nIt subtracted.");
    sh(fmt("cd clone; git fetch -q; git checkout -q %s; sh check.sh", branch));

    model_replies_aside("{'text': 'Describe the sum'}");
    json_t *second = run_result(turn_start(session, "echo 'It adds.' >README"));
    EXPECT_TEXT(pull_request_url(second), pull_request_url(result));
    EXPECT_TEXT(github_git(fmt("log --format=%%s trunk..%s", branch)),
                "Describe the sum\nAdd in sum.sh");
    EXPECT_TEXT(github_git(fmt("rev-parse %s", branch)), json_text_at(second, "pushed_commit"));
    EXPECT_TEXT(github_git("rev-parse trunk"), base);
    cr_expect(json_array_size(github_list("pulls")) == 1);
    cr_expect(json_array_size(events_of(session, "pull_request.opened")) == 1);
    cr_expect(json_array_size(events_of(session, "pull_request.updated")) == 1);

    const char *written = fmt("%s %s %s %s", slurp(stack.up->log), dump(events_of(session, NULL)),
                              dump(model_requests()), exec_ok(session, "env; cat .git/config"));
    /* With the App's id, since a random id may hold the prefix alone. */
    const char *minted = fmt("ghs_%s_", github_app_key("id"));
    EACH (secret, STRINGS(minted, PLAIN_TOKEN, MODEL_KEY, "PRIVATE KEY")) {
        cr_expect(!strstr(written, *secret), "%s got out", *secret);
    }
}

SYSTEM_TEST(pull_request, by_anthropic_as_an_app_with_the_least_permissions) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    fix_and_follow_up("anthropic/stand-in");
    EXPECT_HAS(dump(model_requests()), requote("'thinking':'Test first.','signature':"));

    const char *least = requote("{'contents':'read'} {'contents':'write'} "
                                "{'contents':'read','pull_requests':'write'}");
    json_t *minted = github_list("minted");
    cr_assert(json_array_size(minted) == 3);
    for (size_t i = 0; i < json_array_size(minted); i++) {
        json_t *grant = json_array_get(minted, i);
        EXPECT_TEXT(dump(json_at(grant, "repositories")), "[\"app\"]");
        EXPECT_HAS(least, dump(json_at(grant, "permissions")));
    }
}

SYSTEM_TEST(pull_request, by_openai_with_a_plain_token) {
    stack_up(model_start(github_start(WITH_PLAIN_TOKEN, NOTHING)), NOTHING);
    fix_and_follow_up("openai/stand-in");
    EXPECT_TEXT(json_text_at(first(model_requests()), "dialect"), "openai");
}

static int64_t ms_from_fault_to_retry(const char *sign) {
    json_t *requests = github_list("requests");
    ARRAY(int64_t) times = {0};
    for (size_t i = 0; i < json_array_size(requests); i++) {
        json_t *seen = json_array_get(requests, i);
        if (strstr(json_text_at(seen, "request"), sign)) {
            *ARRAY_PUSH(&test_arena, &times) = json_int_at(seen, "at_ms");
        }
    }
    cr_assert(times.count >= 2);
    return times.items[1] - times.items[0];
}

SYSTEM_TEST(pull_request, survives_a_stale_token_a_rate_limit_and_an_outage) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    github_fail_once("{'on': 'service=git-upload-pack', 'status': 401}");
    github_fail_once("{'on': 'service=git-receive-pack', 'status': 401}");
    github_fail_once("{'on': '.git/git-receive-pack', 'status': 502}");
    github_fail_once("{'on': '/pulls?', 'status': 401}");
    github_fail_once("{'on': 'POST /api/v3/repos/" REPO "/pulls', 'status': 403, "
                     "'message': 'secondary rate limit', 'headers': {'retry-after': '1'}}");
    model_replies_aside("{'error': {'status': 400}}");
    EXPECT_HAS(pull_request_url(run_result(turn_start(session_on_repo("pr"), "touch new"))),
               "/pull/1");
    EXPECT_TEXT(dump(github_list("faults")), "[]");
    cr_expect(ms_from_fault_to_retry("POST /api/v3/repos") >= SECOND_MS);
    /* With no message from the model, the task serves. */
    EXPECT_TEXT(json_text_at(first(github_list("pulls")), "title"), "Change it");

    stack_crash("github-1"); /* so that it keeps no token */
    size_t before = json_array_size(github_list("minted"));
    github_set("{'token_life_s': 0}");
    json_t *run = run_wait(message_send(session_on_repo("pr"), "Anything"));
    EXPECT_HAS(json_text_at(run, "error.message"), "credentials");
    cr_expect(json_array_size(github_list("minted")) == before + 2, "it tries once more, no more");
}

SYSTEM_TEST(pull_request, that_could_not_be_opened_is_made_up_for_by_the_next_turn) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    sh("cd clone; git push -q origin trunk:release/1");
    const char *session =
        session_new(requote("{'repo': '" REPO "', 'base': 'release/1', 'publish': 'pr'}"));
    github_set("{'granted': {'contents': 'write'}}");
    const char *said = json_text_at(run_wait(turn_start(session, "touch new")), "error.message");
    EXPECT_HAS(said, "was pushed, but its pull request could not be opened");
    EXPECT_HAS(said, "Pull requests: write");

    github_set("{'granted': {'contents': 'write', 'pull_requests': 'write'}}");
    EXPECT_HAS(pull_request_url(run_result(turn_start(session, "true"))), "/pull/1");
    EXPECT_TEXT(json_text_at(first(github_list("pulls")), "base.ref"), "release/1");

    /* So is a second, for work that comes after the first was closed. */
    github_control("pull", "{'number': 1, 'state': 'closed'}");
    github_set("{'granted': {'contents': 'write'}}");
    EXPECT_TEXT(json_text_at(run_wait(turn_start(session, "touch more")), "status"), "failed");
    github_set("{'granted': {'contents': 'write', 'pull_requests': 'write'}}");
    EXPECT_HAS(pull_request_url(run_result(turn_start(session, "true"))), "/pull/2");
}

static void expect_unknown_repo_and_base_are_named(void) {
    json_t *run = run_wait(message_send(session_new(requote("{'repo': 'acme/typo'}")), "Hello"));
    EXPECT_TEXT(json_text_at(run, "error.code"), "repo_not_found");
    EXPECT_HAS(json_text_at(run, "error.message"), "acme/typo");
    run =
        run_wait(message_send(session_new(requote("{'repo': '" REPO "', 'base': 'main'}")), "Hi"));
    EXPECT_TEXT(json_text_at(run, "error.code"), "base_not_found");
    EXPECT_HAS(json_text_at(run, "error.message"), "its default is \"trunk\"");
    EXPECT_TEXT(dump(model_requests()), "[]");
}

SYSTEM_TEST(pull_request, an_unknown_repo_or_base_is_named_with_a_plain_token) {
    stack_up(model_start(github_start(WITH_PLAIN_TOKEN, NOTHING)), NOTHING);
    expect_unknown_repo_and_base_are_named();
}

SYSTEM_TEST(pull_request, an_unknown_repo_or_base_is_named_as_an_app) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    expect_unknown_repo_and_base_are_named();
}

SYSTEM_TEST(pull_request, the_apps_key_is_taken_however_it_was_pasted) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    const char *pastings[][2] = {
        {"pkcs1", "printf '\"'; sed 's/$/\\\\n/' | tr -d '\\n'; printf '\"'"},
        {"pkcs8", "sed 's/$/\\r/'"},
        {"pkcs8", "base64"},
    };
    for (size_t i = 0; i < COUNT_OF(pastings); i++) {
        const char *key =
            sh(fmt("printf %%s '%s' | { %s; }", github_app_key(pastings[i][0]), pastings[i][1]));
        Strings pasted = STRINGS(fmt("GITHUB_APP_PRIVATE_KEY=%s", key));
        strings_extend(&test_arena, &pasted, env);
        Background *doctor =
            background_start(STRINGS(program("outboard"), "doctor"), stack_env(pasted));
        cr_expect(background_stop(doctor, 0) == 0, "%s", slurp(doctor->log));
        EXPECT_HAS(slurp(doctor->log), "knows us as stand-in-app");
        cr_expect(!strstr(slurp(doctor->log), "MII"), "the key was printed");
    }
}

SYSTEM_TEST(pull_request, a_branch_is_not_named_for_a_request_that_was_withdrawn) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("pr");
    model_replies("{'text': 'Never mind.', 'hold': true}");
    const char *run = message_send(session, "Drop the table");
    WAIT_UNTIL(json_array_size(model_requests()) > 0);
    api("POST", fmt("/v1/runs/%s/cancel", run), "{}");
    run_wait(run);
    model_runs("git branch --show-current >note");
    model_says("Done.");
    run_result(message_send(session, "Add a note"));
    EXPECT_HAS(session_branch(session), "agent/add-a-note-");
    EXPECT_TEXT(github_git(fmt("show %s:note", session_branch(session))), session_branch(session));
}
