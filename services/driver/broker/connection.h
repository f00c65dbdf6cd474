/* One TCP connection out of a sandbox. */
#pragma once

#include "common/base/slice.h"
#include "common/io/mux.h"
#include "services/driver/broker/egress.h"

/* A MuxServe for a guest's STREAM_OUTWARD, whose argument is the sandbox's Egress. */
bool connection_serve(void *egress, MuxStream *stream, Slice request, Error *err);

#define HELLO_FIRST_BYTE '\x16'

/* Whether `bytes` hold the whole record of a TLS client's hello. */
bool hello_is_whole(Slice bytes);
/* The server that it asks for, or nothing. False unless the record is one well-formed hello. */
bool hello_server_name(Slice bytes, Slice *out);
