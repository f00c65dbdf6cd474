/* Keeping a running sandbox's network policy and secrets up to date, from the jobs that come. */
#pragma once

#include "services/driver/visit.h"

/* For any job, with the keyring that it came with. `policy` may be NULL. */
bool configure_sandbox(Sandbox *sandbox, const Envelope *job, Keyring *keyring,
                       const NetworkPolicy *policy, Error *err);
/* For a job that carries the policy. Nothing is done unless the sandbox is running. */
bool configure_by_id(Job *job, const char *id, const NetworkPolicy *policy, Error *err);
