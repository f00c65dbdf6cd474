#include "common/crypto/scrub_json.h"

#include "common/base/json.h"
#include "common/base/json_quote.h"

/* `text` begins with a quote. */
static Slice first_string(Slice text) {
    size_t end = 1;
    while (end < text.len && text.data[end] != '"') {
        end += text.data[end] == '\\' ? 2 : 1;
    }
    return slice_head(text, end + 1);
}

Slice scrub_json(const Scrubber *scrubber, Arena *arena, Slice json) {
    if (!scrub_find(scrubber, json)) {
        return json;
    }
    SCOPED(Buf) clean = {0};
    for (size_t start; (start = slice_find(json, S("\""))) != NOT_FOUND;) {
        Slice literal = first_string(slice_skip(json, start));
        buf_add(&clean, slice_head(json, start));
        json = slice_skip(json, start + literal.len);
        SCOPED(Arena) scratch = {0};
        OWNED(json_t) string =
            json_loadb(literal.data, literal.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        Slice text = {json_string_value(string), json_string_length(string)};
        json_quote(&clean, scrub(scrubber, &scratch, text));
    }
    buf_add(&clean, json);
    return arena_copy(arena, buf_slice(&clean));
}
