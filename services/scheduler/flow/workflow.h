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
    INPUT_START,   /* The run begins. `value` is of the workflow's input type. */
    INPUT_STEP,    /* The step `number`, of `job`, has ended. `value` is its result, or NULL. */
    INPUT_CHILD,   /* The child `run`, of the workflow `name`, has ended. `value` is its result. */
    INPUT_TIMER,   /* The timer `name` is due. */
    INPUT_ANSWER,  /* The question `number`, of the kind `name`, has its Answer in `value`. */
    INPUT_LAST,    /* The run has ended, and nothing that it began is under way any more. */
    INPUT_STALLED, /* The step `number`, of `job`, is stalled. Only `hears_stalls` brings this. */
    INPUT_AWAITED, /* The awaited `run` of a side session has ended. */
    INPUT_ASKED, /* A run below has asked the Question in `value`. This takes `hears_questions`. */
} InputKind;

typedef struct {
    InputKind kind;
    const void *value;
    const Failure *failure; /* This is NULL unless a step or a child has failed. */
    const JobType *job;
    int64_t number;
    const char *name;
    Slice result; /* This is a child's whole result as JSON, for a parent that passes it on. */
    const char *run;
} Input;

typedef struct Flow Flow;

typedef struct {
    const char *name;
    /* Raise this when older releases could not continue a run. They then leave the run alone. */
    int64_t version;
    const WireType *input;
    const WireType *state;
    /* Of a session's runs in one lane, one goes at a time, in order. NULL means no lane. */
    const char *lane;
    bool quiet;       /* A run logs no run.* events, and its other events go to its parent. */
    bool background;  /* A run does not count as use of the session. */
    bool restartable; /* A requeue of its parent starts the run afresh, with an empty input. */
    /* If both hold, a run starts beside the one that has its lane, unless that is ending. */
    bool (*steers)(const void *input);
    bool (*admits)(const SessionState *session);
    void (*advance)(Flow *flow, void *state, const Input *input);
    bool overtakes; /* A run may start ahead of a parked run of its lane. */
    /* This gives the URL to tell when the run has ended, which may be empty. */
    const char *(*callback_url)(const void *input);
    /* This gives what a person asked for, to show while the run is queued. */
    Slice (*request)(const void *input);
    /*
     * This gives the id of a question that the run is the answer to, which may be empty. While that
     * is open the run starts at once, and its INPUT_START has the run that asks in `run`.
     */
    const char *(*answers)(const void *input);
    bool hears_stalls;
    bool hears_questions;
    /* A parent is given the members of a run's result that this table names, even on failure. */
    const WireType *result;
} Workflow;

typedef struct {
    const char *worker;  /* If this is set, no other worker can do the step. */
    bool writes;         /* The step waits its turn for the workspace lease. */
    int64_t max_starts;  /* 0 means the job type's own. Any other number makes the step optional. */
    int64_t patience_ms; /* `worker` has this long to come back. 0 means the operator's setting. */
    bool optional;       /* The run can do without the step, so it waits out no outage. */
    bool yields;         /* It stops waiting for an outage when another run wants its run's lane. */
    bool peer_known;     /* Its server has answered the session before, so silence is an outage. */
    const char *label;   /* flow_label sets this, and a model call has its purpose. */
    const char *call_id; /* flow_credit sets this. */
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
    const char *name; /* Only a template has a name and a version. */
    const char *version;
} SnapshotRow;

/* A model's call of a tool that has ended, as far as a trace shows it. */
typedef struct {
    const char *call_id;
    const char *tool;
    int64_t started_ms;
    bool is_error;
    const char *ending; /* These two are as in ToolResult. */
    int64_t exit_code;
} EndedCall;

/* The operator's settings that workflows go by. */
typedef struct {
    int64_t snapshot_kept_ms;
    int64_t outage_wait_ms;
    bool auto_prebuilds;
    const char *pulled_images; /* These are the patterns of OUTBOARD_DEVCONTAINER_IMAGES. */
} Policy;

typedef enum {
    EFFECT_EVENT,
    EFFECT_MESSAGE,
    EFFECT_STEP,
    EFFECT_ABANDON_WAITS,
    EFFECT_TIMER,
    EFFECT_CHILD,
    EFFECT_SEQUEL,
    EFFECT_SNAPSHOT,
    EFFECT_QUESTION,
    EFFECT_ANSWER,
    EFFECT_AWAIT,
    EFFECT_CALL_ENDED,
    EFFECT_END,
} EffectKind;

typedef struct {
    EffectKind kind;
    const char *name; /* It names an event type, job kind, stream, timer, workflow or question. */
    Slice body;       /* It is JSON for an event, question or result, and otherwise MessagePack. */
    int64_t number;   /* This numbers the step, message or question. */
    int64_t parent;   /* A message follows this one. */
    int64_t due_ms;
    const char *run; /* This is the child or sequel, or the run whose waits are abandoned. */
    StepOptions step;
    Failure failure;
    const SnapshotRow *snapshot;
    const EndedCall *call;
    bool approval; /* This is as in Question. */
} Effect;

struct Flow {
    Arena *arena; /* It lasts until the commit, and states may point into it. */
    int64_t now_ms;
    const char *run_id;
    int64_t session_number; /* No other session has this number. */
    SessionState *session;
    const Keyring *keyring; /* No value of it may go into a state or an effect. */
    Policy policy;
    bool has_mcp_servers;
    bool has_memories; /* Some repository has an accepted one. */
    bool ending;
    bool is_child;
    bool cancelled;      /* That is why it is ending. */
    bool others_at_work; /* A run of another family, and not a background one, is under way. */
    int64_t last_number; /* This was the last number to be given to a step or child of this run. */
    ARRAY(Effect) effects;
};

/* Functions that take JSON steal it. */
void flow_event(Flow *flow, const char *type, json_t *data);
/* Appends to a conversation, and moves its head. */
void flow_message(Flow *flow, int64_t *head, const Message *message);
/* Returns the step's number. */
int64_t flow_step(Flow *flow, const JobType *job, const void *request, StepOptions options);
/* Adds a step that is known to fail. It is not sent, and its run hears `failure`. */
int64_t flow_failed_step(Flow *flow, const JobType *job, const void *request, StepOptions options,
                         Failure failure);
/* Tells people what the step just added does. Only the start of the first line is kept. */
void flow_label(Flow *flow, int64_t step, const char *label);
/* These are for traces. The first says that the step just added does the work of a tool call. */
void flow_credit(Flow *flow, int64_t step, const char *call_id);
void flow_call_ended(Flow *flow, EndedCall call);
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
/*
 * Waits for the end of a side session's run, which must not have been started yet. Meanwhile the
 * sandbox may sleep, though the timers go on.
 */
void flow_await(Flow *flow, const char *run);
void flow_snapshot(Flow *flow, SnapshotRow row);
/*
 * These ask a person for words, or for a yes or a no, and return the question's number. `details`
 * is an object that is shown with it. A run that is ending has its questions withdrawn.
 */
int64_t flow_ask(Flow *flow, const char *kind, json_t *details);
int64_t flow_ask_approval(Flow *flow, const char *kind, json_t *details);
/* Answers another run's question, unless that is no longer open. */
void flow_answer(Flow *flow, const Answer *answer);

/* On a run that is already ending, this only records the result. */
void flow_succeed(Flow *flow, json_t *result);
void flow_fail(Flow *flow, const char *code, const char *message);
/* Fails the run if `input` is the failure of a step or child, and says whether it was. */
bool flow_pass_failure(Flow *flow, const Input *input);

void deadline_set(Flow *flow, int64_t ms);
/* Fails a run whose time is up, and says whether `input` was that. */
bool deadline_passed(Flow *flow, const Input *input);

/* The workflows and job types that an engine knows, by the names under which they are stored. */
typedef struct {
    const Workflow *const *workflows; /* Both lists end in NULL. */
    const JobType *const *jobs;
    const Workflow *callback; /* This workflow takes a Callback. */
} Catalog;

/* These return NULL for a name that is unknown. */
const Workflow *catalog_workflow(const Catalog *catalog, const char *name);
const JobType *catalog_job(const Catalog *catalog, const char *kind);
