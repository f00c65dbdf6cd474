/* The workflows of workflows.def, and the inputs and results that they give each other. */
#pragma once

#include "services/scheduler/flow/workflow.h"

/* One run at a time may add to the conversation, and one may start or stop the sandbox. */
#define LANE_TURN "turn"
#define LANE_SANDBOX "sandbox"

extern const Catalog CATALOG;

#define WORKFLOW(name) extern const Workflow name##_WORKFLOW;
#include "services/scheduler/flow/workflows.def"
#undef WORKFLOW

typedef struct {
    bool for_diff;     /* The sandbox is left asleep if, by then, the stored patch will do. */
    bool building;     /* It uses no prebuild and runs no start script, and it is strict. */
    const char *image; /* This replaces the repository's image, or the default. */
    const char *mode;
    bool strict; /* A set-up that fails also fails the run. */
} PrepareInput;

typedef struct {
    int64_t since_ms; /* A checkout that has been fetched since then is left out, unless it lags. */
    bool follows_base; /* A checkout that has not been pushed takes in its base. */
    bool optional;     /* A forge that does not answer is not waited for. */
    bool has_no_agent; /* Nobody will resolve a conflict, so work that has one is set aside. */
    bool keeps_setup;  /* No command is about to run, so a set-up that has changed can wait. */
} SyncInput;

typedef struct {
    /* The forge is asked about layers that it last showed before this. If it is 0, it is not. */
    int64_t since_ms;
    bool optional;     /* This is as in SyncInput. */
    bool leaves_files; /* The sandbox is not needed. */
} SyncStackInput;

/* The agent has asked for this. */
typedef struct {
    bool wanted;
    const char *path;   /* This names the checkout. */
    const char *branch; /* If this is set, a new layer is made on it. */
    int64_t level;      /* Otherwise the checkout goes to this layer. */
} StackMove;

typedef struct {
    const char *reason;
    bool yields; /* The sandbox stays awake if a run is under way, or has ended since `used_ms`. */
    int64_t used_ms;
    int64_t quiet_ms; /* This is as in StopRequest. */
} SleepInput;

typedef struct {
    int64_t turn; /* If this is set, that turn has just ended, at the message `head`. */
    int64_t head;
    bool manual;
} CheckpointInput;

typedef struct {
    Slice snapshot; /* This is the API's JSON for a manual checkpoint, and empty for any other. */
} CheckpointResult;

typedef struct {
    const char *task;   /* The user asked for this. */
    const char *report; /* The agent says that it did this. */
    bool may_send_back; /* If the check fails, nothing is published and the agent may try again. */
    bool may_resolve;   /* The same holds if a merge has left conflicts. */
    StackMove move;     /* Without one, each checkout ends at the top of its stack. */
    bool only_restacks; /* If any work is unpublished, nothing is done. */
} PublishInput;

typedef struct {
    Slice check; /* This is the API's JSON for the check that ran, and empty if none did. */
    const char *outcome;
    const char *sent_back; /* If the work is sent back, this is what to tell the agent. */
    bool conflicted;       /* It is sent back for conflicts, and not for its check. */
} PublishResult;

typedef struct {
    const char *role;
    Slice prompt;
} SubagentInput;

typedef struct {
    Slice report;
} SubagentResult;

typedef struct {
    int64_t exit_code;
    Slice errors;
} CommandResult;

typedef struct {
    const char *url;
} PullLink;

typedef struct {
    const char *outcome;
    Slice report;
    ARRAY(PullLink) pull_requests;
} TaskResult;

typedef struct {
    const char *task;
} TitleInput;
