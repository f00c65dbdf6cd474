/* Output that is too long for the model goes to a file in the sandbox, outside the workspace. */
#pragma once

#include "services/driver/tools/tool.h"

/*
 * Both take what has been redacted, and append at most TOOL_TEXT_MAX_BYTES of it, with a line that
 * names the file if that is not all. If the file cannot be written, the line says so.
 */

/* Shows its start and its end, as suits a command's. */
void overflow_show_ends(const ToolCall *call, const Kept *output, Buf *out);
/* Shows the start of UTF-8 text, as suits a document. */
void overflow_show_start(const ToolCall *call, Slice text, Buf *out);
