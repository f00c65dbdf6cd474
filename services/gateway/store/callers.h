/* Who holds a key or a sign-in, and what they are to a session. */
#pragma once

#include "services/gateway/store/rows.h"

typedef enum {
    ROLE_NONE,
    ROLE_VIEWER,
    ROLE_MEMBER,
    ROLE_ADMIN,
} Role;

/* Returns ROLE_NONE for any other word. */
Role role_parse(const char *name);
const char *role_name(Role role);

/* It is zeroed for a stranger. */
typedef struct {
    const char *user; /* This id goes into `created_by`, `by` and audit(). */
    const char *key;  /* This is the id of the API key, or of the browser's sign-in. */
    Slice token;      /* It is empty unless it was presented. */
    Role role;        /* It is the user's, or less if the key's scopes say so. */
    bool writes;      /* The key is not for reading alone. */
    bool by_cookie;
    Strings repos;      /* The key is limited to these patterns, if there are any. */
    int64_t expires_ms; /* It is 0 for a key that never expires. */
} Caller;

/* These leave `*out` alone if the key is unknown, revoked or expired, or its user is inactive. */
bool caller_by_token(Db db, Slice token, bool by_cookie, Caller *out);
bool caller_by_key(Db db, const char *key_id, Caller *out);
/* Says whether the key would work again if its user signed in. */
bool key_has_lapsed(Db db, Slice token);

/* A session may be named by its own id, or by that of one of its runs or snapshots. */
typedef enum {
    BY_SESSION,
    BY_RUN,
    BY_SNAPSHOT,
} NamedBy;

typedef struct {
    const char *session; /* It is NULL if the user is nothing to the session. */
    const char *access;  /* It is "own", "prompt" or "view". */
} Membership;

bool membership_select(Db db, NamedBy by, const char *id, const char *user, Membership *out);

/* What a key or a share link is now worth in one session. */
typedef struct {
    bool is_open_share;
    Caller caller;      /* Only its role and `writes` are set. */
    const char *access; /* It is as in Membership, or empty. */
} CredentialAccess;
typedef ARRAY(CredentialAccess) CredentialAccesses;

/* Appends one for each credential, with the session in the same place. */
bool credentials_select(Db db, Strings credentials, Strings sessions, CredentialAccesses *out);
