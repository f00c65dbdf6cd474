/* What a caller may do. A refusal fills in the call's failure: 401, 403, or 404 for the unseen. */
#pragma once

#include "services/gateway/http/call.h"

#define ERR_CROSS_ORIGIN "cross_origin"
#define ERR_RATE_LIMITED "rate_limited"
#define ERR_REPO_DENIED "repo_access_denied"

/* Fills in `call->caller` from the request's key or cookie, and counts against their rate limit. */
bool access_authenticate(Call *call);
/* Reads the caller again, for a request that has waited long enough for their key to have ended. */
bool access_renew(Call *call);
/* Counts a request of nobody's against the limit of the address that it came from. */
bool rate_limit_stranger(Call *call);
/* Counts it against a further limit of the caller's, for something costly. */
bool rate_limit_costly(Call *call, const char *what, int64_t per_minute);

/* For a route whose path names no session. */
bool access_check(Call *call, Permission needed);

/*
 * These check a permission on a session, which may be named through one of its runs or snapshots.
 * MAY_PROMPT includes access_repos. An admin passes without a look at whether it exists.
 */
bool access_session(Call *call, const char *session, Permission needed);
bool access_run(Call *call, const char *run, Permission needed);
bool access_snapshot(Call *call, const char *snapshot, Permission needed);
/* For a list that caller_list_filter has narrowed: whether the key's own limits let it show this.
 */
bool access_lists(Call *call, const char *session);

/*
 * Whether the caller may use a session's repositories, and push to them if it publishes so: as an
 * admin, by a grant, or with their own GitHub account.
 */
bool access_repos(Call *call, const SessionState *session);

/* Records in a new session what the caller can reach, which its submodules are then held to. */
bool access_record_repos(Call *call, SessionState *session);
/* The same for a session of `owner`'s: only what both they and the caller can now reach. */
bool access_record_common_repos(Call *call, const char *owner, SessionState *session);

/* What the revoker is to hold the caller to, while something stays open on the call's session. */
AccessClaim access_claim(const Call *call, Permission needed);
