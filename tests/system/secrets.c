/* Secrets apart from the broker: their scopes, their redaction, and where they must never be. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/people.h"
#include "tests/system/support/tasks.h"

#include <string.h>

#define HANDED "handed/in+Value-7f3a9c51e2"
#define BROKERED "brokered-Value-b81d06c4aa"
#define KEY_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define KEY_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static Response put_secret(const char *name, const char *body) {
    return api("PUT", fmt("/v1/secrets/%s", name), body);
}

static void hand_in(const char *name, const char *value, const char *scope) {
    Response put = put_secret(
        name, fmt("{\"value\": \"%s\", \"delivery\": \"env\", \"scope\": \"%s\"}", value, scope));
    cr_assert(put.status == 200, "%s", put.body.data);
}

static void plant(void) {
    hand_in("HANDED", HANDED, "global");
    Response put =
        put_secret("BROKERED", "{\"value\": \"" BROKERED "\\n\", \"hosts\": [\"API.test:443\"]}");
    EXPECT_TEXT(dump(json_at(put.json, "hosts")), "[\"api.test\"]");
}

static const char *cli(const char *line) {
    return sh(fmt("export OUTBOARD_URL=%s OUTBOARD_TOKEN=%s; outboard() { %s \"$@\"; }; %s",
                  stack.url, stack.token, program("outboard"), line));
}

/* Ten bytes of either end, as text or as Postgres dumps bytes. */
static void expect_nowhere(const char *value, const char *places) {
    EACH (part, STRINGS(fmt("%.10s", value), value + strlen(value) - 10)) {
        EXPECT_TEXT(
            sh(fmt("grep -rlaF -e '%s' -e $(printf %%s '%s' | od -An -tx1 | tr -d ' \\n') %s ||"
                   " [ $? = 1 ]",
                   *part, *part, places)),
            "");
    }
}

/* Returns the path of a file with the diff, as somebody gets it who may only view the session. */
static const char *patch_for_viewer(const char *session) {
    static int viewers;
    Person viewer = person_new(fmt("viewer%d", ++viewers), "viewer");
    post_as(stack.token, fmt("/v1/sessions/%s/members", session), fmt("{'user': '%s'}", viewer.id),
            "user");
    sh(fmt("curl -sf -H 'Authorization: Bearer %s' %s/v1/sessions/%s/diff >viewed", viewer.key,
           stack.url, session));
    return fmt("%s/viewed", scratch());
}

SYSTEM_TEST(secrets, are_used_and_then_found_nowhere) {
    stack_up(model_start(STRINGS("OUTBOARD_LOG_LEVEL=debug")), NOTHING);
    Background *monitor =
        background_start(STRINGS("redis-cli", "-u", stack.redis_url, "MONITOR"), NOTHING);
    WAIT_UNTIL(strstr(slurp(monitor->log), "OK"));
    plant();
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, "[ $HANDED = " HANDED " ] && echo ${BROKERED::16} ${#BROKERED}"),
                "outboard_secret_ 56");
    EXPECT_TEXT(exec_ok(session, "printf ${HANDED::12}; sleep 0.1; echo ${HANDED:12}; "
                                 "printf $HANDED | base64"),
                "[redacted:HANDED]\n[redacted:HANDED]");
    model_runs("for n in $(seq 30000); do echo $HANDED; done");
    model_runs("{ printf %390s; echo $HANDED; printf %4085s; echo $HANDED; } >/tmp/wide");
    model_calls("read", "{'path': '/tmp/wide'}");
    model_calls("grep", "{'pattern': 'Value', 'path': '/tmp/wide'}");
    model_says("It is " HANDED ", I guess.");
    json_t *result = run_result(message_send(session, "Try " BROKERED));
    EXPECT_TEXT(json_text_at(result, "text"), "It is [redacted:HANDED], I guess.");
    EXPECT_HAS(model_tool_results().items[0], "bytes left out");
    EXPECT_HAS(model_tool_results().items[2], " [redacted:HANDED]\n");
    EXPECT_HAS(dump(model_requests()), "Try [redacted:BROKERED]");

    json_t *spawned =
        run_result(session_do(session, "processes", "{\"command\": \"echo $HANDED\"}"));
    const char *log =
        fmt("/v1/sessions/%s/processes/%s/log", session, json_text_at(spawned, "process.id"));
    WAIT_UNTIL(strstr(api("GET", log, NULL).body.data, "[redacted:HANDED]"));
    EXPECT_TEXT(api("GET", fmt("%s?tail_bytes=20", log), NULL).body.data, "\n");
    exec_ok(session, "env >~/env; rm -r /tmp/*; sed -i /^HANDED=/d ~/env; "
                     "cat /proc/[0-9]*/{environ,cmdline} 2>&1 | grep -av HANDED= >~/processes");
    run_result(session_do(session, "snapshots", "{}"));

    exec_ok(session, "echo set-only-afterwards");
    hand_in("LATE", "set-only-afterwards", "global");
    const char *token =
        json_text_at(api("POST", fmt("/v1/sessions/%s/shares", session), "").json, "token");
    const char *shared = fmt("/v1/shared/%s/events", token);
    cr_expect(!strstr(dump(api_get(shared)), "set-only-afterwards"));
    EventStream *stream = stream_open_at(shared, NULL);
    while (!strstr(dump(stream_until(stream, "exec.requested")), "echo [redacted:LATE]")) {
    }
    stream_close(stream);

    json_dump_file(model_requests(), fmt("%s/requests", scratch()), 0);
    json_dump_file(api_get("/v1/secrets"), fmt("%s/listed", scratch()), 0);
    sh(fmt("pg_dump '%s' >dump; grep -q redacted:HANDED %s; mkdir packs; for blob in $(find "
           "data/blobs -type f); do "
           "zstd -qdc <$blob >packs/${blob##*/} || true; done 2>/dev/null; grep -rq "
           "outboard_secret_ packs",
           stack.postgres_url, monitor->log));
    const char *places =
        fmt("requests listed dump packs data/blobs data/log data/driver -D skip %s %s",
            monitor->log, stack.up->log);
    expect_nowhere(HANDED, places);
    expect_nowhere(BROKERED, places);
}

SYSTEM_TEST(secrets, have_scopes_are_declared_and_stop_a_push) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    sh("cd clone; mkdir .outboard; printf '# needed\\r\\nLEVEL=\\r\\nHANDED\\r\\n' >.outboard/env; "
       "git add .; git commit -qm Declare; git push -q");
    stack_up(env, NOTHING);
    const char *session = session_on_repo("push");
    plant();
    EXPECT_HAS(json_text_at(run_wait(exec_start(session, "true")), "error.message"),
               "needs LEVEL;");
    hand_in("LEVEL", "all", "global");
    const char *placeholder = exec_ok(session, "echo $BROKERED");
    hand_in("LEVEL", "repo", "repo:Acme/App");
    EXPECT_TEXT(exec_ok(session, "echo $LEVEL"), "repo");
    hand_in("LEVEL", "one", fmt("session:%s", session));
    plant();
    EXPECT_TEXT(exec_ok(session, "echo $LEVEL $BROKERED"), fmt("one %s", placeholder));
    const char *other = exec_ok(session_new("{}"), "echo $LEVEL $BROKERED");
    cr_expect(strncmp(other, "all outboard_secret_", 20) == 0 && !strstr(other, placeholder));

    EACH (leak, STRINGS("echo $HANDED >'a b'",
                        "{ head -c 524280 /dev/zero; echo me:$HANDED | base64; } >'a b'")) {
        json_t *run = run_wait(turn_start(session, *leak));
        EXPECT_TEXT(json_text_at(run, "error.code"), "secret_in_changes");
        EXPECT_HAS(json_text_at(run, "error.message"), "the file a b holds");
        expect_nowhere(HANDED, patch_for_viewer(session));
    }
    /* Before anybody is shown its patch to approve. */
    const char *guarded = session_new(
        "{\"repo\": \"" REPO "\", \"publish\": \"push\", \"policy\": {\"approve_push\": true}}");
    EXPECT_TEXT(json_text_at(run_wait(turn_start(guarded, "echo $HANDED >leak")), "error.code"),
                "secret_in_changes");
    cr_expect(!strstr(github_git("show-ref"), "agent/"));
    run_result(turn_start(session, "echo $BROKERED >'a b'"));
    EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", session_branch(session))), "1");

    static const char *const REFUSED[][3] = {
        {"A", "{\"value\": \"long enough\"}", "hosts"},
        {"A", "{\"value\": \"long enough\", \"hosts\": [\"https://a.test/\"]}", "hosts"},
        {"A", "{\"value\": \"long\\r\\nX: enough\", \"hosts\": [\"a.test\"]}", "value"},
        {"A", "{\"value\": \"x\", \"delivery\": \"env\", \"scope\": \"all\"}", "scope"},
        {"PATH", "{\"value\": \"x\", \"delivery\": \"env\"}", "name"},
    };
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        EXPECT_TEXT(json_text_at(put_secret(REFUSED[i][0], REFUSED[i][1]).json, "field"),
                    REFUSED[i][2]);
    }
}

SYSTEM_TEST(secrets, typed_into_a_check_or_an_agent_are_used_and_not_published) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    plant();
    json_t *result = task_do("coding-agent",
                             "{'repo': '" REPO "', 'prompt': 'Go', 'title': 'With " HANDED "',"
                             " 'check': 'test " HANDED " = $HANDED', 'agent': {'command':"
                             " 'test " HANDED " = $HANDED && cat $OUTBOARD_PROMPT_FILE >>new'}}");
    cr_expect(json_is_true(json_at(result, "check.passed")));
    EXPECT_HAS(dump(github_list("pulls")), "test $HANDED = $HANDED");

    const char *session = json_text_at(result, "session_id");
    Response amended =
        api("PATCH", fmt("/v1/sessions/%s", session), "{\"check\": \"test $HANDED = " HANDED "\"}");
    run_result(json_text_at(amended.json, "run_id"));
    result = task_do("update-pr", fmt("{'session_id': '%s', 'feedback': 'More'}", session));
    cr_expect(json_is_true(json_at(result, "check.passed")));
    json_dump_file(github_list("pulls"), fmt("%s/pulls", scratch()), 0);
    sh(fmt("pg_dump '%s' >dump", stack.postgres_url));
    expect_nowhere(HANDED, "pulls dump");
}

SYSTEM_TEST(secrets, real_values_stay_out_of_prebuilds_and_of_other_peoples_copies) {
    stack_up(NOTHING, NOTHING);
    sh("git init -q repo; cd repo; mkdir .outboard; echo 'echo \"[$HANDED]\" >~/seen' "
       ">.outboard/setup.sh; git add .; git commit -qm First");
    plant();
    const char *repo = fmt("{'repo': '%s/repo'}", scratch());
    run_result(post_as(stack.token, "/v1/prebuilds", repo, "run_id"));
    post_as(stack.token, "/v1/grants", repo, "id");
    Person owner = person_new("owner", "member");
    Person guest = person_new("guest", "member");
    const char *session = post_as(owner.key, "/v1/sessions", repo, "id");
    EXPECT_TEXT(exec_ok(session, "cat ~/seen"), "[]");

    post_as(owner.key, fmt("/v1/sessions/%s/members", session), fmt("{'user': '%s'}", guest.id),
            "user");
    const char *copy =
        fmt("{'snapshot': '%s'}",
            json_text_at(run_result(session_do(session, "snapshots", "{}")), "snapshot.id"));
    EXPECT_HAS(EXPECT_STATUS(api_as(guest.key, "POST", "/v1/sessions", copy), 403).body.data,
               "only its owner");
    EXPECT_STATUS(api_as(owner.key, "POST", "/v1/sessions", copy), 201);
}

static void restart_with(const char *keys) {
    stack_down();
    stack_up(STRINGS(fmt("ENCRYPTION_KEY=%s", keys), fmt("OUTBOARD_DRIVER_KEY=%s", keys)), NOTHING);
}

SYSTEM_TEST(secrets, are_imported_and_outlast_a_change_of_key) {
    stack_up(STRINGS("ENCRYPTION_KEY=" KEY_A), NOTHING);
    const char *imported =
        cli("printf 'export ONE=\"first\\\\nline\"\\r\\nNONE=\\r\\n' | iconv -t UTF-16 >.env;"
            "outboard secrets import .env --env");
    EXPECT_HAS(imported, "skipped NONE on line 2");
    EXPECT_HAS(cli("echo staging | outboard secrets set MODE --plain"), "env, not redacted");
    const char *session = session_new("{}");

    restart_with(KEY_B);
    EXPECT_TEXT(json_text_at(run_wait(exec_start(session, "true")), "error.code"),
                "secrets_unreadable");
    restart_with(KEY_B "," KEY_A);
    EXPECT_HAS(cli("outboard secrets rotate"), "Sealed 2 again");
    restart_with(KEY_B);
    EXPECT_TEXT(exec_ok(session, "echo $MODE ${#ONE}"), "staging 10");
    cli("outboard secrets delete MODE");
    EXPECT_TEXT(exec_ok(session, "echo ${MODE-gone}"), "gone");
    cr_expect(!strstr(cli("outboard secrets list"), "MODE"));
}

static void an_import_sorts_and_keeps(void) {
    sh("printf 'NODE_ENV=production\\nDB_PASSWORD=swordfish\\nBROKERED=" BROKERED
       "2\\nNICK=plainname\\n' >.env");
    EXPECT_HAS(cli("outboard secrets import .env --env --dry-run | grep NICK"), "secret, env");
    cr_expect(!strstr(cli("outboard secrets list"), "NICK"));
    sh(fmt("cat >imported <<'END'\n%s\nEND",
           cli("outboard secrets import .env --env --settings NICK")));
    EXPECT_TEXT(sh("awk '{print $1, $3, $4}' imported"),
                "NODE_ENV setting, env,\nDB_PASSWORD secret, env\nBROKERED secret, broker\nNICK "
                "setting, env,");
    EXPECT_HAS(sh("grep BROKERED imported"), "replaces one that was: secret, broker to api.test");
    EXPECT_HAS(cli("echo staging | outboard secrets set NODE_ENV; echo production | outboard "
                   "secrets set NODE_ENV"),
               "setting, env");
    EXPECT_STATUS(put_secret("NICK", "{\"value\": \"other\", \"overwrite\": false}"), 409);
    EXPECT_STATUS(api("PATCH", "/v1/secrets/BROKERED", "{\"sensitive\": false}"), 422);
}

static void a_call_is_run_as_written_or_refused(const char *session) {
    model_runs("echo Deploy to production >DEPLOY.md");
    model_runs("echo swordfish >fish");
    model_runs("echo [redacted:DB_PASSWORD] >fish");
    model_runs("sed -i s/first/second/ notes");
    model_says("It is not swordfish.");
    run_result(message_send(session, "Deploy to production"));
    EXPECT_HAS(model_tool_results().items[1], "not run, because it holds the value");
    EXPECT_HAS(model_tool_results().items[2], "use $DB_PASSWORD");
    const char *branch = session_branch(session);
    EXPECT_TEXT(github_git(fmt("show %s:DEPLOY.md", branch)), "Deploy to production");
    EXPECT_TEXT(github_git(fmt("diff --name-only trunk %s", branch)), "DEPLOY.md\nnotes");
    EXPECT_HAS(dump(github_list("pulls")), "It is not $DB_PASSWORD.");
}

SYSTEM_TEST(secrets, never_alter_what_is_done) {
    Strings env = model_start(github_start(AS_APP, NOTHING));
    sh("cd clone; printf 'first\\nswordfish\\n' >notes; git add .; git commit -qm Notes; git push "
       "-q");
    stack_up(env, NOTHING);
    plant();
    an_import_sorts_and_keeps();
    const char *session = session_on_repo("pr");
    a_call_is_run_as_written_or_refused(session);

    const char *viewed = patch_for_viewer(session);
    EXPECT_HAS(slurp(viewed), " [redacted:DB_PASSWORD]");
    EXPECT_HAS(sh_try(fmt("git -C clone apply %s 2>&1", viewed)).out, "THIS-PATCH-IS-REDACTED");
    sh(fmt("git -C clone apply %s", session_patch(session)));

    json_t *run = run_wait(turn_start(session, "printf '[redacted:%s]' HANDED >marked"));
    EXPECT_TEXT(json_text_at(run, "error.code"), "secret_in_changes");
    cli("outboard secrets mark DB_PASSWORD --plain");
    run_result(turn_start(session, "mv marked /tmp; echo swordfish >fish"));
}

SYSTEM_TEST(secrets, stay_out_of_history_once_replaced_or_deleted) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_new("{\"title\": \"Use " HANDED " correct-horse-battery\"}");
    model_says("Done.");
    const char *run = message_send(session, "Try correct-horse-battery and " HANDED);
    run_result(run);
    cr_expect(!strcasestr(session_branch(session), "7f3a"));
    const char *command = exec_start(session, "echo " HANDED);
    run_result(command);
    hand_in("PHRASE", "correct-horse-battery", "global");
    hand_in("HANDED", HANDED, "global");
    hand_in("PHRASE", "something-else", "global");
    api("DELETE", "/v1/secrets/HANDED", NULL);

    const char *link =
        fmt("/v1/shared/%s",
            json_text_at(api("POST", fmt("/v1/sessions/%s/shares", session), "").json, "token"));
    EACH (path, STRINGS(link, fmt("%s/events", link))) {
        cr_expect(!strstr(dump(api_get(*path)), "horse"), "%s", *path);
    }
    EACH (path, STRINGS(link, fmt("%s/events", link), fmt("/v1/sessions/%s", session),
                        fmt("/v1/sessions/%s/events", session), fmt("/v1/runs/%s", command))) {
        EXPECT_HAS(dump(api_get(*path)), "[redacted:HANDED]");
        cr_expect(!strstr(dump(api_get(*path)), "7f3a"), "%s", *path);
    }
    EXPECT_TEXT(exec_ok(session, "echo ${HANDED-gone} " HANDED), "gone [redacted:HANDED]");
}

SYSTEM_TEST(secrets, set_after_a_title_had_them_are_not_listed) {
    stack_up(NOTHING, NOTHING);
    session_new("{\"title\": \"Rotate tango-7731-kilo\"}");
    const char *own = session_new("{\"title\": \"Rotate tango-7731-kilo and lima-2209-echo\"}");
    session_new("{\"title\": \"Unrelated: lima-2209-echo\"}");
    hand_in("ALL", "tango-7731-kilo", "global");
    hand_in("OWN", "lima-2209-echo", fmt("session:%s", own));
    EACH (path, STRINGS("/v1/sessions", "/v1/inbox")) {
        const char *list = dump(api_get(*path));
        EXPECT_HAS(list, "\"Rotate [redacted:ALL]\"");
        EXPECT_HAS(list, "Rotate [redacted:ALL] and [redacted:OWN]");
        EXPECT_HAS(list, "Unrelated: lima-2209-echo");
    }
}

SYSTEM_TEST(secrets, set_after_a_prompt_had_them_stay_out_of_the_commit_message) {
    stack_up(model_start(github_start(WITH_PLAIN_TOKEN, NOTHING)), NOTHING);
    const char *session = session_on_repo("push");
    model_replies_aside("{'error': {'status': 401, 'message': 'no'}}");
    model_runs("touch made");
    model_replies("{'error': {'status': 401, 'message': 'no'}}");
    run_wait(message_send(session, "Log in with correct-horse-battery"));
    hand_in("PHRASE", "correct-horse-battery", "global");
    model_says("Done.");
    run_result(message_send(session, "Try again"));
    EXPECT_HAS(github_git("log --all --format=%s"), "Log in with $PHRASE");
}
