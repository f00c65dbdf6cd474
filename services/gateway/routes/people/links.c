/* One-time links, which sign somebody in without a provider. */
#include "services/gateway/auth/admission.h"
#include "services/gateway/http/browser.h"
#include "services/gateway/routes/people/sign_in.h"
#include "services/gateway/store/identities.h"
#include "services/gateway/store/users.h"

#define LINK_LIFE_MS (15 * MINUTE_MS)
#define LINK_LIFE_MAX_S (7 * DAY_MS / SECOND_MS)

static const char PAGE[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8>"
    "<meta name=viewport content='width=device-width'><title>Sign in to Outboard</title>"
    "<style>:root{color-scheme:light dark}button{font:inherit;padding:.4rem 1rem}"
    "body{font:1rem/1.5 system-ui;max-width:36rem;margin:15vh auto;padding:0 1rem}</style>\n"
    "<h1>Sign in to Outboard</h1>\n<p>This link works once. Use it only if it was meant for you.\n"
    "<form method=post><button autofocus>Sign in</button></form>\n";

bool post_sign_in_link(Call *call) {
    PgPool *database = call->gateway->database;
    const char *by = call->caller.user;
    int64_t expires_ms = clock_now_ms() + LINK_LIFE_MS;
    NamedUser named;
    if (!call_user(call, false, &named) || !call_expiry(call, LINK_LIFE_MAX_S, &expires_ms)) {
        return false;
    }
    if (named.id && !named.is_person) {
        fail(&call->err, ERR_INVALID, "is a key, which cannot sign in");
        return call_refuse(call, "user");
    }
    /* Never the same again for a repeat, which would bring a used link back to life. */
    Digest secret = random_digest();
    const char *token = arena_printf(call->arena, "obl_%s", digest_hex(&secret, call->arena));
    const char *user = named.id ? named.id : FIRST_ADMIN;
    if ((!named.id && !user_restore_first_admin(database, by, &call->err)) ||
        !link_insert(database, token, user, expires_ms, by, &call->err)) {
        return false;
    }
    json_t *url = json_sprintf("%s/v1/auth/link?token=%s", call->gateway->site.url, token);
    return respond_row(
        call, 201,
        json_pack("{so ss so}", "url", url, "user", user, "expires_at", json_time(expires_ms)));
}

/* Chat programs fetch the links that they show, so only a press of the button uses it up. */
bool get_link(Call *call) {
    http_set_header(call->http, "Referrer-Policy", "same-origin");
    http_set_header(call->http, "Content-Security-Policy",
                    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'");
    http_respond(call->http, 200, "text/html; charset=utf-8", slice_of(PAGE));
    return true;
}

bool post_link(Call *call) {
    const HttpMessage *message = &call->http->message;
    const char *origin = call->gateway->site.origin;
    /* Another site could sign its visitor in as somebody of its choosing. A script sends none. */
    if (*http_header(&message->headers, "Origin") && !request_is_own(message, origin)) {
        return fail(&call->err, ERR_CROSS_ORIGIN, "open this link at %s", origin);
    }
    const char *user = NULL;
    return rate_limit_stranger(call) &&
           link_redeem(call->gateway->database, http_query(call->http, "token"), call->arena, &user,
                       &call->err) &&
           user_extend_access(call->gateway->database, user, admission_end(call->gateway->settings),
                              &call->err) &&
           sign_in_finish(call, user, "link", http_query(call->http, "return_to"));
}
