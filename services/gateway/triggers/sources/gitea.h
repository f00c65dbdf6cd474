/* Gitea's webhooks. They have GitHub's headers and format, and a few events of their own. */
#pragma once

#include "services/gateway/triggers/trigger.h"

extern const WebhookReader GITEA_WEBHOOKS;
