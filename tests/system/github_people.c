/* Signing in with GitHub, the repositories that members may use, and setting the App up. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/visitor.h"

#include <string.h>

#define SIGN_IN "/v1/auth/github/sign-in"
#define ON_REPO(publish) "{'repo': 'ACME/app', 'publish': '" publish "'}"

/* Returns all the variables. */
static Strings start(Strings env) {
    Strings all = github_start(AS_APP, env);
    strings_extend(&test_arena, &all,
                   STRINGS(fmt("GITHUB_CLIENT_ID=%s", github_app_key("client_id")),
                           fmt("GITHUB_CLIENT_SECRET=%s", github_app_key("client_secret"))));
    stack_up(all, STRINGS("--listen", fmt("127.0.0.1:%d", free_port())));
    github_set(fmt("{'callback_url': '%s/v1/auth/github/callback'}", stack.url));
    return all;
}

static void visitor_is(const char *login, const char *person) {
    github_set(fmt("{'visitor': '%s', 'people': {'%s': %s}}", login, login, person));
}

static size_t count_requests(const char *part) {
    return slice_count(slice_of(dump(github_list("requests"))), slice_of(part));
}

static void expect_renewed_once(const char *key) {
    size_t before = count_requests("/login/oauth/access_token");
    github_set("{'user_token_life_s': 28800}");
    EXPECT_TEXT(
        sh(fmt("for i in 1 2 3 4 5 6; do curl -s --noproxy '*' -o /dev/null -w '%%{http_code}\\n' "
               "-H 'Authorization: Bearer %s' -d '{\"repo\": \"" REPO
               "\"}' %s/v1/sessions & done | uniq",
               key, stack.url)),
        "201");
    cr_expect_eq(count_requests("/login/oauth/access_token"), before + 1);
}

/* Else its owner could sign in again, as a new user without them. */
static void expect_limits_hold_the_account(Browser *browser, const char *user) {
    const char *account = "/v1/me/identities/github";
    const char *path = fmt("/v1/users/%s", user);
    const char *budget = fmt("%s/budget", path);
    EXPECT_STATUS(api_as(stack.token, "PATCH", path, "{'role': 'viewer'}"), 200);
    EXPECT_HAS(EXPECT_STATUS(browser_call(browser, "DELETE", account, NULL), 403).body.data,
               "a viewer");
    EXPECT_STATUS(api_as(stack.token, "PATCH", path, "{'role': 'member'}"), 200);
    EXPECT_STATUS(api_as(stack.token, "PUT", budget, "{'period': 'day', 'steps': 9}"), 200);
    EXPECT_HAS(EXPECT_STATUS(browser_call(browser, "DELETE", account, NULL), 403).body.data,
               "a budget");
    EXPECT_STATUS(api_as(stack.token, "PUT", budget, "{'period': 'day'}"), 200);
}

SYSTEM_TEST(github_people, a_member_uses_what_their_own_account_reaches) {
    Strings env =
        start(STRINGS("OUTBOARD_ALLOWED_ORGS=Acme", "OUTBOARD_ALLOWED_DOMAINS=example.com",
                      "OUTBOARD_ALLOWED_USERS=github:Listed", "OUTBOARD_REPO_CHECK_S=0"));
    visitor_is("invited", "{'id': 1, 'orgs': {'Acme': 'pending'}, 'emails': [{'email': "
                          "'a@example.com', 'verified': false}]}");
    EXPECT_STATUS(browser_visit(&(Browser){0}, SIGN_IN), 403);
    visitor_is("listed", "{'id': 2}");
    EXPECT_STATUS(browser_visit(&(Browser){0}, SIGN_IN), 200);
    visitor_is("mailed", "{'id': 3, 'emails': [{'email': 'a@example.com', 'verified': true}]}");
    EXPECT_STATUS(browser_visit(&(Browser){0}, SIGN_IN), 200);

    github_set("{'user_token_life_s': 30}");
    visitor_is("coder", "{'id': 4, 'orgs': {'Acme': 'active'}, 'repos': {'" REPO "': 'pull'}}");
    Browser browser = {0};
    EXPECT_TEXT(json_text_at(browser_visit(&browser, SIGN_IN).json, "name"), "coder");
    const char *key =
        json_text_at(browser_call(&browser, "POST", "/v1/keys", "{'name': 'k'}").json, "token");
    expect_renewed_once(key);
    cr_expect(!strstr(sh(fmt("pg_dump '%s'", stack.postgres_url)), "6768755f"), "a token, as hex");
    EXPECT_HAS(EXPECT_STATUS(api_as(key, "POST", "/v1/sessions", ON_REPO("pr")), 403).body.data,
               "may not push");
    EXPECT_STATUS(api_as(key, "POST", "/v1/sessions", "{'repo': 'acme/private'}"), 403);
    EXPECT_STATUS(api_as(key, "POST", "/v1/sessions", fmt("{'repo': '%s/clone'}", scratch())), 403);
    visitor_is("coder", "{'id': 4, 'repos': {'acme/more': 'pull', '" REPO "': 'pull'}}");
    EXPECT_TEXT(dump(json_at(api_as(key, "GET", "/v1/repos", NULL).json, "repos")),
                "[{\"repo\":\"" REPO "\",\"source\":\"recent\"},"
                "{\"repo\":\"acme/more\",\"source\":\"forge\"}]");
    visitor_is("coder", "{'id': 4, 'repos': {'" REPO "': 'push'}}");
    const char *exec =
        fmt("/v1/sessions/%s/wake", post_as(key, "/v1/sessions", ON_REPO("pr"), "id"));
    github_fail_once("{'on': 'GET /api/v3/repos', 'status': 502}");
    EXPECT_STATUS(api_as(key, "POST", exec, ""), 503);
    visitor_is("coder", "{'id': 4}");
    EXPECT_STATUS(api_as(key, "POST", exec, ""), 403);

    /* Somebody who came in another way connects an account, which need not be on the list. */
    Person linked = person_new("linked", "member");
    Browser second = {0};
    browser_call(&second, "POST", outboard_as(stack.token, fmt("login --user %s", linked.id)), "");
    EXPECT_HAS(api_as(linked.key, "POST", "/v1/sessions", ON_REPO("none")).body.data, "connect it");
    const char *connect = "/v1/me/identities/github";
    EXPECT_STATUS(
        browser_visit(&second,
                      json_text_at(browser_call(&second, "POST", connect, "").json, "url")),
        409);
    visitor_is("private", "{'id': 5, 'repos': {'" REPO "': 'pull'}}");
    EXPECT_TEXT(
        json_text_at(
            browser_visit(&second,
                          json_text_at(browser_call(&second, "POST", connect, "").json, "url"))
                .json,
            "id"),
        linked.id);
    EXPECT_STATUS(api_as(linked.key, "POST", "/v1/sessions", ON_REPO("none")), 201);
    EXPECT_STATUS(browser_visit(&(Browser){0}, SIGN_IN), 403);
    stack_down();
    strings_add(&test_arena, &env,
                fmt("ENCRYPTION_KEY=%064d,%s", 1, sh("cat data/secrets/encryption-key")));
    stack_up(env, STRINGS("--listen", stack.url + strlen("http://")));
    EXPECT_HAS(outboard_as(stack.token, "secrets rotate"), "Sealed 4 again");
    EXPECT_STATUS(api_as(linked.key, "POST", "/v1/sessions", ON_REPO("none")), 201);
    expect_limits_hold_the_account(&second, linked.id);
    EXPECT_STATUS(browser_call(&second, "DELETE", connect, NULL), 200);
    EXPECT_STATUS(api_as(linked.key, "POST", "/v1/sessions", ON_REPO("none")), 403);
}

/* Leaves a turn held in its model call, with another queued behind it. Returns both. */
static Strings leave_turns(const char *key, const char *session) {
    const char *path = fmt("/v1/sessions/%s/messages", session);
    size_t asked = json_array_size(model_requests());
    model_forget();
    model_runs("echo change >file");
    model_replies("{'text': 'Done.', 'hold': true}");
    model_says("Done again.");
    Strings runs = {0};
    strings_add(&test_arena, &runs, post_as(key, path, "{'text': 'One'}", "run_id"));
    strings_add(&test_arena, &runs, post_as(key, path, "{'text': 'Two'}", "run_id"));
    WAIT_UNTIL(json_array_size(model_requests()) == asked + 2);
    return runs;
}

static void expect_cancelled(Strings runs) {
    size_t asked = json_array_size(model_requests());
    EACH (run, runs) {
        EXPECT_TEXT(json_text_at(api_get(fmt("/v1/runs/%s?wait=20", *run)), "status"), "cancelled");
    }
    cr_expect_eq(json_array_size(model_requests()), asked);
    cr_expect_eq(json_array_size(github_list("pulls")), 0);
}

SYSTEM_TEST(github_people, leaving_the_organisation_or_being_disabled_stops_everything) {
    start(model_start(STRINGS("OUTBOARD_ALLOWED_ORGS=acme", "OUTBOARD_ADMISSION_CHECK_S=1")));
    const char *staff = "{'id': 4, 'orgs': {'acme': 'active'}, 'repos': {'" REPO "': 'push'}}";
    visitor_is("coder", staff);
    Browser browser = {0};
    const char *id = json_text_at(browser_visit(&browser, SIGN_IN).json, "id");
    const char *key =
        json_text_at(browser_call(&browser, "POST", "/v1/keys", "{'name': 'k'}").json, "token");
    const char *session =
        post_as(key, "/v1/sessions", "{'repo': '" REPO "', 'publish': 'pr'}", "id");
    const char *shared = post_as(key, fmt("/v1/sessions/%s/shares", session), "{}", "url");
    const char *automation = post_as(key, "/v1/automations",
                                     "{'name': 'a', 'webhook': true, 'task': "
                                     "'run-sandbox-command', 'payload': {'command': 'true'}}",
                                     "webhook_url");

    /* Neither an outage nor one refusal is taken for having left. */
    github_fail_once("{'on': '/user/memberships', 'status': 503}");
    github_fail_once("{'on': '/user/memberships', 'status': 404}");
    Strings runs = leave_turns(key, session);
    WAIT_UNTIL(json_array_size(github_list("faults")) == 0);
    size_t checks = count_requests("/user/memberships");
    WAIT_UNTIL(count_requests("/user/memberships") > checks);
    EventStream *stream = stream_open_at(fmt("/v1/sessions/%s/events", session), key);
    cr_expect_eq(audited("identity.lapsed"), 0);

    visitor_is("coder", "{'id': 4, 'repos': {'" REPO "': 'push'}}");
    expect_cancelled(runs);
    EXPECT_STATUS(api_as(key, "GET", "/v1/me", NULL), 401);
    stream_await_end(stream);
    EXPECT_STATUS(browser_visit(&browser, "/v1/me"), 401);
    EXPECT_STATUS(request("GET", shared, NOTHING, NULL), 404);
    EXPECT_TEXT(json_text_at(request("POST", automation, NOTHING, "{}").json, "status"), "failed");
    EXPECT_HAS(sql("SELECT error FROM firings"), "no longer a member");

    visitor_is("coder", staff);
    EXPECT_STATUS(browser_visit(&browser, SIGN_IN), 200);
    runs = leave_turns(key, session);
    outboard_as(stack.token, fmt("users disable %s", id));
    expect_cancelled(runs);
}

static void expect_all_doors(const char *key, const char *session, const char *snapshot,
                             int status) {
    const char *path = fmt("/v1/sessions/%s", session);
    EXPECT_STATUS(api_as(key, "POST", "/v1/sessions", ON_REPO("none")), status ? status : 201);
    EXPECT_STATUS(api_as(key, "POST", "/v1/sessions", fmt("{'snapshot': '%s'}", snapshot)),
                  status ? status : 201);
    EXPECT_STATUS(api_as(key, "POST", fmt("%s/fork", path), "{}"), status ? status : 201);
    EXPECT_STATUS(api_as(key, "POST", fmt("%s/exec", path), "{'command': 'true'}"),
                  status ? status : 202);
    EXPECT_STATUS(api_as(key, "GET", fmt("%s/files/content?path=test.sh", path), NULL),
                  status ? status : 200);
}

SYSTEM_TEST(github_people, a_grant_opens_every_way_to_a_repository_and_its_loss_closes_them) {
    stack_up(github_start(AS_APP, model_start(NOTHING)), NOTHING);
    Person member = person_new("member", "member");
    const char *session = session_on_repo("none");
    model_says("Done.");
    run_result(message_send(session, "Look"));
    const char *snapshot =
        json_text_at(run_result(session_do(session, "snapshots", "")), "snapshot.id");
    post_as(stack.token, fmt("/v1/sessions/%s/members", session), fmt("{'user': '%s'}", member.id),
            "user");
    outboard_as(stack.token,
                fmt("grants add 'acme/*' --user %s", person_new("other", "member").id));
    outboard_as(stack.token, "grants add 'acm/*'");
    expect_all_doors(member.key, session, snapshot, 403);

    const char *grant =
        outboard_as(stack.token, fmt("grants add 'Acme/*' --access read --user %s", member.id));
    expect_all_doors(member.key, session, snapshot, 0);
    EXPECT_STATUS(
        api_as(member.key, "POST", fmt("/v1/sessions/%s/fork", session), "{'publish': 'push'}"),
        403);
    EXPECT_STATUS(api_as(member.key, "POST", "/v1/prebuilds", "{'repo': '" REPO "'}"), 403);
    const char *narrow = outboard_as(member.key, "keys create --repos acme/other,acme/more");
    EXPECT_STATUS(api_as(narrow, "POST", "/v1/sessions", ON_REPO("none")), 403);
    EXPECT_STATUS(api_as(narrow, "GET", fmt("/v1/sessions/%s/events", session), NULL), 404);
    EXPECT_HAS(api_as(narrow, "GET", "/v1/sessions", NULL).body.data, "\"sessions\":[]");
    EXPECT_HAS(api_as(narrow, "GET", "/v1/snapshots", NULL).body.data, "\"snapshots\":[]");
    EXPECT_STATUS(api_as(narrow, "POST", "/v1/keys", "{'name': 'wider'}"), 403);
    expect_all_doors(outboard_as(member.key, "keys create --repos " REPO), session, snapshot, 0);

    Background *terminal =
        visitor_start("heartbeat", fmt("%s/v1/sessions/%s/terminal", stack.url, session),
                      STRINGS(fmt("Authorization: Bearer %s", member.key)));
    EXPECT_TEXT(background_first_line(terminal), "open");
    outboard_as(stack.token, fmt("grants delete %.*s", (int)strcspn(grant, " "), grant));
    visitor_finish(terminal);
    expect_all_doors(member.key, session, snapshot, 403);
    EXPECT_STATUS(api_as(member.key, "POST", fmt("/v1/sessions/%s/hibernate", session), ""), 202);
    cr_expect_eq(audited("grant.created"), 3);
    cr_expect_eq(audited("grant.deleted"), 1);
}

/* What a browser does with the form. Returns the last page. */
static const char *press_the_button(const char *url) {
    return sh(fmt(
        "page=$(curl -sf --noproxy '*' '%s' | sed 's/&#34;/\\x01/g; s/&#38;/\\&/g')\n"
        "value() { grep -o \"$1=\\\"[^\\\"]*\" <<<\"$page\" | cut -d'\"' -f2 | tr '\\1' '\"'; }\n"
        "curl -sSL --noproxy '*' --data-urlencode \"manifest=$(value value)\" \"$(value action)\"",
        url));
}

static const char *check_with_saved(const char *service, Strings env, const char *public_url) {
    return sh(fmt("set -a; . ./github-app.env; %s; %s; OUTBOARD_PUBLIC_URL=%s %s --check",
                  env.items[0], env.items[1], public_url, program(service)));
}

SYSTEM_TEST(github_people, setup_makes_an_app_with_the_least_permissions_and_doctor_knows) {
    Strings github = github_start(AS_APP, NOTHING);
    stack.variables = STRINGS("OUTBOARD_MODEL=scripted/demo");
    const char *public_url = "https://outboard.test"; /* which nothing here connects to */
    Strings env =
        STRINGS(github.items[0], github.items[1], fmt("OUTBOARD_PUBLIC_URL=%s", public_url));
    const char *output = fmt("%s/github-app.env", scratch());
    Strings argv = STRINGS(program("outboard"), "github", "setup", "--org", "acme", "--name",
                           "A & B", "--output", output);
    Background *setup = background_start(argv, env);
    WAIT_UNTIL(strstr(slurp(setup->log), "state=") || !background_running(setup));
    const char *url = sh(fmt("grep -o 'http://.*state=.*' '%s'", setup->log));
    EXPECT_STATUS(request("GET", fmt("%sx", url), NOTHING, NULL), 404);
    EXPECT_HAS(press_the_button(url), "/apps/stand-in-app/installations/new");
    cr_assert_eq(background_stop(setup, 0), 0, "%s", slurp(setup->log));
    cr_expect(!strstr(slurp(setup->log), "MII") && !strstr(slurp(setup->log), "secret"));
    EXPECT_TEXT(sh("stat -c %a github-app.env"), "600");
    cr_expect_eq(background_stop(background_start(argv, env), 0), 1);

    json_t *manifest = json_array_get(github_list("manifests"), 0);
    EXPECT_TEXT(json_text_at(manifest, "name"), "A & B");
    EXPECT_TEXT(json_text_at(manifest, "posted_to"), "/organizations/acme/settings/apps/new");
    EXPECT_TEXT(
        dump(json_at(manifest, "default_permissions")),
        requote("{'members':'read','contents':'write','pull_requests':'write','issues':'write',"
                "'metadata':'read','emails':'read','checks':'read','statuses':'read','actions':'"
                "read'}"));
    EXPECT_HAS(dump(json_at(manifest, "default_events")), "pull_request_review_comment");
    EXPECT_HAS(dump(manifest), "[\"https://outboard.test/v1/auth/github/callback\"]");
    github_set("{'protected': 'trunk'}");
    const char *well = check_with_saved("outboard-github", env, public_url);
    cr_expect(strstr(well, "are protected (1 checked)") && !strstr(well, "\"ok\":false"), "%s",
              well);

    github_set("{'protected': '', 'granted': {'contents': 'write', 'members': 'write', "
               "'workflows': 'write'}}");
    const char *ill = check_with_saved("outboard-github", env, "https://moved.test");
    EACH (part, STRINGS("does without: members: write, workflows: write", "without pull_requests",
                        "lacks issues: write, checks: read",
                        fmt("unprotected default branches (1 checked): %s", REPO),
                        "not to https://moved.test/v1/webhooks/github")) {
        EXPECT_HAS(ill, *part);
    }
    EXPECT_HAS(check_with_saved("outboard-gateway", env, "http://127.0.0.1:1"),
               "add http://127.0.0.1:1/v1/auth/github/callback to the App's callback URLs");
    Ran doctor = outboard_try("doctor", github);
    EXPECT_HAS(doctor.out, "warn   github     the App has permissions");
    cr_expect_eq(doctor.status, 0, "%s", doctor.out);
}
