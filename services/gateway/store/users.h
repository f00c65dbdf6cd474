/* Users, as the API shows them. Each change is audited as done `by` a user. */
#pragma once

#include "services/gateway/auth/caller.h"
#include "services/gateway/store/rows.h"

/* Whom `outboard login` signs in, unless it is told of another. */
#define FIRST_ADMIN "usr_admin"

json_t *user_select(PgPool *database, const char *id, Error *err);
/* By id, verified e-mail address or PROVIDER:LOGIN. ERR_CONFLICT if that fits several. */
json_t *user_find(PgPool *database, const char *reference, Error *err);
/* People, oldest first. */
json_t *users_select(PgPool *database, RowPage *page, Error *err);

/* A repeat does nothing. */
bool user_insert(PgPool *database, const Creation *creation, const char *name, Role role,
                 Error *err);
/* Makes FIRST_ADMIN, or gives it back its role. */
bool user_restore_first_admin(PgPool *database, const char *by, Error *err);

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
bool user_update(PgPool *database, const char *id, UserChange change, const char *by, Error *err);
/* Gives access until then to a user whose access rests on a sign-in, whatever the allow-list says.
 */
bool user_extend_access(PgPool *database, const char *id, int64_t until_ms, Error *err);

/* A user is active unless they are disabled or their access has lapsed. */
bool session_owner_is_active(PgPool *database, const char *session, bool *active, Error *err);
/* Asks for their unfinished runs to be cancelled, and adds the sessions that are to be woken. */
bool inactive_users_cancel_runs(PgPool *database, const char *by, Arena *arena, Strings *sessions,
                                Error *err);
