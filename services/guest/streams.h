/* The guest's end of the streams that proto/messages/stream.h describes. */
#pragma once

#include "common/io/mux.h"
#include "services/guest/guest.h"

/* Serves a stream, as a MuxServe does. */
bool streams_serve(Guest *guest, MuxStream *stream, Slice request, Error *err);
/* Works as a LimitHandler does. */
bool streams_note_limit(Guest *guest, int64_t tree, const char *limit);
/* Tells the stream that runs `pid`, if one does, that it has ended. */
void streams_reaped(Guest *guest, pid_t pid, int exit_code);
