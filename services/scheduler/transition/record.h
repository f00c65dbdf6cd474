/* What a transition reads and writes: a session's stored record, and the changes to it. */
#pragma once

#include "proto/messages/driver_reports.h"
#include "proto/messages/live.h"
#include "proto/session/chain.h"
#include "proto/session/open_runs.h"
#include "services/scheduler/flow/workflow.h"
#include "services/scheduler/transition/reservation.h"

/* The engine's columns of a session's row. */
typedef struct {
    const char *id;
    int64_t number;
    int64_t version;
    Slice state;
    Slice open_runs;
    int64_t log_seq;
    Slice log_mac;
    int64_t due_ms;
    /* No columns, but read with them. A change of secrets wakes every session that is at work. */
    bool has_keyring;
    Slice keyring; /* It is encoded, and not sealed. */
    bool has_mcp_servers;
    bool has_memories;
} SessionRow;

typedef struct {
    const char *id;
    const char *parent;
    const char *workflow;
    Slice input;
    bool lacks_input; /* It comes from the cache. */
    /* A transition works these out from the input, as they say whether the run may start early. */
    bool steers;
    const char *answers;
} QueuedRun;
typedef ARRAY(QueuedRun) QueuedRuns;

typedef struct {
    int64_t number;
    const char *kind;
    const char *run;
    const char *created_by;
    Slice body;
    int64_t created_ms;
} InputRow;

/* A session as one snapshot of the database had it. */
typedef struct {
    SessionRow row;
    QueuedRuns queued; /* The oldest comes first, here and among the inputs. */
    ARRAY(InputRow) inputs;
    /* This has all, or is NULL for a cached row. A change wakes every working session. */
    const NetworkRules *network_rules;
} SessionRecord;

typedef struct {
    QueuedRun run; /* Its input matters only if the row is new. */
    const char *status;
    Slice result;
    Failure failure;
    int64_t started_ms;
    int64_t finished_ms;
    /* A run that has ended had these, as in Run. */
    int64_t ran_from_ms;
    bool reopened;
} RunUpdate;

typedef struct {
    const char *run;
    Step step;
    Outcome outcome;
} EndedStep;

typedef struct {
    const char *run;
    Step step;
    Outcome outcome;
    int64_t sent_ms;
} EndedAttempt;

typedef struct {
    const char *run;
    const EndedCall *call;
    bool resumed; /* It had failed with its run, which was then reopened. */
} CallOfRun;

typedef struct {
    Envelope job;
    const char *stream;
    bool owned; /* Only one worker can do it. */
    bool cancel;
} Dispatch;

typedef struct {
    const char *run;
    Input input;
    const Step *step; /* The input is the outcome of this step. */
    bool given_up;    /* That step has been given up on, after all its attempts. */
} AgendaItem;

typedef struct {
    const char *run; /* This run failed of the job. */
    const DeadLetter *dead_letter;
} DeadJob;

typedef struct {
    /* Set by the caller. */
    Arena *arena;
    const Catalog *catalog;
    const ChainKey *key;
    int64_t now_ms;
    /* On the way out this has the new row, with its version still the old one. */
    SessionRecord record;
    Policy policy;
    bool traced;

    /* A queued run's input was lacking, so all must be worked out again from a whole record. */
    bool needs_inputs;

    /* These are to be written. */
    bool changed;
    LiveUpdate log;
    ARRAY(Digest) macs; /* There is one for each event in `log`. */
    ARRAY(Effect) messages;
    ARRAY(RunUpdate) runs;
    ARRAY(EndedStep) steps;
    Spendings spendings;
    ARRAY(DeadJob) dead_jobs;
    ARRAY(SnapshotRow) snapshots;
    bool reservation_changed;
    Reservation reservation;
    bool committed; /* The store sets this. */
    /* These are to be done once that is committed. */
    ARRAY(Dispatch) dispatches;
    int64_t next_wake_ms;
    ARRAY(EndedAttempt) attempts; /* These two stay empty unless it is traced. */
    ARRAY(CallOfRun) calls;

    /* Working state. */
    SessionState *session;
    OpenRuns *open_runs;
    const Keyring *keyring;
    ARRAY(AgendaItem) agenda;
} Transition;
