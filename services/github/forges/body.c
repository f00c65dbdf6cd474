#include "services/github/forges/body.h"

#define OPENER "<!-- outboard:check -->"
#define CLOSER "<!-- /outboard:check -->"

/* Where the closer stands at the start of a line; quoted output is indented. */
static size_t end_of_part(Slice body, size_t start) {
    size_t closer = slice_find(slice_skip(body, start), S("\n" CLOSER));
    return start + (closer == NOT_FOUND ? sizeof OPENER - 1 : closer + sizeof CLOSER);
}

const char *body_with_check(const char *body, const char *check, Arena *arena) {
    SCOPED(Buf) out = {0};
    Slice rest = slice_of(body);
    if (*check) {
        buf_printf(&out, OPENER "\n%s\n" CLOSER "\n\n", check);
    }
    for (size_t start; (start = slice_find(rest, S(OPENER))) != NOT_FOUND;) {
        buf_add(&out, slice_head(rest, start));
        rest = slice_skip(rest, end_of_part(rest, start));
        while (slice_take_prefix(&rest, S("\n")) || slice_take_prefix(&rest, S("\r"))) {
        }
    }
    buf_add(&out, rest);
    return arena_text(arena, buf_slice(&out));
}

const char *body_with_link(const char *body, const char *public_url, const char *session,
                           Arena *arena) {
    return *public_url ? arena_printf(arena, "%s\n\n[Outboard session](%s/sessions/%s)", body,
                                      public_url, session)
                       : body;
}
