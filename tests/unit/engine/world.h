/* One session, with memory for its database and a clock that the test moves. */
#pragma once

#include "services/scheduler/transition/transition.h"
#include "tests/unit/support/check.h"

#define SESSION_ID "ses_test"
#define ENCRYPTION_KEY ((Digest){"0123456789abcdef0123456789abcde"})

typedef struct {
    const Catalog *catalog;
    ChainKey key;
    int64_t now_ms;
    SessionRecord record;
    Transition last;
    bool shows_scans; /* or else one that follows an outcome is answered at once, as empty */
    bool may_break;   /* or else a run that fails with ERR_INTERNAL fails the test */
    /* All that has been committed and sent. */
    ARRAY(LiveEvent) events;
    ARRAY(Digest) macs;
    ARRAY(Effect) messages;
    ARRAY(RunUpdate) runs;
    ARRAY(EndedStep) steps;
    ARRAY(Dispatch) sent;
} World;

World *world_new(const Catalog *catalog);

/* These write what the gateway would. It takes effect in the next transition. */
void world_queue(World *world, const char *run, const Workflow *workflow, const void *input);
void world_ask_cancel(World *world, const char *run);

/* The two halves of a transition, for giving it several outcomes. */
Transition *world_begin(World *world);
void world_commit(World *world);

/* Each of these is one transition. */
void world_wait(World *world, int64_t ms);
void world_start(World *world, const char *run, const Workflow *workflow, const void *input);
void world_cancel(World *world, const char *run);
void world_say(World *world, Answer answer);
void world_report(World *world, Dispatch to, Outcome outcome);
void world_answer(World *world, Dispatch to, const void *result);
void world_fail(World *world, Dispatch to, Failure failure);

/* The one job that the last transition sent. */
Dispatch only_job(const World *world);
/* What the last transition sent, as "RUN/STEP#ATTEMPT", with "!" after a cancellation. */
const char *last_jobs(const World *world);
/* The types of the events that it logged. */
const char *last_events(const World *world);
/* The latest event of a type. */
json_t *event_of(const World *world, const char *type);
/* The latest state of a run's row. */
RunUpdate run_of(const World *world, const char *run);
/* Checks that the log is gapless and that its chain verifies, without the engine's own code. */
void check_log(const World *world);
