/* The guest's end of the streams that proto/messages/stream.h describes. */
#pragma once

#include "common/io/mux.h"
#include "services/guest/guest.h"

/* As a MuxServe does. */
bool streams_serve(Guest *guest, MuxStream *stream, Slice request, Error *err);
/* As an Accusation does. */
bool streams_accuse(Guest *guest, int64_t family, const char *limit);
/* Tells the stream that runs `pid`, if one does, that it has ended. */
void streams_reaped(Guest *guest, pid_t pid, int exit_code);
