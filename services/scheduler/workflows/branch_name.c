#include "services/scheduler/workflows/branch_name.h"

#include "common/base/buf.h"
#include "common/base/clock.h"
#include "proto/repo.h"

#include <ctype.h>

#define SLUG_MAX_BYTES 40

static void add_slug(Buf *out, Slice purpose) {
    size_t start = out->len;
    size_t last_whole_word = 0;
    for (size_t i = 0; i < purpose.len && out->len - start <= SLUG_MAX_BYTES; i++) {
        unsigned char byte = (unsigned char)purpose.data[i];
        if (isalnum(byte)) {
            buf_add_byte(out, (char)tolower(byte));
        } else if (out->len > start && out->data[out->len - 1] != '-') {
            last_whole_word = out->len;
            buf_add_byte(out, '-');
        }
    }
    if (out->len - start > SLUG_MAX_BYTES || slice_ends_with(buf_slice(out), S("-"))) {
        buf_truncate(out, last_whole_word ? last_whole_word : start + SLUG_MAX_BYTES);
    }
    buf_add_text(out, out->len == start ? "work" : "");
}

const char *branch_name(Arena *arena, Slice purpose, int64_t now_ms, int64_t session_number) {
    SCOPED(Buf) name = {0};
    buf_add(&name, S(AGENT_BRANCH_PREFIX));
    add_slug(&name, purpose);
    buf_add_byte(&name, '-');
    Timestamp now = clock_format(now_ms);
    for (const char *at = now.text; *at != '.'; at++) {
        buf_add(&name, (Slice){at, isdigit((unsigned char)*at) ? 1 : 0});
    }
    /* In place of a fraction of a second: digits that sessions begun together cannot share. */
    buf_printf(&name, "%04d", (int)(session_number % 10000));
    return arena_text(arena, buf_slice(&name));
}
