/* UTF-8. Bytes become text once, where they enter, through utf8_repair. */
#pragma once

#include "common/base/buf.h"

#define UTF8_BOM "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

bool utf8_valid(Slice bytes);
/* Appends `bytes`, with U+FFFD for each byte that is not part of a well-formed character. */
void utf8_repair(Buf *out, Slice bytes);
/* Without a last character that has only begun, as at the end of a chunk of a stream. */
Slice utf8_complete(Slice bytes);
/* These return at most `count` bytes from either end, without splitting a character. */
Slice utf8_head(Slice text, size_t count);
Slice utf8_tail(Slice text, size_t count);
/* Appends `bytes` made safe for a terminal: repaired, and with controls in caret notation. */
void utf8_printable(Buf *out, Slice bytes);
/*
 * Appends a text file as UTF-8 with LF line ends and no BOM, whether it was saved as that, with CR
 * or CRLF, or as UTF-16. False if it is not text in any of those.
 */
bool utf8_from_file(Buf *out, Slice file);
/* Like utf8_head, but it cuts no word in two unless the first word alone is too long. */
Slice utf8_head_of_words(Slice text, size_t max_bytes);

/* Appends `bytes` as a JSON string, repaired if they are not UTF-8, without building a tree. */
void json_quote(Buf *out, Slice bytes);
