/* Writing a JSON string straight into a buffer, where building a tree would only cost time. */
#pragma once

#include "common/base/buf.h"

/* Appends `bytes` in quotes, escaped, and repaired where they are not UTF-8. */
void json_quote(Buf *out, Slice bytes);
