/* What GitHub tells us. It proves itself by a signature over the body, and has no key. */
#include "common/crypto/encoding.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/templates.h"

#define PAYLOAD_MAX_BYTES (8 * MIB)

static bool is_signed(const HttpMessage *message, const char *secret) {
    Slice signature = slice_of(http_header(&message->headers, "X-Hub-Signature-256"));
    SCOPED(Buf) given = {.limit = DIGEST_BYTES};
    return slice_take_prefix(&signature, S("sha256=")) && hex_decode(&given, signature) &&
           hmac_sha256_verify(slice_of(secret), buf_slice(&message->body), buf_slice(&given));
}

/* A hook may be set to send its JSON as a form's field. */
static json_t *parse_payload(Slice body, Error *err) {
    if (!slice_take_prefix(&body, S("payload="))) {
        return json_parse(body, err);
    }
    SCOPED(Buf) decoded = {0};
    while (body.len) {
        percent_decode(&decoded, slice_split(&body, '+'));
        buf_add_byte(&decoded, ' ');
    }
    return json_parse(buf_slice(&decoded), err);
}

static bool take_push(Call *call, int *refreshed) {
    Slice branch = json_slice_at(call->body, "ref");
    return !slice_take_prefix(&branch, S("refs/heads/")) ||
           !slice_equal(branch, json_slice_at(call->body, "repository.default_branch")) ||
           prebuilds_hasten(call->gateway->database,
                            json_text_at(call->body, "repository.full_name"), refreshed,
                            &call->err);
}

bool post_github_webhook(Call *call) {
    const HttpMessage *message = &call->http->message;
    const char *secret = call->gateway->settings->github_webhook_secret;
    if (*secret && !http_read_body(call->http, PAYLOAD_MAX_BYTES)) {
        return true;
    }
    if (!*secret || !is_signed(message, secret)) {
        call->status = 401;
        return fail(&call->err, "unauthorized", "%s GITHUB_WEBHOOK_SECRET",
                    *secret ? "X-Hub-Signature-256 was not made with" : "this Outboard has no");
    }
    if (!(call->body = parse_payload(buf_slice(&message->body), &call->err))) {
        call->status = 400;
        return error_wrap(&call->err, "the body is not valid JSON");
    }
    int refreshed = 0;
    if (text_equal(http_header(&message->headers, "X-GitHub-Event"), "push") &&
        !take_push(call, &refreshed)) {
        return false;
    }
    http_respond_json(call->http, 200, json_pack("{si}", "prebuilds_refreshed", refreshed));
    return true;
}
