#include "services/scheduler/models/hosts/credentials.h"

#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "services/scheduler/models/refusal.h"
#include "services/shared/service.h"

#define ISSUER_MS (20 * SECOND_MS)
#define METADATA_MS (3 * SECOND_MS)
#define PATH_MAX_BYTES 300
#define QUOTED_MAX_BYTES 300
#define LONGEST_LIFE_S (DAY_MS / SECOND_MS)

const char *login_read_file(const Login *login, const char *variable, const char *path,
                            Error *err) {
    /* A mistaken value may be the secret itself, which an error about a path would quote. */
    if (*path == '{' || slice_of(path).len > PATH_MAX_BYTES) {
        return fail_null(err, ERR_MISCONFIGURED, "%s must be a file's path, not its content",
                         variable);
    }
    const char *content = file_value(path, login->arena, err);
    return content ? content : fail_null(err, ERR_MISCONFIGURED, "%s: %s", variable, err->message);
}

/* OAuth's words, those of AWS's agents, or those of STS. The rest of a body is never shown. */
static Slice reason_for(const HttpReply *reply, Arena *arena) {
    Slice body = buf_slice(&reply->body);
    OWNED(json_t) json = json_parse_repairing(body, IGNORE_ERROR);
    EACH (place, STRINGS("error_description", "error", "Message", "message")) {
        if (json_slice_at(json, *place).len) {
            return arena_copy(arena, json_slice_at(json, *place));
        }
    }
    Slice message = xml_element(body, "Message");
    return message.len ? message : S("no reason given");
}

/* STS says these with the status 400. */
static bool sts_is_busy(const HttpReply *reply) {
    Slice code = xml_element(buf_slice(&reply->body), "Code");
    return slice_is(code, "Throttling") || slice_is(code, "IDPCommunicationError");
}

const char *login_ask(const Login *login, const char *issuer, HttpCall call, const char *secret,
                      Error *err) {
    call.timeout_ms = call.timeout_ms ? call.timeout_ms : ISSUER_MS;
    SCOPED(HttpReply) reply = {0};
    if (!http_call(login->http, &call, &reply, err)) {
        if (!error_is(err, ERR_CANCELLED)) {
            error_reword(err, "model_unreachable", "no answer from %s: %s", issuer, err->message);
        }
        return NULL;
    }
    if (http_reply_ok(&reply)) {
        return arena_text(login->arena, buf_slice(&reply.body));
    }
    int status = reply.status;
    bool passing = status == 408 || status == 429 || status >= 500 || sts_is_busy(&reply);
    Slice reason = slice_first_line(reason_for(&reply, &reply.arena));
    error_set(err, passing ? "model_unreachable" : ERR_MODEL_AUTH, passing,
              "%s gave no credentials (HTTP %d: %.*s)", issuer, status,
              SLICE_ARG(slice_head(reason, QUOTED_MAX_BYTES)));
    err->retry_after_ms = http_retry_after_ms(&reply);
    error_hide(err, secret);
    return NULL;
}

const char *login_post(const Login *login, const char *issuer, const char *url, Strings form,
                       const char *secret, Error *err) {
    HttpCall call = {"POST", url, STRINGS("Content-Type: application/x-www-form-urlencoded"),
                     slice_of(form_encode(form, login->arena))};
    return login_ask(login, issuer, call, secret, err);
}

const char *login_ask_metadata(const Login *login, HttpCall call, const char *advice, Error *err) {
    call.timeout_ms = METADATA_MS;
    call.direct = true;
    const char *body = login_ask(login, "the metadata server", call, "", err);
    if (!body && !login->worked_before && !error_is(err, ERR_CANCELLED)) {
        error_set(err, ERR_MISCONFIGURED, false, "%s (%s)", advice, err->message);
    }
    return body;
}

bool login_take_token(const Login *login, const char *response, Credentials *out, Error *err) {
    OWNED(json_t) json = json_parse(slice_of(response), IGNORE_ERROR);
    Slice token = json_slice_at(json, "access_token");
    int64_t life_s = min_int(max_int(json_int_at(json, "expires_in"), 0), LONGEST_LIFE_S);
    if (token.len == 0) {
        return fail(err, ERR_MODEL_AUTH, "the answer for %s holds no access token", out->source);
    }
    out->token = arena_text(login->arena, token);
    out->expires_ms = clock_now_ms() + life_s * SECOND_MS;
    return true;
}
