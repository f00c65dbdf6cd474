#include "services/gateway/routes/secrets/rules.h"

#include <ctype.h>

#define RULES_MAX 32
#define RULE_MAX_BYTES 300

/* Cleans one item of a list in place, or says what is wrong with it. */
typedef const char *ItemCleaner(char *item);

static void recase(char *text, int (*convert)(int)) {
    for (; *text; text++) {
        *text = (char)convert((unsigned char)*text);
    }
}

static const char *clean_host(char *item) {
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

static const char *clean_path(char *item) {
    Slice path = slice_of(item);
    if (slice_ends_with(path, S("/*"))) {
        item[--path.len] = '\0';
    }
    return *item == '/' && slice_is_word(path, "/-._~%@:+,=")
               ? NULL
               : "must each be the start of a path, such as /repos/acme, without a pattern";
}

static const char *clean_method(char *item) {
    recase(item, toupper);
    return *item && slice_is_word(slice_of(item), "") ? NULL : "must each be like GET";
}

static const char *clean_place(char *item) {
    recase(item, tolower);
    return text_equal(item, PLACE_HEADER) || text_equal(item, PLACE_QUERY) ||
                   text_equal(item, PLACE_BODY)
               ? NULL
               : "must each be header, query or body";
}

static bool read_list(Fields fields, const char *field, ItemCleaner *clean, bool allowed,
                      Strings *out) {
    const json_t *list = field_at(fields, field);
    const char *fault = NULL;
    if (list && (!json_is_array(list) || json_array_size(list) > RULES_MAX)) {
        fault = "must be a short list of strings";
    } else if (json_array_size(list) && !allowed) {
        fault = "is only for a brokered secret; one with delivery \"env\" can be sent anywhere";
    }
    for (size_t i = 0; i < json_array_size(list) && !fault; i++) {
        const json_t *value = json_array_get(list, i);
        Slice text = slice_trim((Slice){json_string_value(value), json_string_length(value)});
        char *item = (char *)arena_text(fields.ctx->arena, text);
        fault = text.len > RULE_MAX_BYTES ? "has an item that is too long" : clean(item);
        strings_add(fields.ctx->arena, out, item);
    }
    if (fault) {
        return refuse(fields.ctx, field, "%s", fault);
    }
    return true;
}

bool secret_rules_read(Fields fields, Secret *out) {
    bool sensitive = true;
    if (!field_string(fields, "delivery", false, ID_MAX_BYTES, &out->delivery)) {
        return false;
    }
    out->delivery = *out->delivery ? out->delivery : DELIVERY_BROKER;
    bool brokered = text_equal(out->delivery, DELIVERY_BROKER);
    if (!brokered && !text_equal(out->delivery, DELIVERY_ENV)) {
        return refuse(fields.ctx, "delivery", "must be broker or env");
    }
    if (!read_list(fields, "hosts", clean_host, brokered, &out->hosts) ||
        !read_list(fields, "paths", clean_path, brokered, &out->paths) ||
        !read_list(fields, "methods", clean_method, brokered, &out->methods) ||
        !read_list(fields, "places", clean_place, brokered, &out->places) ||
        !field_flag(fields, "allow_unscrubbed", &out->allow_unscrubbed) ||
        !field_flag(fields, "sensitive", &sensitive)) {
        return false;
    }
    if (brokered && out->hosts.count == 0) {
        return refuse(
            fields.ctx, "hosts",
            "must name where the secret may be sent; or set delivery to \"env\" to hand the real "
            "value to commands");
    }
    if (brokered && !sensitive) {
        return refuse(fields.ctx, "sensitive", "may be false only with delivery \"env\"");
    }
    if (brokered && out->places.count == 0) {
        strings_add(fields.ctx->arena, &out->places, PLACE_HEADER);
    }
    out->public = !sensitive;
    return true;
}
