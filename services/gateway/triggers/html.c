#include "services/gateway/triggers/html.h"

#include "common/base/arena.h"

#include <ctype.h>

/* Keeps the address of a screenshot or a link, if `html` begins with one. */
static void add_address(Buf *out, Slice html) {
    EACH (name, SLICES(S(" src=\""), S(" href=\""))) {
        Slice rest = html;
        if (slice_take_prefix(&rest, *name)) {
            Slice url = slice_split(&rest, '"');
            if (slice_is_word(url, "-._~:/?#@&=+%")) {
                buf_printf(out, "%s%.*s\"", name->data, SLICE_ARG(url));
            }
        }
    }
}

/* Takes what opens a comment or a tag, or else one byte of text. */
static HtmlState take_text(Slice *html, Buf *out) {
    if (slice_take_prefix(html, S("<!--"))) {
        bool empty = slice_take_prefix(html, S(">")) || slice_take_prefix(html, S("->"));
        return empty ? HTML_TEXT : HTML_COMMENT;
    }
    size_t name = slice_starts_with(*html, S("</")) ? 2 : 1;
    size_t end = name;
    if (html->data[0] == '<' && name < html->len && isalpha((unsigned char)html->data[name])) {
        while (end < html->len && isalnum((unsigned char)html->data[end])) {
            end++;
        }
        buf_add(out, slice_head(*html, end));
        *html = slice_skip(*html, end);
        return HTML_TAG_NAME;
    }
    EACH (opener, SLICES(S("</"), S("<!"), S("<?"))) {
        if (slice_take_prefix(html, *opener)) {
            return HTML_BOGUS_COMMENT;
        }
    }
    buf_add(out, slice_head(*html, 1));
    *html = slice_skip(*html, 1);
    return HTML_TEXT;
}

static HtmlState next_in_tag(HtmlState state, char byte) {
    if (state == HTML_SINGLE_QUOTED || state == HTML_DOUBLE_QUOTED) {
        return byte == (state == HTML_SINGLE_QUOTED ? '\'' : '"') ? HTML_BEFORE_NAME : state;
    }
    if (byte == '>') {
        return HTML_TEXT;
    }
    if (isspace((unsigned char)byte) && byte != '\v') {
        return state == HTML_TAG_NAME || state == HTML_UNQUOTED ? HTML_BEFORE_NAME : state;
    }
    if (state == HTML_BEFORE_VALUE && (byte == '"' || byte == '\'')) {
        return byte == '"' ? HTML_DOUBLE_QUOTED : HTML_SINGLE_QUOTED;
    }
    if (state == HTML_BEFORE_VALUE || state == HTML_UNQUOTED) {
        return HTML_UNQUOTED;
    }
    if (byte == '/') {
        return HTML_BEFORE_NAME;
    }
    if (state == HTML_NAME && byte == '=') {
        return HTML_BEFORE_VALUE;
    }
    return state == HTML_TAG_NAME ? HTML_TAG_NAME : HTML_NAME;
}

HtmlState html_add_shown(Buf *out, Slice html, HtmlState state) {
    while (html.len) {
        if (state == HTML_TEXT) {
            state = take_text(&html, out);
            continue;
        }
        if (state == HTML_COMMENT &&
            (slice_take_prefix(&html, S("-->")) || slice_take_prefix(&html, S("--!>")))) {
            state = HTML_TEXT;
            continue;
        }
        if (state == HTML_BOGUS_COMMENT && html.data[0] == '>') {
            state = HTML_TEXT;
        } else if (state != HTML_COMMENT && state != HTML_BOGUS_COMMENT) {
            state = next_in_tag(state, html.data[0]);
            if (state == HTML_BEFORE_NAME) {
                add_address(out, html);
            }
            buf_add_text(out, state == HTML_TEXT ? ">" : "");
        }
        html = slice_skip(html, 1);
    }
    return state;
}
