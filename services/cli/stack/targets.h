/* run/metrics.json: where each service serves /metrics, as a Prometheus file_sd list. */
#pragma once

#include "services/cli/stack/supervisor.h"

/* Lists a service that has started, and again whenever it has been restarted. */
void targets_follow(Stack *stack, Child *child, const char *service);
/* Removes the file. No service may be restarted afterwards. */
void targets_close(Stack *stack);
