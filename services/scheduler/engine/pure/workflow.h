/*
 * How a workflow is written.
 *
 * `advance` is a pure function. It is given its own state, the session's shared state and one
 * input; it changes the two states and records what should happen next in the Flow. It does no
 * I/O and reads no clock. The engine commits all of that together, and only then acts on it.
 *
 * A run ends in two stages. flow_succeed, flow_fail or a cancellation fixes its outcome (the
 * first wins) and cancels its steps, children and timers. Their outcomes still arrive, with
 * `flow->ending` set, and nothing new is started. INPUT_LAST comes when none is left.
 *
 * A run that has asked a person something is `waiting`, as are the runs above it. While a run and
 * all below it do nothing but wait, it is parked: its timers stand still, and it does not keep the
 * sandbox awake. So whoever goes on to use the sandbox after an answer prepares it first.
 *
 * A step that meets an outage waits for it to pass, and the timers of its run and of the runs above
 * stand still meanwhile. Once that has lasted, the step is stalled, and it too lets the sandbox
 * sleep.
 */
#pragma once

#include "common/base/json.h"
#include "proto/messages/model_jobs.h"
#include "proto/session/question.h"
#include "proto/session/state.h"
#include "services/shared/secrets/keyring.h"

/* A step stopped waiting for an outage, because of flow_abandon_waits or StepOptions.yields. */
#define ERR_WAIT_ABANDONED "wait_abandoned"

typedef enum {
    INPUT_START,  /* `value` is of the workflow's input type */
    INPUT_STEP,   /* `job` and `number`; `value` is of the job's result type, or NULL on failure */
    INPUT_CHILD,  /* `run`, of the workflow `name`; `result` is its JSON, unless it failed */
    INPUT_TIMER,  /* `name` */
    INPUT_SIGNAL, /* `name` and `result` */
    INPUT_ANSWER, /* `number`; `name` is the question's kind; `value` is an Answer */
    INPUT_LAST,
    INPUT_STALLED, /* `job` and `number`; only for a workflow that `hears_stalls` */
} InputKind;

typedef struct {
    InputKind kind;
    const void *value;
    const Failure *failure; /* NULL unless a step or child failed */
    const JobType *job;
    int64_t number;
    const char *name;
    Slice result;
    const char *run;
} Input;

typedef struct Flow Flow;

typedef struct {
    const char *name;
    /* Raise it when older releases could not continue a run. They then leave it alone. */
    int64_t version;
    const WireType *input;
    const WireType *state;
    /* Of a session's runs in one lane, one goes at a time, in order. NULL for no lane. */
    const char *lane;
    /* Has no run.* events, and its other events are credited to its parent. */
    bool quiet;
    bool background; /* does not count as use of the session */
    /* Is never requeued itself. If its parent is, it starts afresh with an empty input. */
    bool restartable;
    /* Whether a run may start beside the one that has its lane, unless that is ending. */
    bool (*joins)(const SessionState *session, const void *input);
    void (*advance)(Flow *flow, void *state, const Input *input);
    bool overtakes; /* a parked run of its lane */
    /* Where to say that the run has ended, however it does. May return an empty one. */
    const char *(*callback_url)(const void *input);
    /* What a person asked for, to show while the run is queued. May be NULL. */
    Slice (*request)(const void *input);
    bool hears_stalls;
} Workflow;

typedef struct {
    const char *worker;  /* the only one that can do it, if any */
    bool writes;         /* waits its turn for the workspace lease */
    int64_t max_starts;  /* 0 for the job type's own; any other number makes it optional */
    int64_t patience_ms; /* for `worker` to come back; 0 for the operator's setting */
    bool optional;       /* The run can do without it, so it waits out no outage. */
    bool yields;         /* It stops waiting for an outage when another run wants its run's lane. */
    bool peer_known;     /* Its server has answered the session before, so silence is an outage. */
} StepOptions;

/* A row of the `snapshots` table. */
typedef struct {
    const Checkpoint *checkpoint;
    const char *kind;
    int64_t turn;
    Strings blobs;
    int64_t size_bytes;
    Slice state;
    int64_t expires_ms;
    const char *name; /* for a template, as is `version` */
    const char *version;
} SnapshotRow;

/* The operator's settings that workflows go by. */
typedef struct {
    int64_t snapshot_kept_ms;
    int64_t outage_wait_ms;
} Policy;

typedef enum {
    EFFECT_EVENT,
    EFFECT_MESSAGE,
    EFFECT_STEP,
    EFFECT_CANCEL_STEP,
    EFFECT_ABANDON_WAITS,
    EFFECT_TIMER,
    EFFECT_CHILD,
    EFFECT_SEQUEL,
    EFFECT_SNAPSHOT,
    EFFECT_SIGNAL,
    EFFECT_QUESTION,
    EFFECT_END,
} EffectKind;

typedef struct {
    EffectKind kind;
    const char *name; /* of the event type, job kind, stream, timer, workflow, signal or question */
    Slice body;       /* JSON for an event, signal, question or result; else MessagePack */
    int64_t number;   /* of the step, message or question */
    int64_t parent;   /* of the message */
    int64_t due_ms;
    const char *run; /* the child or sequel, or the signal's target */
    StepOptions step;
    Failure failure;
    const SnapshotRow *snapshot;
    bool approval; /* as in Question */
} Effect;

struct Flow {
    Arena *arena; /* lasts until the commit; states may point into it */
    int64_t now_ms;
    const char *run_id;
    int64_t session_number; /* unique among sessions */
    SessionState *session;
    const Keyring *keyring; /* no value of it may go into a state or an effect */
    Policy policy;
    bool has_mcp_servers;
    bool ending;
    bool is_child;
    bool cancelled;      /* That is why it is ending. */
    bool company;        /* a run of another family, and not a background one, is under way */
    int64_t last_number; /* given to a step or child of this run */
    ARRAY(Effect) effects;
};

/* Functions that take JSON steal it. */
void flow_event(Flow *flow, const char *type, json_t *data);
/* Appends to a conversation, and moves its head. */
void flow_message(Flow *flow, int64_t *head, const Message *message);
/* Returns the step's number. */
int64_t flow_step(Flow *flow, const JobType *job, const void *request, StepOptions options);
/* The same for a step that is known to fail. It is not sent, and its run hears `failure`. */
int64_t flow_failed_step(Flow *flow, const JobType *job, const void *request, StepOptions options,
                         Failure failure);
void flow_cancel_step(Flow *flow, int64_t number);
/*
 * Has the steps on `stream`, of `run` and the runs below it, fail as ERR_WAIT_ABANDONED rather than
 * wait for an outage. An attempt that is under way may still succeed.
 */
void flow_abandon_waits(Flow *flow, const char *run, const char *stream);
/* Replaces any timer of that name. */
void flow_timer(Flow *flow, const char *name, int64_t delay_ms);
/* Returns the child's id. */
const char *flow_child(Flow *flow, const Workflow *workflow, const void *input);
/* Queues a run that nobody waits for. Unlike a child, it may be asked for while ending. */
void flow_sequel(Flow *flow, const Workflow *workflow, const void *input);
void flow_snapshot(Flow *flow, SnapshotRow row);
/* To a run of the same session that has started. */
void flow_signal(Flow *flow, const char *run, const char *name, json_t *body);
/*
 * These ask a person for words, or for a yes or a no, and return the question's number. `details`
 * is an object that is shown with it. A run that is ending has its questions withdrawn.
 */
int64_t flow_ask(Flow *flow, const char *kind, json_t *details);
int64_t flow_ask_approval(Flow *flow, const char *kind, json_t *details);

/* On a run that is already ending, this only records the result. */
void flow_succeed(Flow *flow, json_t *result);
void flow_fail(Flow *flow, const char *code, const char *message);
/* Fails the run if `input` is the failure of a step or child, and says whether it was. */
bool flow_pass_failure(Flow *flow, const Input *input);

typedef struct {
    const Workflow *const *workflows; /* ends in NULL, as does `jobs` */
    const JobType *const *jobs;
    const Workflow *callback; /* takes a Callback */
} Catalog;

/* NULL if unknown. */
const Workflow *catalog_workflow(const Catalog *catalog, const char *name);
const JobType *catalog_job(const Catalog *catalog, const char *kind);
