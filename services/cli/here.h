/* A session on the checkout that `run` is typed in. */
#pragma once

#include "services/cli/checkout.h"
#include "services/cli/commands/commands.h"

/* Gives Outboard the repository by its origin, by its path or by upload, as docs/use/sessions.md
 * says. */
json_t *session_here(Client *client, const Invocation *invocation, const OwnCheckout *here,
                     Error *err);
