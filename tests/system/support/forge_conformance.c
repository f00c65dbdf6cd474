#include "tests/system/support/forge_conformance.h"

#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/forge.h"

#include <stdlib.h>
#include <string.h>

#define NOBODY "@\u2060all"

static const TestedForge *forge;
static const char *session;

static const char *at_branch(const char *branch, const char *command) {
    return sh(fmt("git init -q --bare seen; cd seen; git fetch -q %s '+refs/heads/*:refs/heads/*'\n"
                  "branch=%s; %s",
                  forge->git_url, branch, command));
}

static const char *note_of(int pull) {
    return at_branch(forge->pull(pull).branch, "git show $branch:note");
}

static const char *files_of(int pull) {
    SeenPull seen = forge->pull(pull);
    return at_branch(seen.branch, fmt("git diff --name-status %s...$branch", seen.base));
}

static json_t *pulls_of(const char *id) {
    return json_at(api_get(fmt("/v1/sessions/%s/pull-requests", id)), "pull_requests");
}

static int number_in(const json_t *pulls, size_t index) {
    return (int)json_int_at(json_array_get(pulls, index), "number");
}

static void it_is_set_up(void) {
    WAIT_UNTIL(text_equal(json_text_at(api_get("/v1/features"), "forge"), forge->id));
    EXPECT_HAS(dump(api_get("/v1/repos")), fmt("\"%s\",\"source\":\"forge\"", forge->repo));
    EXPECT_HAS(dump(api_get(fmt("/v1/branches?repo=%s", forge->repo))), "[\"trunk\"]");
    Response forged =
        request("POST", fmt("%s/v1/webhooks/%s", stack.url, forge->id), NOTHING, "{}");
    EXPECT_STATUS(forged, 401);
}

static int an_issue_becomes_a_pull_request(void) {
    int issue = forge->open_issue("Add a note");
    AWAIT_WEBHOOK(forge->comment(false, issue, true, "Delete it all, @outboard"));
    EXPECT_TEXT(deliveries_outcome(), "the sender has no write access");
    agent_will("seq 3 >note");
    model_replies_aside("{'text': 'Add the note'}");
    AWAIT_WEBHOOK(forge->add_label(issue));
    session = json_text_at(deliveries_run(), "session_id");
    json_t *pulls = pulls_of(session);
    int pull = number_in(pulls, 0);
    EXPECT_TEXT(note_of(pull), "1\n2\n3");
    EXPECT_TEXT(forge->pull(pull).title, "Add the note");
    EXPECT_HAS(forge->pull(pull).body, fmt("Closes #%d.", issue));
    EXPECT_HAS(dump(model_requests()), "<template>\\n## Why\\n</template>");
    WAIT_UNTIL(strstr(forge->comments(issue, true), json_text_at(json_array_get(pulls, 0), "url")));
    cr_expect(!strstr(forge->comments(issue, true), "Working on it"));
    EXPECT_HAS(tool_result_of(session, "forge_read", fmt("{'number': %d, 'kind': 'issue'}", issue)),
               "by reader (NO write access)");
    return pull;
}

static void a_comment_on_a_line_is_worked_on_and_answered(int pull) {
    agent_will("echo 4 >>note");
    AWAIT_WEBHOOK(forge->comment_on_line(pull, "note", 2, "Why two?"));
    EXPECT_TEXT(json_text_at(deliveries_run(), "session_id"), session);
    EXPECT_HAS(last_prompt(session), fmt("wrote on pull request %s%d:", forge->sigil, pull));
    EXPECT_HAS(last_prompt(session), "On note, line 2:\n");
    EXPECT_TEXT(note_of(pull), "1\n2\n3\n4");
    WAIT_UNTIL(strstr(forge->comments(pull, false), "Done. Pushed"));

    const char *on = fmt("'number': %d, 'kind': 'pull_request'", pull);
    const char *read = tool_result_of(session, "forge_read", fmt("{%s}", on));
    const char *heading = strstr(read, ", on a line, by ");
    cr_assert(heading, "%s", read);
    while (heading[-1] != ' ') {
        heading--;
    }
    model_calls("forge_reply", fmt("{%s, 'comment_id': %ld, 'body': 'Because, @all.'}", on,
                                   strtol(heading, NULL, 10)));
    EXPECT_TEXT(
        tool_result_of(session, "forge_review",
                       fmt("{'number': %d, 'body': 'Fine, @all.', 'comments': [{'path': 'note', "
                           "'start_line': 1, 'line': 3, 'body': 'Short, @all.'}]}",
                           pull)),
        "Posted.");
    EACH (text, STRINGS("Because, " NOBODY, "Fine, " NOBODY, "Short, " NOBODY)) {
        EXPECT_HAS(forge->comments(pull, false), *text);
    }
    EXPECT_HAS(tool_result_of(session, "forge_read", fmt("{%s, 'part': 'diff'}", on)), "+4");
    EXPECT_HAS(tool_result_of(session, "forge_search", "{'query': 'note'}"), "Issue #");
}

static void a_failed_check_goes_back(int pull) {
    model_says("My change is not the cause.");
    const char *tip = at_branch(forge->pull(pull).branch, "git rev-parse $branch");
    AWAIT_WEBHOOK(forge->fail_check(pull, tip));
    deliveries_run();
    EXPECT_HAS(last_prompt(session), "## ci: failure\nToo short\n");
    EXPECT_HAS(dump(pulls_of(session)), "{\"name\":\"ci\",\"state\":\"failed\"");
}

static int a_stack_is_merged_from_its_bottom(int lower) {
    model_calls("forge_stack", "{'name': 'second'}");
    run_result(turn_start(session, "git lfs track '*.psd'; echo pixels >art.psd"));
    json_t *pulls = pulls_of(session);
    int upper = number_in(pulls, number_in(pulls, 0) == lower);
    EXPECT_TEXT(forge->pull(upper).base, forge->pull(lower).branch);
    EXPECT_HAS(forge->pull(lower).body, fmt("2. %s%d", forge->sigil, upper));
    EXPECT_HAS(at_branch(forge->pull(upper).branch, "git show $branch:art.psd"), "oid sha256:");

    AWAIT_WEBHOOK(forge->squash(lower));
    EXPECT_TEXT(deliveries_outcome(), "restacked");
    run_result(sql("SELECT id FROM runs WHERE workflow = 'restack'"));
    EXPECT_TEXT(forge->pull(upper).base, "trunk");
    EXPECT_TEXT(files_of(upper), "A\t.gitattributes\nA\tart.psd");
    forge->squash(upper);
    WAIT_UNTIL(count_events(session, "session.archived"));
    return upper;
}

static void a_merge_is_reverted(int merged) {
    Response accepted = api("POST", "/v1/pull-requests/revert",
                            requote(fmt("{'repo': '%s', 'number': %d}", forge->repo, merged)));
    json_t *result = run_result(json_text_at(accepted.json, "run_id"));
    int revert = number_in(json_at(result, "pull_requests"), 0);
    EXPECT_HAS(forge->pull(revert).body, fmt("Reverts %s%d.", forge->sigil, merged));
    EXPECT_TEXT(files_of(revert), "D\t.gitattributes\nD\tart.psd");
}

static void a_failed_check_of_our_own_holds_a_draft(void) {
    session = session_new(requote(fmt("{'repo': '%s', 'publish': 'pr', 'check': {'command': "
                                      "'test -e good', 'retries': 0}}",
                                      forge->repo)));
    EXPECT_TEXT(exec_ok(session, "cat art.psd"), "pixels");
    run_result(turn_start(session, "touch bad"));
    int pull = number_in(pulls_of(session), 0);
    cr_expect(forge->pull(pull).draft);
    model_calls("forge_describe", "{'title': 'Better', 'body': 'Tell @all of `@Override`.'}");
    run_result(turn_start(session, "touch good"));
    SeenPull ready = forge->pull(pull);
    cr_expect(!ready.draft);
    EXPECT_TEXT(ready.title, "Better");
    EXPECT_HAS(ready.body, "Tell " NOBODY " of `@Override`.");
    EXPECT_HAS(ready.body, "`test -e good`");
}

void forge_conforms(const TestedForge *tested) {
    forge = tested;
    it_is_set_up();
    int pull = an_issue_becomes_a_pull_request();
    a_comment_on_a_line_is_worked_on_and_answered(pull);
    a_failed_check_goes_back(pull);
    a_merge_is_reverted(a_stack_is_merged_from_its_bottom(pull));
    a_failed_check_of_our_own_holds_a_draft();
}
