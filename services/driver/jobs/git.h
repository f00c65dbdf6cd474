/* The jobs that use git inside a sandbox. The host never runs it there, and checks all that it
 * says. */
#pragma once

#include "services/driver/sandboxes/step.h"

/* Handles JOB_SANDBOX_CAPTURE. */
bool capture_changes(Job *job, const void *request, void *result, Error *err);

/* The handlers of JOB_SANDBOX_BRANCH, _CHECKOUT, _SYNC and _COMMIT. */
bool repository_branch(Job *job, const void *request, void *result, Error *err);
bool repository_checkout(Job *job, const void *request, void *result, Error *err);
bool repository_sync(Job *job, const void *request, void *result, Error *err);
bool repository_commit(Job *job, const void *request, void *result, Error *err);

/* Call this before the command. `trees` gets one for each checkout, or "" if it is not there. */
bool undo_prepare(SandboxStep *step, const ExecRequest *request, Strings *trees, Error *err);
/* Call this after it. It works for a command that was cancelled too. */
bool undo_changes(SandboxStep *step, const ExecRequest *request, Strings trees, Slice *undone,
                  Error *err);
