/* How a repository's submodules become checkouts of the session, or are left out. */
#pragma once

#include "proto/messages/git_jobs.h"
#include "services/scheduler/flow/workflow.h"

/* What brings a checkout up to date: from `branch`, or else from its base. */
FetchRequest fetch_request(const Flow *flow, const Checkout *checkout, const char *branch);

/* Adds those that are new, and moves the pins of the rest. That moves the session's checkouts. */
void submodules_adopt(Flow *flow, const char *parent_path, const FetchResult *fetched);

/* Settles its access, or else issues the step that will and returns true. */
bool submodule_ask_access(Flow *flow, Checkout *submodule);
void submodule_take_access(Checkout *submodule, const Input *input);
/* After a fetch has failed, the submodule is tried without credentials, or else left out. */
void submodule_fall_back(Flow *flow, Checkout *submodule, const Failure *failure);
/* Two checkouts of one repository cannot share a branch, so each later one gets its own. */
void submodules_name_twins(Flow *flow);
