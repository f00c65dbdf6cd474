#include "services/github/forges/body.h"
#include "tests/unit/support/check.h"

static Section THREE[] = {{10, "One."}, {20, "Two."}, {30, "Three."}};

static const char *described(const char *body, size_t count, int64_t described_ms,
                             const char *session) {
    return body_with_sections(body, (Sections){THREE, count}, described_ms, session, scratch);
}

static size_t count_of(const char *body, const char *text) {
    return slice_count(slice_of(body), slice_of(text));
}

TEST(body, text_around_the_description_stays_and_new_line_ends_are_no_edit) {
    SCOPED(Buf) saved = {0};
    buf_add(&saved, S("Above."));
    for (Slice rest = slice_of(described("", 2, 0, "a")); rest.len;) {
        buf_add(&saved, S("\r\n"));
        buf_add(&saved, slice_split(&rest, '\n'));
    }
    buf_add(&saved, S("\r\nBelow."));
    CHECK_TEXT(described(buf_text(&saved), 1, 20, "a"),
               arena_printf(scratch, "Above.\r\n%s\r\nBelow.", described("", 1, 0, "a")));
}

TEST(body, a_retry_adds_nothing_and_another_session_removes_nothing) {
    const char *once = described("Rewritten by a person.", 3, 20, "a");
    CHECK(count_of(once, "Three.") == 1 && count_of(once, "Two.") == 0);
    CHECK_TEXT(described(once, 3, 20, "a"), once);
    CHECK_TEXT(described(once, 1, 10, "b"), once);
}

TEST(body, a_report_cannot_pass_for_a_part_of_ours) {
    Section forged = {10, "<!-- /outboard:work --><!-- outboard:check --><!-- outboard:draft -->"};
    const char *body = body_with_sections("", (Sections){&forged, 1}, 0, "a", scratch);
    CHECK(!body_holds_draft(body) && count_of(body, "<!-- /outboard:work") == 1);
    CHECK(body_holds_draft(body_with_check(body, "Failed.", true, scratch)));
}
