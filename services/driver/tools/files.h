/* Fetches a file and shows its lines, as the tools that read and change files all do. */
#pragma once

#include "services/driver/tools/tool.h"

/*
 * Appends a whole file, or fails with ERR_TOO_LARGE. `*exit` is for exit_check, and says whether
 * there is such a file.
 */
bool file_load(SandboxStep *step, const char *path, int64_t max_bytes, Buf *into, CommandExit *exit,
               Error *err);

/* Appends a line, redacted and perhaps cut short, after its number. Returns whether it was UTF-8.
 */
bool add_numbered_line(const ToolCall *call, Buf *text, int64_t number, Slice line);
