#include "common/base/json.h"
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

TEST(yaml, scalars_take_their_ordinary_forms) {
    Slice text = S("[~, NULL, True, FALSE, 200_000, +1, 0x1F, 0o17, .5, 2., 1e3, -0.25,"
                   " !!str 1, !!int '2', 010, 1.2.3, ., 3d, 1e999]\n---\n");
    CHECK_JSON(held(yaml_to_json(text, problem)),
               "[null,null,true,false,200000,1,31,15,0.5,2.0,1000.0,-0.25,"
               "'1',2,'010','1.2.3','.','3d','1e999']");
}

TEST(yaml, anchors_are_shared_and_merged) {
    Slice text = S("x-a: &a {p: 1, q: 1}\nx-b: &b {q: 2, r: 2}\n"
                   "one: {p: 0, <<: [*a, *b]}\ntwo: *b\n'<<': &n 3\nn: *n\n");
    CHECK_JSON(held(yaml_settings(text, problem)),
               "{'one':{'p':0,'q':1,'r':2},'two':{'q':2,'r':2},'<<':3,'n':3}");
    SCOPED(Buf) bomb = {0};
    buf_add_text(&bomb, "- &a [1, 1]\n");
    buf_add_text(&bomb, repeated("- &a [*a, *a]\n", 40));
    CHECK_FAILS(yaml_to_json(buf_slice(&bomb), problem), ERR_INVALID, "too large");
}

TEST(yaml, names_the_line_that_it_refuses) {
    CHECK_FAILS(yaml_to_json(S("a: &x 1\nb: *y\n"), problem), ERR_INVALID, "line 2");
    CHECK_FAILS(yaml_to_json(S("a: 1\nb: !env KEY\n"), problem), ERR_INVALID, "tag on line 2");
    CHECK_FAILS(yaml_to_json(S("a: 1\n---\nb: 2\n"), problem), ERR_INVALID, "second document");
    CHECK_FAILS(yaml_to_json(S("a: 1\n<<: 2\n"), problem), ERR_INVALID, "<< on line 2");
    CHECK_FAILS(yaml_to_json(S("a: 1\na: 2\n"), problem), ERR_INVALID, "line 2 is there twice");
    CHECK_JSON(held(yaml_to_json(S("# none\n"), problem)), "{}");
    CHECK_FAILS(yaml_to_json(S("a: 1\n[b]: 2\n"), problem), ERR_INVALID, "line 2");
    CHECK_FAILS(yaml_to_json(S("a: 1\nb: c: d\n"), problem), ERR_INVALID, "line 2");
    CHECK_FAILS(yaml_to_json(nested(JSON_MAX_DEPTH + 1), problem), ERR_INVALID, "line 1");
}
