/* A session's members and its share links. Each change is audited as done `by` a user. */
#pragma once

#include "services/gateway/store/rows.h"

#define SESSION_SHARES_MAX 100 /* So many may work at once. */

/* Lists them with the owner, in the order in which the users were made. */
json_t *members_select(Db db, const char *session, ListPage *page);
bool member_put(Db db, const char *session, const char *user, const char *access, const char *by);
bool member_delete(Db db, const char *session, const char *user, const char *by);
/* Lists the id and the name of each user who made the session, or began a run in it. */
json_t *authors_select(Db db, const char *session);

/* A repeat makes nothing new. */
json_t *share_insert(Db db, const Creation *creation, const char *session, const char *token,
                     int64_t expires_ms);
/* Lists the links that are neither revoked nor expired, newest first. */
json_t *shares_select(Db db, const char *session, ListPage *page);
bool share_revoke(Db db, const char *session, const char *id, const char *by);

typedef struct {
    const char *id;
    const char *session;
    int64_t expires_ms;
} Share;

/* It fails as ERR_NOT_FOUND unless the link works. */
bool share_open(Db db, const char *token, Share *out);
