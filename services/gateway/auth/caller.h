/* Who is asking, and what the table of routes may demand of them. */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"

#define ERR_UNAUTHORIZED "unauthorized"
#define ERR_FORBIDDEN "forbidden"

typedef enum {
    ROLE_NONE,
    ROLE_VIEWER,
    ROLE_MEMBER,
    ROLE_ADMIN,
} Role;

/* ROLE_NONE for any other word. */
Role role_parse(const char *name);
const char *role_name(Role role);

typedef enum {
    ADMINS, /* first, so that a route which says nothing is closed */
    MEMBERS,
    SIGNED_IN,
    ANYONE,
    /* These concern one session. Whoever may not view it is told that it is not there. */
    MAY_VIEW,   /* its events, runs and diff */
    MAY_STOP,   /* as MAY_PROMPT, but for what only ends work, which needs no repository */
    MAY_PROMPT, /* all that reaches its sandbox or its files */
    MAY_OWN,
} Permission;

/* Zeroed for a stranger. */
typedef struct {
    const char *user; /* what `created_by`, `by` and audit() take */
    const char *key;  /* the id of the API key, or of the browser's sign-in */
    Slice token;      /* as it was presented, if it was */
    Role role;        /* the user's, or less if the key's scopes say so */
    bool writes;      /* the key is not for reading alone */
    bool by_cookie;
    Strings repos;      /* the patterns that the key is limited to, if any */
    int64_t expires_ms; /* of the key; 0 for never */
} Caller;

/* These leave `*out` alone if the key is unknown, revoked or expired, or its user is inactive. */
bool caller_by_token(PgPool *database, Slice token, bool by_cookie, Arena *arena, Caller *out,
                     Error *err);
bool caller_by_key(PgPool *database, const char *key_id, Arena *arena, Caller *out, Error *err);
/* Whether the key would work again if its user signed in. */
bool key_has_lapsed(PgPool *database, Slice token);

/*
 * Whether role and scopes allow it. `membership` is what the user is to the session in question:
 * "own", "prompt", "view" or empty.
 */
bool caller_may(const Caller *caller, Permission needed, const char *membership);
/* For a list: the user whose own and shared sessions it is limited to, or NULL for an admin. */
const char *caller_list_filter(const Caller *caller);
