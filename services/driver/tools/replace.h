/* What the edit and write tools do to a file's bytes. Both keep its form, and guess no encoding. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

/*
 * Appends `content` with `old_text` replaced, once or (if `all`) wherever it occurs. LF and CRLF
 * match each other; new lines end as the lines around them do, and every other byte is kept.
 * Fails, with a message for the model, unless there is exactly one match or `all` allows more,
 * or if the change could damage a file that is not UTF-8.
 */
bool replace_text(Slice content, Slice old_text, Slice new_text, bool all, Buf *out, Error *err);
/* Appends `text` with the BOM and the line endings of `content`, which it is to replace. */
bool replace_whole(Slice content, Slice text, Buf *out, Error *err);
