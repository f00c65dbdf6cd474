/* Requests for a review, which get a session of their own that pushes nothing. */
#pragma once

#include "common/base/arena.h"

/* Whether these words ask @mention for a review, and for no change. Pure. */
bool review_is_asked(Slice markdown, const char *mention);
/* Tells the agent how to review the pull request that its workspace is at. */
const char *review_brief(int64_t number, const char *base, Arena *arena);
