#include "services/github/forges/github/api.h"

#include "common/base/clock.h"
#include "proto/github_app.h"

#define CALL_MS (30 * SECOND_MS)

void api_reply_free(ApiReply *reply) {
    json_decref(reply->body);
    *reply = (ApiReply){0};
}

/* How long GitHub asks us to wait, or 0 if this is not a rate limit. */
static int64_t rate_limit_wait_ms(const HttpReply *reply, Slice message) {
    int64_t reset_s = 0;
    if (reply->status != 403 && reply->status != 429) {
        return 0;
    }
    if (*http_header(&reply->headers, "Retry-After")) {
        return max_int(http_retry_after_ms(reply), 1);
    }
    if (text_equal(http_header(&reply->headers, "x-ratelimit-remaining"), "0") &&
        slice_to_int(slice_of(http_header(&reply->headers, "x-ratelimit-reset")), &reset_s)) {
        return max_int(min_int(reset_s, UINT32_MAX) * SECOND_MS - clock_now_ms(), SECOND_MS);
    }
    return reply->status == 429 || slice_contains(message, S("secondary rate")) ? MINUTE_MS : 0;
}

static bool fail_reply(const HttpReply *reply, const json_t *body, Error *err) {
    int status = reply->status;
    Slice message = json_slice_at(body, "message");
    const json_t *first = json_array_get(json_at(body, "errors"), 0);
    const char *detail = json_text_at(first, json_at(first, "message") ? "message" : "field");
    int64_t wait_ms = rate_limit_wait_ms(reply, message);
    const char *code = wait_ms         ? "github_rate_limited"
                       : status == 401 ? ERR_UNAUTHORIZED
                       : status == 403 ? ERR_FORBIDDEN
                       : status == 404 ? ERR_REPO_NOT_FOUND
                                       : ERR_GITHUB;
    error_set(err, code, wait_ms || status >= 500, "GitHub answered HTTP %d: %.300s%s%.300s",
              status, message.data, *detail ? ": " : "", detail);
    err->retry_after_ms = wait_ms;
    return false;
}

bool api_send(Forges *forges, const char *bearer, const char *method, const char *path,
              json_t *body, ApiReply *reply, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) sent = body;
    const char *base = github_api_url(forges->settings, &arena);
    HttpCall call = {
        .method = method,
        .url = arena_printf(&arena, "%s%s", base, path),
        .headers = STRINGS("Accept: application/vnd.github+json", "Content-Type: application/json",
                           "X-GitHub-Api-Version: 2022-11-28",
                           arena_printf(&arena, "Authorization: Bearer %s", bearer)),
        .body = sent ? json_dump_in(&arena, sent) : S(""),
        .timeout_ms = CALL_MS,
    };
    SCOPED(HttpReply) answer = {0};
    api_reply_free(reply);
    if (!http_call(forges->http, &call, &answer, err)) {
        return error_wrap(err, "no answer from GitHub at %s", url_without_login(base, &arena));
    }
    reply->status = answer.status;
    reply->body = json_parse_repairing(buf_slice(&answer.body), IGNORE_ERROR);
    return http_reply_ok(&answer) || fail_reply(&answer, reply->body, err);
}

bool api_call(Forges *forges, const char *bearer, const char *path, json_t *body, ApiReply *reply,
              Error *err) {
    return api_send(forges, bearer, body ? "POST" : "GET", path, body, reply, err);
}
