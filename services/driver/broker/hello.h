/* The first thing that a TLS client says. */
#pragma once

#include "common/base/slice.h"

#define HELLO_FIRST_BYTE '\x16'

/* Whether `bytes` hold a whole record. */
bool hello_is_whole(Slice bytes);
/* The server that it asks for, or nothing. False unless the record is one well-formed hello. */
bool hello_server_name(Slice bytes, Slice *out);
