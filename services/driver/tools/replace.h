/* The edit tool's change to a file's bytes. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

/*
 * Appends `content` with `old_text` replaced, once or (if `all`) wherever it occurs. LF and CRLF
 * match each other; new lines end as the lines around them do, and every other byte is kept.
 * Fails, with a message for the model, unless there is exactly one match or `all` allows more.
 */
bool replace_text(Slice content, Slice old_text, Slice new_text, bool all, Buf *out, Error *err);
