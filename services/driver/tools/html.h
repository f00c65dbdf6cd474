/* HTML reduced to text for a model, in one pass over any bytes. */
#pragma once

#include "common/base/buf.h"

/*
 * Appends the words of a page, with its headings, lists, links and code marked as in Markdown.
 * Scripts, styles and drawings are dropped. Links are left as they were written.
 */
void html_to_text(Slice html, Buf *out);
/* The `charset` that a Content-Type, or the start of a page, names. May be empty. */
Slice charset_named_in(Slice text);
