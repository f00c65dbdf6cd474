/* The expressions are tried on ripgrep, which is what reads them. */
#include "services/driver/tools/glob.h"
#include "common/io/process.h"
#include "services/driver/tools/near_paths.h"
#include "tests/unit/support/check.h"

#define PATHS "a.c\nab.c\na.h\naxc\nsrc/b.c\nsrc/ui/c.ts\nsrc/ui/d.tsx\n[id].ts\n{a,b\n"

static const char *matches(const char *prefix, const char *glob, Slice paths) {
    SCOPED(Buf) regex = {0};
    glob_to_regex(&regex, slice_of(prefix), slice_of(glob));
    SCOPED(ProcessOutput) output = {0};
    ProcessSpec spec = {STRINGS("rg", "-e", buf_text(&regex), "-")};
    CHECK(process_run(&spec, paths, deadline_in(MINUTE_MS), &output, problem));
    CHECK_TEXT(output.err, "");
    return arena_text(scratch, buf_slice(&output.out));
}

TEST(glob, matches_as_a_shell_would_and_a_bare_name_at_any_depth) {
    const char *cases[][2] = {
        {"*.c", "a.c\nab.c\nsrc/b.c\n"},
        {"./*.c", "a.c\nab.c\n"},
        {"?.c", "a.c\nsrc/b.c\n"},
        {"src/*", "src/b.c\n"},
        {"src/**", "src/b.c\nsrc/ui/c.ts\nsrc/ui/d.tsx\n"},
        {"src/**/*.{c,ts{,x}}", "src/b.c\nsrc/ui/c.ts\nsrc/ui/d.tsx\n"},
        {"a.[a-d]", "a.c\n"},
        {"a.[!c]", "a.h\n"},
        {"\\[id\\].ts", "[id].ts\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_TEXT(matches("", cases[i][0], S(PATHS)), cases[i][1]);
    }
}

TEST(glob, what_is_not_closed_stands_for_itself) {
    CHECK_TEXT(matches("", "{a,b", S(PATHS)), "{a,b\n");
    CHECK_TEXT(matches("", "[id*", S(PATHS)), "[id].ts\n");
    CHECK_TEXT(matches("", "{a,{b,c}", S(PATHS)), "{a,b\n");
}

TEST(glob, the_prefix_is_no_pattern) {
    CHECK_TEXT(matches("c++/", "*.h", S("c++/a.h\ncc/a.h\n")), "c++/a.h\n");
}

TEST(near_paths, a_slip_in_a_name_or_a_folder_finds_what_was_meant) {
    Slice listing = S("README.md\nlib/a.c\nlib/util/index.ts\nsrc/app/Button.tsx\n"
                      "src/app/index.ts\nsrc/parser.c\nsrc/parser.h\ntests/parser.c\n"
                      "tests/test_more.py\n");
    const char *cases[][2] = {
        {"src/praser.c", "src/parser.c"},
        {"tests/more_test.py", "tests/test_more.py"},
        {"readme.md", "README.md"},
        {"README", "README.md"},
        {"src/app/Button.js", "src/app/Button.tsx"},
        {"/repo/app/index.ts", "src/app/index.ts"},
        {"parser.c", "src/parser.c tests/parser.c"},
        {"test/", "tests"},
        {"src/utils", "lib/util"},
        {"lib/b.c", ""},
        {"CONTRIBUTING.md", ""},
        {"/", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(Buf) names = {0};
        Strings found = near_paths(listing, slice_of(cases[i][0]), scratch);
        EACH (name, found) {
            buf_printf(&names, "%s%s", names.len ? " " : "", *name);
        }
        CHECK_TEXT(names, cases[i][1]);
    }
}
