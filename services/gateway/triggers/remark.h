/* Tells remarks, which ask nothing of Outboard, from requests. What is in doubt is a request. */
#pragma once

#include "common/base/arena.h"

/*
 * Says whether each line of a comment is only approval or thanks, or is addressed to somebody else.
 * `own_names` are the names that may stand for Outboard, with or without their "@".

 * A remark stays one only if each name that it adds to `doubtful` is a colleague's.
 */
bool comment_is_remark(Slice markdown, Strings own_names, Arena *arena, Strings *doubtful);
