/* What runs are waiting for people to say, and what they have said. */
#pragma once

#include "proto/session/question.h"
#include "services/gateway/store/store.h"

typedef struct {
    const char *run;
    const Question *question;
} OpenQuestion;
typedef ARRAY(OpenQuestion) OpenQuestions;

/* Those of a run and of all below it that nobody has answered. */
bool questions_select(PgPool *database, const StoredRun *run, Arena *arena, OpenQuestions *out,
                      Error *err);
typedef ARRAY(StoredRun) WaitingRuns;
/* The runs that may be waiting for hosts, in `session` or else in any. Only their ids are set. */
bool runs_awaiting_hosts(PgPool *database, const char *session, Arena *arena, WaitingRuns *out,
                         Error *err);
/* Does nothing unless it is the `first` answer to its question. */
bool answer_insert(PgPool *database, const Creation *creation, const char *session,
                   const Answer *answer, bool *first, Error *err);
/* Whether this very request has been taken already. */
bool answer_is_repeat(PgPool *database, const Creation *creation, const char *session, bool *out,
                      Error *err);
