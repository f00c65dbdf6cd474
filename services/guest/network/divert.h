/*
 * Brings TCP connections to any port to one listener, by rewriting their packets. It keeps no
 * state, as the new addresses hold all that the old ones did:
 *
 *   OWN_ADDRESS:from → remote:port     is     remote:from → PORTS_NETWORK+port:DIVERTED_PORT
 */
#pragma once

#include "common/base/mem.h"

/* Rewrites an IPv4 packet of either direction in place. False if it is none of those. */
bool divert_packet(unsigned char *packet, size_t len);
/* Does that for what waits in the raw socket, and sends it on. */
void divert_waiting(int fd);
