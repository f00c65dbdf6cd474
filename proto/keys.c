#include "proto/keys.h"

bool keys_parse(const char *variable, const char *value, Arena *arena, Keys *out, Error *err) {
    Keys keys = {0};
    for (Slice rest = slice_of(value); rest.len;) {
        if (keys.count == KEYS_MAX) {
            return fail(err, ERR_TOO_LARGE, "%s: has over %d keys", variable, KEYS_MAX);
        }
        if (!key_parse(config_clean(slice_split(&rest, ',')), ARRAY_PUSH(arena, &keys), err)) {
            return keys.count == 1 ? error_wrap(err, "%s", variable)
                                   : error_wrap(err, "%s, key %zu", variable, keys.count);
        }
    }
    *out = keys;
    return true;
}
