/* Other makers' agents, as released. `tests/run agents` installs them in $AGENTS_FOLDER. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/people.h"
#include "tests/system/support/sites.h"
#include "tests/system/support/tasks.h"

static void secret_set(const char *name, const char *body) {
    Response set = api_as(stack.token, "PUT", fmt("/v1/secrets/%s", name), body);
    cr_assert(set.status == 200, "%s", set.body.data);
}

static void variable_set(const char *name, const char *value) {
    secret_set(name, fmt("{'value': '%s', 'delivery': 'env', 'sensitive': false}", value));
}

/* Returns where a sandbox finds the model, which is all that it may reach. */
static const char *begin(const char *key_name) {
    const char *folder = getenv("AGENTS_FOLDER");
    cr_assert(folder, "run this through tests/run agents");
    Strings env = STRINGS(fmt("OUTBOARD_SANDBOX_TOOLCHAINS=%s", folder));
    stack_up(sites_start(model_start(github_start(AS_APP, env))), NOTHING);
    secret_set(key_name,
               fmt("{'value': '" MODEL_KEY "', 'hosts': ['api.site.test:%d']}", sites.secure));
    return fmt("https://api.site.test:%d/relay/%s", sites.secure, model_for_others());
}

/* These programs are slower to start than anything else that a test waits for. */
static json_t *finish(Task task) {
    const char *path = fmt("/v1/runs/%s", task.run);
    Deadline patience = deadline_in(4 * PATIENCE_MS);
    while (deadline_left_ms(patience) && !*json_text_at(api_get(path), "finished_at")) {
        poll_pause();
    }
    return run_wait(task.run);
}

static void will_run(const char *tool, const char *command, const char *report) {
    model_calls(tool, fmt("{'command': '%s'}", command));
    model_says(report);
}

static void takes_a_task_and_feedback(const char *agent, const char *shell_tool) {
    will_run(shell_tool, "echo one >note", "The note is there.");
    Task task = task_begin(
        "coding-agent", fmt("{'repo': '" REPO "', 'agent': '%s', 'prompt': 'Add a note', 'network':"
                            " {'policy': 'allowlist', 'hosts': ['api.site.test']}}",
                            agent));
    json_t *run = finish(task);
    cr_assert(text_equal(json_text_at(run, "result.outcome"), "pr_created"), "%s", dump(run));
    EXPECT_TEXT(json_text_at(run, "result.text"), "The note is there.");
    const char *branch = session_branch(task.session);
    EXPECT_TEXT(github_git(fmt("diff --name-only trunk %s", branch)), "note");

    will_run(shell_tool, "echo two >>note", "It is longer.");
    run = finish(
        task_begin("update-pr", fmt("{'session_id': '%s', 'feedback': 'More'}", task.session)));
    EXPECT_TEXT(json_text_at(run, "result.outcome"), "updated");
    EXPECT_TEXT(github_git(fmt("show %s:note", branch)), "one\ntwo");
    EXPECT_HAS(dump(model_requests()), "<you_said>\\nThe note is there.\\n</you_said>");

    EXPECT_TEXT(exec_ok(task.session, "env | grep -c =stand-in-model || true"), "0");

    /* With no reply left, the stand-in refuses. */
    run = finish(
        task_begin("update-pr", fmt("{'session_id': '%s', 'feedback': 'More'}", task.session)));
    EXPECT_TEXT(json_text_at(run, "error.code"), "outside_agent_failed");
    EXPECT_TEXT(dump(events_of(task.session, "network.denied")), "[]");
}

SYSTEM_TEST(agents, claude_code) {
    variable_set("ANTHROPIC_BASE_URL", begin("ANTHROPIC_API_KEY"));
    variable_set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    takes_a_task_and_feedback("claude-code", "Bash");
}

/* As a provider of its own, since OpenClaw asks a known one's real host for its list of models. */
SYSTEM_TEST(agents, openclaw) {
    const char *url = begin("OWN_KEY");
    sh(requote(fmt("cd clone; mkdir .outboard; cat >.outboard/setup.sh <<\\END\n"
                   "mkdir ~/.openclaw; cat >~/.openclaw/openclaw.json <<\\EOF\n"
                   "{'agents': {'defaults': {'model': 'own/stand-in'}},"
                   " 'models': {'mode': 'replace', 'catalogRefresh': {'enabled': false},"
                   " 'providers': {'own': {'baseUrl': '%s', 'api': 'anthropic-messages',"
                   " 'apiKey': '${OWN_KEY}', 'models': [{'id': 'stand-in', 'name': 'x'}]}}}}\n"
                   "EOF\nEND\ngit add .; git commit -qm Setup; git push -q",
                   url)));
    takes_a_task_and_feedback("openclaw", "exec");
}
