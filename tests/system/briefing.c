/* What the agent is told beside its task: instructions and skills. */
#include "proto/session/setup.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"

#include <string.h>

/* Counting back from the latest, which is 0. */
static const char *sent(size_t back, const char *part) {
    json_t *requests = model_requests();
    return dump(json_at(json_array_get(requests, json_array_size(requests) - 1 - back), part));
}

static size_t times_sent(const char *text) {
    return slice_count(slice_of(sent(0, "body")), slice_of(text));
}

SYSTEM_TEST(briefing, instructions_come_with_their_folder_and_follow_changes) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "mkdir -p web/ui api webby; printf '\\357\\273\\277ROOT\\r\\nRULE' >AGENTS.md;"
                     "echo UNUSED >CLAUDE.md; echo WEB-RULE >web/CLAUDE.md; touch web/ui/a webby/b;"
                     "echo UI-RULE >web/ui/AGENTS.md; (echo API-RULE; seq 9000) >api/AGENTS.md");
    model_calls("read", "{'path': 'webby/b'}");
    model_calls("read", "{'path': '/workspace/web/ui/a'}");
    model_runs("cd api && ls ../web");
    model_says("Done.");
    fault_arm("before-result:sandbox.survey", "kill");
    run_result(message_send(session, "/etc is no skill"));
    fault_await("before-result:sandbox.survey");
    EXPECT_HAS(sent(3, "body.system"), "ROOT\\nRULE");
    EXPECT_TEXT(sent(0, "body.system"), sent(3, "body.system"));
    cr_expect(!strstr(sent(2, "body"), "-RULE"));
    const char *web = strstr(sent(1, "body.messages"), "WEB-RULE");
    cr_expect(web && strstr(web, "UI-RULE") && !strstr(sent(1, "body"), "API-RULE"));
    cr_expect(times_sent("API-RULE") == 1 && times_sent("WEB-RULE") == 1);
    cr_expect(times_sent("api/AGENTS.md goes on") == 1 && times_sent("UNUSED") == 0);

    exec_ok(session, "rm AGENTS.md web/CLAUDE.md; mv CLAUDE.md old; echo NEW-RULE >CLAUDE.md");
    model_calls("task", "{'agent': 'explorer', 'prompt': 'Look'}");
    model_calls("glob", "{'pattern': '*', 'path': 'web/ui'}");
    model_says("Seen.");
    model_says("Done.");
    run_result(message_send(session, "Again"));
    EXPECT_HAS(sent(1, "body.system"), "You are an explorer");
    EXPECT_HAS(sent(1, "body.system"), "NEW-RULE");
    EXPECT_HAS(sent(1, "body.messages"), "UI-RULE");
    /* The session's own system prompt stays as it began, and the change follows as a notice. */
    cr_expect(times_sent("NEW-RULE") == 1 && times_sent("ROOT\\nRULE") == 1);
    EXPECT_HAS(sent(0, "body.system"), "ROOT\\nRULE");
    EXPECT_HAS(strstr(sent(0, "body.messages"), "It replaces what you were told"), "NEW-RULE");
    cr_expect(times_sent("UI-RULE") == 1 && times_sent("web/ no longer has") == 1);
    cr_expect(!strstr(dump(model_requests()), "\"refused\""));
}

static const char *session_on_own_repo(const char *key) {
    return post_as(key, "/v1/sessions", fmt("{'repo': '%s/repo', 'publish': 'none'}", scratch()),
                   "id");
}

/* Returns the run once the model has replied. The repository cannot be fetched until `finish`. */
static const char *get_ahead(const char *session) {
    fcall("pause 0 github");
    const char *run = message_send(session, "Go");
    WAIT_UNTIL(count_events(session, "message.assistant") == 1);
    cr_expect(count_events(session, "tool.started") == 0);
    return run;
}

static void finish(const char *run) {
    fcall("resume 0 github");
    EXPECT_TEXT(json_text_at(run_result(run), "text"), "Done.");
}

static const char *take_head_start(void) {
    const char *session = session_on_own_repo(stack.token);
    finish(get_ahead(session));
    EXPECT_HAS(dump(events_of(session, "instructions.loaded")), "\"AGENTS.md\"");
    return session;
}

SYSTEM_TEST(briefing, the_model_is_asked_while_the_sandbox_starts) {
    stack_up(model_start(NOTHING), NOTHING);
    sh("git init -q repo; cd repo; mkdir web .outboard; echo OLD-RULE >AGENTS.md;"
       "echo WEB-RULE >web/AGENTS.md; echo 'model: openai/stand-in' >" DEFAULTS_FILE ";"
       "git add .; git commit -qm .");
    run_result(turn_start(session_on_own_repo(stack.token), "true"));

    model_runs("ls web");
    model_says("Done.");
    take_head_start();
    EXPECT_HAS(last_tool_result(), "AGENTS.md");
    EXPECT_HAS(sent(1, "body"), "OLD-RULE");
    EXPECT_TEXT(sent(1, "dialect"), sent(0, "dialect"));
    cr_expect(times_sent("WEB-RULE") == 1 && times_sent("has changed") == 0);

    sh("cd repo; echo NEW-RULE >AGENTS.md; git commit -qam .");
    model_runs("touch made");
    model_says("Done.");
    const char *misled = take_head_start();
    EXPECT_HAS(last_tool_result(), "instructions have changed");
    cr_expect(times_sent("NEW-RULE") == 1);
    exec_ok(misled, "test ! -e made");

    model_says("Done.");
    take_head_start();
    cr_expect(times_sent("NEW-RULE") == 1 && times_sent("OLD-RULE") == 0);

    /* Last words that were said under other instructions are not the last. */
    sh("cd repo; echo THIRD-RULE >AGENTS.md; git commit -qam .");
    model_says("Too soon.");
    model_says("Done.");
    take_head_start();
    cr_expect(times_sent("will not be passed on") == 1);

    /* A head start that fails is merely lost. */
    model_replies("{'error': {'status': 404}}");
    run_result(turn_start(session_on_own_repo(stack.token), "echo second try"));
    EXPECT_HAS(last_tool_result(), "second try");

    /* Another user's sessions say nothing of the repository to this one. */
    sh("cd repo; echo FOURTH-RULE >AGENTS.md; git commit -qam .");
    run_result(turn_start(session_on_own_repo(person_new("other", "admin").key), "true"));
    cr_expect(times_sent("FOURTH-RULE") == 1 && times_sent("THIRD-RULE") == 0);
    EXPECT_TEXT(model_refusals(), "");
}

SYSTEM_TEST(briefing, a_head_start_keeps_to_its_own_sessions_terms) {
    stack_up(model_start(NOTHING), NOTHING);
    sh("git init -q repo; cd repo; mkdir .outboard; echo RULE >AGENTS.md;"
       "git add .; git commit -qm .");
    run_result(turn_start(session_on_own_repo(stack.token), "true"));
    const char *usual = sent(0, "dialect");

    /* A model that was chosen while one session started is not the next one's. */
    EACH (change, STRINGS("", "/messages")) {
        model_runs("true");
        model_says("Done.");
        const char *session = session_on_own_repo(stack.token);
        const char *run = get_ahead(session);
        const char *body = **change ? "{'text': 'Also', 'steer': true, 'model': 'openai/stand-in'}"
                                    : "{'model': 'openai/stand-in'}";
        api(**change ? "POST" : "PATCH", fmt("/v1/sessions/%s%s", session, *change), requote(body));
        WAIT_UNTIL(count_events(session, "session.amended") ||
                   count_events(session, "message.user") == 2);
        finish(run);
        EXPECT_TEXT(sent(1, "dialect"), usual);
        cr_expect(!text_equal(sent(0, "dialect"), usual));
    }

    /* The calls of a turn that was stopped never run, and a retry finds the conversation whole. */
    model_runs("touch made");
    model_says("Done.");
    const char *session = session_on_own_repo(stack.token);
    const char *run = get_ahead(session);
    EXPECT_TEXT(sent(0, "dialect"), usual);
    run_cancel(run);
    run_wait(run);
    finish(json_text_at(api("POST", fmt("/v1/runs/%s/retry", run), "{}").json, "run_id"));
    exec_ok(session, "test ! -e made");

    /* Those of a turn whose fetch has died run once it is requeued. */
    model_runs("echo once >>made");
    model_says("Done.");
    session = session_on_own_repo(stack.token);
    run = get_ahead(session);
    fault_arm("job-taken:git.fetch", "poison");
    fcall("resume 0 github");
    run_wait(run);
    sh("rm data/faults/*");
    WAIT_UNTIL(strstr(fcall("dead 0"), run));
    fcall(fmt("requeue 0 %s", run));
    WAIT_UNTIL(count_events(session, "run.reopened") == 1);
    finish(run);
    EXPECT_TEXT(exec_ok(session, "cat made"), "once");

    /* The model that the repository now asks for has the last word, and a step to say it in. */
    sh("cd repo; printf 'model: openai/stand-in\\nbudget: {steps: 1}' >" DEFAULTS_FILE ";"
       "git add .; git commit -qm .");
    model_says("By the wrong model.");
    model_says("Done.");
    take_head_start();
    cr_expect(!text_equal(sent(0, "dialect"), usual));

    /* The repository's budget binds the early request too. The stand-in has no price. */
    sh("cd repo; echo 'budget: {cost_usd: 1}' >" DEFAULTS_FILE "; git commit -qam .");
    model_says("Too soon.");
    run = get_ahead(session_on_own_repo(stack.token));
    fcall("resume 0 github");
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "model_unpriced");
    size_t asked = json_array_size(model_requests());
    run = message_send(session_on_own_repo(stack.token), "Go");
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "model_unpriced");
    cr_expect(json_array_size(model_requests()) == asked);
    EXPECT_TEXT(model_refusals(), "");
}

SYSTEM_TEST(briefing, imports_are_followed_and_only_tools_that_can_work_are_offered) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_new(requote("{'network': {'policy': 'none'}, 'policy': {'rules': "
                                              "[{'tool': 'task', 'action': 'deny'}]}}"));
    exec_ok(session, "mkdir guide; echo '@guide/a.md @out @/tmp/x @absent @big' >AGENTS.md;"
                     "echo 'ONE @b.md' >guide/a.md; echo 'TWO @a.md @../AGENTS.md' >guide/b.md;"
                     "echo OUTSIDE >/tmp/x; ln -s /tmp/x out; seq 9000 >big");
    run_result(turn_start(session, "true"));
    EXPECT_HAS(sent(0, "body.system"), "guide/a.md says:\\n\\nONE");
    EXPECT_HAS(sent(0, "body.system"), "big does not fit here");
    cr_expect(times_sent("ONE") == 1 && times_sent("TWO") == 1 && times_sent("@absent") == 1);
    cr_expect(times_sent("OUTSIDE") == 0);

    const char *first = sent(0, "body.tools");
    EACH (tool, STRINGS("task", "web_fetch", "request_network", "skill", "apply_patch")) {
        cr_expect(!strstr(first, fmt("\"name\":\"%s\"", *tool)), "%s", *tool);
    }
    /* A tool that stops working stays on the list, and one that begins to work is added. */
    const char *route = fmt("/v1/sessions/%s/policy", session);
    api("PUT", route,
        requote("{'rules': [{'tool': 'task', 'action': 'deny'},"
                " {'tool': 'glob', 'action': 'deny'}]}"));
    run_result(turn_start(session, "true"));
    EXPECT_TEXT(sent(0, "body.tools"), first);
    api("PUT", route, "{}");
    run_result(turn_start(session, "true"));
    EXPECT_HAS(sent(0, "body.tools"), "\"name\":\"task\"");
}

SYSTEM_TEST(briefing, a_proposed_note_reaches_later_sessions_once_somebody_who_may_push_accepts) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *first = session_on_repo("none");
    const char *repo = json_text_at(api_get(fmt("/v1/sessions/%s", first)), "repo");
    model_calls("remember", "{'note': ' Run\\n MAKE-CHECK. '}");
    model_calls("remember", "{'note': 'Run MAKE-CHECK.'}");
    model_calls("remember", "{'note': 'Hidden \\udb40\\udc41'}");
    run_result(turn_start(first, "true"));
    EXPECT_HAS(model_tool_results().items[2], "invisible");
    json_t *listed = json_at(api_get("/v1/memories"), "memories");
    cr_assert(json_array_size(listed) == 1, "%s", dump(listed));
    const char *id = json_text_at(json_array_get(listed, 0), "id");
    EXPECT_HAS(dump(events_of(first, "memory.proposed")), id);
    const char *second = session_on_repo("none");
    run_result(turn_start(second, "true"));
    cr_expect(times_sent("MAKE-CHECK") == 0);

    Person person = person_new("Member", "member");
    const char *accepting = fmt("/v1/memories/%s/accept", id);
    const char *grant = fmt("'repo': '%s', 'user': '%s'", repo, person.id);
    EXPECT_TEXT(outboard_as(person.key, "memory list"), "");
    api("POST", "/v1/grants", requote(fmt("{%s, 'access': 'read'}", grant)));
    EXPECT_HAS(outboard_as(person.key, fmt("memory list --repo %s", repo)), "Run MAKE-CHECK.");
    EXPECT_STATUS(api_as(person.key, "POST", accepting, "{}"), 403);
    EXPECT_STATUS(api_as(person.key, "DELETE", fmt("/v1/memories/%s", id), NULL), 403);
    api("POST", "/v1/grants", requote(fmt("{%s, 'access': 'push'}", grant)));
    EXPECT_HAS(outboard_as(person.key, fmt("memory accept %s", id)), "accepted");
    EXPECT_STATUS(api_as(person.key, "POST", accepting, "{}"), 200);
    EXPECT_STATUS(api("POST", "/v1/memories", requote("{'repo': 'x/y', 'text': 'OTHER'}")), 201);
    outboard_as(person.key, fmt("memory add --repo %s BY-HAND", repo));
    cr_expect(audited("memory.accepted") == 3);

    run_result(turn_start(session_on_repo("none"), "true"));
    EXPECT_HAS(sent(0, "body.system"), "- Run MAKE-CHECK.\\n- BY-HAND");
    cr_expect(times_sent("OTHER") == 0);
    outboard_as(person.key, fmt("memory delete %s", id));
    run_result(turn_start(second, "true"));
    cr_expect(times_sent("BY-HAND") == 1 && times_sent("MAKE-CHECK") == 0);
}

CONFORMANCE_TEST(skills_are_listed_loaded_and_skipped_if_broken) {
    sh("mkdir -p shelf/{lint/bin,ship}; cd shelf; printf '#!/bin/sh\\necho linted' >lint/bin/run;"
       "chmod +x lint/bin/run; printf -- '---\\ndescription: Lints\\n---\\nRun it.' >lint/SKILL.md;"
       "printf -- '---\\ndescription: SHADOWED\\n---\\n' >ship/SKILL.md");
    stack_up(model_start(STRINGS(fmt("OUTBOARD_SKILLS_DIR=%s/shelf", scratch()))), NOTHING);
    const char *session = session_new("{}");
    const char *route = fmt("/v1/sessions/%s/skills", session);
    WAIT_UNTIL(strstr(dump(api_get(route)), "SHADOWED"));
    exec_ok(session,
            "mkdir -p .agents/skills/{ship,bad} .claude/skills/mine; cd .agents/skills;"
            "printf '\\357\\273\\277---\\r\\nname: ship\\r\\ndescription: >\\r\\n  Ships\\r\\n"
            "  it\\r\\n---\\r\\nShip $ARGUMENTS now.\\r\\n' >ship/SKILL.md; echo no >bad/SKILL.md;"
            "cd ../../.claude/skills; ln -s ../../.agents/skills/ship; printf -- '---\\n"
            "description: Mine\\ndisable-model-invocation: true\\n---\\nMINE' >mine/skill.md");
    EACH (arguments, STRINGS("{'name': 'ship', 'arguments': 'v2'}", "{'name': 'mine'}",
                             "{'name': 'bad'}", "{'name': 'lint'}")) {
        model_calls("skill", *arguments);
    }
    model_runs("/tmp/outboard-skills/lint/bin/run");
    model_says("Done.");
    run_result(message_send(session, "/Mine please"));
    EXPECT_HAS(sent(5, "body.system"), "follow it.\\n\\n- ship: Ships it\\n- lint: Lints");
    EXPECT_HAS(sent(5, "body.messages"), "MINE\\n\\nArguments: please");
    Strings results = model_tool_results();
    cr_assert(results.count == 5);
    EXPECT_HAS(results.items[0], "/workspace/.agents/skills/ship.\n\nShip v2 now.");
    EXPECT_HAS(results.items[1], "only a person");
    EXPECT_HAS(results.items[2], "no skill \"bad\"; there are ship, lint");
    EXPECT_HAS(results.items[3], "/tmp/outboard-skills/lint.\n\nRun it.");
    EXPECT_TEXT(results.items[4], "linted\n[exit code 0]");

    const char *listed = dump(api_get(route));
    cr_expect(json_array_size(json_at(api_get(route), "skills")) == 3, "%s", listed);
    EXPECT_TEXT(redis_cli(fmt("DEL outboard:skills:%s", session)), "1");
    EXPECT_TEXT(dump(api_get(route)), listed);
    run_result(turn_start(session, "sed -i s/Ships/Sends/ .agents/skills/ship/SKILL.md"));
    cr_expect(count_events(session, "skill.skipped") == 1);
    EXPECT_HAS(dump(events_of(session, "skill.skipped")), ".agents/skills/bad/SKILL.md");
    run_result(turn_start(session, "true"));
    /* The conversation only grows, so the new list comes as a notice. */
    EXPECT_HAS(sent(0, "body.system"), "- ship: Ships it");
    EXPECT_HAS(sent(0, "body.messages"), "- ship: Sends it");
}
