/* Making a session from a request's body. None of this needs `call->http`. */
#pragma once

#include "services/gateway/http/call.h"

/* Begins `*out` from the fields that say what its workspace holds, and where that runs. */
bool call_new_session(Call *call, SessionState *out);
/* Or begin with this: it has another's terms, and no files. */
SessionState session_like(const SessionState *source);

/* The field `bundle`, if it is there. */
bool call_bundle(Call *call, Checkout *checkout);
/* The field `snapshot`, if it is there. */
bool call_snapshot(Call *call, SessionState *state, Origin *out);
/* Gives it a snapshot's files. Returns the state that those were saved in, or NULL. */
const SessionState *call_take_files(Call *call, const StoredSnapshot *snapshot,
                                    SessionState *state);
/* The field `publish`, which leaves the mode as it is if it is absent. */
bool call_publish(Call *call, SessionState *state);

/* Reads its title and terms, and checks the caller's access to its repositories. */
bool call_session_terms(Call *call, SessionState *state, const char **title);
/* Does that, stores it and wakes the engine. */
bool create_session(Call *call, const Creation *creation, SessionState *state, Origin origin);
