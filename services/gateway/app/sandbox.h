/* Streams into a session's sandbox, through its driver's tunnel. */
#pragma once

#include "services/gateway/core/context.h"

typedef struct {
    StreamRequest request; /* Its session must be set. The sandbox is filled in from that. */
    bool wakes;            /* Without this, a sandbox that is not running is ERR_SANDBOX_STOPPED. */
} StreamOpening;

Socket *sandbox_connect(Context *ctx, StreamOpening opening);
/* Has the engine log what a person did there. It steals `data`. */
bool sandbox_log_use(Context *ctx, const char *session, DirectUse use, json_t *data);

/* One of the driver's scripts, as it runs. Set the first three members, and zero the rest. */
typedef struct {
    Context *ctx;
    const char *session;
    const char *field; /* This argument is at fault if the script refuses. */
    Socket *stream;
    Buf input;
    Buf output; /* It holds the latest piece. */
    Buf errors;
    bool ended;
} Script;

void script_free(Script *script);
DEFINE_SCOPED(Script, script_free)

/* `kind` is STREAM_FILES, which wakes the sandbox, or STREAM_PROCESSES. */
bool script_start(Script *script, const char *kind, Strings args);
void script_end_input(Script *script);
/* Replaces `output` with the next piece, or sets `ended`. Any exit code but 0 is a failure. */
bool script_read(Script *script);
/* Ends its input, and gathers all of its output within the limit of `out`. */
bool script_finish(Script *script, Buf *out);
