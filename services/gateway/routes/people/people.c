#include "services/gateway/routes/people/people.h"

#include "services/gateway/store/users.h"

#define REFERENCE_MAX_BYTES 400

bool call_choice(Call *call, const char *field, const char *choices, const char **out) {
    const json_t *value = json_object_get(call->body, field);
    if (!value || json_is_null(value)) {
        return true;
    }
    for (Slice rest = slice_of(choices); rest.len;) {
        if (slice_equal(slice_split(&rest, ' '), json_slice_at(value, ""))) {
            *out = json_string_value(value);
            return true;
        }
    }
    fail(&call->err, ERR_INVALID, "must be one of: %s", choices);
    return call_refuse(call, field);
}

bool call_role(Call *call, Role *out) {
    const char *name = role_name(*out);
    bool valid = call_choice(call, "role", "admin member viewer", &name);
    *out = role_parse(name);
    return valid;
}

bool call_expiry(Call *call, int64_t max_s, int64_t *out_ms) {
    int64_t life_s = 0;
    bool valid = call_int(call, "expires_in_s", (Range){1, max_s}, &life_s);
    *out_ms = life_s ? clock_now_ms() + life_s * SECOND_MS : *out_ms;
    return valid;
}

bool call_user(Call *call, bool required, NamedUser *out) {
    /* An empty string is more likely an unset variable than a wish for the default. */
    bool given = required || json_is_string(json_at(call->body, "user"));
    const char *reference = NULL;
    *out = (NamedUser){0};
    if (!call_string(call, "user", given, REFERENCE_MAX_BYTES, &reference)) {
        return false;
    }
    if (!given) {
        return true;
    }
    reference = arena_text(call->arena, slice_trim(slice_of(reference)));
    OWNED(json_t) user = user_find(call->gateway->database, reference, &call->err);
    if (!user) {
        return (error_is(&call->err, ERR_NOT_FOUND) || error_is(&call->err, ERR_CONFLICT)) &&
               call_refuse(call, "user");
    }
    *out = (NamedUser){arena_text(call->arena, json_slice_at(user, "id")),
                       arena_text(call->arena, json_slice_at(user, "name")),
                       role_parse(json_text_at(user, "role")),
                       text_equal(json_text_at(user, "kind"), "person")};
    return true;
}

const char *call_secret(Call *call, const char *prefix, const Creation *creation) {
    Digest secret = random_digest();
    const char *key = http_header(&call->http->message.headers, "Idempotency-Key");
    if (*key) {
        const char *request = arena_printf(call->arena, "secret %s %.*s %s",
                                           digest_hex(&creation->fingerprint, call->arena),
                                           SLICE_ARG(call->caller.token), key);
        secret = hmac_sha256(&call->gateway->site.key, slice_of(request));
    }
    return arena_printf(call->arena, "%s_%s", prefix, digest_hex(&secret, call->arena));
}

bool call_row_page(Call *call, RowPage *page) {
    Page asked = {page->cursor};
    bool valid = call_page(call, &asked);
    *page = (RowPage){asked.cursor, asked.limit};
    return valid;
}

bool respond_rows(Call *call, const char *name, json_t *items, const RowPage *page) {
    if (items) {
        call_respond_page(call, name, items, page->next_cursor);
    }
    return items != NULL;
}

bool respond_row(Call *call, int status, json_t *row) {
    if (row) {
        http_respond_json(call->http, status, row);
    }
    return row != NULL;
}

bool respond_withdrawn(Call *call, const char *id) {
    revoker_alert(call->gateway->revoker);
    return respond_row(call, 200, json_pack("{ss sb}", "id", id, "deleted", true));
}
