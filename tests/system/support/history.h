/* A long history, made in Postgres by copying a real session. */
#pragma once

#include "tests/system/support/people.h"

/* Each has that share of the copies. The rest belong to 90 others. */
typedef struct {
    Person busy;    /* every tenth */
    Person dormant; /* the first five, and none since */
} Owners;

Owners owners_new(void);

/*
 * Adds the copies numbered `first` to `last` of a session that is at rest, with its runs, steps,
 * events, conversation, checkpoints and usage. The title of number 7 is "Task 7 of many", and every
 * twentieth is archived. Their logs would not verify, and no driver has a folder for them.
 */
void history_copy(const char *session, const Owners *owners, int first, int last);
/* The id of one of those. */
const char *history_session(int number);

/* Starts the stack with pg_stat_statements, which counts the pages that statements read. */
void stack_up_counting(Strings env);
