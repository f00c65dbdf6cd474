#include "common/base/json.h"

#include "common/base/clock.h"

#include <ctype.h>

enum {
    ESCAPE_BYTES = 6 /* This is the length of \uXXXX. */
};

/* jansson recurses for each level, and fibers have small stacks. */
static bool nests_too_deep(Slice text) {
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.len && depth <= JSON_MAX_DEPTH; i++) {
        char byte = text.data[i];
        if (quoted && byte == '\\') {
            i++;
        } else if (byte == '"') {
            quoted = !quoted;
        } else if (!quoted) {
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        }
    }
    return depth > JSON_MAX_DEPTH;
}

json_t *json_parse(Slice text, Error *err) {
    slice_take_prefix(&text, S(UTF8_BOM));
    if (nests_too_deep(text)) {
        return fail_null(err, ERR_INVALID, "nested more than %d levels deep", JSON_MAX_DEPTH);
    }
    json_error_t detail;
    json_t *value =
        json_loadb(text.len ? text.data : "", text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &detail);
    if (!value) {
        fail(err, ERR_INVALID, "%s at byte %d", detail.text, detail.position);
    }
    return value;
}

typedef enum {
    NO_SURROGATE,
    HIGH_SURROGATE,
    LOW_SURROGATE,
} Surrogate;

static Surrogate surrogate_escape(Slice text) {
    if (text.len < ESCAPE_BYTES || !slice_starts_with(text, S("\\u")) ||
        tolower((unsigned char)text.data[2]) != 'd') {
        return NO_SURROGATE;
    }
    int digit = tolower((unsigned char)text.data[3]);
    if (digit >= 'c' && digit <= 'f') {
        return LOW_SURROGATE;
    }
    return digit >= '8' && digit <= 'b' ? HIGH_SURROGATE : NO_SURROGATE;
}

static void repair_escapes(Buf *out, Slice text) {
    for (size_t at; (at = slice_find(text, S("\\"))) != NOT_FOUND;) {
        utf8_repair(out, slice_head(text, at));
        text = slice_skip(text, at);
        Surrogate first = surrogate_escape(text);
        bool paired = first == HIGH_SURROGATE &&
                      surrogate_escape(slice_skip(text, ESCAPE_BYTES)) == LOW_SURROGATE;
        size_t len = paired ? 2 * ESCAPE_BYTES : first ? ESCAPE_BYTES : 2;
        buf_add(out, first && !paired ? S("\\ufffd") : slice_head(text, len));
        text = slice_skip(text, len);
    }
    utf8_repair(out, text);
}

json_t *json_parse_repairing(Slice text, Error *err) {
    json_t *value = json_parse(text, err);
    if (value) {
        return value;
    }
    SCOPED(Buf) repaired = {0};
    repair_escapes(&repaired, text);
    return json_parse(buf_slice(&repaired), err);
}

// NOLINTNEXTLINE(misc-no-recursion): parsing allows only JSON_MAX_DEPTH levels.
size_t json_depth(const json_t *value) {
    size_t deepest = 0;
    JSON_EACH (inner, value) {
        deepest = max_size(deepest, json_depth(inner));
    }
    JSON_EACH_MEMBER (key, inner, (json_t *)value) {
        deepest = max_size(deepest, json_depth(inner));
    }
    return deepest + (json_is_array(value) || json_is_object(value));
}

json_t *json_text(Slice bytes) {
    SCOPED(Buf) repaired = {0};
    utf8_repair(&repaired, bytes);
    return json_stringn_nocheck(buf_text(&repaired), repaired.len);
}

json_t *json_text_or_null(const char *text) {
    return text_empty(text) ? json_null() : json_text(slice_of(text));
}

json_t *json_time(int64_t ms) {
    Timestamp time = clock_format(ms);
    return ms ? json_string(time.text) : json_null();
}

json_t *strings_json(Strings texts) {
    json_t *list = json_array();
    EACH (text, texts) {
        json_array_append_new(list, json_text(slice_of(*text)));
    }
    return list;
}

json_t *json_from_members(const JsonMember *members, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        REQUIRE(json_object_set_new(object, members[i].name, members[i].value) == 0);
    }
    return object;
}

json_t *json_at(const json_t *value, const char *path) {
    Slice rest = slice_of(path);
    while (value && rest.len) {
        Slice key = slice_split(&rest, '.');
        value = json_object_getn(value, key.data, key.len);
    }
    return (json_t *)value;
}

Slice json_slice_at(const json_t *value, const char *path) {
    const json_t *found = json_at(value, path);
    return json_is_string(found) ? (Slice){json_string_value(found), json_string_length(found)}
                                 : S("");
}

const char *json_text_at(const json_t *value, const char *path) {
    return json_slice_at(value, path).data;
}

int64_t json_int_at(const json_t *value, const char *path) {
    return json_integer_value(json_at(value, path));
}

static int add_chunk(const char *data, size_t len, void *out) {
    buf_add(out, (Slice){data, len});
    return 0;
}

bool json_lists(const json_t *array, const char *text) {
    JSON_EACH (item, array) {
        if (slice_is(json_slice_at(item, ""), text)) {
            return true;
        }
    }
    return false;
}

void json_write(Buf *out, const json_t *value) {
    REQUIRE(json_dump_callback(value, add_chunk, out, JSON_COMPACT | JSON_ENCODE_ANY) == 0);
}

Slice json_dump_in(Arena *arena, const json_t *value) {
    SCOPED(Buf) text = {0};
    json_write(&text, value);
    return arena_copy(arena, buf_slice(&text));
}
