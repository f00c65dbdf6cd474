#include "services/driver/providers/vercel/api.h"

#include "common/crypto/encoding.h"

#define RETRIES_MAX 2
#define FIRST_PAUSE_MS 400L
#define DOUBLINGS_MAX 4
#define RETRY_AFTER_MAX_MS (20 * SECOND_MS)
#define MESSAGE_MAX_BYTES 400

const char *api_session_path(Arena *arena, const char *session, const char *rest) {
    return arena_printf(arena, "/v2/sandboxes/sessions/%s%s", url_escape(session, arena), rest);
}

static const char *code_of(int status, Slice their_code) {
    switch (status) {
    case 404:
        return ERR_NOT_FOUND;
    case 410:
        return ERR_CLOSED;
    case 422:
        return slice_is(their_code, "sandbox_stopping") ||
                       slice_is(their_code, "sandbox_snapshotting")
                   ? ERR_CLOSED
                   : ERR_VERCEL;
    case 429:
        return ERR_RATE_LIMITED;
    default:
        return status >= 500 ? ERR_PROVIDER_UNAVAILABLE : ERR_VERCEL;
    }
}

static void explain(const VercelApi *api, const HttpReply *reply, Error *err) {
    OWNED(json_t) body = json_parse_repairing(buf_slice(&reply->body), IGNORE_ERROR);
    Slice message = json_slice_at(body, "error.message");
    if (!message.len || slice_contains(message, slice_of(api->settings->vercel_token))) {
        message = slice_of(http_reason(reply->status));
    }
    int status = reply->status;
    error_set(err, code_of(status, json_slice_at(body, "error.code")),
              status == 429 || status >= 500, "Vercel answered %d: %.*s%s", status,
              SLICE_ARG(slice_head(message, MESSAGE_MAX_BYTES)),
              status == 401 || status == 403 ? "; check VERCEL_TOKEN and VERCEL_TEAM_ID" : "");
    err->retry_after_ms = http_retry_after_ms(reply);
}

json_t *api_try(const VercelApi *api, HttpCall call, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(HttpReply) reply = {0};
    const Settings *settings = api->settings;
    call.url = arena_printf(&arena, "%s%s%cteamId=%s", settings->vercel_api_url, call.url,
                            strchr(call.url, '?') ? '&' : '?',
                            url_escape(settings->vercel_team_id, &arena));
    call.headers = call.headers.count ? call.headers : STRINGS("Content-Type: application/json");
    call.headers.capacity = 0; /* Adding to them then makes a copy. */
    strings_add(&arena, &call.headers,
                arena_printf(&arena, "Authorization: Bearer %s", settings->vercel_token));
    call.timeout_ms = call.timeout_ms ? call.timeout_ms : API_CALL_MS;
    if (!http_call(api->http, &call, &reply, err)) {
        if (error_is(err, ERR_TIMEOUT) || error_is(err, ERR_UNAVAILABLE)) {
            error_reword(err, ERR_PROVIDER_UNAVAILABLE, "cannot reach Vercel: %s", err->message);
        }
        return NULL;
    }
    if (!http_reply_ok(&reply)) {
        explain(api, &reply, err);
        return NULL;
    }
    json_t *body =
        reply.body.len ? json_parse_repairing(buf_slice(&reply.body), err) : json_object();
    if (!body) {
        fail(err, ERR_VERCEL, "Vercel's answer is not JSON; check VERCEL_API_URL");
    }
    return body;
}

bool api_persists(int *tries, Deadline deadline, Error *err) {
    int64_t pause_ms =
        max_int(err->retry_after_ms, FIRST_PAUSE_MS << min_int((*tries)++, DOUBLINGS_MAX));
    return err->transient && pause_ms <= deadline_left_ms(deadline) && fiber_sleep(pause_ms, err);
}

bool api_retries(int *tries, Error *err) {
    return *tries < RETRIES_MAX && err->retry_after_ms <= RETRY_AFTER_MAX_MS &&
           api_persists(tries, NO_DEADLINE, err);
}

json_t *api_send(const VercelApi *api, HttpCall call, Error *err) {
    json_t *reply = NULL;
    for (int tries = 0; !(reply = api_try(api, call, err)) && api_retries(&tries, err);) {
    }
    return reply;
}

json_t *api_call(const VercelApi *api, const char *method, const char *path, json_t *body,
                 Error *err) {
    SCOPED(Arena) arena = {0};
    HttpCall call = {text_equal(method, "GET") ? NULL : method, path};
    if (body) {
        call.body = json_dump_in(&arena, body);
        json_decref(body);
    }
    return api_send(api, call, err);
}
