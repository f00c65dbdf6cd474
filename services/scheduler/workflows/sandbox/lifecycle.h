/*
 * A sandbox's life. The workflows of LANE_SANDBOX (prepare, sleep and checkpoint) take turns at it,
 * beside the agent and whatever becomes of that, and change its state only through one table.
 *
 *   none ─▶ waiting ─▶ starting ─▶ running ─▶ hibernating ─▶ hibernated ─▶ waiting …
 */
#pragma once

#include "services/scheduler/flow/workspace.h"

typedef enum {
    LIFECYCLE_ASK,   /* It asks for room on a driver. */
    LIFECYCLE_PLACE, /* It is placed on one. */
    LIFECYCLE_START,
    LIFECYCLE_STOP,
    LIFECYCLE_HIBERNATE,    /* It is at rest, and the blob store has all its files. */
    LIFECYCLE_KEEP_UNSAVED, /* It is at rest, with files that only its driver has. */
    LIFECYCLE_ARCHIVE,      /* Its session is archived. */
    LIFECYCLE_FORGET,       /* It is at rest, with no files worth keeping. */
} LifecycleEvent;

/* An event that the table has no row for is a bug. */
void lifecycle_move(Flow *flow, LifecycleEvent event);
/* Puts it to rest, in the state that its files call for. */
void lifecycle_rest(Flow *flow);

/* Gives up the sandbox's folder; the next start makes another from the newest checkpoint. */
void lifecycle_leave_folder(Flow *flow, const char *cause);
/* Does so if the folder is newer than the session's record, by its stamp. Says whether it is. */
bool lifecycle_leave_newer_folder(Flow *flow, int64_t stamp_ms);
/* Gives up the folder, and that checkpoint too. */
void lifecycle_drop_checkpoint(Flow *flow, const char *cause);
/* Tells the user and the model what those cost, if anything, once that is known. */
void lifecycle_announce_loss(Flow *flow, bool from_branch);

/* A step does not wait long for a driver that has nothing of the session's but its processes. */
int64_t lifecycle_patience_ms(const Flow *flow);

/* A JOB_SANDBOX_SAVE step. `options` say how it meets an outage. */
void lifecycle_save(Flow *flow, StepOptions options);

/* Files that cannot be had, or that are too many to save, are no reason not to leave them. */
bool lifecycle_save_is_hopeless(const Failure *failure);

/* The end of a turn, which the session can be rewound to. */
typedef struct {
    int64_t turn; /* It is 0 if this is no turn's end. */
    int64_t head;
} TurnEnd;

/* Makes what that step saved the newest checkpoint. */
void lifecycle_record(Flow *flow, const SaveResult *saved, TurnEnd end);
/* Lists it as a user's own snapshot too, and describes that. Call it after lifecycle_record. */
json_t *lifecycle_record_manual(Flow *flow, const SaveResult *saved);
/* Lists it as a base image or a prebuild instead, which puts it to use; and describes that. */
json_t *lifecycle_record_template(Flow *flow, const SaveResult *saved, const char *kind,
                                  const char *name, const char *version);
/* A build calls this at INPUT_LAST, to stop its sandbox and close its session. */
void lifecycle_end_build(Flow *flow);
