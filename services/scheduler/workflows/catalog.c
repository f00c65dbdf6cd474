#include "services/scheduler/flow/workflows.h"

#include "proto/messages/bench.h"
#include "proto/messages/forge_talk.h"
#include "proto/messages/mcp_jobs.h"
#include "proto/messages/memory.h"
#include "proto/messages/opening.h"
#include "proto/messages/scheduler_jobs.h"
#include "proto/messages/side_jobs.h"
#include "proto/messages/skills.h"
#include "proto/messages/tasks.h"

static const Workflow *const WORKFLOWS[] = {
#define WORKFLOW(name) &name##_WORKFLOW,
#include "services/scheduler/flow/workflows.def"
#undef WORKFLOW
    NULL,
};

static const JobType *const JOBS[] = {
    &JOB_MODEL_CALL,
    &JOB_MODEL_REFRESH,
    &JOB_MODEL_COMPACT,
    &JOB_SANDBOX_TOOL,
    &JOB_SANDBOX_EXEC,
    &JOB_SANDBOX_START,
    &JOB_SANDBOX_STOP,
    &JOB_SANDBOX_CHECKOUT,
    &JOB_SANDBOX_COMMIT,
    &JOB_SANDBOX_CAPTURE,
    &JOB_GIT_FETCH,
    &JOB_GIT_PUSH,
    &JOB_PULL_REQUEST,
    &JOB_SANDBOX_PLACE,
    &JOB_SANDBOX_SAVE,
    &JOB_SANDBOX_BRANCH,
    &JOB_SANDBOX_SPAWN,
    &JOB_SANDBOX_UNPACK,
    &JOB_TEMPLATE_FIND,
    &JOB_SANDBOX_CONFIGURE,
    &JOB_GIT_PROPOSE,
    &JOB_SANDBOX_SCAN,
    &JOB_FORGE_PERMISSION,
    &JOB_FORGE_PULL,
    &JOB_FORGE_COMMENT,
    &JOB_FORGE_TEMPLATE,
    &JOB_FORGE_FAILURES,
    &JOB_FORGE_REVIEW,
    &JOB_FORGE_READ,
    &JOB_FORGE_POST,
    &JOB_FORGE_STACK,
    &JOB_GIT_TRY_MERGE,
    &JOB_GIT_REVERT,
    &JOB_MCP_LIST,
    &JOB_MCP_CALL,
    &JOB_SANDBOX_MCP_LIST,
    &JOB_SANDBOX_MCP_CALL,
    &JOB_SIDE_START,
    &JOB_SIDE_END,
    &JOB_SIDE_READ,
    &JOB_SIDE_ADOPT,
    &JOB_PATCH_READ,
    &JOB_MEMORY_PROPOSE,
    &JOB_MEMORY_RECALL,
    &JOB_OPENING_RECALL,
    &JOB_SANDBOX_SYNC,
    &JOB_CALLBACK,
    &JOB_NO_OP,
    NULL,
};

const Catalog CATALOG = {WORKFLOWS, JOBS, &CALLBACK_WORKFLOW};
