#include "common/base/dotenv.h"
#include "tests/unit/support/check.h"

static const char *read_as(Slice file) {
    Dotenv entries;
    if (!dotenv_parse(file, scratch, &entries, problem)) {
        return NULL;
    }
    SCOPED(Buf) text = {0};
    EACH (entry, entries) {
        buf_printf(&text, "%s<%s>", entry->name, entry->value ? entry->value : "unset");
    }
    return arena_text(scratch, buf_slice(&text));
}

TEST(dotenv, reads_what_people_write) {
    CHECK_TEXT(read_as(S("\xEF\xBB\xBF# note\r\n\r\nexport A = one two  # why\r\nB=p#ss$word=\rC\n"
                         "\tD=\nE= # none\nF=#1\nG: yaml\nA=again")),
               "A<again>B<p#ss$word=>C<unset>D<>E<>F<#1>G<yaml>");
    CHECK_TEXT(read_as(S("A=\"x\\ny \\\"q\\\" C:\\dir\" # c\nB='${A}\\n\r\n#2'\nC=`'\"`\nD=“ é ”")),
               "A<x\ny \"q\" C:\\dir>B<${A}\\n\n#2>C<'\">D< é >");
    CHECK_TEXT(read_as(S("H=db\nU=pg://${H}/x\nV=\"${H} \\${H}\"")), "H<db>U<pg://db/x>V<db ${H}>");
}

TEST(dotenv, reads_what_the_common_readers_add) {
    CHECK_TEXT(read_as(S("U=me\nE=\nA=$U:$Ux$\nB=\"${E:-x}${E-y}${N-z}${U:-w} \\$U\"\nC='$U'")),
               "U<me>E<>A<me:$Ux$>B<xzme $U>C<$U>");
    CHECK_TEXT(read_as(S("A='it\\'s \\'so\\'\n'\nB='C:\\dir\\' # c\n'C'=1\na.b-c=2")),
               "A<it's 'so'\n>B<C:\\dir\\>C<1>a.b-c<2>");
    CHECK_FAILS(read_as(S("A=${B:?needed}")), ERR_INVALID, "${NAME:-text}");
}

TEST(dotenv, reads_utf16) {
    CHECK_TEXT(read_as(S("\xFF\xFE"
                         "A\0=\0\xE9\0\x3D\xD8\x00\xDE\r\0\n\0")),
               "A<é😀>");
    CHECK_TEXT(read_as(S("\xFE\xFF\0A\0=\x20\xAC")), "A<€>");
}

TEST(dotenv, names_the_line_and_not_its_text) {
    CHECK_FAILS(read_as(S("A='1\n2'\nB=\"hunter2\nC=3")), ERR_INVALID, "line 3: a quote is never");
    CHECK_FAILS(read_as(S("A=1\nhunter2/x+y")), ERR_INVALID, "line 2: expected NAME=value");
    CHECK(!slice_contains(slice_of(problem->message), S("hunter2")));
    CHECK_FAILS(read_as(S("A=\"{\"k\":1}\"")), ERR_INVALID, "more follows the closing quote");
    CHECK_FAILS(read_as(S("A=${ELSEWHERE}")), ERR_INVALID, "single quotes");
    CHECK_FAILS(read_as(S("A=caf\xE9")), ERR_INVALID, "save it as UTF-8");
    CHECK_FAILS(read_as(slice_of(arena_printf(scratch, "A=x\n%s", repeated("A=${A}${A}\n", 40)))),
                ERR_TOO_LARGE, "bytes of values");
}

TEST(dotenv, stops_expanding_as_soon_as_a_value_is_too_large) {
    const char *file =
        arena_printf(scratch, "A=%s\nB=${A}${A}${A}${UNSET}", repeated("x", MIB / 2));
    CHECK_FAILS(read_as(slice_of(file)), ERR_TOO_LARGE, "line 2: there are over");
}
