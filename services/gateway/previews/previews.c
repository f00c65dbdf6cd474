#include "services/gateway/previews/previews.h"

#include "common/base/log.h"
#include "services/gateway/app/sandbox.h"
#include "services/gateway/auth/revoker.h"
#include "services/gateway/http/call.h"
#include "services/gateway/previews/proxy.h"

#include <inttypes.h>
#include <openssl/crypto.h>

#define API_KEY_PREFIX "obk_"

const char *preview_token_sign(const Digest *key, const PreviewToken *claims, Arena *arena) {
    const char *shown = arena_printf(arena, "%" PRId64 ".%s", claims->expires_ms, claims->key_id);
    const char *whole = arena_printf(arena, "preview %s %s %" PRId64 " %s", claims->purpose,
                                     claims->preview.session, claims->preview.port, shown);
    Digest mac = hmac_sha256(key, slice_of(whole));
    return arena_printf(arena, "%s.%s", shown, digest_hex(&mac, arena));
}

bool preview_token_verify(const Digest *key, Slice token, int64_t now_ms, Arena *arena,
                          PreviewToken *claims) {
    PreviewToken claimed = *claims;
    Slice rest = token;
    if (!slice_to_int(slice_split(&rest, '.'), &claimed.expires_ms) ||
        claimed.expires_ms < now_ms) {
        return false;
    }
    claimed.key_id = arena_text(arena, slice_split(&rest, '.'));
    Slice genuine = slice_of(preview_token_sign(key, &claimed, arena));
    if (genuine.len != token.len || CRYPTO_memcmp(genuine.data, token.data, token.len) != 0) {
        return false;
    }
    *claims = claimed;
    return true;
}

typedef struct {
    Call call;
    PreviewName name;
    Forwarding forwarding;
    bool by_cookie;
} PreviewRequest;

static bool verify(PreviewRequest *preview, const char *purpose, Slice token, PreviewToken *out) {
    *out = (PreviewToken){purpose, preview->name};
    return preview_token_verify(&preview->call.gateway->site.key, token, clock_now_ms(),
                                preview->call.arena, out);
}

static bool enter(PreviewRequest *preview) {
    Call *call = &preview->call;
    const Site *site = &call->gateway->site;
    PreviewToken claims;
    if (!verify(preview, TOKEN_LINK, http_query(call->http, "token"), &claims)) {
        return fail_status(call, 401, "unauthorized",
                           "This link has expired, or is for another preview. Ask for a new one.");
    }
    claims.purpose = TOKEN_COOKIE;
    claims.expires_ms = clock_now_ms() + TOKEN_COOKIE_MS;
    /* The web app's frame is of another site. There, the cookie serves that app's frames alone. */
    bool framed = text_equal(call_header(&preview->call, "Sec-Fetch-Dest"), "iframe") &&
                  text_equal(call_header(&preview->call, "Sec-Fetch-Site"), "cross-site");
    const char *scope = framed         ? "SameSite=None; Secure; Partitioned"
                        : site->secure ? "SameSite=Lax; Secure"
                                       : "SameSite=Lax";
    http_set_header(call->http, "Set-Cookie",
                    arena_printf(call->arena, "%s=%s; Path=/; Max-Age=%ld; HttpOnly; %s",
                                 site->secure ? "__Host-" PREVIEW_COOKIE : PREVIEW_COOKIE,
                                 preview_token_sign(&site->key, &claims, call->arena),
                                 TOKEN_COOKIE_MS / SECOND_MS, scope));
    return respond_redirect(call, "/");
}

/* All previews are one site to a browser, which would send the cookie for any of their pages. */
static bool comes_from_own_session(const PreviewRequest *preview) {
    Slice origin = slice_of(call_header(&preview->call, "Origin"));
    if (!origin.len || text_equal(call_header(&preview->call, "Sec-Fetch-Site"), "same-origin")) {
        return true;
    }
    PreviewName sender;
    return (slice_take_prefix(&origin, S("http://")) ||
            slice_take_prefix(&origin, S("https://"))) &&
           preview_name_parse(preview->call.gateway->site.preview_base, origin, preview->call.arena,
                              &sender) &&
           text_equal(sender.session, preview->name.session);
}

static bool admit_by_cookie(PreviewRequest *preview) {
    Call *call = &preview->call;
    Slices tokens = headers_own_cookies(&call->http->message.headers, call->arena);
    EACH (token, tokens) {
        PreviewToken claims;
        if (verify(preview, TOKEN_COOKIE, *token, &claims) &&
            !caller_by_key(call->db, claims.key_id, call->caller)) {
            return false;
        }
        if (call->caller->user) {
            preview->by_cookie = true;
            if (!comes_from_own_session(preview)) {
                return fail_status(call, 403, "forbidden",
                                   "Only this session's own pages may ask for this.");
            }
            return true;
        }
    }
    return fail_status(
        call, 401, "unauthorized",
        "This preview is private. Open it with a link from `outboard preview SESSION PORT`, "
        "or send an API key as `Authorization: Bearer KEY`.");
}

/* A preflight has no credentials, so it cannot be passed on; the request that follows is judged. */
static bool answer_preflight(PreviewRequest *preview) {
    HttpRequest *request = preview->call.http;
    const char *method = call_header(&preview->call, "Access-Control-Request-Method");
    const char *origin = call_header(&preview->call, "Origin");
    if (!text_equal(request->message.method, "OPTIONS") || !*method || !*origin ||
        !comes_from_own_session(preview)) {
        return false;
    }
    http_set_header(request, "Access-Control-Allow-Origin", origin);
    http_set_header(request, "Access-Control-Allow-Credentials", "true");
    http_set_header(request, "Access-Control-Allow-Methods", method);
    http_set_header(request, "Access-Control-Allow-Headers",
                    call_header(&preview->call, "Access-Control-Request-Headers"));
    http_respond(request, 200, "text/plain", S(""));
    return true;
}

/* Any other Authorization is the application's own. */
static bool admit(PreviewRequest *preview) {
    Call *call = &preview->call;
    Slice key = slice_of(call_header(&preview->call, "Authorization"));
    if (slice_is_any_case(slice_split(&key, ' '), "Bearer") &&
        !caller_by_token(call->db, slice_trim(key), false, call->caller)) {
        return false;
    }
    preview->forwarding.hides_authorization =
        call->caller->user || slice_contains(key, S(API_KEY_PREFIX));
    return (call->caller->user || admit_by_cookie(preview)) &&
           access_session(call->ctx, call->id, MAY_PROMPT);
}

static bool relay(PreviewRequest *preview) {
    Call *call = &preview->call;
    /* A tab that was left open reconnects its WebSockets by itself, however long nobody looks. */
    bool wakes = !preview->by_cookie || !*call_header(&preview->call, "Upgrade");
    OWNED(Socket) server = sandbox_connect(
        call->ctx, (StreamOpening){{STREAM_PORT, preview->name.port, .session = call->id}, wakes});
    if (!server) {
        return false;
    }
    SCOPED(Revocable) revocable = {0};
    revocable_socket(&revocable, call->gateway->revoker,
                     access_claim(call->caller, call->id, MAY_PROMPT), server);
    if (!proxy_relay(call->http, server, &preview->forwarding, call->err)) {
        return fail_status(call, 502, "bad_gateway",
                           "The server on this port gave no HTTP reply: %s.", call->err->message);
    }
    return true;
}

static void respond_failure(PreviewRequest *preview) {
    Call *call = &preview->call;
    call->status = call_failure_status(call);
    if (!call->status) {
        call->status = error_is(call->err, ERR_NOT_FOUND)  ? 404
                       : error_is(call->err, ERR_ARCHIVED) ? 409
                       : error_is(call->err, ERR_FORBIDDEN) || error_is(call->err, ERR_REPO_DENIED)
                           ? 403
                           : 503;
        if (call->status == 503) {
            log_warn("a preview of %s: %s", call->id, call->err->message);
            fail(call->err, ERR_UNAVAILABLE, "Outboard cannot do this just now.");
        }
    }
    if (call->status == 401) {
        http_set_header(call->http, "WWW-Authenticate", "Bearer");
    }
    page_respond(call->http, call->status, call->err, NULL, preview->name.port);
}

bool previews_handle(Gateway *gateway, HttpRequest *request) {
    const Site *site = &gateway->site;
    Context ctx;
    PreviewRequest preview = {call_begin(gateway, request, &ctx)};
    Forwarding *forwarding = &preview.forwarding;
    forwarding->host = call_header(&preview.call, "Host");
    forwarding->by_proxy = site->proxies.count && site_trusts(site, http_client_host(request));
    forwarding->secure = site->secure;
    /* Host comes first, since a page's script can set the other. */
    if (!preview_name_parse(site->preview_base, slice_of(forwarding->host), &request->arena,
                            &preview.name)) {
        forwarding->host = call_header(&preview.call, "X-Forwarded-Host");
        if (!forwarding->by_proxy ||
            !preview_name_parse(site->preview_base, slice_of(forwarding->host), &request->arena,
                                &preview.name)) {
            return false;
        }
    }
    preview.call.id = preview.name.session;
    bool answered = text_equal(request->message.path, PREVIEW_ENTER_PATH)
                        ? enter(&preview)
                        : answer_preflight(&preview) || (admit(&preview) && relay(&preview));
    if (!answered) {
        respond_failure(&preview);
    }
    log_scope = (LogScope){0}; /* A wake has named its run, which the request's arena holds. */
    return true;
}
