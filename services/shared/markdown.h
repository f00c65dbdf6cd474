/* What people see of the Markdown that they write on a forge. The fiber waits for a thread. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buf.h"

#include <cmark-gfm.h>

/*
 * Writes it anew without what a forge does not show: HTML comments, most attributes, links' titles,
 * pictures' descriptions, unused definitions and so on. What is folded stays, with a note that says
 * so.
 */
Slice markdown_shown(Slice text, Arena *arena);

/* Calls `visitor` on that thread for each node, hidden or not. A text too costly to read has none.
 */
typedef void MarkdownVisitor(cmark_node *node, void *arg);
void markdown_visit(Slice text, MarkdownVisitor *visitor, void *arg);

/* Says whether it shows @name in any letter case, other than in code or a quotation. */
bool text_mentions(Slice text, const char *name);

/*
 * Appends the writer's own words, line by line and without markup. A "`" stands for each piece of
 * code or HTML and for each picture. Quotations are left out, and it says whether there were any.
 */
bool markdown_write_prose(Buf *out, Slice text);
