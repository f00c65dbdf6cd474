/* The workflows. Each is one file here and one row in workflows.c. */
#pragma once

#include "services/scheduler/engine/catalog.h"

#define LANE_TURN "turn"       /* the conversation has one speaker at a time */
#define LANE_SANDBOX "sandbox" /* and the sandbox one keeper */

extern const Catalog CATALOG;

/* One turn of the agent: a message, then model and tool calls until the model stops. */
extern const Workflow AGENT_WORKFLOW;
/* One command of the user's own. */
extern const Workflow EXEC_WORKFLOW, PROCESS_WORKFLOW, TOOL_WORKFLOW;
/* Brings the session's stored patch up to date. */
extern const Workflow DIFF_WORKFLOW;
/* Keeps the last patch and stops the sandbox for good. */
extern const Workflow ARCHIVE_WORKFLOW;
/* Stops it for good and keeps nothing, so that the session can be removed. */
extern const Workflow VACATE_WORKFLOW;
/* Takes the files and the conversation back to the end of a turn. */
extern const Workflow REWIND_WORKFLOW;
/* Changes the network policy, and tells a running sandbox. It waits for no other run. */
extern const Workflow CONFIGURE_WORKFLOW;
/* Replaces the session's policy, and ends once the sandbox goes by it too. */
extern const Workflow POLICY_WORKFLOW;
/* The last two wait for the turns ahead of them, unless those are parked. */
extern const Workflow WAKE_WORKFLOW, HIBERNATE_WORKFLOW, SNAPSHOT_WORKFLOW;

/* A child that ends with the sandbox running and the repository in it. */
extern const Workflow PREPARE_WORKFLOW;
typedef struct {
    bool for_diff; /* leaves it asleep if, by its turn, the stored patch will do */
    /* For a build: it uses no prebuild, runs no start script, and fails if the set-up does. */
    bool building;
    const char *image; /* in place of the repository's or the default */
    const char *mode;
    bool strict; /* it fails if a set-up does */
} PrepareInput;

/* These make a template, in a session that they then put away. */
extern const Workflow IMAGE_WORKFLOW, PREBUILD_WORKFLOW;

/* Ends with the sandbox at rest, unless it yields or is spared. */
extern const Workflow SLEEP_WORKFLOW;
typedef struct {
    const char *reason;
    bool yields; /* to a run under way, or to any that has ended since `used_ms` */
    int64_t used_ms;
    int64_t quiet_ms; /* as in StopRequest */
} SleepInput;

/* Saves the sandbox's files as they are. */
extern const Workflow CHECKPOINT_WORKFLOW;
/* The same for an idle sandbox, except that no command waits for it. */
extern const Workflow AUTOSAVE_WORKFLOW;
typedef struct {
    int64_t turn; /* that has just ended, if any, at the message `head` */
    int64_t head;
    bool manual;
} CheckpointInput;

/* A child that captures the changes and takes them as far as the session's `publish` says. */
extern const Workflow PUBLISH_WORKFLOW;
typedef struct {
    const char *task;   /* what the user asked for */
    const char *report; /* what the agent says it did */
    bool may_send_back; /* a check that fails; the result then has `sent_back`, for the agent */
} PublishInput;

/* A child that runs an agent on a conversation of its own. Its result has the `text` of its report.
 */
extern const Workflow SUBAGENT_WORKFLOW;
typedef struct {
    const char *role;
    Slice prompt;
} SubagentInput;

/* These take a TaskInput, one at a time in a session. They may be children. */
extern const Workflow SETUP_SANDBOX_WORKFLOW, RUN_COMMAND_WORKFLOW;
extern const Workflow CODING_AGENT_WORKFLOW, UPDATE_PR_WORKFLOW;
/* A child that brings each checkout up to date with its branch, or with its base if unpushed. */
extern const Workflow SYNC_WORKFLOW;
/* A child that takes a turn, as AGENT_WORKFLOW does, by the session's OutsideAgent. */
extern const Workflow OUTSIDE_WORKFLOW;
/* The engine starts it when a run that has a callback URL ends. */
extern const Workflow CALLBACK_WORKFLOW;

/* proto/forge_runs.h describes all but the last, which writes a Comment. */
extern const Workflow INQUIRY_WORKFLOW, FORGE_TASK_WORKFLOW, PULL_REQUESTS_WORKFLOW;
extern const Workflow REVERT_WORKFLOW, COMMENT_WORKFLOW;

/* As proto/bench.h says. */
extern const Workflow BENCH_WORKFLOW;

/* Has a model name the session. */
extern const Workflow TITLE_WORKFLOW;
typedef struct {
    const char *task;
} TitleInput;
/* Changes its title, model, budget or check. */
extern const Workflow AMEND_WORKFLOW;

/* Fails a run whose time is up, and says whether `input` was that. */
bool deadline_passed(Flow *flow, const Input *input);
void deadline_set(Flow *flow, int64_t ms);
