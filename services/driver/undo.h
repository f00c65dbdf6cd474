/* Undoing what a command does to the checkouts, as ExecRequest.undoes asks. */
#pragma once

#include "services/driver/visit.h"

/* Call this before the command. `trees` gets one for each checkout, or "" if it is not there. */
bool undo_prepare(Visit *visit, const ExecRequest *request, Strings *trees, Error *err);
/* Call this after it. It works for a command that was cancelled too. */
bool undo_changes(Visit *visit, const ExecRequest *request, Strings trees, Slice *undone,
                  Error *err);
