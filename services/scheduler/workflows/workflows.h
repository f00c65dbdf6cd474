/* The workflows of workflows.def, and the inputs that they give each other. */
#pragma once

#include "services/scheduler/engine/pure/workflow.h"

#define LANE_TURN "turn"       /* the conversation has one speaker at a time */
#define LANE_SANDBOX "sandbox" /* and the sandbox one keeper */

extern const Catalog CATALOG;

#define WORKFLOW(name) extern const Workflow name##_WORKFLOW;
#include "services/scheduler/workflows/workflows.def"
#undef WORKFLOW

typedef struct {
    bool for_diff; /* leaves it asleep if, by its turn, the stored patch will do */
    /* For a build: it uses no prebuild, runs no start script, and fails if the set-up does. */
    bool building;
    const char *image; /* in place of the repository's or the default */
    const char *mode;
    bool strict; /* it fails if a set-up does */
} PrepareInput;

typedef struct {
    const char *reason;
    bool yields; /* to a run under way, or to any that has ended since `used_ms` */
    int64_t used_ms;
    int64_t quiet_ms; /* as in StopRequest */
} SleepInput;

typedef struct {
    int64_t turn; /* that has just ended, if any, at the message `head` */
    int64_t head;
    bool manual;
} CheckpointInput;

typedef struct {
    const char *task;   /* what the user asked for */
    const char *report; /* what the agent says it did */
    bool may_send_back; /* a check that fails; the result then has `sent_back`, for the agent */
} PublishInput;

typedef struct {
    const char *role;
    Slice prompt;
} SubagentInput;

typedef struct {
    const char *task;
} TitleInput;

/* Fails a run whose time is up, and says whether `input` was that. */
bool deadline_passed(Flow *flow, const Input *input);
void deadline_set(Flow *flow, int64_t ms);
