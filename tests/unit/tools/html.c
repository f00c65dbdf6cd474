#include "services/driver/tools/html.h"
#include "tests/unit/support/check.h"

static const char *text_of(const char *html) {
    SCOPED(Buf) text = {0};
    html_to_text(slice_of(html), &text);
    return arena_text(scratch, buf_slice(&text));
}

TEST(html, keeps_the_words_and_their_structure) {
    CHECK_TEXT(text_of("<!DOCTYPE html><TITLE>A &amp; B</TITLE><style>p>b{}</style>"
                       "<script>if (a<b) write('<p>no</p>')</SCRIPT ><!-- <p>no</p> -->"
                       "<h2 title='a>b'>Use\n  it</h2><p>See <a href=\"/x?a=1&amp;b\">the <b>guide"
                       "</b></a>, <a href='#top'>top</a><a href=/empty></a> or <code>ls</code>."
                       "<ul><li>one<li><img alt=two></li><li></li></ul><svg/>"
                       "<pre><code>if (a &lt; b)\n    <i>go</i>();</code></pre>"
                       "<table><tr><td>1<td>2</td></tr><tr><th>3</th></tr></table>"),
               "# A & B\n\n## Use it\n\nSee [the guide](/x?a=1&b), top or `ls`.\n\n- one\n- two\n\n"
               "```\nif (a < b)\n    go();\n```\n\n| 1 | 2\n| 3");
    CHECK_TEXT(text_of("1 < 2 &#x1F600;&#233; &#xD800; &#; &what; AT&T"),
               "1 < 2 😀é \xEF\xBF\xBD &#; &what; AT&T");
    CHECK_TEXT(charset_named_in(S("<meta CHARSET='Shift_JIS'>")), "Shift_JIS");
    CHECK_TEXT(charset_named_in(S("text/html")), "");
}

TEST(html, takes_any_jumble_without_growing_much) {
    static const char *const PARTS[] = {"<",    ">", "</", "<a href=x", "<pre",   "<script",
                                        "<!--", "&", "&#", ";",         "\"",     "=",
                                        "/",    " ", "x",  "<td>",      "</code>"};
    uint64_t seed = 6;
    for (int round = 0; round < 2000; round++) {
        SCOPED(Buf) html = {0};
        for (size_t count = pick(&seed, 20); count--;) {
            buf_add_text(&html, PARTS[pick(&seed, COUNT_OF(PARTS))]);
        }
        CHECK(strlen(text_of(buf_text(&html))) <= 2 * html.len);
    }
}
