/* What transition.c, runs.c, steps.c, questions.c and remains.c share. */
#pragma once

#include "services/scheduler/engine/transition.h"

/* Steals `data`. `run` may be NULL. */
void log_event(Transition *t, const char *run, const char *type, json_t *data);
/* The run that is credited with what `run` does. */
const char *credited_run(const Transition *t, const Run *run);
/* Workflows are only ever called from the agenda, so none is re-entered. */
AgendaItem *agenda_add(Transition *t, const char *run, Input input);

/* The head of a run's family: the one without a parent. */
Run *family_head(const Ledger *ledger, const Run *run);
/* Whether any family but that of `besides` counts as use of the session. */
bool runs_in_use(const Transition *t, const Run *besides);
bool lane_is_free(const Transition *t, const Workflow *workflow);
/* The change to a run's row that this transition will write. */
RunUpdate *run_update(Transition *t, QueuedRun run);
void runs_enqueue(Transition *t, QueuedRun queued);
/* Starts the first queued run whose lane is free. False if there is none. */
bool runs_start_next(Transition *t);
/* Has the run's workflow take an input, and applies the effects. */
bool runs_advance(Transition *t, const AgendaItem *item, Error *err);
void runs_cancel(Transition *t, const char *id);
/* Gives INPUT_LAST to the first ending run that waits for nothing more. False if there is none. */
bool runs_close_next(Transition *t);

void steps_add(Transition *t, Run *run, const Effect *effect);
void steps_cancel(Transition *t, Run *run, Step *step);
/* Sends the steps that are due, and the one whose turn it is to write. */
void steps_send_ready(Transition *t);

/* Gives it an id and its time. */
void questions_add(Transition *t, Run *run, Question question);
void questions_withdraw(Transition *t, Run *run);
/* Acts on an INPUT_ROW_ANSWER, unless its question is no longer open. */
void questions_answer(Transition *t, const InputRow *input);
/* Whether it and all below it do nothing but wait for people. */
bool run_is_parked(const Transition *t, const Run *run);
/* Once all are at rest: sets each run's status, and stops or restarts its timers. */
void questions_settle(Transition *t);

/* Has the family remember how it stands, before it hears the agenda's item that was given up on. */
void remains_keep(Transition *t, size_t position);
/* Lists the job as dead, for a run with remains that is ending. */
void remains_bury(Transition *t, const Run *run);
/* Acts on an INPUT_ROW_REQUEUE. */
void remains_reopen(Transition *t, const InputRow *input);
