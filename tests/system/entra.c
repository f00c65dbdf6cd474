/* Signing in with Microsoft Entra ID, against tests/fakes/oidc/entra.ts. */
#include "tests/system/support/fake_server.h"
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"

#define HOME "aaaabbbb-0000-cccc-1111-dddd2222eeee"
#define OTHER "bbbbcccc-1111-dddd-2222-eeee3333ffff"
#define OF_HOME "'tid': '" HOME "', "
#define OF_OTHER "'tid': '" OTHER "', "

static const char *entra;

static void start(const char *tenant, Strings env) {
    const char *listen = fmt("127.0.0.1:%d", free_port());
    entra = fake_start("entra", STRINGS(fmt("http://%s", listen)));
    strings_extend(&test_arena, &stack.variables,
                   STRINGS(fmt("OUTBOARD_PUBLIC_URL=http://%s", listen),
                           fmt("OIDC_ISSUER=%s/%s/v2.0", entra, tenant),
                           "OIDC_CLIENT_ID=00001111-aaaa-2222-bbbb-3333cccc4444",
                           "OIDC_CLIENT_SECRET=stand-in~entra.secret"));
    stack_up(env, STRINGS("--listen", listen));
}

static void account_is(const char *claims, const char *more) {
    fake_control(entra, "next", requote(fmt("{'claims': {%s}%s}", claims, more)));
}

static Response sign_in(Browser *browser, const char *claims) {
    account_is(claims, "");
    return browser_visit(browser, "/v1/auth/oidc/sign-in");
}

#define EXPECT_SIGN_IN(claims, status) EXPECT_STATUS(sign_in(&(Browser){0}, claims), status)

static const char *findings(const char *variable) {
    Background *check = background_start(STRINGS(program("outboard-gateway"), "--check"),
                                         stack_env(STRINGS(variable)));
    cr_expect_eq(background_stop(check, 0), 0);
    return slurp(check->log);
}

static void expect_checked_by_doctor(void) {
    EXPECT_HAS(findings("OUTBOARD_ALLOWED_USERS=oidc:1"), "takes our client and the callback");
    EXPECT_HAS(findings("OIDC_CLIENT_SECRET=wrong"), "check the client's secret");
    EXPECT_HAS(findings(fmt("OIDC_ISSUER=%s/none.example.com/v2.0", entra)), "check the issuer");
    EXPECT_HAS(findings("OUTBOARD_PUBLIC_URL=http://127.0.0.1:1"),
               "\"untried\":true,\"detail\":\"the callback URL");
}

static const char *key_of(const char *claims) {
    Browser browser = {0};
    EXPECT_STATUS(sign_in(&browser, claims), 200);
    return json_text_at(browser_call(&browser, "POST", "/v1/keys", "{'name': 'k'}").json, "token");
}

static bool works(const char *key) {
    return api_as(key, "GET", "/v1/me", NULL).status == 200;
}

static void expect_asked_again(void) {
    const char *stays = key_of(OF_HOME "'sub': 'stays', 'groups': ['staff']");
    const char *moves = key_of(OF_HOME "'sub': 'moves', 'groups': ['staff']");
    const char *leaves = key_of(OF_HOME "'sub': 'leaves', 'groups': ['staff']");
    sql("UPDATE identities SET admitted_until = now() + interval '1 hour' WHERE subject = 'stays'");
    account_is(OF_HOME "'sub': 'moves', 'groups': ['alumni']", "");
    account_is(OF_HOME "'sub': 'leaves', 'groups': ['staff']", ", 'disabled': true");
    WAIT_UNTIL(!works(moves) && !works(leaves));
    WAIT_UNTIL(*sql("SELECT 1 FROM identities WHERE subject = 'stays'"
                    " AND admitted_until > now() + interval '1 day'"));
    cr_expect(works(stays));
}

SYSTEM_TEST(entra, an_address_counts_if_its_domains_owner_vouches_and_leavers_lose_access) {
    start("contoso.example.com",
          STRINGS("OUTBOARD_ALLOWED_DOMAINS=example.com", "OUTBOARD_ALLOWED_ORGS=oidc:staff",
                  "OIDC_SCOPES=openid email profile offline_access",
                  "OUTBOARD_ADMISSION_CHECK_S=1"));
    Response entered =
        EXPECT_SIGN_IN(OF_HOME "'sub': '1', 'email': 'one@example.com', 'xms_edov': true", 200);
    EXPECT_TEXT(json_text_at(entered.json, "email"), "one@example.com");
    EXPECT_SIGN_IN(OF_HOME "'sub': '2', 'email': 'two@example.com', 'xms_edov': false", 403);
    EXPECT_HAS(EXPECT_SIGN_IN(OF_HOME "'sub': '3', 'email': 'three@example.com'", 403).body.data,
               "optional claims email and xms_edov");
    EXPECT_HAS(EXPECT_SIGN_IN(OF_HOME "'sub': '4', '_claim_names': {'groups': 's'}", 403).body.data,
               "left out your groups");
    EXPECT_HAS(EXPECT_SIGN_IN(OF_OTHER "'sub': '5', 'groups': ['staff']", 400).body.data,
               "another issuer");
    expect_checked_by_doctor();
    expect_asked_again();
}

SYSTEM_TEST(entra, with_many_tenants_nothing_counts_without_its_tenant) {
    start("organizations",
          STRINGS("OUTBOARD_ALLOWED_DOMAINS=example.com", "OUTBOARD_ALLOWED_USERS=oidc:boss",
                  "OUTBOARD_ALLOWED_ORGS=tenant:AAAABBBB-0000-cccc-1111-dddd2222eeee oidc:staff "
                  "oidc:" OTHER "/partners"));
    const char *member = json_text_at(EXPECT_SIGN_IN(OF_HOME "'sub': '1'", 200).json, "id");
    Response namesake = EXPECT_SIGN_IN(OF_OTHER "'sub': '1', 'groups': ['partners']", 200);
    cr_expect(!text_equal(json_text_at(namesake.json, "id"), member));
    EXPECT_SIGN_IN(OF_OTHER "'sub': '2', 'email': 'two@example.com', 'xms_edov': true", 200);
    EACH (unwelcome, STRINGS(OF_HOME "'sub': 'guest', 'idp': 'live.com'", OF_OTHER "'sub': 'boss'",
                             OF_OTHER "'sub': '3', 'groups': ['staff', 'tenant:" HOME "']",
                             OF_OTHER "'sub': '4', 'email': 'four@example.com'")) {
        EXPECT_SIGN_IN(*unwelcome, 403);
    }
    EXPECT_SIGN_IN(fmt(OF_HOME "'sub': '5', 'iss': '%s/" OTHER "/v2.0'", entra), 400);
    account_is(OF_HOME "'sub': '6'", ", 'consumer_key': true");
    EXPECT_HAS(browser_visit(&(Browser){0}, "/v1/auth/oidc/sign-in").body.data,
               "none of the issuer's keys");
}
