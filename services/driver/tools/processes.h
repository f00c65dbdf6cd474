/* What the tool bash needs of the tool process. */
#pragma once

#include "services/driver/tools/tool.h"

/* Starts a background process, and watches it for a second, in case it ends at once. */
bool process_launch(const ToolCall *call, const char *line, ToolResult *result, Error *err);
