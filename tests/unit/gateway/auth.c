#include "common/crypto/encoding.h"
#include "common/crypto/jwt.h"
#include "services/gateway/auth/allow_list.h"
#include "services/gateway/auth/oidc.h"
#include "services/gateway/auth/providers.h"
#include "services/gateway/http/authentication.h"
#include "services/gateway/http/browser.h"
#include "services/shared/repo.h"
#include "tests/unit/support/check.h"

static AllowList list;

static bool load(const char *users, const char *domains, const char *orgs) {
    list = (AllowList){0};
    Settings settings = {.allowed_users = users, .allowed_domains = domains, .allowed_orgs = orgs};
    return allow_list_load(&list, &settings, scratch, problem);
}

static bool admits(const char *provider, const char *name, const char *email, const char *org) {
    return allow_list_admits(
        &list, &(Identity){provider, "", "Subject", name, "", STRINGS(email), STRINGS(org)});
}

TEST(auth, the_allow_list_is_read_as_people_write_it_and_matches_whole_names) {
    CHECK(load("", "", "") && allow_list_is_empty(&list) && !admits("github", "", "", ""));
    CHECK(load("A@b.test;\r\n GitHub:@Coder, \"vercel:ship\" oidc:Subject2,", "*@c.test @D.test",
               "github:acme 'oidc:On Call'"));
    CHECK(admits("oidc", "", "a@B.test", "") && admits("github", "coder", "", ""));
    CHECK(admits("vercel", "ship", "", "") && admits("vercel", "", "x@d.TEST", ""));
    CHECK(admits("github", "", "", "ACME") && admits("oidc", "", "", "On Call"));
    CHECK(!admits("vercel", "coder", "", "acme") && !admits("oidc", "Subject2", "", "acme"));
    EACH (email, STRINGS("x@sub.c.test", "x@c.test.evil", "x@c.test@evil.test",
                         "x@evil.test@c.test", "c.test", "github:coder", "xa@b.test")) {
        CHECK(!admits("oidc", "", *email, ""));
    }
    CHECK_FAILS(load("coder", "", ""), ERR_INVALID, "\"coder\" is not an e-mail address, github:");
    CHECK_FAILS(load("", "https://c.test", ""), ERR_INVALID, "OUTBOARD_ALLOWED_DOMAINS");
    CHECK_FAILS(load("", "*", ""), ERR_INVALID, "OUTBOARD_ALLOWED_DOMAINS");
    CHECK_FAILS(load("", "", "acme/team"), ERR_INVALID, "OUTBOARD_ALLOWED_ORGS");
}

static bool id_token_passes(const char *change) {
    json_t *claims = json_of(
        quoted("{'iss': 'i', 'aud': 'c', 'nonce': 'n', 'sub': 's', 'iat': 1000, 'exp': 1100}"));
    json_object_update(claims, json_of(quoted(change)));
    return id_token_check(claims, (ExpectedClaims){"i", "c", "n", 1050 * SECOND_MS}, problem);
}

TEST(auth, an_id_token_must_be_for_this_client_this_attempt_and_now) {
    EACH (fine,
          STRINGS("{}", "{'aud': ['c']}", "{'aud': ['d', 'c'], 'azp': 'c'}", "{'exp': 1000.5}")) {
        CHECK(id_token_passes(*fine));
    }
    const char *const FAULTS[][2] = {
        {"{'iss': 'i/'}", "another issuer"},
        {"{'aud': 'd'}", "another client"},
        {"{'aud': ['c', 'd']}", "another client"},
        {"{'azp': 'd'}", "another client"},
        {"{'nonce': null}", "another attempt"},
        {"{'nonce': 'n\\u0000'}", "another attempt"},
        {"{'exp': 900}", "expired"},
        {"{'exp': null}", "expired"},
        {"{'nbf': 2000}", "not valid yet"},
        {"{'sub': ''}", "names nobody"},
    };
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        CHECK_FAILS(id_token_passes(FAULTS[i][0]), ERR_SIGN_IN_FAILED, FAULTS[i][1]);
    }
}

static json_t *verify(const char *header, const char *signature) {
    SCOPED(Buf) token = {0};
    base64url_encode(&token, quoted(header));
    buf_printf(&token, ".e30.%s", signature);
    json_t *keys = json_of(quoted(
        "{'keys': [1, {}, {'n': 'AQAB', 'e': 'AQAB'}, {'crv': 'P-256', 'x': 'AA', 'y': 'AA'}]}"));
    return jwt_verify(buf_slice(&token), keys, problem);
}

TEST(auth, a_token_cannot_choose_to_go_unsigned) {
    CHECK_FAILS(verify("{'alg': 'none'}", ""), ERR_INVALID, "is not accepted");
    CHECK_FAILS(verify("{'alg': 'HS256'}", "AAAA"), ERR_INVALID, "is not accepted");
    CHECK_FAILS(verify("{'alg': 'RS256'}", ""), ERR_INVALID, "none of the issuer's keys");
    CHECK_FAILS(verify("{'alg': 'ES256'}", repeated("A", 86)), ERR_INVALID, "none of the");
    CHECK_FAILS(verify("{'alg': 'RS256'}", "AAAA.AAAA"), ERR_INVALID, "is not a signed");
    CHECK_FAILS(verify("[]", "AAAA"), ERR_INVALID, "is not a signed");
}

TEST(auth, the_limiter_allows_a_minutes_worth_at_once_and_then_a_steady_rate) {
    OWNED(RateLimiter) limiter = limiter_new();
    for (int i = 0; i < 60; i++) {
        CHECK_INT(limiter_take(limiter, S("a"), 60, 5000), 0);
    }
    CHECK_INT(limiter_take(limiter, S("a"), 60, 5000), 1000);
    CHECK_INT(limiter_take(limiter, S("a"), 60, 5400), 600);
    CHECK_INT(limiter_take(limiter, S("a"), 60, 6000), 0);
    CHECK_INT(limiter_take(limiter, S("a"), 0, 6000), 0);
    CHECK(
        slice_equal(site_network("2001:db8::1", scratch), site_network("2001:db8::2:3", scratch)));
    CHECK(!slice_equal(site_network("192.0.2.1", scratch), site_network("192.0.2.2", scratch)));
}

static bool is_own(const char *method, const char *site, const char *destination) {
    HttpMessage message = {.method = method};
    http_header_add(scratch, &message.headers, S("Sec-Fetch-Site"), slice_of(site));
    http_header_add(scratch, &message.headers, S("Sec-Fetch-Dest"), slice_of(destination));
    return request_is_own(&message, "https://a.test");
}

TEST(auth, another_site_may_link_to_a_page_but_not_embed_it) {
    CHECK(is_own("GET", "cross-site", "document") && is_own("GET", "none", "document"));
    CHECK(is_own("GET", "", "") && is_own("POST", "same-origin", "empty"));
    CHECK(!is_own("GET", "same-site", "script") && !is_own("GET", "same-site", "iframe"));
    CHECK(!is_own("POST", "cross-site", "document") && !is_own("DELETE", "", ""));
}

TEST(auth, a_pattern_matches_whole_names) {
    CHECK(repo_pattern_matches("Acme/App", "acme/app") && repo_pattern_matches("acme/*", "ACME/x"));
    CHECK(repo_pattern_matches("*", "/srv/a") && repo_pattern_matches("/srv/*", "/srv/a/b"));
    CHECK(!repo_pattern_matches("acme/app", "acme/app2") &&
          !repo_pattern_matches("acme/*", "acme2/x"));
    CHECK(!repo_pattern_matches("/srv/A", "/srv/a") && !repo_pattern_matches("/srv/a*", "/srv/ab"));
    CHECK(!repo_pattern_matches("*", "") && !repo_pattern_matches("acme/app2", "acme/app"));
    Settings settings = {.github_server_url = "https://github.com", .local_repos = ""};
    CHECK_TEXT(repo_pattern_resolve(S(" https://github.com/a/b.git "), &settings, scratch, problem),
               "a/b");
    EACH (bad, STRINGS("", "a", "*/*", "a/b*", "a/b/*", "/*", "/etc/*", "a/b\nc/d")) {
        CHECK(!repo_pattern_resolve(slice_of(*bad), &settings, scratch, problem));
    }
}
