/*
 * The stack that a command uses when OUTBOARD_URL is not set: the one that is up on the data
 * folder, or else one started for the occasion. That one lasts until every command has done with
 * it.
 */
#pragma once

#include "services/cli/stack/stack.h"

/* Zeroed at first. */
typedef struct {
    const char *url;
    const char *token;
    const char *data_dir;
    Stack *own; /* NULL unless this command started it */
    int users_lock;
    Arena arena;
} Loan;

/*
 * `local_repo`, if not NULL, is a path that the user has named. Stacks that are started for the
 * occasion may use it, now and later, so that its sessions can be followed up.
 */
bool loan_take(Loan *loan, const Settings *settings, const char *local_repo, Error *err);
/* After a refusal: true if `token` had been revoked or demoted, and is now one that works. */
bool loan_renew_token(Loan *loan);
void loan_return(Loan *loan);
