#include "services/gateway/http/call.h"

#include "common/base/utf8.h"
#include "services/gateway/store/audit.h"

#include <inttypes.h>

#define PAGE_DEFAULT 50
#define PAGE_MAX 200
#define IDEMPOTENCY_KEY_MAX_BYTES 255

static bool refuse(Call *call, int status, const char *field) {
    call->status = status;
    call->field = field;
    return error_wrap(&call->err, "%s", field);
}

bool call_refuse(Call *call, const char *field) {
    return refuse(call, 422, field);
}

bool call_refuse_query(Call *call, const char *name) {
    return refuse(call, 400, name);
}

bool call_text(Call *call, const char *field, bool required, size_t max_bytes, Slice *out) {
    const json_t *value = json_object_get(call->body, field);
    Slice text = json_slice_at(value, "");
    if (value && !json_is_null(value) && !json_is_string(value)) {
        fail(&call->err, ERR_INVALID, "must be a string");
    } else if (required && slice_trim(text).len == 0) {
        fail(&call->err, ERR_INVALID, "is required, and must not be blank");
    } else if (text.len > max_bytes) {
        fail(&call->err, ERR_TOO_LARGE, "is over %zu bytes", max_bytes);
    } else {
        *out = text;
        return true;
    }
    return call_refuse(call, field);
}

bool call_string(Call *call, const char *field, bool required, size_t max_bytes, const char **out) {
    Slice text;
    if (!call_text(call, field, required, max_bytes, &text)) {
        return false;
    }
    if (slice_contains(text, S("\0"))) {
        fail(&call->err, ERR_INVALID, "must not hold a NUL character");
        return call_refuse(call, field);
    }
    *out = text.data;
    return true;
}

bool call_query_text(Call *call, const char *name, size_t max_bytes, const char **out) {
    Slice text = http_query(call->http, name);
    if (text.len > max_bytes || !utf8_valid(text) || slice_contains(text, S("\0")) ||
        slice_contains(text, S("\n"))) {
        fail(&call->err, ERR_INVALID, "must be one line of UTF-8, of at most %zu bytes", max_bytes);
        return call_refuse_query(call, name);
    }
    *out = arena_text(call->arena, text);
    return true;
}

bool call_provider(Call *call, const char **out) {
    if (!call_string(call, "provider", false, ID_MAX_BYTES, out)) {
        return false;
    }
    if (**out && !settings_allow("SANDBOX_PROVIDER", *out, &call->err)) {
        return call_refuse(call, "provider");
    }
    return true;
}

static bool take_int(Call *call, bool whole, int64_t number, Range range, int64_t *out) {
    if (!whole || number < range.min || number > range.max) {
        return fail(&call->err, ERR_INVALID, "must be a whole number from %" PRId64 " to %" PRId64,
                    range.min, range.max);
    }
    *out = number;
    return true;
}

bool call_flag(Call *call, const char *field, bool *out) {
    const json_t *value = json_object_get(call->body, field);
    *out = json_is_boolean(value) ? json_is_true(value) : *out;
    return !value || json_is_null(value) || json_is_boolean(value) ||
           fail(&call->err, ERR_INVALID, "must be true or false") || call_refuse(call, field);
}

bool call_int(Call *call, const char *field, Range range, int64_t *out) {
    const json_t *value = json_object_get(call->body, field);
    return !value || json_is_null(value) ||
           take_int(call, json_is_integer(value), json_integer_value(value), range, out) ||
           call_refuse(call, field);
}

bool call_parse_int(Call *call, const char *name, Slice value, Range range, int64_t *out) {
    int64_t number = 0;
    bool whole = slice_to_int(value, &number);
    return !value.data || take_int(call, whole, number, range, out) || refuse(call, 400, name);
}

bool call_query_int(Call *call, const char *name, Range range, int64_t *out) {
    return call_parse_int(call, name, http_query(call->http, name), range, out);
}

bool call_query_flag(Call *call, const char *name, bool *out) {
    Slice value = http_query(call->http, name);
    if (value.data && !slice_is(value, "true") && !slice_is(value, "false")) {
        fail(&call->err, ERR_INVALID, "must be true or false");
        return refuse(call, 400, name);
    }
    *out = value.data ? slice_is(value, "true") : *out;
    return true;
}

bool call_page(Call *call, Page *out) {
    out->limit = PAGE_DEFAULT;
    return call_query_int(call, "cursor", (Range){1, INT64_MAX}, &out->cursor) &&
           call_query_int(call, "limit", (Range){1, PAGE_MAX}, &out->limit);
}

void call_respond_page(Call *call, const char *name, json_t *items, int64_t next_cursor) {
    json_t *cursor = next_cursor ? json_text(SLICE_INT(next_cursor)) : json_null();
    http_respond_json(call->http, 200, json_pack("{so so}", name, items, "next_cursor", cursor));
}

bool call_audit(Call *call, const char *type, json_t *data) {
    return audit_note(call->gateway->database, type, call->caller.user, data, &call->err);
}

bool call_parse_body(Call *call) {
    Slice text = buf_slice(&call->http->message.body);
    call->body = slice_trim(text).len ? json_parse(text, &call->err) : json_object();
    if (!json_is_object(call->body)) {
        call->status = 400;
        return call->body ? fail(&call->err, ERR_INVALID, "the body must be a JSON object")
                          : error_wrap(&call->err, "the body is not valid JSON");
    }
    return true;
}

bool call_creation(Call *call, const char *prefix, Creation *out) {
    const HttpMessage *message = &call->http->message;
    const char *key = http_header(&message->headers, "Idempotency-Key");
    if (slice_of(key).len > IDEMPOTENCY_KEY_MAX_BYTES) {
        fail(&call->err, ERR_TOO_LARGE, "is over %d bytes", IDEMPOTENCY_KEY_MAX_BYTES);
        return refuse(call, 400, "Idempotency-Key");
    }
    /* The id itself is the record that the key was used, so there is no table of keys to keep. */
    Digest entropy = *key ? sha256(slice_of(arena_printf(call->arena, "%s %s %s", prefix,
                                                         call->caller.user, key)))
                          : random_digest();
    OWNED(char) body = call->body ? json_dumps(call->body, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    const char *request = arena_printf(call->arena, "%s %s", message->path, body ? body : "");
    *out = (Creation){id_make(call->arena, prefix, entropy), call->caller.user,
                      sha256(slice_of(request))};
    return true;
}
