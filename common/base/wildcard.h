/* Patterns in which `*` stands for any bytes, or none, and all else for itself. */
#pragma once

#include "common/base/slice.h"

bool wildcard_matches(Slice pattern, Slice text);
/* Whether it matches a part of `text` that has an end of it, or one of `edges`, on either side. */
bool wildcard_occurs(Slice pattern, Slice text, const char *edges);
