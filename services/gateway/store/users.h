/* Users, as the API shows them. Each change is audited as done `by` a user. */
#pragma once

#include "services/gateway/store/callers.h"

/* Whom `outboard login` signs in, unless it is told of another. */
#define FIRST_ADMIN "usr_admin"

json_t *user_select(Db db, const char *id);
/* By id, verified e-mail address or PROVIDER:LOGIN. ERR_CONFLICT if that fits several. */
json_t *user_find(Db db, const char *reference);
/* People, oldest first. */
json_t *users_select(Db db, ListPage *page);

/* A repeat does nothing. */
bool user_insert(Db db, const Creation *creation, const char *name, Role role);
/* Makes FIRST_ADMIN, or gives it back its role. */
bool user_restore_first_admin(Db db, const char *by);

typedef struct {
    const char *name; /* empty, as ROLE_NONE and NULL below, to leave it as it is */
    Role role;
    const bool *disabled;
} UserChange;

/*
 * Disabling also ends the user's sign-ins for good. Their keys rest until they are enabled. It
 * extends to the users, other than `by`, who have shared an account or a verified address with
 * them.
 */
bool user_update(Db db, const char *id, UserChange change, const char *by);
/* Gives access until then to a user whose access rests on a sign-in, whatever the allow-list says.
 */
bool user_extend_access(Db db, const char *id, int64_t until_ms);
