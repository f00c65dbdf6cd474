#include "services/scheduler/models/surrogates.h"

#include <string.h>

static bool starts_with_half(Slice text, const char *second_digits) {
    return text.len > ESCAPE_BYTES && slice_is_any_case(slice_head(text, 3), "\\ud") &&
           text.data[3] && strchr(second_digits, text.data[3]);
}

Slice surrogates_rejoin(Surrogates *state, Slice json, Buf *storage) {
    Surrogates before = *state;
    *state = (Surrogates){0};
    size_t copied = 0;
    for (size_t at = 1; at < json.len; at++) {
        if (json.data[at] != '\\') {
            continue;
        }
        Slice rest = slice_skip(json, at);
        if (before.waiting && json.data[at - 1] == '"' && starts_with_half(rest, "cdefCDEF")) {
            buf_add(storage, slice_skip(slice_head(json, at), copied));
            buf_add(storage, (Slice){before.high, ESCAPE_BYTES});
            copied = at;
            state->rejoined = true;
        } else if (starts_with_half(rest, "89abAB") && rest.data[ESCAPE_BYTES] == '"') {
            memcpy(state->high, rest.data, ESCAPE_BYTES);
            state->waiting = true;
        }
        at++; /* what is escaped may be a backslash */
    }
    if (!state->rejoined) {
        return json;
    }
    buf_add(storage, slice_skip(json, copied));
    return buf_slice(storage);
}
