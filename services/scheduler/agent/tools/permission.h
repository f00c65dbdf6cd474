/*
 * What a session's policy says of one tool call.
 *
 * Each command of a script is judged by itself, and the strictest permission is the call's. For one
 * command, the first rule that matches decides. A `command` pattern matches only a plain command,
 * and all of it. But a rule that asks or denies also holds, as the least that will happen, where
 * its words merely occur: after `sudo`, inside `$(...)`, in a string for `bash -c`.
 *
 * A model may add a `command` to the arguments of an MCP tool, which may ignore it. So a `command`
 * rule that takes in `bash` can make the permission on another tool stricter, but never milder.
 */
#pragma once

#include "common/base/json.h"
#include "proto/session/policy.h"

/* These are in order, from the mildest to the strictest. */
typedef enum {
    PERMIT_ALLOW,
    PERMIT_ASK,
    PERMIT_DENY,
} ToolPermission;

/* `script` is the call's `command`; its `data` is NULL if it has none. */
ToolPermission permission_for(const SessionPolicy *policy, const char *tool, Slice script);
/*
 * A rule for `edit` is a rule for `apply_patch` too. A patch that adds, moves or deletes a file is
 * also held to the permission for `write`, unless a rule names `apply_patch` itself.
 */
ToolPermission permission_for_patch(const SessionPolicy *policy, Slice patch);
/*
 * Judges a call by whichever of those suits it. A `cwd` counts as a `cd` before the command, and
 * text that is typed into a process counts as a command too.
 */
ToolPermission permission_for_call(const SessionPolicy *policy, const char *tool,
                                   const json_t *arguments);
/* Whether every call of a built-in tool would be denied. */
bool permission_is_never_given(const SessionPolicy *policy, const char *tool);
