#include "common/base/json_quote.h"
#include "common/base/utf8.h"
#include "common/base/yaml.h"
#include "tests/unit/support/check.h"

static Slice nested(size_t depth) {
    return slice_of(arena_printf(scratch, "%s%s", repeated("[", depth), repeated("]", depth)));
}

TEST(json, takes_a_bom_nul_and_64_bit_numbers) {
    json_t *value = json_of(quoted(UTF8_BOM "{'a':{'text':'x\\u0000y','n':9007199254740993}}"));
    CHECK_TEXT(json_slice_at(value, "a.text"), S("x\0y"));
    CHECK_INT(json_int_at(value, "a.n"), 9007199254740993);
    CHECK_TEXT(json_text_at(value, "a.n.missing"), "");
}

TEST(json, repair_mends_only_what_is_broken) {
    Slice text = quoted("['\\ud83d','\\uDE00x','\\ud83d\\ud83d\\ude00','\\\\ud83d','\xff']");
    CHECK_FAILS(json_parse(text, problem), ERR_INVALID, "at byte");
    CHECK_JSON(held(json_parse_repairing(text, problem)),
               "['\\ufffd','\\ufffdx','\\ufffd\\ud83d\\ude00','\\\\ud83d','\\ufffd']");
    CHECK_FAILS(json_parse_repairing(quoted("['\\"), problem), ERR_INVALID, "");
}

TEST(json, nesting_has_a_limit_that_strings_do_not_count_toward) {
    CHECK_INT(json_depth(json_of(nested(JSON_MAX_DEPTH))), JSON_MAX_DEPTH);
    CHECK_FAILS(json_parse(nested(JSON_MAX_DEPTH + 1), problem), ERR_INVALID, "levels deep");
    CHECK_INT(
        json_depth(json_of(quoted(arena_printf(scratch, "{'a':'\\'%s'}", repeated("[", 100))))), 1);
}

TEST(json, quoting_keeps_every_ascii_byte) {
    SCOPED(Buf) bytes = {0};
    SCOPED(Buf) text = {0};
    for (int byte = 0; byte < 128; byte++) {
        buf_add_byte(&bytes, (char)byte);
    }
    json_quote(&text, buf_slice(&bytes));
    CHECK_TEXT(json_slice_at(json_of(buf_slice(&text)), ""), bytes);
}

TEST(yaml, reads_as_json_however_it_was_saved) {
    Slice text = S(UTF8_BOM "---\r\na: 1\r\nb: [true, '2', no]\r\n\r\nc:\r\n  d: |\r\n    x\r\n");
    CHECK_JSON(held(yaml_to_json(text, problem)), "{'a':1,'b':[true,'2','no'],'c':{'d':'x\\n'}}");
}

TEST(yaml, names_the_line_that_it_refuses) {
    CHECK_FAILS(yaml_to_json(S("a: &x 1\nb: *x\n"), problem), ERR_INVALID, "line 2");
    CHECK_FAILS(yaml_to_json(S("a: 1\na: 2\n"), problem), ERR_INVALID, "line 2 is there twice");
    CHECK_JSON(held(yaml_to_json(S("# none\n"), problem)), "{}");
    CHECK_FAILS(yaml_to_json(S("a: 1\n[b]: 2\n"), problem), ERR_INVALID, "line 2");
    CHECK_FAILS(yaml_to_json(S("a: 1\nb: c: d\n"), problem), ERR_INVALID, "line 2");
    CHECK_FAILS(yaml_to_json(nested(JSON_MAX_DEPTH + 1), problem), ERR_INVALID, "line 1");
}
