/* The workflows that the gateway starts for what happens on a forge. */
#pragma once

#include "common/base/json.h"
#include "proto/messages/forge_jobs.h"
#include "proto/session/inputs.h"

/*
 * Asks a forge what a webhook cannot be trusted to say, or leaves out. Its result has `permission`
 * and, if that is enough, `pull_request`.
 */
#define WORKFLOW_INQUIRY "forge-inquiry"
typedef struct {
    const char *repo;
    const char *login;   /* empty if nobody's permission matters */
    int64_t number;      /* of a pull request, or 0 */
    bool with_review;    /* Only stored runs have this, and it is ignored. */
    const char *commit;  /* in place of `number`; the result then has the `number` found, or 0 */
    Strings other_repos; /* which `login` must write to as well, or is `barred_from` */
} Inquiry;
extern const WireType WIRE_INQUIRY;

/* A task, with a comment that tells how it goes. Its result is the task's. */
#define WORKFLOW_FORGE_TASK "forge-task"
typedef struct {
    ThreadRef thread; /* The comment is written there. */
    const char *by;
    const char *co_author;
    Slice prompt;
    bool updates;              /* a pull request */
    const char *failed_commit; /* if set, the agent is also told how its checks failed */
    Slice asked;               /* as in AgentInput */
} ForgeTask;
extern const WireType WIRE_FORGE_TASK;

/* Nothing starts this. It only brings the stored runs of that name to their end. */
#define WORKFLOW_PULL_REQUESTS "pull-requests"

/* Opens a pull request that undoes a merged one of the session's repository. */
#define WORKFLOW_REVERT "revert"
typedef struct {
    int64_t number;
} RevertInput;
extern const WireType WIRE_REVERT_INPUT;

/* As the API shows it. */
json_t *pull_state_json(const PullState *pull);
