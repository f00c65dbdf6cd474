#include "services/gateway/routes/secrets/rules.h"

#include "common/base/dotenv.h"

#include <ctype.h>

#define RULES_MAX 32
#define RULE_MAX_BYTES 300

/* Tidies one item of a list in place, or says what is wrong with it. */
typedef const char *Tidy(char *item);

static void recase(char *text, int (*convert)(int)) {
    for (; *text; text++) {
        *text = (char)convert((unsigned char)*text);
    }
}

static const char *tidy_host(char *item) {
    recase(item, tolower);
    Slice port = slice_of(item);
    Slice host = slice_split(&port, ':');
    int64_t number = 443;
    bool wild = slice_take_prefix(&host, S("*."));
    if (!host.len || !slice_is_word(host, ".-_") || (port.len && !slice_to_int(port, &number)) ||
        number < 1 || number > UINT16_MAX) {
        return "must each be a name such as api.example.com, *.example.com or example.com:8443, "
               "without a scheme or a path";
    }
    if (wild && !slice_contains(host, S(".")) && !slice_is(host, "localhost")) {
        return "may not cover a whole top-level domain";
    }
    if (number == 443) {
        item[host.data + host.len - item] = '\0';
    }
    return NULL;
}

static const char *tidy_path(char *item) {
    Slice path = slice_of(item);
    if (slice_ends_with(path, S("/*"))) {
        item[--path.len] = '\0';
    }
    return *item == '/' && slice_is_word(path, "/-._~%@:+,=")
               ? NULL
               : "must each be the start of a path, such as /repos/acme, without a pattern";
}

static const char *tidy_method(char *item) {
    recase(item, toupper);
    return *item && slice_is_word(slice_of(item), "") ? NULL : "must each be like GET";
}

static const char *tidy_place(char *item) {
    recase(item, tolower);
    return text_equal(item, PLACE_HEADER) || text_equal(item, PLACE_QUERY) ||
                   text_equal(item, PLACE_BODY)
               ? NULL
               : "must each be header, query or body";
}

static bool read_list(Call *call, const char *field, Tidy *tidy, bool allowed, Strings *out) {
    const json_t *list = json_at(call->body, field);
    const char *fault = NULL;
    if (list && !json_is_null(list) &&
        (!json_is_array(list) || json_array_size(list) > RULES_MAX)) {
        fault = "must be a short list of strings";
    } else if (json_array_size(list) && !allowed) {
        fault = "is only for a brokered secret; one with delivery \"env\" can be sent anywhere";
    }
    for (size_t i = 0; i < json_array_size(list) && !fault; i++) {
        const json_t *value = json_array_get(list, i);
        Slice text = slice_trim((Slice){json_string_value(value), json_string_length(value)});
        char *item = (char *)arena_text(call->arena, text);
        fault = text.len > RULE_MAX_BYTES ? "has an item that is too long" : tidy(item);
        strings_add(call->arena, out, item);
    }
    return !fault || fail(&call->err, ERR_INVALID, "%s", fault) || call_refuse(call, field);
}

bool call_secret_rules(Call *call, Secret *out) {
    bool sensitive = true;
    if (!call_string(call, "delivery", false, ID_MAX_BYTES, &out->delivery)) {
        return false;
    }
    out->delivery = *out->delivery ? out->delivery : DELIVERY_BROKER;
    bool brokered = text_equal(out->delivery, DELIVERY_BROKER);
    if (!brokered && !text_equal(out->delivery, DELIVERY_ENV)) {
        fail(&call->err, ERR_INVALID, "must be broker or env");
        return call_refuse(call, "delivery");
    }
    if (!read_list(call, "hosts", tidy_host, brokered, &out->hosts) ||
        !read_list(call, "paths", tidy_path, brokered, &out->paths) ||
        !read_list(call, "methods", tidy_method, brokered, &out->methods) ||
        !read_list(call, "places", tidy_place, brokered, &out->places) ||
        !call_flag(call, "allow_unscrubbed", &out->allow_unscrubbed) ||
        !call_flag(call, "sensitive", &sensitive)) {
        return false;
    }
    if (brokered && out->hosts.count == 0) {
        fail(&call->err, ERR_INVALID,
             "must name where the secret may be sent; or set delivery to \"env\" to hand the real "
             "value to commands");
        return call_refuse(call, "hosts");
    }
    if (brokered && !sensitive) {
        fail(&call->err, ERR_INVALID, "may be false only with delivery \"env\"");
        return call_refuse(call, "sensitive");
    }
    if (brokered && out->places.count == 0) {
        strings_add(call->arena, &out->places, PLACE_HEADER);
    }
    out->public = !sensitive;
    return true;
}

bool secret_check_name(const char *name, Error *err) {
    bool reserved = slice_starts_with(slice_of(name), S("OUTBOARD_"));
    EACH (taken, STRINGS("PATH", "HOME", "PWD", "IFS", "BASH_ENV")) {
        reserved |= text_equal(name, *taken);
    }
    if (!variable_name_valid(slice_of(name))) {
        return fail(err, ERR_INVALID,
                    "must be letters, digits and underscores, and no digit first");
    }
    return !reserved || fail(err, ERR_INVALID, "is a variable that the sandbox sets itself");
}

bool secret_check_value(const Secret *secret, Error *err) {
    Slice value = secret->value;
    if (value.len > SECRET_MAX_BYTES) {
        return fail(err, ERR_INVALID, "is over %ld bytes", SECRET_MAX_BYTES);
    }
    if (!text_equal(secret->delivery, DELIVERY_BROKER)) {
        return true;
    }
    for (size_t i = 0; i < value.len; i++) {
        if (iscntrl((unsigned char)value.data[i])) {
            return fail(err, ERR_INVALID,
                        "must be one line to be brokered; else use delivery \"env\"");
        }
    }
    return value.len >= SCRUB_MIN_BYTES ||
           fail(err, ERR_INVALID,
                "must be at least %d bytes to be brokered, or replies could not be scrubbed",
                SCRUB_MIN_BYTES);
}
