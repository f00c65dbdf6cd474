/* The client for a sandbox that has no guest, and that is reached through an API that runs
 * programs. */
#pragma once

#include "services/driver/clients/envoy_protocol.h"

/* Forgets the commands of the sandbox's last machine. Call it when another has been started. */
bool envoy_client_reset(const char *folder, Error *err);
/*
 * The machine must have the envoy at ENVOY_PATH. `folder` is the sandbox's own, on the driver.
 * Streams run in `streams`, and may outlive the client. The rest is copied.
 */
SandboxClient *envoy_client_new(const RemoteMachine *machine, const char *folder,
                                FiberGroup *streams);
/* Tells it that the machine has been stopped. */
void envoy_client_close(SandboxClient *client);
