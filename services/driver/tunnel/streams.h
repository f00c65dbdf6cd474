/*
 * The streams that gateways open into sandboxes. None is a step, and none is journaled.
 *
 * They also tell whether a person is using a sandbox. An open connection does not say so, since a
 * forgotten tab has one too; its traffic does.
 */
#pragma once

#include "common/io/mux.h"

/* A MuxServe, whose argument is the Driver. */
bool streams_serve_gateway(void *driver, MuxStream *stream, Slice request, Error *err);
