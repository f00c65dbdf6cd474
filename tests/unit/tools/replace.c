#include "services/driver/tools/editing/replace.h"
#include "tests/unit/support/check.h"

/* NULL if it is refused. */
static const char *edit(const char *content, const char *old_text, const char *new_text, bool all) {
    SCOPED(Edited) out = {0};
    return replace_text(slice_of(content), slice_of(old_text), slice_of(new_text), all, &out,
                        problem)
               ? arena_text(scratch, buf_slice(&out.after))
               : NULL;
}

TEST(replace, a_file_keeps_its_line_endings) {
    CHECK_TEXT(edit("a\r\nb\r\nc\r\nd", "b\nc", "x\ny\nz", false), "a\r\nx\r\ny\r\nz\r\nd");
    CHECK_TEXT(edit("a\nb\n", "a\r\nb", "x\r\ny", false), "x\ny\n");
    CHECK_TEXT(edit("a\r\n", "a", "new\na", false), "new\r\na\r\n");
    CHECK_TEXT(edit("a\r\nb\r\nc", "b\n", "", false), "a\r\nc");
}

TEST(replace, in_a_mixed_file_each_line_keeps_its_own) {
    CHECK_TEXT(edit("a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "a\nb\nX\nd", false), "a\nb\r\nX\nd\r\n");
    CHECK_TEXT(edit("a\nx\nb\r\nx\r\n", "x", "1\n2", true), "a\n1\n2\nb\r\n1\r\n2\r\n");
}

TEST(replace, other_bytes_are_untouched) {
    SCOPED(Edited) out = {0};
    CHECK(replace_text(S("\xEF\xBB\xBF\0\xff\r\r\nold\r"), S("old"), S("$1\\0"), false, &out,
                       problem));
    CHECK_TEXT(out.after, S("\xEF\xBB\xBF\0\xff\r\r\n$1\\0\r"));
}

TEST(replace, line_endings_can_be_changed_on_purpose) {
    CHECK_TEXT(edit("a\r\nb\r\n", "\r\n", "\n", true), "a\nb\n");
}

TEST(replace, needs_exactly_one_match_unless_told_otherwise) {
    CHECK_FAILS(edit("a", "b", "c", true), ERR_INVALID, "not found");
    CHECK_FAILS(edit("a a a", "a", "b", false), ERR_INVALID, "occurs 3 times");
    CHECK_FAILS(edit("}\n}\n}\n", "}\n}\n", "}\nx\n}\n", false), ERR_INVALID, "occurs 2 times");
    CHECK_FAILS(edit("a", "", "b", false), ERR_INVALID, "is empty");
    CHECK_FAILS(edit("a", "a", "a", false), ERR_INVALID, "are the same");
    CHECK_TEXT(edit("a a", "a", "aa", true), "aa aa");
}

static const char *rewrite(const char *content, const char *text) {
    SCOPED(Buf) out = {0};
    return replace_whole(slice_of(content), slice_of(text), &out, problem)
               ? arena_text(scratch, buf_slice(&out))
               : NULL;
}

TEST(replace, a_file_that_is_written_anew_keeps_its_form) {
    CHECK_TEXT(rewrite("\xEF\xBB\xBFx\r\ny\r\n", "x\nz\nlast"), "\xEF\xBB\xBFx\r\nz\r\nlast");
    CHECK_TEXT(rewrite("\xEF\xBB\xBFx", "\xEF\xBB\xBFy"), "\xEF\xBB\xBFy");
    CHECK_TEXT(rewrite("a\n\nb\r\n\r\nc\n", "1\na\n\nb\n2\n\nc\n3\n"),
               "1\na\n\nb\r\n2\r\n\r\nc\n3\n");
    CHECK_TEXT(rewrite("a\r\n", "a\r\nb\n"), "a\r\nb\n");
    CHECK_TEXT(rewrite("a\n", "b\n"), "b\n");
    CHECK_TEXT(rewrite("", "é\n"), "é\n");
}

TEST(replace, a_file_that_is_not_utf8_takes_only_ascii) {
    const char *windows = "caf\xE9 = 1\n";
    CHECK_TEXT(edit(windows, "= 1", "= 2", false), "caf\xE9 = 2\n");
    CHECK_FAILS(edit(windows, "1", "é", false), ERR_INVALID, "not UTF-8");
    CHECK_FAILS(edit(windows, "caf\uFFFD", "tea", false), ERR_INVALID, "not UTF-8");
    CHECK_FAILS(rewrite(windows, "caf\uFFFD = 2\n"), ERR_INVALID, "not UTF-8");
    CHECK_FAILS(rewrite("\xFF\xFEx", "y"), ERR_INVALID, "UTF-16");
    CHECK_FAILS(edit("\xFF\xFEx", "x", "yz", false), ERR_INVALID, "UTF-16");
    /* This is 表 in Shift-JIS, whose second byte is a backslash in ASCII. */
    CHECK_FAILS(edit("\x95\\ a\\b", "\\", "/", true), ERR_INVALID, "another character");
    CHECK_TEXT(edit("\x95\\ a\\b", "a\\", "a/", false), "\x95\\ a/b");
}

TEST(replace, a_result_past_the_limit_is_refused) {
    SCOPED(Edited) out = {.after.limit = 8};
    CHECK_FAILS(replace_text(S("aaaa"), S("a"), S("long"), true, &out, problem), ERR_TOO_LARGE,
                "too large");
}
