#include "services/gateway/app/fields.h"

#include "common/http/dial.h"
#include "proto/messages/tasks.h"
#include "services/gateway/store/people.h"

#include <inttypes.h>

#define USER_REFERENCE_MAX_BYTES 400

json_t *field_at(Fields fields, const char *name) {
    json_t *value = json_object_get(fields.json, name);
    return json_is_null(value) ? NULL : value;
}

/* Ignoring an unknown field would do something other than what was asked. */
bool fields_check_known(Fields fields, const char *known) {
    JSON_EACH_MEMBER (name, value, fields.json) {
        if (!json_is_null(value) && !slice_is_among(slice_of(name), known)) {
            name = arena_text(fields.ctx->arena, slice_head(slice_of(name), ID_MAX_BYTES));
            return refuse(fields.ctx, name, "is not a field here; %s%s",
                          *known ? "the fields are: " : "there are none", known);
        }
    }
    return true;
}

bool argument_check_text(Context *ctx, const char *name, bool required, size_t max_bytes,
                         Slice text) {
    if (required && slice_trim(text).len == 0) {
        return refuse(ctx, name, "is required, and must not be blank");
    }
    if (text.len > max_bytes) {
        fail(ctx->err, ERR_TOO_LARGE, "is over %zu bytes", max_bytes);
        return blame(ctx, name);
    }
    return true;
}

bool field_text(Fields fields, const char *name, bool required, size_t max_bytes, Slice *out) {
    const json_t *value = field_at(fields, name);
    if (value && !json_is_string(value)) {
        return refuse(fields.ctx, name, "must be a string");
    }
    *out = json_slice_at(value, "");
    return argument_check_text(fields.ctx, name, required, max_bytes, *out);
}

bool field_string(Fields fields, const char *name, bool required, size_t max_bytes,
                  const char **out) {
    Slice text;
    if (!field_text(fields, name, required, max_bytes, &text)) {
        return false;
    }
    if (slice_contains(text, S("\0"))) {
        return refuse(fields.ctx, name, "must not hold a NUL character");
    }
    *out = text.data;
    return true;
}

bool field_flag(Fields fields, const char *name, bool *out) {
    const json_t *value = field_at(fields, name);
    if (value && !json_is_boolean(value)) {
        return refuse(fields.ctx, name, "must be true or false");
    }
    *out = value ? json_is_true(value) : *out;
    return true;
}

bool field_int(Fields fields, const char *name, Range range, int64_t *out) {
    const json_t *value = field_at(fields, name);
    int64_t number = json_integer_value(value);
    if (value && (!json_is_integer(value) || number < range.min || number > range.max)) {
        return refuse(fields.ctx, name, "must be a whole number from %" PRId64 " to %" PRId64,
                      range.min, range.max);
    }
    *out = value ? number : *out;
    return true;
}

bool field_choice(Fields fields, const char *name, const char *choices, const char **out) {
    const json_t *value = field_at(fields, name);
    if (value && !slice_is_among(json_slice_at(value, ""), choices)) {
        return refuse(fields.ctx, name, "must be one of: %s", choices);
    }
    *out = value ? json_string_value(value) : *out;
    return true;
}

bool strings_read(Arena *arena, const json_t *list, size_t max, Strings *out) {
    bool sound = !list || (json_is_array(list) && json_array_size(list) <= max);
    for (size_t i = 0; sound && i < json_array_size(list); i++) {
        Slice text = json_slice_at(json_array_get(list, i), "");
        sound = json_is_string(json_array_get(list, i)) && !slice_contains(text, S("\0"));
        strings_add(arena, out, arena_text(arena, text));
    }
    return sound;
}

bool field_provider(Fields fields, const char **out) {
    if (!field_string(fields, "provider", false, ID_MAX_BYTES, out)) {
        return false;
    }
    if (**out && !settings_allow("SANDBOX_PROVIDER", *out, fields.ctx->err)) {
        return blame(fields.ctx, "provider");
    }
    return true;
}

bool field_callback_url(Fields fields, const char **out) {
    Context *ctx = fields.ctx;
    if (!field_string(fields, "callback_url", false, CALLBACK_URL_MAX_BYTES, out)) {
        return false;
    }
    if (**out && !url_parse(*out, ctx->arena, &(UrlParts){0}, ctx->err)) {
        return blame(ctx, "callback_url");
    }
    return true;
}

bool field_role(Fields fields, Role *out) {
    const char *name = role_name(*out);
    bool valid = field_choice(fields, "role", "admin member viewer", &name);
    *out = role_parse(name);
    return valid;
}

bool field_expiry(Fields fields, int64_t max_s, int64_t *out_ms) {
    int64_t life_s = 0;
    bool valid = field_int(fields, "expires_in_s", (Range){1, max_s}, &life_s);
    *out_ms = life_s ? clock_now_ms() + life_s * SECOND_MS : *out_ms;
    return valid;
}

bool field_user(Fields fields, bool required, NamedUser *out) {
    Context *ctx = fields.ctx;
    const char *reference = NULL;
    *out = (NamedUser){0};
    /* An empty string is refused, as it is more likely an unset variable than a wish for none. */
    if (!required && !field_at(fields, "user")) {
        return true;
    }
    if (!field_string(fields, "user", true, USER_REFERENCE_MAX_BYTES, &reference)) {
        return false;
    }
    reference = arena_text(ctx->arena, slice_trim(slice_of(reference)));
    OWNED(json_t) user = user_find(ctx->db, reference);
    if (!user && (error_is(ctx->err, ERR_NOT_FOUND) || error_is(ctx->err, ERR_CONFLICT))) {
        return blame(ctx, "user");
    }
    *out = (NamedUser){arena_text(ctx->arena, json_slice_at(user, "id")),
                       arena_text(ctx->arena, json_slice_at(user, "name")),
                       role_parse(json_text_at(user, "role")),
                       text_equal(json_text_at(user, "kind"), "person")};
    return user != NULL;
}
