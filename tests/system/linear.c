/* What is particular to Linear. threads.c has what it shares with every source of threads. */
#include "tests/system/support/fake_linear.h"

static const char *status_of(const char *session) {
    return json_text_at(linear_session(session), "status");
}

static const char *upload(const char *base64) {
    return json_text_at(linear_control("upload", fmt("{'base64': '%s'}", base64)), "url");
}

static void delegate_connect_and_choose(Person ann) {
    const char *issue = linear_begin(
        fmt("{'user': 'ann', 'team': 'OPS', 'description': 'In blue. ![a](%s) [log](%s)'}",
            upload(PNG), upload("bG9n")));
    EXPECT_HAS(linear_shown(issue), "outboard linear connect");
    linear_prompt(issue, "ann", fmt("'body': '%s'", connection_message(ann, "linear")));
    EXPECT_HAS(linear_shown(issue), "(" REPO ")(No repository)");
    EXPECT_TEXT(json_text_at(linear_session(issue), "issue.state"), "todo");

    model_calls("ask_user", "{'question': 'Which shade?', 'options': ['Navy', 'Sky']}");
    agent_will("echo sky >note");
    linear_control("revoke", "{}");
    linear_prompt(issue, "ann", "'option': '" REPO "'");
    const char *run = turn_await_question();
    EXPECT_HAS(linear_shown(issue), "(Navy)(Sky)");
    EXPECT_TEXT(linear_prompt(issue, "bob", "'option': 'Navy'"), "the sender is not connected");
    EXPECT_TEXT(status_of(issue), "awaitingInput");
    EXPECT_TEXT(linear_prompt(issue, "ann", "'option': 'Sky'"), "answered");
    const char *session = json_text_at(turn_await_end(run), "session_id");
    EXPECT_HAS(last_prompt(session), "<description>In blue.");
    EXPECT_HAS(last_prompt(session), " is left out: ");
    json_t *asked = json_array_get(events_of(session, "message.user"), 0);
    cr_expect(json_array_size(json_at(asked, "data.images")) == 1);
    EXPECT_HAS(json_text_at(pull_at(1), "body"), "OPS-2: Write a note");
    EXPECT_HAS(linear_shown(issue), "response: Done.\n\nI have seen to it.");
    json_t *ended = linear_session(issue);
    EXPECT_TEXT(json_text_at(ended, "status"), "complete");
    EXPECT_TEXT(json_text_at(ended, "issue.state"), "in-progress");
    EXPECT_TEXT(dump(json_at(ended, "issue.attachments")),
                fmt("{\"%s\":\"Pull request #1\"}", json_text_at(pull_at(1), "html_url")));
    EXPECT_HAS(dump(json_at(ended, "urls")), fmt("/sessions/%s", session));
}

static void mention_watch_and_stop(void) {
    outboard_as(stack.token, "linear set ENG repo " REPO);
    model_calls("todo_write", "{'todos': [{'content': 'Wait long', 'status': 'in_progress'}]}");
    model_runs("sleep 600");
    const char *issue =
        linear_begin("{'user': 'ann', 'team': 'ENG', 'comment': '@outboard take your time'}");
    const char *run = turn_begun();
    const char *session = json_text_at(api_get(fmt("/v1/runs/%s", run)), "session_id");
    WAIT_UNTIL(json_array_size(events_of(session, "tool.started")) == 2);
    reports_hurry();
    cr_expect(slice_starts_with(slice_of(last_prompt(session)), S("take your time\n")));
    EXPECT_HAS(linear_shown(issue), "action: sleep 600");
    EXPECT_HAS(dump(json_at(linear_session(issue), "plan")),
               "\"Wait long\",\"status\":\"inProgress");
    EXPECT_TEXT(json_text_at(linear_session(issue), "issue.state"), "todo");
    EXPECT_TEXT(linear_prompt(issue, "bob", "'stop': true"), "the sender is not connected");
    EXPECT_TEXT(status_of(issue), "active");
    EXPECT_TEXT(linear_prompt(issue, "ann", "'stop': true"), "stopped");
    EXPECT_TEXT(json_text_at(turn_await_end(run), "status"), "cancelled");
    EXPECT_HAS(linear_shown(issue), "response: Stopped.");
    EXPECT_TEXT(status_of(issue), "complete");
}

static void reject_a_plan_and_delete_the_session(void) {
    model_says("1. Think.");
    const char *issue = linear_begin("{'user': 'ann', 'team': 'ENG', 'comment': '@outboard plan'}");
    const char *run = turn_await_question();
    linear_prompt(issue, "ann", "'option': 'Reject'");
    const char *session = json_text_at(turn_await_end(run), "session_id");
    EXPECT_HAS(linear_shown(issue), "response: The plan was rejected");
    model_says("1. Think again.");
    linear_prompt(issue, "ann", "'body': 'plan again'");
    turn_await_question();
    EXPECT_STATUS(api("DELETE", fmt("/v1/sessions/%s", session), NULL), 200);
    EXPECT_HAS(linear_shown(issue), "response: Stopped.");
}

SYSTEM_TEST(linear, an_issue_is_delegated_or_mentioned_and_its_session_is_kept_up_to_date) {
    linear_up();
    EXPECT_HAS(dump(api_get("/v1/doctor")), "the agent is @outboard in Acme, but no event");
    json_t *old = linear_control("begin", "{'user': 'ann', 'team': 'ENG', 'age_s': 90}");
    cr_expect(json_int_at(old, "status") == 401);
    delegate_connect_and_choose(member_new("Ann"));
    mention_watch_and_stop();
    reject_a_plan_and_delete_the_session();

    const char *issue = linear_begin("{'team': 'ENG', 'description': 'From triage.'}");
    EXPECT_TEXT(deliveries_outcome(), "no person has asked");
    model_says("Nothing to do.");
    linear_prompt(issue, "ann", "'body': 'Go ahead'");
    EXPECT_HAS(last_prompt(json_text_at(turn_await_end(turn_begun()), "session_id")),
               "From triage.");
    linear_expect_manners();
}
