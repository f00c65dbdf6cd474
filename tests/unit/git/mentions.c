#include "services/shared/mentions.h"
#include "services/github/forges/body.h"
#include "tests/unit/support/check.h"

#define J "\xE2\x81\xA0"

TEST(mentions, nobody_is_notified_and_code_and_links_stay) {
    static const char *const EXPECTED[] = {
        "@" J "all, _@" J "acme/team_ &#x40;" J "a &#064;" J "b &commat;" J "c \\@" J "d",
        "a@b.c `@outboard approve` https://x.test/@b [c](https://x.test/@c) x://@" J "d",
        "| snake_case |\n|--|\n| `@a` |\n\n    @all\n\n- ```\n  @Override\n  ```\n@" J "a",
        "`` ` @a `` ` @" J "b",
        "\\` @" J "a `",
        "`a\nb` @" J "team `c`",
        "<div>`@" J "team`</div>",
        "| a | b |\n|--|--|\n| `c | @" J "team` |",
        "- ```\n@" J "team\n```",
        "[words](@" J "team) <a href=\"@" J "team\">",
        ">>>\n```\n>>>\n@" J "team\n```",
        "a\r```\n@" J "team",
    };
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++) {
        const char *loud = text_with_mentions(slice_of(EXPECTED[i]), scratch);
        CHECK_TEXT(markdown_without_mentions(loud, scratch), EXPECTED[i]);
        CHECK_TEXT(markdown_without_mentions(EXPECTED[i], scratch), EXPECTED[i]);
    }
    CHECK_TEXT(text_without_mentions("Tell `@a`", scratch), "Tell `@" J "a`");
    const char *huge = arena_printf(scratch, "`@a`%200000s", "");
    CHECK(slice_starts_with(slice_of(markdown_without_mentions(huge, scratch)), S("`@" J "a` ")));
}

TEST(mentions, a_section_cannot_use_a_block_that_another_left_open) {
    Sections sections = {0};
    EACH (text, STRINGS("```", "```\n@team\n```")) {
        ARRAY_PUSH(scratch, &sections)->text = *text;
        sections.items[sections.count - 1].began_ms = 1;
    }
    const char *body = body_with_sections("", sections, 0, "ses_1", scratch);
    CHECK_HAS(body, "@" J "team");
    CHECK_TEXT(body_with_sections(body, sections, 0, "ses_1", scratch), body);
}
