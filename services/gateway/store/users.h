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

/* Disabling also ends the user's sign-ins for good. Their keys rest until they are enabled. */
bool user_update(PgPool *database, const char *id, UserChange change, const char *by, Error *err);
