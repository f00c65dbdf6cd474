/* Signing in by a link, with OIDC and with Vercel; and what a cookie is good for. */
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/visitor.h"

#include <string.h>

/* Nothing connects to it: the tests' browser goes to the stack instead. */
#define PUBLIC_URL "https://outboard.test"
#define CLIENT_SECRET "stand-in: oidc+secret%"
#define OIDC "/v1/auth/oidc/sign-in"
#define VERCEL "/v1/auth/vercel/sign-in"

static const char *issuer;
static const char *vercel_issuer;

/* Returns the terminal that its own origin may open. */
static Background *expect_guarded_from_other_sites(Browser *browser) {
    const char *terminal = fmt(
        "/v1/sessions/%s/terminal",
        json_text_at(EXPECT_STATUS(browser_call(browser, "POST", "/v1/sessions", "{}"), 201).json,
                     "id"));
    Strings upgrade =
        STRINGS("Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13",
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==", NULL);
    EACH (foreign, STRINGS("X-No-Origin: 1", "Origin: null", "Origin: http://elsewhere.test",
                           fmt("Origin: %s0", stack.url), "Sec-Fetch-Site: same-site")) {
        EXPECT_STATUS(browser_send(browser, "POST", "/v1/sessions", STRINGS(*foreign), "{}"), 403);
        upgrade.items[upgrade.count - 1] = *foreign;
        EXPECT_STATUS(browser_send(browser, "GET", terminal, upgrade, NULL), 403);
    }
    EXPECT_TEXT(sql("SELECT count(*) FROM sessions"), "1");
    Background *visitor =
        visitor_start("heartbeat", fmt("%s%s", stack.url, terminal),
                      STRINGS(browser_cookies(browser), fmt("Origin: %s", stack.url)));
    EXPECT_TEXT(background_first_line(visitor), "open");
    return visitor;
}

SYSTEM_TEST(sign_in, the_first_admin_comes_in_by_a_link_that_works_once) {
    stack_up(NOTHING, NOTHING);
    const char *link = sh(fmt("%s login --data-dir data", program("outboard")));
    Browser browser = {0};
    EXPECT_HAS(browser_visit(&browser, link).body.data, "<form method=post>");
    EXPECT_STATUS(
        browser_send(&browser, "POST", link, STRINGS("Origin: http://elsewhere.test"), ""), 403);
    Response entered = EXPECT_STATUS(browser_call(&browser, "POST", link, ""), 303);
    EXPECT_HAS(entered.headers, "; Path=/; Max-Age=604800; HttpOnly; SameSite=Lax\r");
    EXPECT_STATUS(browser_call(&(Browser){0}, "POST", link, ""), 401);
    EXPECT_TEXT(json_text_at(browser_visit(&browser, "/v1/me").json, "acts_as"), "admin");
    Background *terminal = expect_guarded_from_other_sites(&browser);

    const char *cookie = browser_cookies(&browser);
    const char *token = fmt("%.68s", strstr(cookie, "obc_"));
    EXPECT_STATUS(api_as(token, "GET", "/v1/me", NULL), 401);
    const char *me = fmt("%s/v1/me", stack.url);
    EXPECT_STATUS(
        request("GET", me, STRINGS(fmt("Cookie: outboard_session=%s", stack.token)), NULL), 401);
    EXPECT_STATUS(request("GET", me, STRINGS(cookie), NULL), 200);
    EXPECT_STATUS(browser_call(&browser, "POST", "/v1/auth/sign-out", ""), 200);
    EXPECT_TEXT(browser_cookies(&browser), "Cookie:");
    visitor_finish(terminal);
    EXPECT_STATUS(request("GET", me, STRINGS(cookie), NULL), 401);

    link = outboard_as(stack.token, fmt("login --user %s", person_new("late", "viewer").id));
    sql("UPDATE sign_in_links SET expires_at = now()");
    EXPECT_STATUS(browser_call(&browser, "POST", link, ""), 401);
    cr_expect_eq(audited("user.signed_in"), 1);
    cr_expect_eq(audited("user.signed_out"), 1);
}

static void next_is(const char *claims, const char *tamper) {
    EACH (url, STRINGS(issuer, vercel_issuer)) {
        fake_control(*url, "next", requote(fmt("{'claims': %s, 'tamper': '%s'}", claims, tamper)));
    }
}

static Response sign_in(const char *path, const char *claims, const char *tamper) {
    next_is(claims, tamper);
    return browser_visit(&(Browser){PUBLIC_URL}, path);
}

static void expect_bound_to_its_browser(const char *claims) {
    next_is(claims, "");
    Browser browser = {PUBLIC_URL};
    Browser victim = {PUBLIC_URL};
    const char *callback = browser_visit_until(&browser, OIDC "?return_to=/v1/keys", "/callback?");
    EXPECT_STATUS(browser_visit(&victim, callback), 400);
    /* With the victim's own state, the code still fails, on PKCE. */
    const char *state = strstr(browser_visit_until(&victim, OIDC, "state="), "state=");
    const char *stolen = browser_visit_until(&(Browser){PUBLIC_URL}, OIDC, "/callback?");
    Response injected = browser_visit(
        &victim, fmt("%.*s%.70s", (int)(strstr(stolen, "state=") - stolen), stolen, state));
    EXPECT_HAS(EXPECT_STATUS(injected, 400).body.data, "invalid_grant");

    Response entered = EXPECT_STATUS(browser_send(&browser, "GET", callback, NOTHING, NULL), 303);
    EXPECT_HAS(entered.headers, "Location: " PUBLIC_URL "/v1/keys\r");
    EXPECT_HAS(entered.headers, "Set-Cookie: __Host-outboard_session=obc_");
    EXPECT_HAS(entered.headers, "; HttpOnly; SameSite=Lax; Secure\r");
    EXPECT_STATUS(browser_visit(&browser, callback), 400);
    EACH (elsewhere,
          STRINGS("//elsewhere.test", "/%5Celsewhere.test", "@elsewhere.test", "/%0d%0aA:b")) {
        EXPECT_STATUS(browser_visit(&browser, fmt(OIDC "?return_to=%s", *elsewhere)), 422);
    }
}

static Strings provider_start(const char *public_url) {
    issuer = fake_start("oidc", STRINGS(public_url));
    vercel_issuer = fake_start("oidc", STRINGS(public_url));
    Strings env = {0};
    strings_extend(&test_arena, &env,
                   STRINGS(fmt("OUTBOARD_PUBLIC_URL=%s", public_url),
                           fmt("OIDC_ISSUER=%s/", issuer), "OIDC_CLIENT_ID=oidc",
                           fmt("OIDC_CLIENT_SECRET=%s", CLIENT_SECRET),
                           fmt("VERCEL_ISSUER=%s", vercel_issuer), "VERCEL_CLIENT_ID=vercel",
                           fmt("VERCEL_CLIENT_SECRET=%s", CLIENT_SECRET)));
    return env;
}

SYSTEM_TEST(sign_in, oidc_and_vercel_admit_only_those_on_the_list) {
    stack.variables = provider_start(PUBLIC_URL);
    stack_up(STRINGS("OUTBOARD_ALLOWED_DOMAINS=@Example.com", "OUTBOARD_ALLOWED_ORGS=oidc:staff",
                     "OUTBOARD_ALLOWED_USERS=vercel:deployer"),
             NOTHING);
    const char *verified =
        "{'sub': '1', 'name': 'One', 'email': 'one@example.com', 'email_verified': true}";
    json_t *me = EXPECT_STATUS(sign_in(OIDC, verified, ""), 200).json;
    EXPECT_TEXT(fmt("%s %s %s", json_text_at(me, "name"), json_text_at(me, "email"),
                    json_text_at(me, "role")),
                "One one@example.com member");
    const char *id = json_text_at(me, "id");
    EXPECT_TEXT(json_text_at(sign_in(OIDC, verified, "").json, "id"), id);
    Browser mover = {PUBLIC_URL};
    next_is("{'sub': '2', 'groups': ['staff']}", "");
    EXPECT_STATUS(browser_visit(&mover, OIDC), 200);
    EXPECT_STATUS(sign_in(OIDC, "{'sub': '2', 'groups': ['alumni']}", ""), 403);
    EXPECT_STATUS(browser_visit(&mover, "/v1/me"), 401);
    EXPECT_STATUS(sign_in(VERCEL, "{'sub': '3', 'preferred_username': 'deployer'}", ""), 200);
    EACH (unwelcome,
          STRINGS("{'sub': '4', 'email': 'four@example.com', 'email_verified': false}",
                  "{'sub': '5', 'email': 'five@not-example.com', 'email_verified': true}",
                  "{'sub': '6', 'preferred_username': 'deployer', 'groups': ['guests']}")) {
        EXPECT_HAS(EXPECT_STATUS(sign_in(OIDC, *unwelcome, ""), 403).body.data, "allow-list");
    }
    EXPECT_HAS(sign_in(OIDC, verified, "id_token").body.data,
               "none of the issuer's keys signed it");
    EXPECT_HAS(sign_in(VERCEL, verified, "id_token").body.data, "none of the");
    EXPECT_HAS(sign_in(OIDC, verified, "user_info").body.data, "of somebody else");
    EXPECT_HAS(sign_in(OIDC, verified, "decline").body.data, "access_denied");
    expect_bound_to_its_browser(verified);

    /* The same address under another subject is another user, who is disabled with the first. */
    const char *twin = "{'sub': '7', 'email': 'One@example.com', 'email_verified': true}";
    const char *twin_id = json_text_at(EXPECT_STATUS(sign_in(OIDC, twin, ""), 200).json, "id");
    cr_expect(!text_equal(twin_id, id));
    EXPECT_STATUS(api("GET", "/v1/users?match=one@example.com", NULL), 409);
    outboard_as(stack.token, "users disable oidc:1");
    EXPECT_HAS(EXPECT_STATUS(sign_in(OIDC, verified, ""), 403).body.data, "disabled");
    EXPECT_HAS(EXPECT_STATUS(sign_in(OIDC, twin, ""), 403).body.data, "disabled");
    const char *second = "{'sub': '8', 'email': 'ONE@example.com', 'email_verified': true}";
    EXPECT_HAS(EXPECT_STATUS(sign_in(VERCEL, second, ""), 403).body.data, "disabled");
    outboard_as(stack.token, "users enable oidc:7");
    EXPECT_STATUS(sign_in(OIDC, twin, ""), 200);
    EXPECT_HAS(outboard_as(stack.token, "users role oidc:7 viewer"), "oidc:7");
    cr_expect_eq(audited("user.created"), 4);
    cr_expect_eq(audited("sign_in.refused"), 4);
}

static void connect_vercel(Browser *browser, const char *claims) {
    next_is(claims, "");
    Response begun = browser_call(browser, "POST", "/v1/me/identities/vercel", "");
    /* This forgets the provider's own session, which is of the other account. */
    json_object_del(browser->cookies, vercel_issuer);
    EXPECT_STATUS(browser_visit(browser, json_text_at(begun.json, "url")), 200);
}

static void expect_last_sign_in_kept(void) {
    Browser browser = {PUBLIC_URL};
    next_is("{'sub': 'mover'}", "");
    const char *id = json_text_at(browser_visit(&browser, OIDC).json, "id");
    EXPECT_STATUS(browser_call(&browser, "DELETE", "/v1/me/identities/oidc", NULL), 409);
    connect_vercel(&browser, "{'sub': 'v1', 'preferred_username': 'unlisted'}");
    EXPECT_STATUS(browser_call(&browser, "DELETE", "/v1/me/identities/oidc", NULL), 409);
    EXPECT_STATUS(browser_call(&browser, "DELETE", "/v1/me/identities/vercel", NULL), 200);
    connect_vercel(&browser, "{'sub': 'v2', 'preferred_username': 'listed'}");
    EXPECT_STATUS(browser_call(&browser, "DELETE", "/v1/me/identities/oidc", NULL), 200);
    EXPECT_STATUS(browser_call(&browser, "DELETE", "/v1/me/identities/vercel", NULL), 409);

    /* The account that was disconnected is no way round being disabled. */
    outboard_as(stack.token, fmt("users disable %s", id));
    EXPECT_HAS(EXPECT_STATUS(sign_in(OIDC, "{'sub': 'mover'}", ""), 403).body.data, "disabled");
}

SYSTEM_TEST(sign_in, access_lapses_unless_it_is_renewed_and_the_last_way_in_is_kept) {
    stack.variables = provider_start(PUBLIC_URL);
    stack_up(STRINGS("OUTBOARD_ALLOWED_USERS=oidc:1 oidc:mover vercel:listed"), NOTHING);
    expect_last_sign_in_kept();
    Person added = person_new("added", "member");
    Browser browser = {PUBLIC_URL};
    next_is("{'sub': '1'}", "");
    EXPECT_STATUS(browser_visit(&browser, OIDC), 200);
    const char *key =
        json_text_at(browser_call(&browser, "POST", "/v1/keys", "{'name': 'k'}").json, "token");
    sql("UPDATE identities SET admitted_until = admitted_until - interval '14 days'");
    EXPECT_HAS(EXPECT_STATUS(api_as(key, "GET", "/v1/me", NULL), 401).body.data, "sign in again");
    EXPECT_HAS(outboard_as(stack.token, "users list"), "lapsed");
    EXPECT_STATUS(api_as(added.key, "GET", "/v1/me", NULL), 200);
    EXPECT_STATUS(sign_in(OIDC, "{'sub': '1'}", ""), 200);
    EXPECT_STATUS(api_as(key, "GET", "/v1/me", NULL), 200);

    /* A shorter list takes effect without the provider's being asked. An admin's link overrides it.
     */
    stack_down();
    stack_up(STRINGS("OUTBOARD_ALLOWED_USERS=oidc:2", "OUTBOARD_ADMISSION_CHECK_S=1"), NOTHING);
    WAIT_UNTIL(api_as(key, "GET", "/v1/me", NULL).status == 401);
    const char *link = outboard_as(stack.token, "login --user oidc:1");
    EXPECT_STATUS(browser_call(&browser, "POST", link, ""), 303);
    EXPECT_STATUS(api_as(key, "GET", "/v1/me", NULL), 200);
}

static const char *status_on_page(const char *name) {
    json_t *checks = json_at(api_get("/v1/doctor"), "checks");
    for (size_t i = 0; i < json_array_size(checks); i++) {
        if (text_equal(json_text_at(json_array_get(checks, i), "name"), name)) {
            return json_text_at(json_array_get(checks, i), "status");
        }
    }
    return "";
}

/* A second gateway has the fault, and the page is its own. */
static void expect_page_shows(Strings env, const char *name, const char *status) {
    const char *own_url = stack.url;
    const char *listen = fmt("127.0.0.1:%d", free_port());
    Strings all = STRINGS(fmt("OUTBOARD_LISTEN=%s", listen), "OUTBOARD_ALLOWED_USERS=oidc:1");
    strings_extend(&test_arena, &all, env);
    Background *gateway = service_start("gateway", all);
    stack.url = fmt("http://%s", listen);
    EXPECT_TEXT(status_on_page(name), status);
    stack.url = own_url;
    service_stop(gateway);
}

static const char *findings(Strings env) {
    Background *check =
        background_start(STRINGS(program("outboard-gateway"), "--check"), stack_env(env));
    cr_expect_eq(background_stop(check, 0), 0);
    return slurp(check->log);
}

SYSTEM_TEST(sign_in, is_closed_by_default_and_checked_by_doctor) {
    const char *listen = fmt("127.0.0.1:%d", free_port());
    stack.variables = provider_start(fmt("http://%s", listen));
    EXPECT_HAS(findings(NOTHING), "where no gateway with these settings answers");
    stack_up(NOTHING, STRINGS("--listen", listen));
    next_is("{'sub': '1', 'email': 'one@example.com', 'email_verified': true}", "");
    EXPECT_STATUS(browser_visit(&(Browser){0}, OIDC), 403);
    Response page = browser_send(&(Browser){0}, "GET", "/v1/auth/github/sign-in",
                                 STRINGS("Accept: text/html"), NULL);
    EXPECT_HAS(EXPECT_STATUS(page, 404).body.data, "<p>github is not set up");

    EXPECT_HAS(findings(NOTHING), "nobody may sign in");
    const char *well = findings(STRINGS("OUTBOARD_ALLOWED_USERS=oidc:1"));
    cr_expect(strstr(well, "takes our client") && !strstr(well, "\"ok\":false"), "%s", well);
    EXPECT_HAS(findings(STRINGS("OUTBOARD_PUBLIC_URL=http://127.0.0.1:1")),
               "with the callback URL http://127.0.0.1:1/v1/auth/oidc/callback; register");
    EXPECT_HAS(findings(STRINGS("OIDC_CLIENT_SECRET=wrong")), "check the client's secret");
    EXPECT_HAS(findings(STRINGS("GITHUB_CLIENT_ID=alone")), "also needs GITHUB_CLIENT_SECRET");

    EXPECT_TEXT(status_on_page("public-url"), "ok");
    expect_page_shows(STRINGS("OIDC_NAME=Right"), "sign-in", "ok");
    EACH (fault, STRINGS("OIDC_CLIENT_SECRET=wrong", "VERCEL_CLIENT_SECRET=wrong",
                         fmt("OIDC_ISSUER=%s/elsewhere", issuer))) {
        expect_page_shows(STRINGS(*fault), "sign-in", "failed");
    }
    expect_page_shows(STRINGS(fmt("OUTBOARD_PUBLIC_URL=%s", issuer)), "public-url", "failed");
    expect_page_shows(STRINGS("GITHUB_WEBHOOK_SECRET=unused"), "webhooks", "untried");
    sh("printf %064d 1 >data/secrets/encryption-key");
    expect_page_shows(NOTHING, "secrets", "failed");
}
