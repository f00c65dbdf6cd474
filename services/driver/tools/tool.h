/* The tools of proto/api/sandbox_tools.def, as they are run. Each is a function here and a row
 * there.
 */
#pragma once

#include "proto/api/tools.h"
#include "services/driver/sandboxes/step.h"

/* A failure with this code is the call's own, and goes to the model as its result. */
#define ERR_TOOL "tool_error"

/* What a tool's text may take, leaving room for a closing note. */
#define TOOL_TEXT_MAX_BYTES (TOOL_RESULT_MAX_BYTES - 512)
#define TOOL_FILE_MAX_BYTES (16 * MIB)

typedef struct {
    SandboxStep *step;
    Arena *arena;
    const char *id;
    const json_t *arguments; /* They have been checked against the tool's parameters. */
} ToolCall;

typedef bool Tool(const ToolCall *call, ToolResult *result, Error *err);

#define TOOL(name, ...) Tool tool_##name;
#include "proto/api/sandbox_tools.def"
#undef TOOL
Tool tool_overflow;
Tool tool_read_only_bash;

/* One of the things that a tool with an `action` does. Its lists are separated by spaces. */
typedef struct {
    const char *name;
    Tool *run;
    const char *takes; /* It has a use for these arguments. */
    const char *needs; /* It cannot do without these. */
} ToolAction;

/* Runs the one that the call names, if its arguments suit that. The last has no name. */
bool tool_take_action(const ToolCall *call, const ToolAction *actions, ToolResult *result,
                      Error *err);

/* The handler of JOB_SANDBOX_TOOL. */
bool tool_run(Job *job, const void *request, void *result, Error *err);

/* Returns `path` with a leading ~ spelled out. */
const char *path_spelled_out(const char *path, Arena *arena);
/* The `path` argument, spelled out so; "" if there is none. */
const char *tool_path(const ToolCall *call);
/* Like exit_check, for a script that was given `path`. If that is not there, it names near ones. */
bool exit_check_path(const ToolCall *call, const CommandExit *exit, const char *path, Error *err);
/* Makes a picture the result. `name` is what to call it. */
bool tool_show_picture(const ToolCall *call, const char *name, Slice bytes, ToolResult *result,
                       Error *err);

/* Output that is too long for the model goes to a file in the sandbox, outside the workspace. */

/*
 * Both take what has been redacted, and append at most TOOL_TEXT_MAX_BYTES of it, with a line that
 * names the file if that is not all. If the file cannot be written, the line says so.
 */

/* Shows a command's output as plain text. Of a flood, it shows a little from either end. */
void overflow_show_ends(const ToolCall *call, const Kept *output, Buf *out);
/* Shows the start of UTF-8 text, as suits a document. */
void overflow_show_start(const ToolCall *call, Slice text, Buf *out);
