/* What runs are waiting for people to say, and what they have said. */
#pragma once

#include "proto/session/question.h"
#include "services/gateway/store/runs.h"

typedef struct {
    const char *run;
    const Question *question;
} OpenQuestion;
typedef ARRAY(OpenQuestion) OpenQuestions;

/* Lists the unanswered questions of a run and of all below it. */
bool questions_select(Db db, const StoredRun *run, OpenQuestions *out);
/* Lists the runs that wait for a person, in `session` or else in any. Only their ids are set. */
bool runs_select_waiting(Db db, const char *session, StoredRuns *out);
/* Does nothing unless it is the `first` answer to its question. */
bool answer_insert(Db db, const Creation *creation, const char *session, const Answer *answer,
                   bool *first);
/* Says whether this very request has been taken already. */
bool answer_is_repeat(Db db, const Creation *creation, const char *session, bool *out);
