/*
 * One session's move from one version to the next. This is the engine's logic, and it is pure:
 * from a stored record, the time and some outcomes, it works out all that one commit must write
 * and all that is to be sent after it. If the commit loses, the transition is simply dropped.
 */
#pragma once

#include "services/scheduler/transition/record.h"

/* Fails, changing nothing, on a session that is damaged or that only a newer release can run. */
bool transition_begin(Transition *t, Error *err);
/* Ignores the outcome unless it is of the current attempt of a step under way. */
void transition_outcome(Transition *t, const Envelope *job, const Outcome *outcome);
/* Logs its events, unless they have been. */
void transition_report(Transition *t, const Report *report);
/* Whether a failed run could be reopened from its dead letter just now; else, why not. */
bool transition_may_reopen(const Transition *t, const DeadLetter *dead_letter, Error *err);
/* Takes the record's inputs and whatever is due, and runs the workflows until all of them wait. */
void transition_finish(Transition *t);

/* Whether a cancellation has gone untaken for so long that no scheduler can advance the session. */
bool transition_is_stuck(const Transition *t);
/* In place of all the above, this ends every run at once, and calls no workflow. */
void transition_abandon(Transition *t, QueuedRuns unfinished, const char *cause);
