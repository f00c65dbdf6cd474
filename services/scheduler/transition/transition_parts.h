/* What the files of this folder share. */
#pragma once

#include "proto/session/inputs.h"
#include "services/scheduler/transition/record.h"

/* Steals `data`. `run` may be NULL. */
void log_event(Transition *t, const char *run, const char *type, json_t *data);
/* The run that is credited with what `run` does. */
const char *credited_run(const Transition *t, const Run *run);
/* Workflows are only ever called from the agenda, so none is re-entered. */
AgendaItem *agenda_add(Transition *t, const char *run, Input input);

/* The head of a run's family: the one without a parent. */
Run *family_head(const OpenRuns *open_runs, const Run *run);
/* Whether any family but that of `besides` counts as use of the session. */
bool runs_in_use(const Transition *t, const Run *besides);
bool lane_is_free(const Transition *t, const Workflow *workflow);
/* The change to a run's row that this transition will write. */
RunUpdate *run_update(Transition *t, QueuedRun run);
/* Fills in what a queued run's input says of when the run may start. */
void runs_examine(const Transition *t, QueuedRun *queued);
void runs_enqueue(Transition *t, QueuedRun queued);
/* Starts the first queued run whose lane is free. False if there is none. */
bool runs_start_next(Transition *t);
/* Has the run's workflow take an input, and applies the effects. */
void runs_advance(Transition *t, const AgendaItem *item);
/* Fails the run, whose workflow cannot be given that input. */
void runs_break(Transition *t, const AgendaItem *item, const char *cause);
/* Tells the run that awaits it, if any, that a side session's run has ended. */
void runs_take_end(Transition *t, const char *id);
void runs_cancel(Transition *t, const char *id);
/* Gives INPUT_LAST to the first ending run that waits for nothing more. False if there is none. */
bool runs_close_next(Transition *t);

/* Starts the sandbox's idle time, and tells the run that `step` is stalled, if it listens. */
void runs_stall(Transition *t, const Run *run, const Step *step);

void steps_add(Transition *t, Run *run, const Effect *effect);
void steps_cancel(Transition *t, Run *run, Step *step);
/* Removes it from its run, which is then told of the outcome. */
void steps_end(Transition *t, Run *run, Step *step, const Outcome *reported);
/* When the current attempt of a step in STEP_SENT went out. */
int64_t steps_sent_ms(const Step *step);
/* Sends the steps that are due, and the one whose turn it is to write. */
void steps_send_ready(Transition *t);

/* Takes a transient failure: sets the step's next attempt, or ends the step. */
void retries_decide(Transition *t, Run *run, Step *step, const Outcome *outcome);
/* Acts on an EFFECT_ABANDON_WAITS. */
void retries_abandon(Transition *t, const char *ancestor, const char *stream);
/* Ends the first step that is to wait for its outage no longer. False if there is none. */
bool retries_end_next_wait(Transition *t);
/* Whether it is between two tries in an outage. */
bool step_awaits_outage(const Step *step);

/* Gives it an id and its time. */
void questions_add(Transition *t, Run *run, Question question);
void questions_withdraw(Transition *t, Run *run);
/* Finds an open question by its id, and the run that asks it. Returns NULL if there is none. */
Question *questions_find(const Transition *t, const char *id, Run **asker);
/* Delivers an encoded Answer, unless its question is no longer open. */
void questions_answer(Transition *t, Slice encoded);
/* Whether it and all below it do nothing but wait for people. */
bool run_is_parked(const Transition *t, const Run *run);
/* Whether it and all below it do nothing but wait, for people or for stalled steps. */
bool run_is_idle(const Transition *t, const Run *run);
/* Once all runs are at rest, this sets their statuses, and stops or restarts their timers. */
void questions_settle(Transition *t);

/* Has the family remember how it stands, before it hears the agenda's item that was given up on. */
void dead_letter_keep(Transition *t, size_t position);
/* Lists the job as dead, for a run with a dead letter that is ending. */
void dead_letter_store(Transition *t, const Run *run);
/* Acts on an INPUT_ROW_REQUEUE. */
void dead_letter_requeue(Transition *t, const InputRow *input);

/* Stores what the model calls of an attempt cost, and charges that to the turn. */
void spending_record(Transition *t, const Run *run, const Step *step, const Outcome *outcome);
