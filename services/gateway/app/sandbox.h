/* How a call gets a stream into its session's sandbox. A failure sets the call's status. */
#pragma once

#include "proto/messages/stream.h"
#include "proto/session/inputs.h"
#include "services/gateway/http/call.h"

typedef struct {
    StreamRequest request; /* the session and the sandbox are filled in */
    bool wakes;            /* else a sandbox that is not running is ERR_SANDBOX_STOPPED */
    Buf *answer;           /* may be NULL */
} Reach;

Socket *reach_sandbox(Call *call, Reach reach);
/* Has the engine log what a person did. It steals `data`. */
bool reach_note(Call *call, DirectUse use, json_t *data);

/* One of the driver's scripts, as it runs. */
typedef struct {
    Call *call;
    const char *field; /* blamed if the script refuses */
    Socket *stream;
    Buf input;
    Buf output; /* the latest piece */
    Buf errors;
    bool ended;
} Script;

void script_free(Script *script);
DEFINE_SCOPED(Script, script_free)

/* Set `call` and `field` first. `kind` is STREAM_FILES, which wakes, or STREAM_PROCESSES. */
bool script_start(Script *script, const char *kind, Strings args);
void script_end_input(Script *script);
/* Replaces `output` with the next piece, or sets `ended`. Any exit code but 0 is a failure. */
bool script_read(Script *script);
/* Ends its input, and gathers all of its output within the limit of `out`. */
bool script_finish(Script *script, Buf *out);
