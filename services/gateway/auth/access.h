/* What a caller may do. A refusal fills in the call's failure: 401, 403, or 404 for the unseen. */
#pragma once

#include "services/gateway/routes/call.h"

/* Fills in `call->caller` from the request's key. */
bool access_authenticate(Call *call);

/* For a route whose path names no session. */
bool access_check(Call *call, Permission needed);

/*
 * These check a permission on a session, which may be named through one of its runs or snapshots.
 * An admin passes without a look at whether it exists.
 */
bool access_session(Call *call, const char *session, Permission needed);
bool access_run(Call *call, const char *run, Permission needed);
bool access_snapshot(Call *call, const char *snapshot, Permission needed);
