/* What the tools that change a file do to its bytes. They keep its form, and guess no encoding. */
#pragma once

#include "services/driver/tools/editing/splice.h"

/* Set `after.limit` if wanted, and zero the rest. */
typedef struct {
    Buf after;
    /* These lines of `after` were changed. On a failure, the message is about these of the file. */
    LineRanges lines;
    bool fitted; /* The model's text was not exact, and was fitted to the file. */
} Edited;

void edited_free(Edited *edited);
DEFINE_SCOPED(Edited, edited_free)

/*
 * Replaces `old_text` in `content`, once or (if `all`) wherever it occurs. LF and CRLF match each
 * other. Text that is not there exactly may have one loose match, or come with the line numbers of
 * `read`. Fails, with a message for the model, unless it is clear what is meant, or if the change
 * could damage a file that is not UTF-8.
 */
bool replace_text(Slice content, Slice old_text, Slice new_text, bool all, Edited *out, Error *err);
/* Appends `text` with the BOM and the line endings of `content`, which it is to replace. */
bool replace_whole(Slice content, Slice text, Buf *out, Error *err);
/* Fails if `text` cannot be matched with `content`, or put into it, because of its encoding. */
bool check_encoding(Slice content, Slice text, Error *err);
