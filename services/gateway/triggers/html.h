/* What a browser shows of the raw HTML in Markdown. */
#pragma once

#include "common/base/buf.h"

/* These are the HTML standard's tokenizer states, with those merged that lead to the same places.
 */
typedef enum {
    HTML_TEXT,
    HTML_COMMENT,
    HTML_BOGUS_COMMENT,
    HTML_TAG_NAME,
    HTML_BEFORE_NAME,
    HTML_NAME,
    HTML_BEFORE_VALUE,
    HTML_UNQUOTED,
    HTML_SINGLE_QUOTED,
    HTML_DOUBLE_QUOTED,
} HtmlState;

/*
 * Appends the text of `html`, and its tags with no attribute but `src` and `href`. Returns the
 * state for what follows, since a comment that is left open hides the rest of the page.
 */
HtmlState html_add_shown(Buf *out, Slice html, HtmlState state);
