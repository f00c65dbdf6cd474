/*
 * Streams to a port or a terminal, as an envoy's standard input and output. A provider's own public
 * URLs are not used for these, since anyone who has such a URL gets in.
 */
#pragma once

#include "services/driver/clients/envoy_protocol.h"

/* This is SandboxClient's `open_stream`. The stream's fiber belongs to `group`. */
Socket *envoy_stream_open(const RemoteMachine *machine, FiberGroup *group,
                          const StreamRequest *request, Error *err);
