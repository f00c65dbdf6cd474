/* What a session's runs share, and what the gateway gives them to start with. */
#pragma once

#include "common/base/json.h"
#include "common/wire/wire.h"

#define PUBLISH_NONE "none"
#define PUBLISH_COMMIT "commit"
#define PUBLISH_PUSH "push"
#define PUBLISH_PR "pr"

/* The workspace as it was when last captured, against the base. */
typedef struct {
    const char *tree;
    const char *patch;   /* a blob; empty if nothing differs */
    const char *bundle;  /* a blob with the tree's objects, if they were asked for */
    const char *summary; /* `git diff --stat` */
} Changes;
extern const WireType WIRE_CHANGES;

/* A repository in the workspace. With no `repo`, it is a folder that started empty. */
typedef struct {
    const char *repo; /* owner/name, or an absolute path */
    const char *base; /* a branch; empty until the remote has named its default */
    const char *base_commit;
    bool present; /* in the sandbox */
    Changes changes;
    const char *committed_tree; /* of the last commit in the workspace */
    const char *commit_message; /* of that commit */
    const char *pushed_commit;
    const char *pushed_tree;
    const char *pull_request_url;
    int64_t pull_request_number;
} Checkout;

#define SANDBOX_RUNNING "running"
#define SANDBOX_STOPPED "stopped"

typedef struct {
    const char *id;
    const char *driver;
    const char *state; /* empty until the first start */
    int64_t incarnation;
} SandboxState;

typedef struct {
    const char *model; /* empty for the scheduler's default */
    const char *publish;
    const char *branch;
    ARRAY(Checkout) checkouts; /* the first is the workspace's root */
    SandboxState sandbox;
    int64_t head; /* the conversation's latest message */
    int64_t message_count;
    bool archived;
} SessionState;
extern const WireType WIRE_SESSION_STATE;

Checkout *session_root(const SessionState *session);
/* As the API lists them. */
json_t *session_pull_requests(const SessionState *session);

/* The workflows that the gateway starts. */
#define WORKFLOW_AGENT "agent"
#define WORKFLOW_EXEC "exec"
#define WORKFLOW_DIFF "diff"
#define WORKFLOW_ARCHIVE "archive"

/* The kinds of row in the `inputs` table. */
#define INPUT_ROW_CREATED "created"
#define INPUT_ROW_QUEUED "queued"
#define INPUT_ROW_CANCEL "cancel"

#define PROMPT_MAX_BYTES (512 * KIB)

typedef struct {
    Slice text;
} AgentInput;
extern const WireType WIRE_AGENT_INPUT;

typedef struct {
    const char *command;
    int64_t timeout_s;
} ExecInput;
extern const WireType WIRE_EXEC_INPUT;
