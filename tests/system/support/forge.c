#include "tests/system/support/forge.h"

#include "tests/system/support/fake_server.h"

void forge_up(GithubLogin login, Strings more) {
    Strings env = STRINGS("GITHUB_WEBHOOK_SECRET=" WEBHOOK_SECRET);
    strings_extend(&test_arena, &env, more);
    stack_up(model_start(github_start(login, env)), NOTHING);
    github_set("{'page_max': 2, 'people': {'reader': {'id': 8, 'repos': {'acme/app': 'pull'}},"
               " 'writer': {'id': 7, 'repos': {'acme/app': 'push', 'acme/new': 'push'}}}}");
    EXPECT_STATUS(
        api("PUT", "/v1/secrets/TOKEN", requote("{'value': '" VALUE "', 'delivery': 'env'}")), 200);
}

bool deliver_as(const char *id, const char *event, const char *action, const char *set) {
    json_t *answer = github_control(
        "deliver",
        fmt("{'url': '%s/v1/webhooks/github', 'secret': '" WEBHOOK_SECRET "', %s"
            " 'event': '%s', 'action': '%s', 'set': {'repository.full_name': '" REPO "', %s}}",
            stack.url, id ? fmt("'delivery': '%s',", id) : "", event, action, set));
    cr_assert(json_int_at(answer, "status") == 200, "%s", dump(answer));
    return json_is_true(json_at(answer, "body.stored"));
}

bool deliver(const char *event, const char *action, const char *set) {
    return deliver_as(NULL, event, action, set);
}

const char *outcome_of(const char *event, const char *action, const char *set) {
    cr_assert(deliver(event, action, set));
    return deliveries_outcome();
}

void agent_will(const char *command) {
    model_runs(command);
    model_says("I have seen to it.");
}

json_t *pull_at(size_t number) {
    return json_array_get(github_list("pulls"), number - 1);
}

const char *final_comment(size_t count) {
    json_t *versions = NULL;
    WAIT_UNTIL(
        json_array_size(versions = json_at(json_array_get(github_list("comments"), count - 1),
                                           "versions")) == 2);
    cr_expect(json_array_size(github_list("comments")) == count);
    return json_text_at(json_array_get(versions, 1), "");
}

const char *failure_of(const char *event, const char *commit) {
    return fmt(
        "'%s.conclusion': 'failure', '%s.head_sha': '%s', '%s.pull_requests': [{'number': 1}]",
        event, event, commit, event);
}

const char *tool_result_of(const char *session, const char *tool, const char *arguments) {
    model_calls(tool, arguments);
    model_says("Done.");
    run_result(message_send(session, "Go on"));
    Strings results = model_tool_results();
    return results.items[results.count - 1];
}
