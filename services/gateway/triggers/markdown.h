/* What people see of the Markdown that they write on a forge. */
#pragma once

#include "common/base/arena.h"

/*
 * Writes it anew without what a forge does not show: HTML comments, most attributes, links' titles,
 * pictures' descriptions, unused definitions and so on.
 */
Slice markdown_shown(Slice text, Arena *arena);

/* Says whether it shows @name in any letter case, other than in code or a quotation. */
bool text_mentions(Slice text, const char *name);
