/* A data folder that the last release made and left work in. `tests/run upgrade` builds that. */
#include "common/crypto/encoding.h"
#include "tests/system/support/command.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"

#include <signal.h>
#include <string.h>

#define SECRET "sealed-by-an-earlier-commit"
#define MCP_TOKEN "mcp-token-of-an-earlier-commit"
#define SIGN_IN "/v1/auth/github/sign-in"
/* More than the release makes while the test goes on. */
#define REFUSALS 8
#define GIF "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"

/* What the release left behind. */
static struct {
    const char *admin_key;
    Browser browser;
    const char *member;
    const char *member_key;
    const char *sleeper; /* This session is hibernated. */
    const char *snapshot;
    const char *talker; /* This session has instructions, a skill, an MCP tool and thinking. */
    int64_t talker_tokens;
    bool was_restricted;  /* That was the release's default network. */
    const char *approval; /* This run waits for a person. */
    const char *worker;   /* This session has the next two runs. */
    const char *held;     /* This run is in a model call, with a command behind it. */
    const char *queued;
    const char *publisher; /* This session has the next run, whose push has been issued. */
    const char *publishing;
    const char *retrying; /* This run waits to call the model again. */
    const char *idle; /* This session is on a repository, and has had a message with a picture. */
} left;

static Strings start_stand_ins(void) {
    const char *mcp = background_first_line(background_start(
        STRINGS("node", SOURCE_DIR "/tests/fakes/dist/mcp.js", MCP_TOKEN), NOTHING));
    Strings env = model_start(github_start(AS_APP, NOTHING));
    strings_extend(&test_arena, &env,
                   STRINGS(fmt("OUTBOARD_PRIVATE_DESTINATIONS=%s", mcp + strlen("http://")),
                           fmt("GITHUB_CLIENT_ID=%s", github_app_key("client_id")),
                           fmt("GITHUB_CLIENT_SECRET=%s", github_app_key("client_secret")),
                           "OUTBOARD_ALLOWED_ORGS=acme", "OUTBOARD_REPO_CHECK_S=0",
                           "OUTBOARD_NETWORK="));
    sh(fmt("echo '{\"url\": \"%s/old\", \"headers\": {\"Authorization\": \"Bearer " MCP_TOKEN
           "\"}}' >mcp.json",
           mcp));
    return env;
}

static void release_up(Strings env, Strings args) {
    const char *earlier = getenv("EARLIER_OUTBOARD");
    cr_assert(earlier, "use tests/run upgrade");
    stack.launcher = STRINGS("bash", "-c", "exec \"$0\" \"${@:2}\"", earlier);
    stack.unseeded = true;
    stack_up(env, args);
    stack.launcher = NOTHING;
}

static void leave_people(void) {
    left.admin_key = post_as(stack.token, "/v1/keys", "{'name': 'old'}", "token");
    github_set(fmt("{'callback_url': '%s/v1/auth/github/callback', 'visitor': 'coder', 'people':"
                   " {'coder': {'id': 4, 'orgs': {'acme': 'active'}, 'repos': {'" REPO
                   "': 'push'}}}}",
                   stack.url));
    left.member =
        json_text_at(EXPECT_STATUS(browser_visit(&left.browser, SIGN_IN), 200).json, "id");
    left.member_key = json_text_at(
        browser_call(&left.browser, "POST", "/v1/keys", "{'name': 'own'}").json, "token");
}

static void expect_people(void) {
    /* Only this user's access rests on a sign-in. */
    EXPECT_TEXT(sql("SELECT id FROM users WHERE access_until IS NOT NULL"), left.member);
    EXPECT_TEXT(json_text_at(browser_visit(&left.browser, "/v1/me").json, "id"), left.member);
    /* This takes the member's sealed GitHub tokens. */
    EXPECT_STATUS(api_as(left.member_key, "POST", "/v1/sessions", "{'repo': '" REPO "'}"), 201);
    EXPECT_TEXT(json_text_at(browser_visit(&(Browser){0}, SIGN_IN).json, "id"), left.member);
}

static void leave_files(void) {
    EXPECT_STATUS(api("PUT", "/v1/secrets/KEPT", "{\"value\":\"" SECRET "\",\"delivery\":\"env\"}"),
                  200);
    left.sleeper = session_new("{}");
    exec_ok(left.sleeper, "echo first >file");
    left.snapshot =
        json_text_at(run_result(session_do(left.sleeper, "snapshots", "{}")), "snapshot.id");
    exec_ok(left.sleeper, "echo second >>file");
    run_result(session_do(left.sleeper, "hibernate", "{}"));
}

static void expect_files(void) {
    EXPECT_TEXT(exec_ok(left.sleeper, "cat file"), "first\nsecond");
    EXPECT_TEXT(exec_ok(left.sleeper, "printf %s \"$KEPT\" | sha256sum"),
                sh("printf " SECRET " | sha256sum"));
    EXPECT_TEXT(exec_ok(session_new(fmt("{\"snapshot\":\"%s\"}", left.snapshot)), "cat file"),
                "first");
}

static int64_t tokens_used(const char *session) {
    json_t *rows = json_at(api_get("/v1/usage?by=session"), "usage");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (strstr(dump(json_array_get(rows, i)), session)) {
            return json_int_at(json_array_get(rows, i), "output_tokens");
        }
    }
    return 0;
}

static void talk(const char *prompt) {
    model_replies("{'thinking': 'A skill fits.',"
                  " 'calls': [{'name': 'skill', 'arguments': {'name': 'ship'}}]}");
    model_replies(fmt("{'thinking': 'Now the server.',"
                      " 'calls': [{'name': 'mcp__old__look', 'arguments': {'what': '%s'}}]}",
                      prompt));
    model_replies(fmt("{'thinking': 'That is all.', 'text': 'Answer to %s'}", prompt));
    run_result(message_send(left.talker, prompt));
    Strings results = model_tool_results();
    cr_assert(results.count >= 2);
    EXPECT_HAS(results.items[results.count - 2], "SKILL-BODY");
    EXPECT_HAS(results.items[results.count - 1], prompt);
}

static void leave_conversation(void) {
    EXPECT_STATUS(api("PUT", "/v1/mcp-servers/old", sh("cat mcp.json")), 200);
    left.talker = session_new("{}");
    exec_ok(left.talker,
            "echo ROOT-RULE >AGENTS.md; mkdir -p .agents/skills/ship; printf -- '---\\n"
            "name: ship\\ndescription: Ships\\n---\\nSKILL-BODY' >.agents/skills/ship/SKILL.md");
    talk("earlier");
    left.talker_tokens = tokens_used(left.talker);
    cr_assert(left.talker_tokens > 0);
}

static void expect_conversation(void) {
    cr_expect(tokens_used(left.talker) >= left.talker_tokens);
    talk("later");
    json_t *requests = model_requests();
    const char *last = dump(json_array_get(requests, json_array_size(requests) - 1));
    EXPECT_HAS(last, "ROOT-RULE");
    EXPECT_HAS(last, "Answer to earlier");
    cr_expect(tokens_used(left.talker) > left.talker_tokens);
    expect_gapless(left.talker);
}

#define REACH "curl -s http://a.test"

static void leave_network(void) {
    left.was_restricted = strstr(exec_ok(left.talker, REACH), "(restricted)");
}

/* Every name leads to loopback, which is refused only after the policy has let the name through. */
static void expect_network(void) {
    EXPECT_HAS(exec_ok(left.talker, REACH),
               left.was_restricted ? "(restricted)" : "has a loopback address");
    const char *fork =
        post_as(stack.token, fmt("/v1/sessions/%s/fork", left.talker), "{'turn': 1}", "id");
    EXPECT_HAS(exec_ok(fork, REACH), "(restricted)");
}

static void leave_references(void) {
    left.idle = session_on_repo("commit");
    model_runs("echo changed >changed");
    model_says("Seen.");
    run_result(post_as(stack.token, fmt("/v1/sessions/%s/messages", left.idle),
                       "{'text': 'A \\u0000 and a picture', 'images': ['" GIF "']}", "run_id"));
    run_result(session_do(left.idle, "hibernate", "{}"));
}

/* The release found each of these by searching stored bytes. */
static void expect_references(void) {
    const char *picture = sh("echo " GIF " | base64 -d | sha256sum | cut -c-64");
    const char *patch =
        json_text_at(json_array_get(events_of(left.idle, "changes.captured"), 0), "data.patch");
    EXPECT_STATUS(api("GET", fmt("/v1/sessions/%s/images/%s", left.idle, picture), NULL), 200);
    EXPECT_STATUS(api("GET", fmt("/v1/sessions/%s/images/%s", left.talker, picture), NULL), 404);
    EXPECT_STATUS(api("GET", fmt("/v1/sessions/%s/patches/%s", left.idle, patch), NULL), 200);
    EXPECT_HAS(dump(api_get("/v1/inbox?q=" REPO)), left.idle);
    const json_t *asked = json_array_get(events_of(left.idle, "message.user"), 0);
    const char *said = url_escape(json_text_at(asked, "data.text"), &test_arena);
    EXPECT_HAS(dump(api_get(fmt("/v1/inbox?q=%s", said))), left.idle);
    EXPECT_HAS(dump(api_get(fmt("/v1/inbox?q=%s", session_branch(left.idle)))), left.idle);
    EXPECT_TEXT(sql("SELECT string_agg(session_id, ' ') FROM messages WHERE has_blobs"), left.idle);
    EXPECT_TEXT(
        sql(fmt(
            "SELECT string_agg(kind, ' ' ORDER BY kind) FROM event_references WHERE target = '%s'",
            left.approval)),
        "joined_run queued_run");
    EXPECT_TEXT(sql("SELECT count(*) FROM forge_threads WHERE repo = '" REPO "' AND kind = 'ours'"),
                "2");
}

static bool model_was_asked(const char *text) {
    return strstr(dump(model_requests()), text) != NULL;
}

static void approve(const char *run) {
    json_t *waiting = api_get(fmt("/v1/runs/%s", run));
    const char *question = json_text_at(json_array_get(json_at(waiting, "waiting_on"), 0), "id");
    api("POST", fmt("/v1/runs/%s/answer", run), fmt("{\"id\":\"%s\",\"approve\":true}", question));
}

static void leave_runs(void) {
    model_runs("echo approved >file");
    const char *asker = session_new("{\"policy\":{\"default\":\"ask\"}}");
    left.approval = message_send(asker, "Ask");
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/runs/%s?wait=50", left.approval)), "status"),
                "waiting");
    run_result(post_as(stack.token, fmt("/v1/sessions/%s/messages", asker),
                       "{'text': 'And this', 'steer': true}", "run_id"));

    left.worker = session_on_repo("pr");
    model_replies("{'thinking': 'One command.', 'calls': [{'name': 'bash',"
                  " 'arguments': {'command': 'echo before >>log; echo ran-$((6 * 7))'}}]}");
    model_replies("{'text': 'Never finished', 'hold': true}");
    left.held = message_send(left.worker, "HELD-PROMPT");
    left.queued = message_send(left.worker, "QUEUED-PROMPT");
    WAIT_UNTIL(model_was_asked("ran-42"));

    /* A turn may begin with a fetch, so the worker is paused only once this one is under way. */
    left.publisher =
        session_new("{\"repo\":\"" REPO "\",\"publish\":\"pr\",\"policy\":{\"default\":\"ask\"}}");
    left.publishing = turn_start(left.publisher, "echo published >news");
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/runs/%s?wait=50", left.publishing)), "status"),
                "waiting");
    fcall("pause 0 github");
    WAIT_UNTIL(strstr(redis_cli("HGETALL outboard:switches"), "github"));
    approve(left.publishing);
    WAIT_UNTIL(strstr(redis_stream("parked:github"), "git.push"));

    for (int i = 0; i < REFUSALS; i++) {
        model_replies("{'error': {'status': 529, 'headers': {'retry-after': '4'}}}");
    }
    const char *refused = session_new("{}");
    left.retrying = message_send(refused, "RETRIED-PROMPT");
    WAIT_UNTIL(count_events(refused, "step.retrying"));
}

/* These runs go on by themselves, in any order. */
static void script_the_rest(void) {
    model_forget();
    model_replies("{'when': 'RETRIED-PROMPT', 'text': 'Answered at last.'}");
    EACH (word, STRINGS("after", "queued")) {
        model_replies(fmt("{'when': 'HELD-PROMPT', 'calls': [{'name': 'bash',"
                          " 'arguments': {'command': 'echo %s >>log'}}]}",
                          *word));
        model_replies("{'when': 'HELD-PROMPT', 'text': 'Done.'}");
    }
}

static void expect_runs(void) {
    fcall("resume 0 github");
    EXPECT_HAS(dump(run_result(left.retrying)), "Answered at last.");
    EXPECT_HAS(dump(run_result(left.publishing)), "/pull/");
    EXPECT_TEXT(github_git(fmt("show %s:news", session_branch(left.publisher))), "published");
    EXPECT_HAS(dump(run_result(left.held)), "/pull/");
    run_result(left.queued);
    EXPECT_TEXT(github_git(fmt("show %s:log", session_branch(left.worker))),
                "before\nafter\nqueued");
    cr_expect(json_array_size(github_list("pulls")) == 2);
    expect_gapless(left.worker);

    model_says("Done.");
    approve(left.approval);
    run_result(left.approval);
    json_t *approved = api_get(fmt("/v1/runs/%s", left.approval));
    EXPECT_TEXT(exec_ok(json_text_at(approved, "session_id"), "cat file"), "approved");
}

static void upgrade_after(int signal_number) {
    Strings env = start_stand_ins();
    Strings args = STRINGS("--listen", fmt("127.0.0.1:%d", free_port()));
    release_up(env, args);
    leave_people();
    leave_files();
    leave_conversation();
    leave_network();
    leave_references();
    leave_runs();
    pid_t scheduler = stack_pid("scheduler-1");
    background_stop(stack.up, signal_number);
    WAIT_UNTIL(!*slurp(fmt("/proc/%d/cmdline", scheduler)));

    script_the_rest();
    stack_up(env, args);
    stack.token = left.admin_key;
    expect_runs();
    expect_references();
    expect_conversation();
    expect_network();
    expect_files();
    expect_people();
    EXPECT_HAS(command_says(0, "audit verify"), "Intact");
}

SYSTEM_TEST(upgrade, after_a_stop) {
    upgrade_after(SIGTERM);
}

SYSTEM_TEST(upgrade, after_a_crash) {
    upgrade_after(SIGKILL);
}
