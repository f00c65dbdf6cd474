/* The repositories that admins have granted, and those that GitHub has lately vouched for. */
#pragma once

#include "services/gateway/store/rows.h"

#define GRANT_READ "read"
#define GRANT_PUSH "push"

/* `user` is NULL for every member. Granting the same again changes only the access. */
json_t *grant_put(Db db, const char *user, const char *pattern, const char *access, const char *by);
/* Oldest first: those that `user` benefits from, or for NULL all. */
json_t *grants_select(Db db, const char *user, ListPage *page);
bool grant_delete(Db db, const char *id, const char *by);

/* Adds the patterns that the user holds, by role, by grant or by a check of `repo` that is fresh.
 */
bool grants_held(Db db, const char *user, const char *repo, bool to_push, int64_t fresh_s,
                 Strings *patterns);
/* An empty `access` forgets the repository. */
bool repo_check_note(Db db, const char *user, const char *repo, const char *access);
