#include "services/gateway/http/call.h"

#include "services/gateway/auth/revoker.h"
#include "services/gateway/store/logs.h"

#include <inttypes.h>

#define PAGE_DEFAULT 50
#define PAGE_MAX 200
#define IDEMPOTENCY_KEY_MAX_BYTES 255

static bool client_left(const void *request) {
    return http_client_left(request);
}

Call call_begin(Gateway *gateway, HttpRequest *request, Context *ctx) {
    *ctx = context_of(gateway, &request->arena, (Caller){0});
    ctx->client_left = client_left;
    ctx->client = request;
    return (Call){request,    ctx,          gateway,  ctx->db,
                  ctx->arena, &ctx->caller, ctx->err, .body = {ctx}};
}

int call_failure_status(const Call *call) {
    static const int STATUSES[] = {
        [CAUSE_ARGUMENT] = 422, [CAUSE_SIZE] = 413, [CAUSE_STATE] = 409,
        [CAUSE_SETUP] = 501,    [CAUSE_PEER] = 502, [CAUSE_DELAY] = 503,
    };
    return call->status ? call->status : STATUSES[call->ctx->cause];
}

const char *call_header(const Call *call, const char *name) {
    return http_header(&call->http->message.headers, name);
}

bool call_parse_body(Call *call) {
    Slice text = buf_slice(&call->http->message.body);
    call->body.json = slice_trim(text).len ? json_parse(text, call->err) : json_object();
    if (!call->body.json) {
        call->status = 400;
        return error_wrap(call->err, "the body is not valid JSON");
    }
    if (!json_is_object(call->body.json)) {
        return fail_status(call, 400, ERR_INVALID, "the body must be a JSON object");
    }
    return true;
}

bool call_check_size(Call *call, uint64_t size, int64_t max_bytes) {
    if (size > (uint64_t)max_bytes) {
        return fail_status(call, 413, ERR_TOO_LARGE, "the body is over %" PRId64 " bytes",
                           max_bytes);
    }
    return true;
}

bool call_read_piece(Call *call, int64_t max_bytes, uint64_t *size) {
    if (!http_read_piece(call->http, call->err)) {
        call->status = error_is(call->err, ERR_TIMEOUT) ? 408 : 400;
        return false;
    }
    *size += call->http->message.body.len;
    return call_check_size(call, *size, max_bytes);
}

bool blame_query(Call *call, const char *name) {
    call->status = 400;
    return blame(call->ctx, name);
}

bool query_text(Call *call, const char *name, size_t max_bytes, const char **out) {
    Slice text = http_query(call->http, name);
    if (text.len > max_bytes || !utf8_valid(text) || slice_contains(text, S("\0")) ||
        slice_contains(text, S("\n"))) {
        return refuse_query(call, name, "must be one line of UTF-8, of at most %zu bytes",
                            max_bytes);
    }
    *out = arena_text(call->arena, text);
    return true;
}

static bool parse_int(Call *call, const char *name, Slice text, Range range, int64_t *out) {
    int64_t number = 0;
    if (!slice_to_int(text, &number) || number < range.min || number > range.max) {
        return refuse_query(call, name, "must be a whole number from %" PRId64 " to %" PRId64,
                            range.min, range.max);
    }
    *out = number;
    return true;
}

bool query_int(Call *call, const char *name, Range range, int64_t *out) {
    Slice text = http_query(call->http, name);
    return !text.data || parse_int(call, name, text, range, out);
}

bool header_int(Call *call, const char *name, Range range, int64_t *out) {
    Slice text = slice_of(call_header(call, name));
    return !text.len || parse_int(call, name, text, range, out);
}

bool query_flag(Call *call, const char *name, bool *out) {
    Slice value = http_query(call->http, name);
    if (value.data && !slice_is(value, "true") && !slice_is(value, "false")) {
        return refuse_query(call, name, "must be true or false");
    }
    *out = value.data ? slice_is(value, "true") : *out;
    return true;
}

bool query_page(Call *call, int64_t first_cursor) {
    call->page = (ListPage){first_cursor, PAGE_DEFAULT};
    return query_int(call, "cursor", (Range){1, INT64_MAX}, &call->page.cursor) &&
           query_int(call, "limit", (Range){1, PAGE_MAX}, &call->page.limit);
}

bool call_creation(Call *call, const char *prefix) {
    const HttpMessage *message = &call->http->message;
    const char *key = http_header(&message->headers, "Idempotency-Key");
    if (slice_of(key).len > IDEMPOTENCY_KEY_MAX_BYTES) {
        fail(call->err, ERR_TOO_LARGE, "is over %d bytes", IDEMPOTENCY_KEY_MAX_BYTES);
        return blame_query(call, "Idempotency-Key");
    }
    /* The id itself is the record that the key was used, so there is no table of keys to keep. */
    Digest entropy = *key ? sha256(slice_of(arena_printf(call->arena, "%s %s %s", prefix,
                                                         call->caller->user, key)))
                          : random_digest();
    OWNED(char) body =
        call->body.json ? json_dumps(call->body.json, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    const char *request = arena_printf(call->arena, "%s %s", message->path, body ? body : "");
    call->made = (Creation){id_make(call->arena, prefix, entropy), call->caller->user,
                            sha256(slice_of(request))};
    return true;
}

const char *call_secret(Call *call, const char *prefix) {
    Digest secret = random_digest();
    const char *key = call_header(call, "Idempotency-Key");
    if (*key) {
        const char *request = arena_printf(call->arena, "secret %s %.*s %s",
                                           digest_hex(&call->made.fingerprint, call->arena),
                                           SLICE_ARG(call->caller->token), key);
        secret = hmac_sha256(&call->gateway->site.key, slice_of(request));
    }
    return arena_printf(call->arena, "%s_%s", prefix, digest_hex(&secret, call->arena));
}

bool call_audit(Call *call, const char *type, json_t *data) {
    return audit_note(call->db, type, call->caller->user, data);
}

bool respond_json(Call *call, int status, json_t *body) {
    if (body) {
        http_respond_json(call->http, status, body);
    }
    return body != NULL;
}

bool respond_list(Call *call, const char *name, json_t *items) {
    if (!items) {
        return false;
    }
    int64_t next = call->page.next_cursor;
    json_t *cursor = next ? json_text(SLICE_INT(next)) : json_null();
    return respond_json(call, 200, json_pack("{so so}", name, items, "next_cursor", cursor));
}

bool respond_accepted(Call *call, const char *session) {
    const char *run = call->made.id;
    http_set_header(call->http, "Location", arena_printf(call->arena, "/v1/runs/%s", run));
    return respond_json(call, 202, json_pack("{ss ss*}", "run_id", run, "session_id", session));
}

bool respond_deleted(Call *call, const char *field, const char *id) {
    return respond_json(call, 200, json_pack("{ss sb}", field, id, "deleted", true));
}

bool respond_withdrawn(Call *call, const char *id) {
    revoker_alert(call->gateway->revoker);
    return respond_deleted(call, "id", id);
}

bool respond_redirect(Call *call, const char *location) {
    http_set_header(call->http, "Location", location);
    http_set_header(call->http, "Referrer-Policy", "no-referrer");
    http_respond(call->http, 303, "text/plain", S(""));
    return true;
}
