/* A session's members and its share links. Each change is audited as done `by` a user. */
#pragma once

#include "services/gateway/store/rows.h"

#define SESSION_SHARES_MAX 100 /* that work at once */

/* With the owner, in the order that the users were made. */
json_t *members_select(PgPool *database, const char *session, RowPage *page, Error *err);
bool member_put(PgPool *database, const char *session, const char *user, const char *access,
                const char *by, Error *err);
bool member_delete(PgPool *database, const char *session, const char *user, const char *by,
                   Error *err);
/* The id and the name of each who made the session, or began a run in it. */
json_t *authors_select(PgPool *database, const char *session, Error *err);

/* A repeat makes nothing new. */
json_t *share_insert(PgPool *database, const Creation *creation, const char *session,
                     const char *token, int64_t expires_ms, Error *err);
/* Those that are neither revoked nor expired, newest first. */
json_t *shares_select(PgPool *database, const char *session, RowPage *page, Error *err);
bool share_revoke(PgPool *database, const char *session, const char *id, const char *by,
                  Error *err);

typedef struct {
    const char *id;
    const char *session;
    int64_t expires_ms;
} Share;

/* ERR_NOT_FOUND unless it works. */
bool share_open(PgPool *database, const char *token, Arena *arena, Share *out, Error *err);
