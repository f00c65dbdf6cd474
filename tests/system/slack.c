/* What is particular to Slack. threads.c has what it shares with every source of threads. */
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_slack.h"

#include <string.h>

#define EXPECT_LACKS(text, part) cr_expect(!strstr((text), (part)), "%s is in %s", (part), (text))

static json_t *last_post(const char *channel, const char *user) {
    json_t *posts = slack_posts(channel, user);
    return json_array_get(posts, json_array_size(posts) - 1);
}

static const char *last_shown(const char *channel, const char *user) {
    return json_text_at(last_post(channel, user), "shown");
}

static const char *doctor_says(const char *field) {
    JSON_EACH (check, json_at(api_get("/v1/doctor"), "checks")) {
        if (text_equal(json_text_at(check, "name"), "slack")) {
            return json_text_at(check, field);
        }
    }
    return "";
}

/* This is the gateway's part of `outboard doctor`. */
static const char *checked_with(const char *variables) {
    return sh(
        fmt("%s %s %s --check", slack_env(false).items[0], variables, program("outboard-gateway")));
}

static void expect_set_up_is_checked(void) {
    EXPECT_LACKS(checked_with(""), "slack");
    EXPECT_HAS(checked_with("SLACK_BOT_TOKEN=xoxb-stand-in"), "SLACK_SIGNING_SECRET is not set");
    EXPECT_HAS(checked_with("SLACK_BOT_TOKEN=xoxb-stand-in SLACK_APP_TOKEN=xapp-stand-in"),
               "the bot is @outboard in Acme, in Socket Mode");
    EXPECT_TEXT(doctor_says("status"), "untried");
    EXPECT_HAS(json_text_at(slack_control("challenge", "{'challenge': 'abc'}"), "body"),
               "{\"challenge\":\"abc\"}");
    EXPECT_TEXT(doctor_says("detail"), "the bot is @outboard in Acme");
    json_t *old = slack_control("say", "{'channel': 'DANN', 'user': 'UANN', 'text': 'hello',"
                                       " 'age_s': 400}");
    cr_expect(json_int_at(old, "status") == 401);
    /* The stand-in's scopes are those that the manifest asks for. */
    json_t *manifest =
        keep(json_parse(slice_of(outboard_as(stack.token, "slack setup --json")), IGNORE_ERROR));
    cr_expect(json_equal(json_at(manifest, "oauth_config.scopes.bot"),
                         json_at(slack_control("state", NULL), "settings.scopes")));
    cr_expect(json_is_true(json_at(manifest, "settings.socket_mode_enabled")));
}

/* Returns the thread, whose turn has been begun. */
static const char *ask_connect_and_choose(Person ann) {
    const char *thread = slack_say_with(
        "C1", "UBOB", NULL, "The page is broken, see <http://main.py|main.py>",
        fmt("'files': [{'name': 'shot.png', 'mimetype': 'image/png', 'base64': '" PNG "'},"
            " {'name': 'far.png', 'mimetype': 'image/png', 'url': '%s'}]",
            model_url("/far.png")));
    slack_control("settings", "{'page_max': 1}");
    slack_say("C1", "UCAT", thread, "Since Monday");
    EXPECT_TEXT(sql("SELECT count(*) FROM forge_deliveries"), "0");
    slack_say("C1", "UANN", thread, AT_BOT "mend src/page.c");
    EXPECT_HAS(slack_shown("C1", "UANN"), "/settings/account");

    const char *message = connection_message(ann, "slack");
    slack_say("DANN", "UANN", NULL, "connect obc_wrong");
    EXPECT_TEXT(deliveries_outcome(), "a bad code");
    slack_say("DANN", "UANN", NULL, message);
    EXPECT_HAS(slack_shown("DANN", "UANN"), "connected as the Outboard user Ann");
    EXPECT_HAS(slack_shown("C1", "UANN"), "(" REPO ")(No repository)");
    EXPECT_TEXT(slack_shown("C1", "UBOB"), "");
    slack_say("DBOB", "UBOB", NULL, message);
    EXPECT_TEXT(deliveries_outcome(), "a bad code");
    EXPECT_TEXT(slack_press("C1", "UANN", REPO), "started");
    return thread;
}

SYSTEM_TEST(slack, a_channel_gets_status_and_links_and_the_asker_gets_the_rest) {
    slack_up(false);
    expect_set_up_is_checked();
    Person ann = member_new("Ann");
    model_calls("ask_user", "{'question': 'Which colour?', 'options': ['Red', 'Blue']}");
    model_runs("echo blue >note");
    model_says("It is **blue** now.");
    const char *thread = ask_connect_and_choose(ann);
    const char *run = turn_await_question();
    EXPECT_TEXT(slack_press("C1", "UANN", REPO), "too late");
    EXPECT_HAS(slack_shown("DANN", "UANN"), "(Red)(Blue)");
    EXPECT_TEXT(slack_press("DANN", "UANN", "Blue"), "answered");
    const char *session = json_text_at(turn_await_end(run), "session_id");

    slack_control("settings", "{'page_max': 1000}");
    const char *prompt = last_prompt(session);
    EXPECT_HAS(prompt,
               "\"bob\": \"The page is broken, see main.py\"\n\"cat\": \"Since Monday\"\n</");
    EXPECT_HAS(prompt, "\"far.png\" is left out: it is not kept in Slack");
    json_t *asked = json_array_get(events_of(session, "message.user"), 0);
    cr_expect(json_array_size(json_at(asked, "data.images")) == 1);
    EXPECT_LACKS(json_text_at(pull_at(1), "body"), "Monday");
    const char *shared = slack_shown("C1", "UBOB");
    EXPECT_HAS(shared, json_text_at(pull_at(1), "html_url"));
    EACH (private, STRINGS("colour", "lue", "note", "mend", "(Stop)")) {
        EXPECT_LACKS(shared, *private);
    }
    EXPECT_HAS(slack_shown("DANN", "UANN"), "Answered by Ann: Blue");
    EXPECT_HAS(last_shown("DANN", "UANN"), "It is blue now.");
    EXPECT_TEXT(slack_press("DANN", "UANN", "Red"), "too late");

    Person bob = member_new("Bob");
    slack_say("C1", "UCAT", thread, "Is that all?");
    slack_connect(bob, "UBOB");
    slack_say("C1", "UBOB", thread, "I prefer green");
    EXPECT_TEXT(deliveries_outcome(), "not addressed to Outboard");
    slack_say("C1", "UBOB", thread, AT_BOT "paint it");
    EXPECT_HAS(last_shown("C1", "UBOB"), "somebody else's");
    slack_say("C1", "UBOB", NULL, AT_BOT "set details on");
    EXPECT_HAS(last_shown("C1", "UBOB"), "only an admin");
    slack_say("C1", "UBOB", NULL, AT_BOT "repo:acme/new paint it");
    EXPECT_HAS(last_shown("C1", "UBOB"), "you may not use acme/new");
    slack_say("C1", "UANN", thread, "Thanks!");
    EXPECT_HAS(deliveries_outcome(), "a remark");

    slack_connect((Person){.key = stack.token}, "UADMIN");
    slack_say("C1", "UADMIN", thread, "Try red");
    EXPECT_TEXT(deliveries_outcome(), "not addressed to Outboard");
    slack_say("C1", "UADMIN", NULL, AT_BOT);
    EXPECT_HAS(last_shown("C1", "UADMIN"), "set details on");
    slack_say("C1", "UADMIN", NULL, AT_BOT "set details on");
    EXPECT_HAS(outboard_as(stack.token, "slack list"), "with details");
    model_says("Green it is.");
    slack_say("C1", "UANN", thread, "Do as Bob says");
    turn_await_end(turn_begun());
    EXPECT_HAS(last_prompt(session), "I prefer green");
    EXPECT_LACKS(last_prompt(session), "Monday");
    EXPECT_HAS(last_shown("C1", "UCAT"), "Green it is.");
    slack_expect_manners();

    slack_control("settings", "{'scopes': ['chat:write']}");
    EXPECT_HAS(doctor_says("detail"), "lacks the scope app_mentions:read");
    EXPECT_HAS(checked_with("SLACK_BOT_TOKEN=xoxb-old SLACK_SIGNING_SECRET=unused"),
               "SLACK_BOT_TOKEN: Slack refused auth.test: invalid_auth");
}

static void plan_and_allow(void) {
    model_says("1. Fetch the docs.\n2. Write a note.");
    model_calls("request_network", "{'hosts': ['docs.test'], 'reason': 'For the manual'}");
    agent_will("echo one >note");
    const char *thread = slack_say("DANN", "UANN", NULL, "plan a note");
    EXPECT_TEXT(deliveries_outcome(), "asked for a repository");
    slack_say("DANN", "UANN", thread, fmt("It is for <%s/" REPO "/issues/3#top>", github_url()));
    const char *run = turn_await_question();
    EXPECT_HAS(last_shown("DANN", "UANN"), "1. Fetch the docs.\n2. Write a note.");
    EXPECT_TEXT(slack_press("DANN", "UANN", "Approve"), "answered");
    WAIT_UNTIL(strstr(last_shown("DANN", "UANN"), "For the manual\ndocs.test"));
    EXPECT_TEXT(slack_press("DANN", "UANN", "Allow for the repository"), "refused: forbidden");
    EXPECT_TEXT(slack_press("DANN", "UANN", "Allow"), "answered");
    EXPECT_TEXT(json_text_at(turn_await_end(run), "result.outcome"), "pr_created");
    cr_expect(slice_count(slice_of(slack_shown("DANN", "UANN")), S("I have seen to it")) == 1);
}

static void watch_and_stop(void) {
    slack_say("DANN", "UANN", NULL, "set repo " REPO);
    size_t before = json_array_size(slack_posts("DANN", "UANN"));
    model_calls("todo_write", "{'todos': [{'content': 'Wait long', 'status': 'in_progress'}]}");
    model_runs("sleep 600");
    const char *thread = slack_say("DANN", "UANN", NULL, "take your time");
    const char *run = turn_begun();
    const char *session = json_text_at(api_get(fmt("/v1/runs/%s", run)), "session_id");
    WAIT_UNTIL(json_array_size(events_of(session, "tool.started")) == 2);
    reports_hurry();
    EXPECT_HAS(last_shown("DANN", "UANN"), "Wait long\nbash sleep 600");
    cr_expect(json_array_size(slack_posts("DANN", "UANN")) == before + 1);
    slack_say("DANN", "UANN", thread, "and be careful");
    EXPECT_TEXT(json_text_at(turn_await_end(turn_begun()), "result.joined_run_id"), run);
    EXPECT_TEXT(slack_press("DANN", "UANN", "Stop"), "stopped");
    EXPECT_TEXT(json_text_at(turn_await_end(run), "status"), "cancelled");
    EXPECT_HAS(last_shown("DANN", "UANN"), "Stopped.");
}

static void hear_of_another_session(Person ann) {
    const char *session =
        post_as(ann.key, "/v1/sessions", "{'title': 'Chores', 'policy': {'default': 'ask'}}", "id");
    const char *messages = fmt("/v1/sessions/%s/messages", session);
    agent_will("rm -r build");
    const char *run = post_as(ann.key, messages, "{'text': 'Tidy up'}", "run_id");
    WAIT_UNTIL(strstr(last_shown("DANN", "UANN"), "command: rm -r build"));
    EXPECT_HAS(last_shown("DANN", "UANN"), "Chores: The agent asks to use a tool.");
    const char *notice = json_text_at(last_post("DANN", "UANN"), "served.ts");
    reports_await();
    slack_say("DANN", "UANN", notice, "approve");
    EXPECT_HAS(last_shown("DANN", "UANN"), "use a button");
    slack_control("fault", "{'call': 'chat.postMessage'}");
    EXPECT_TEXT(slack_press("DANN", "UANN", "Reject"), "answered");
    turn_await_end(run);
    EXPECT_HAS(slack_shown("DANN", "UANN"), "Rejected by Ann.");
    cr_expect(slice_count(slice_of(slack_shown("DANN", "UANN")), S("Chores: Done.")) == 1);
    model_says("You are welcome.");
    slack_say("DANN", "UANN", notice, "What is left?");
    EXPECT_TEXT(json_text_at(turn_await_end(turn_begun()), "session_id"), session);

    EXPECT_HAS(outboard_as(ann.key, "slack notify off"), "Direct messages to ann are off");
    model_says("Quietly.");
    turn_await_end(post_as(ann.key, messages, "{'text': 'Again'}", "run_id"));
    EXPECT_HAS(last_shown("DANN", "UANN"), "You are welcome.");
}

SYSTEM_TEST(slack, in_socket_mode_direct_messages_have_buttons_progress_and_notices) {
    stack.variables = STRINGS("OUTBOARD_NETWORK=restricted");
    slack_up(true);
    Person ann = member_new("Ann");
    const char *narrow =
        post_as(ann.key, "/v1/keys", "{'name': 'ci', 'repos': ['acme/app']}", "token");
    EXPECT_STATUS(api_as(narrow, "POST", "/v1/me/connections/slack", "{}"), 403);
    EXPECT_HAS(outboard_as(ann.key, "slack connect"), "connect obc_");
    slack_connect(ann, "UANN");
    cr_expect(audited("connection.created") == 1);
    EXPECT_HAS(doctor_says("detail"), "in Socket Mode");
    EXPECT_STATUS(request("POST", fmt("%s/v1/webhooks/slack", stack.url), NOTHING, "{}"), 401);
    plan_and_allow();
    slack_control("refresh", "{}");
    WAIT_UNTIL(json_int_at(slack_control("state", NULL), "sockets") == 2);
    watch_and_stop();
    hear_of_another_session(ann);
    outboard_as(ann.key, "slack disconnect");
    slack_say("DANN", "UANN", NULL, "hello");
    EXPECT_TEXT(deliveries_outcome(), "the sender is not connected");
    slack_expect_manners();
}
