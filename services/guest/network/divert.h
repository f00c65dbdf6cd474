/*
 * Brings TCP connections to any port to one listener, by rewriting their packets. It keeps no
 * state, as the new addresses hold all that the old ones did:
 *
 *   OWN_ADDRESS:from → remote:port     is     remote:from → PORTS_NETWORK+port:DIVERTED_PORT
 */
#pragma once

#include "common/base/mem.h"

/* Rewrites the packets that wait in the raw socket, and sends them on. */
void divert_waiting(int fd);
