/* Works off the stored webhooks, beside any number of other gateways. */
#pragma once

#include "services/gateway/http/call.h"

/* A fiber's main, for a Gateway. It runs until it is cancelled. */
void dispatcher_run(void *arg);
/* Says that one has been stored. */
void dispatcher_wake(Gateway *gateway);
