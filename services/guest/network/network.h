/* The way out of the sandbox, as layout.h describes it. */
#pragma once

#include "services/guest/guest.h"
#include "services/guest/network/wiring.h"

typedef struct Network Network;

/* Takes the descriptors. */
Network *network_start(Guest *guest, const int ends[WIRE_END_COUNT]);
void network_stop(Network *network);
DEFINE_OWNED(Network, network_stop)
