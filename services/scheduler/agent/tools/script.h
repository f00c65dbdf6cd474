/*
 * A bash script as the commands in it, for a policy to judge.
 *
 * Only lists and pipelines of literal words are understood. A command with anything else in it (a
 * substitution, a variable, a redirection, parentheses) is not plain; after one of those, the rest
 * may be split where bash would not.
 */
#pragma once

#include "common/base/arena.h"

typedef struct {
    Slice words; /* They are unquoted, with single spaces for all white space. */
    bool plain;
} ScriptCommand;
typedef ARRAY(ScriptCommand) ScriptCommands;

/* There is always at least one. */
ScriptCommands script_commands(Slice script, Arena *arena);
