#include "services/driver/tools/imports.h"
#include "services/driver/tools/skill_file.h"
#include "tests/unit/support/check.h"

static Skill parsed(Slice file) {
    Skill skill = {SKILL_OF_WORKSPACE, ".agents/skills/Folder/SKILL.md", ""};
    Slice body = skill_parse(&skill, text_of_file(file, scratch), scratch);
    CHECK(*skill.fault || slice_is(body, "Do it.\n---\nWell."));
    return skill;
}

static Skill with_fields(const char *fields) {
    return parsed(slice_of(arena_printf(scratch, "---\n%s\n---\nDo it.\n---\nWell.\n", fields)));
}

TEST(skills, read_alike_however_they_were_written) {
    EACH (fields,
          STRINGS("name: ship\ndescription: \"Use when: it is done\"",
                  "name:\xC2\xA0ship\ndescription: Use when: it is done",
                  "name: Ship\ndescription: >\n  Use when:\n  it is done\n",
                  "name: 'ship'\ndescription: |-\n    Use when: it\n    is done\nlicense: MIT",
                  "Name: ship\nDescription:\n  \"Use when: it is done\"\nmetadata:\n  a: b",
                  "# A note\nname : ship\ndescription: Use when: it\n\tis done",
                  "name: ship\ndescription: 'Use when: it is done'\nargument-hint: [a] [b]")) {
        CHECK_TEXT(with_fields(*fields).fault, "");
        CHECK_TEXT(with_fields(*fields).name, "ship");
        CHECK_TEXT(with_fields(*fields).description, "Use when: it is done");
    }
    Skill saved = parsed(S("\xEF\xBB\xBF\r\n--- \r\ndescription: >-\r\n  Caf\xE9\r\n  open\r\n"
                           "argument-hint: [file]\r\ndisable_model_invocation: True\r\n"
                           "user-invocable: false\r\n---\r\n\r\nDo it.\r\n---\r\nWell.\r\n"));
    CHECK_TEXT(saved.name, "folder");
    CHECK_TEXT(saved.description, "Caf\xEF\xBF\xBD open");
    CHECK_TEXT(saved.argument_hint, "[file]");
    CHECK(saved.hidden_from_model && saved.hidden_from_users);
    CHECK_TEXT(with_fields("name: ../../x\ndescription: A").name, "folder");
}

TEST(skills, that_are_broken_say_how) {
    CHECK_HAS(parsed(S("")).fault, "does not begin with front matter");
    CHECK_HAS(parsed(S("# Title")).fault, "does not begin with front matter");
    CHECK_HAS(parsed(S("---\nname: a\ndescription: b\n")).fault, "no closing ---");
    CHECK_HAS(parsed(S("---\n---\n")).fault, "no `description`");
    CHECK_HAS(with_fields("name: a\ndescription:").fault, "no `description`");
    CHECK_HAS(with_fields("- a list").fault, "no `description`");
    CHECK_HAS(with_fields("name: a\n]").fault, "line 3");
}

TEST(skills, take_arguments_in_place_or_at_the_end) {
    SCOPED(Buf) text = {0};
    skill_expand(S("Fix $ARGUMENTS, then test $ARGUMENTS."), S("$ARGUMENTS 7"), &text);
    skill_expand(S(" More."), S("x"), &text);
    CHECK_TEXT(text, "Fix $ARGUMENTS 7, then test $ARGUMENTS 7. More.\n\nArguments: x");
}

TEST(imports, are_found_in_prose_and_not_in_code) {
    Strings paths = {0};
    imports_find(S("web/CLAUDE.md"),
                 S("@a.md\nSee @../README.md#usage, (@b.md) and **@my\\ notes.md**. @a.md\n"
                   "Mail me@example.com, or use `@code` and `` `@more` ``. A lone ` @/workspace/c\n"
                   "````sh\n@fenced\n```\n@still\n````\n- @last."),
                 scratch, &paths);
    SCOPED(Buf) found = {0};
    EACH (path, paths) {
        buf_printf(&found, "%s|", *path);
    }
    CHECK_TEXT(found, "web/a.md|web/../README.md|web/b.md|web/my notes.md|/workspace/c|web/last|");
}
