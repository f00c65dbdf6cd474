/*
 * A sandbox's `origin`: git's smart HTTP protocol and the batch API of Git LFS, for reading the
 * session's repositories. The GitHub worker answers each request, so no credential comes here.
 */
#pragma once

#include "common/io/socket.h"
#include "services/driver/broker/egress.h"

/* The URL by which a sandbox reads that repository. */
const char *origin_url(const char *repo, Arena *arena);

/* Takes a connection from the sandbox's git, and serves it until it ends. */
void origin_serve(Egress *egress, Socket *socket);
