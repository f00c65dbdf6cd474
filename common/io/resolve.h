/* Looking up a name that somebody else has chosen. */
#pragma once

#include "common/io/destination.h"

/*
 * Each look-up has a thread to itself, and is abandoned at the deadline or on cancellation. So a
 * name whose server never answers holds up neither the caller nor libuv's few threads.
 */
bool resolve_host(const char *host, Deadline deadline, Arena *arena, Ips *out, Error *err);
