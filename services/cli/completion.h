/* The scripts that teach a shell the commands, their options and the ids of sessions. */
#pragma once

#include "services/cli/help.h"

/* Prints that for bash, zsh or fish; or, for "sessions", the list that those scripts ask for. */
bool completion_print(Verbs verbs, Invocation *invocation, Error *err);
