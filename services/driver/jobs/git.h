/* The steps that use git in a sandbox. The host never runs it there, and checks what it says. */
#pragma once

#include "services/driver/sandboxes/step.h"

StepWork git_capture, git_check_out, git_rename_branch, git_sync, git_commit;

/* Call this before the command. `trees` gets one for each checkout, or "" if it is not there. */
bool undo_prepare(SandboxStep *step, const ExecRequest *request, Strings *trees, Error *err);
/* Call this after it. It works for a command that was cancelled too. */
bool undo_changes(SandboxStep *step, const ExecRequest *request, Strings trees, Slice *undone,
                  Error *err);
