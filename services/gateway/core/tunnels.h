/* The gateway's ends of the tunnels that drivers dial. */
#pragma once

#include "proto/messages/stream.h"
#include "services/shared/settings.h"

typedef struct Tunnels Tunnels;

/* Without OUTBOARD_TUNNEL_KEY it does not listen, and every opening fails as ERR_UNSUPPORTED. */
Tunnels *tunnels_start(const Settings *settings, const char *own_name, const char *http_host,
                       Address redis, Error *err);
void tunnels_stop(Tunnels *tunnels);
DEFINE_OWNED(Tunnels, tunnels_stop)

/* Returns where drivers should dial, or NULL if they should not. */
const char *tunnels_address(const Tunnels *tunnels);
bool tunnels_check_enabled(const Tunnels *tunnels, Error *err);
/* Says whether that driver has a tunnel here, or dials one by the deadline. */
bool tunnels_await(Tunnels *tunnels, const char *driver, Deadline deadline);

/* Waits a little for that driver to dial, if it has not.  */
Socket *tunnels_open(Tunnels *tunnels, const char *driver, const StreamRequest *request,
                     Error *err);
