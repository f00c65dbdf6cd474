/* The expressions are tried on ripgrep, which is what reads them. */
#include "services/driver/tools/glob.h"
#include "common/io/process.h"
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
