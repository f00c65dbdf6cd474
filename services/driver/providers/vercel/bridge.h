/*
 * Streams to a port or a terminal, as an envoy's standard input and output. Vercel's own routes are
 * not used for these, since anyone who has a route's URL gets in.
 */
#pragma once

#include "services/driver/providers/vercel/machine.h"

/* As in Provider. */
bool vercel_reach(Machine *machine, int64_t port, Arena *arena, PortAccess *out, Error *err);
Socket *vercel_attach(Machine *machine, const StreamRequest *request, Error *err);
