/*
 * The log of what admins and operators did. It is chained as a session's is, and its head is its
 * last row: of two writers that read the same head, the second finds its `seq` taken.
 */
#pragma once

#include "common/pg/pool.h"
#include "proto/session/chain.h"

typedef struct {
    int64_t seq;
    Slice mac;
} AdminHead;

bool admin_head_read(PgPool *database, Arena *arena, AdminHead *out, Error *err);
/* Moves all that is in `admin_actions` to the log. */
bool admin_log_catch_up(PgPool *database, const ChainKey *key, Error *err);

/* An operator's command, and what applying it takes. */
typedef struct {
    const char *id;
    const char *action;
    const char *target;
    const char *switch_on;
    const char *switch_off;
    const char *session; /* If this is set, the session gets an input of the action's kind. */
    Slice input;
} OperatorCommand;

bool command_was_logged(PgPool *database, const char *id, bool *logged, Error *err);
/* Logs it after `head` and applies it, in one statement. The loser of a race fails transiently. */
bool command_commit(PgPool *database, const ChainKey *key, const OperatorCommand *command,
                    AdminHead *head, const char *refusal, Error *err);
