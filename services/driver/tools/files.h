/* Shows a file's lines to the model, as the tools that read and change files all do. */
#pragma once

#include "services/driver/tools/tool.h"

/* Appends a line, redacted and perhaps cut short, after its number. Returns whether it was UTF-8.
 */
bool add_numbered_line(const ToolCall *call, Buf *text, int64_t number, Slice line);
