/* Keeps a tunnel to each gateway in the roster. */
#pragma once

#include "services/driver/sandboxes/step.h"

typedef struct TunnelClient TunnelClient;

/* Without OUTBOARD_TUNNEL_KEY, it opens no tunnel. Returns NULL on failure. */
TunnelClient *tunnels_start(Driver *driver, const Settings *settings, Error *err);
/* Ends every stream. */
void tunnels_stop(TunnelClient *tunnels);
