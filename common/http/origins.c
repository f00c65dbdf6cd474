#include "common/http/origins.h"

#include "common/base/map.h"

/* Only the operator's own URLs are noted, and they are few. */
#define ORIGINS_KEPT 256

static uint64_t answered[ORIGINS_KEPT];
static size_t answered_count;

static uint64_t origin_hash(const char *url) {
    Slice whole = slice_of(url);
    Slice rest = slice_skip(whole, slice_find(whole, S("://")));
    slice_take_prefix(&rest, S("://"));
    Slice path = slice_skip(rest, slice_find(rest, S("/")));
    return hash_bytes(slice_head(whole, whole.len - path.len));
}

bool origin_has_answered(const char *url) {
    uint64_t hash = origin_hash(url);
    for (size_t i = 0; i < min_size(answered_count, ORIGINS_KEPT); i++) {
        if (answered[i] == hash) {
            return true;
        }
    }
    return false;
}

void origin_note_answer(const char *url) {
    if (!origin_has_answered(url)) {
        answered[answered_count++ % ORIGINS_KEPT] = origin_hash(url);
    }
}
