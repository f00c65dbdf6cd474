/* What people write by hand. */
#include "common/base/cron.h"
#include "common/base/dotenv.h"
#include "common/base/utf8.h"
#include "services/driver/tools/skill_file.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* As Notepad would save it. */
static Slice with_bom_and_crlf(Slice text) {
    SCOPED(Buf) saved = {0};
    buf_add(&saved, S(UTF8_BOM));
    for (size_t i = 0; i < text.len; i++) {
        buf_add(&saved, text.data[i] == '\n' ? S("\r\n") : (Slice){text.data + i, 1});
    }
    return exact(buf_slice(&saved));
}

static Slice dotenv_written(Dotenv entries) {
    SCOPED(Buf) out = {0};
    EACH (entry, entries) {
        buf_printf(&out, "export %s%s", entry->name, entry->value ? "=\"" : "");
        for (const char *at = entry->value; at && *at; at++) {
            buf_add_text(&out, strchr("\"\\$\r", *at) ? "\\" : "");
            buf_add(&out, *at == '\r' ? S("r") : (Slice){at, 1});
        }
        buf_add_text(&out, entry->value ? "\"\n" : "\n");
    }
    return exact(buf_slice(&out));
}

FUZZ_SEEDS(dotenv) {
    seed(S("# keys\nexport A=1 # one\nB = \"two\\n${A}\\$\"\nC='x\ny'\nD\nE: `z`\nA=${B}/bin\n"));
    seed(S(UTF8_BOM "NAME=“curled”\r\nOTHER=‘too’\xC2\xA0\r\n"));
    seed(S("\xFF\xFE"
           "A\0=\0\x3D\xD8\x00\xDE\n\0"));
}

FUZZ_TARGET(dotenv) {
    Dotenv entries;
    if (!dotenv_parse(input, scratch, &entries, problem)) {
        REQUIRE(error_is(problem, ERR_INVALID) || error_is(problem, ERR_TOO_LARGE));
        return;
    }
    EACH (entry, entries) {
        REQUIRE(variable_name_valid(slice_of(entry->name)) && utf8_valid(slice_of(entry->value)));
        REQUIRE(entry->line >= 1 && entry->line <= (int)input.len);
    }
    Slice written = dotenv_written(entries);
    Dotenv again;
    if (written.len < DOTENV_MAX_BYTES / 2) {
        REQUIRE(dotenv_parse(with_bom_and_crlf(written), scratch, &again, problem));
        REQUIRE(slice_equal(dotenv_written(again), written));
    }
}

FUZZ_SEEDS(cron) {
    EACH (text, STRINGS("*/15 9-17 * * mon-fri", "0 0 29 feb *", "5,10/7 0 1-31/2 JAN,7 sat-sun",
                        "@weekly", " 0\t12 31 4 7 ")) {
        seed(slice_of(*text));
    }
}

FUZZ_TARGET(cron) {
    Cron cron;
    if (!cron_parse(input, &cron, problem)) {
        REQUIRE(error_is(problem, ERR_INVALID));
        return;
    }
    REQUIRE(cron.minutes && cron.minutes >> 60 == 0 && cron.hours && cron.hours >> 24 == 0);
    int64_t now_s = 1700000000 + (int64_t)input.len * 7654321 % 2000000000;
    int64_t next_s = cron_next(&cron, now_s);
    REQUIRE(next_s > now_s && next_s % 60 == 0);
    REQUIRE(cron.minutes >> next_s / 60 % 60 & 1 && cron.hours >> next_s / 3600 % 24 & 1);
    /* None is skipped on the way. */
    REQUIRE(cron_next(&cron, now_s + (next_s - now_s) / 2) == next_s);
    REQUIRE(cron_next(&cron, next_s - 1) == next_s && cron_next(&cron, next_s) > next_s);
}

FUZZ_SEEDS(skill) {
    seed(S("---\nname: Deploy It\ndescription: >\n  Ships it.\nargument-hint: [env] [tag]\n"
           "disable_model_invocation: yes\n---\nRun $ARGUMENTS now.\n"));
    seed(S(UTF8_BOM "---\r\nDescription: Use when: \"asked\"\r\n\tand more\r\n...\r\nBody"));
    seed(S(
        "---\n{description: \"a\\u00e9\\0\", user-invocable: false, x: [&a 1.5, {b: null}]}\n---"));
}

static Skill skill_of(Slice file, Slice *body) {
    Skill skill = {.path = "skills/folder/SKILL.md"};
    *body = skill_parse(&skill, text_of_file(file, scratch), scratch);
    return skill;
}

static bool is_one_line(const char *text) {
    return utf8_valid(slice_of(text)) && !strpbrk(text, "\r\n");
}

FUZZ_TARGET(skill) {
    Slice body;
    Skill skill = skill_of(input, &body);
    REQUIRE(utf8_valid(body) && !slice_contains(body, S("\0")));
    if (!skill.fault) {
        REQUIRE(*skill.name && strlen(skill.name) <= SKILL_NAME_MAX_BYTES);
        REQUIRE(slice_is_word(slice_of(skill.name), "-_.:"));
        REQUIRE(*skill.description && is_one_line(skill.description));
        REQUIRE(is_one_line(skill.argument_hint));
    }
    Slice same_body;
    Skill same = skill_of(with_bom_and_crlf(text_of_file(input, scratch)), &same_body);
    REQUIRE(text_equal(same.fault, skill.fault) && text_equal(same.name, skill.name));
    REQUIRE(text_equal(same.description, skill.description) && slice_equal(same_body, body));

    SCOPED(Buf) expanded = {0};
    skill_expand(body, S("<given>"), &expanded);
    REQUIRE(slice_contains(buf_slice(&expanded), S("<given>")));
}
