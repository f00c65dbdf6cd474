/* The driver's end of the channel to one guest. Whatever the guest sends is capped and checked. */
#pragma once

#include "services/driver/clients/client.h"

/*
 * Takes a connection to the guest, of any kind, and exchanges greetings. The guest refuses an
 * `epoch` below one that it has seen. A guest that misbehaves or falls silent counts as gone.
 */
SandboxClient *guest_client_open(Socket *socket, int64_t epoch, Error *err);
