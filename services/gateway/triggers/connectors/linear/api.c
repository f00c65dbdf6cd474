#include "services/gateway/triggers/connectors/linear/api.h"

#include "services/shared/oauth.h"

/* Linear revokes the app's other tokens if one is asked for with other scopes. */
#define SCOPES "read,write,app:assignable,app:mentionable"
#define ERR_TOKEN_REFUSED "token_refused"
#define PASSING_TYPES "ratelimited", "internal error", "network error", "lock timeout"

static const char *url_of(ConnectorCall call, const char *path) {
    Slice base = slice_of(call.state->settings->linear.api_url);
    slice_take_suffix(&base, S("/graphql"));
    return arena_printf(call.arena, "%.*s%s", SLICE_ARG(base), path);
}

/* Returns the header's value. Of several fibers that were `refused` one token, one renews it. */
static const char *authorization(ConnectorCall call, const char *refused) {
    ConnectorState *state = call.state;
    OWNED(Lock) lock = lock_take(&state->renewal, deadline_in(CONNECTOR_CALL_MS), call.err);
    if (lock && state->token.len && !text_equal(buf_text(&state->token), refused)) {
        return arena_text(call.arena, buf_slice(&state->token));
    }
    OAuthClient client = {state->settings->linear.client_id, state->settings->linear.client_secret};
    OWNED(json_t) tokens =
        lock ? oauth_ask_for_tokens(
                   (OAuthServer){state->http, .label = "Linear"}, url_of(call, "/oauth/token"),
                   client, STRINGS("grant_type", "client_credentials", "scope", SCOPES), call.err)
             : NULL;
    const char *bearer = tokens ? bearer_of(tokens, call.arena, call.err) : NULL;
    if (!bearer) {
        call.err->transient = true;
        return error_wrap_null(call.err, "no token for LINEAR_CLIENT_ID");
    }
    buf_set(&state->token, slice_of(bearer));
    return bearer;
}

/* The limit refills steadily, and its headers name only the end of the hour. */
static int64_t pause_asked(const HttpReply *reply) {
    int64_t wait_ms = http_retry_after_ms(reply);
    int64_t reset_ms = 0;
    if (!wait_ms &&
        slice_to_int(slice_of(http_header(&reply->headers, "X-RateLimit-Requests-Reset")),
                     &reset_ms)) {
        wait_ms = min_int(max_int(reset_ms, 0) - clock_now_ms(), MINUTE_MS);
    }
    return max_int(wait_ms, SECOND_MS);
}

/* Linear answers most errors, and its rate limit too, with HTTP 400 or 200. */
static void explain(ConnectorCall call, const HttpReply *reply, const json_t *error) {
    const char *type = json_text_at(error, "extensions.type");
    bool is_limit = reply->status == 429 || text_equal(type, "ratelimited") ||
                    text_equal(json_text_at(error, "extensions.code"), "RATELIMITED");
    bool is_token = reply->status == 401 || text_equal(type, "authentication error");
    bool passes = is_limit || is_token || !error || reply->status >= 500 ||
                  strings_have(STRINGS(PASSING_TYPES), type);
    error_set(call.err, is_token ? ERR_TOKEN_REFUSED : ERR_UNAVAILABLE, passes,
              "Linear answered HTTP %d: %.200s", reply->status, json_text_at(error, "message"));
    if (is_limit) {
        call.err->retry_after_ms = pause_asked(reply);
        call.state->pauses[0] = deadline_in(call.err->retry_after_ms);
    }
}

static json_t *send_once(ConnectorCall call, const char *bearer, Slice body) {
    HttpCall request = {"POST", url_of(call, "/graphql"),
                        STRINGS(arena_printf(call.arena, "Authorization: %s", bearer),
                                "Content-Type: application/json"),
                        body, CONNECTOR_CALL_MS};
    SCOPED(HttpReply) reply = {0};
    if (!http_call(call.state->http, &request, &reply, call.err)) {
        call.err->transient = true;
        return error_wrap_null(call.err, "no answer from Linear");
    }
    OWNED(json_t) answer = json_parse_repairing(buf_slice(&reply.body), IGNORE_ERROR);
    const json_t *error = json_array_get(json_at(answer, "errors"), 0);
    if (error || !http_reply_ok(&reply) || !json_is_object(json_at(answer, "data"))) {
        explain(call, &reply, error);
        return NULL;
    }
    return json_incref(json_at(answer, "data"));
}

json_t *linear_call(ConnectorCall call, const char *query, json_t *variables) {
    OWNED(json_t) request = json_pack("{ss so*}", "query", query, "variables", variables);
    Slice body = json_dump_in(call.arena, request);
    const char *bearer =
        connector_check_pause(call, 0, "Linear") ? authorization(call, NULL) : NULL;
    json_t *data = bearer ? send_once(call, bearer, body) : NULL;
    if (data || !bearer || !error_is(call.err, ERR_TOKEN_REFUSED)) {
        return data;
    }
    bearer = authorization(call, bearer);
    return bearer ? send_once(call, bearer, body) : NULL;
}

const char *linear_storage_url(ConnectorCall call) {
    Slice rest = slice_of(url_of(call, "/"));
    bool is_hosted = slice_take_prefix(&rest, S("https://api."));
    return arena_printf(call.arena, "%s%s", is_hosted ? "https://uploads." : "", rest.data);
}

bool linear_download(ConnectorCall call, const char *url, Slice *out) {
    const char *bearer = NULL;
    for (bool is_first = true;; is_first = false) {
        bearer = authorization(call, bearer);
        if (!bearer) {
            return false;
        }
        HttpCall request = {.url = url,
                            STRINGS(arena_printf(call.arena, "Authorization: %s", bearer)),
                            .timeout_ms = CONNECTOR_CALL_MS};
        SCOPED(HttpReply) reply = {0};
        if (!http_call(call.state->http, &request, &reply, call.err)) {
            return false;
        }
        if (http_reply_ok(&reply)) {
            *out = arena_copy(call.arena, buf_slice(&reply.body));
            return true;
        }
        if (reply.status != 401 || !is_first) {
            return fail(call.err, ERR_UNAVAILABLE, "Linear answered HTTP %d", reply.status);
        }
    }
}
