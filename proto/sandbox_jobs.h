/* The jobs that drivers do. All but a sandbox's first start go to the driver that owns it. */
#pragma once

#include "common/queue/job.h"
#include "proto/session.h"

#define SANDBOX_STREAM "outboard:jobs:sandbox"
#define WORKSPACE_PATH "/workspace"
#define HOME_PATH "/home/agent"

/* Linux takes no single argument over 128 KiB. */
#define COMMAND_MAX_BYTES (120 * KIB)
#define COMMAND_DEFAULT_TIMEOUT_S 600
#define COMMAND_MAX_TIMEOUT_S 3600

/* The incarnation is gone, and the step is known not to have begun. It is safe to issue again. */
#define ERR_SANDBOX_STOPPED "sandbox_stopped"
/* The step may have had effects, and its outcome cannot be known. */
#define ERR_INTERRUPTED "interrupted"

/* How a command ended. */
#define ENDING_EXITED "exited"
#define ENDING_TIMED_OUT "timed_out"
#define ENDING_CANCELLED "cancelled"

typedef struct {
    const char *id;
    int64_t incarnation;
} SandboxTarget;

/* Starts the sandbox unless it is running. An incarnation of 0 allows making it. */
extern const JobType JOB_SANDBOX_START; /* SandboxTarget → StartResult */
typedef struct {
    const char *driver;
    int64_t incarnation;
} StartResult;

/* Ends its processes and keeps its files. */
extern const JobType JOB_SANDBOX_STOP; /* SandboxTarget → nothing */

extern const JobType JOB_SANDBOX_CHECKOUT; /* → nothing */
typedef struct {
    SandboxTarget sandbox;
    const char *bundle;
    Strings shallow;
    const char *commit;
    const char *base;
    const char *branch;
} CheckoutRequest;

extern const JobType JOB_SANDBOX_CAPTURE; /* → Changes */
typedef struct {
    SandboxTarget sandbox;
    const char *base_commit; /* empty for a workspace that started empty */
    bool with_bundle;
} CaptureRequest;

extern const JobType JOB_SANDBOX_COMMIT;
typedef struct {
    SandboxTarget sandbox;
    const char *tree;
    const char *message;
    int64_t time_s;
} CommitRequest;
typedef struct {
    const char *commit;
} CommitResult;

extern const JobType JOB_SANDBOX_EXEC;
typedef struct {
    SandboxTarget sandbox;
    const char *command;
    int64_t timeout_s;
} ExecRequest;
typedef struct {
    Slice out; /* UTF-8, as is `err` */
    Slice err;
    int64_t exit_code;
    const char *ending;
    bool truncated;
} ExecResult;

extern const JobType JOB_SANDBOX_TOOL;
typedef struct {
    SandboxTarget sandbox;
    const char *call_id;
    const char *tool;
    Slice arguments; /* JSON that has passed tool_check_arguments */
} ToolRequest;
typedef struct {
    Slice output; /* UTF-8, for the model */
    bool is_error;
    const char *ending; /* empty unless the tool ran the model's own command */
    int64_t exit_code;
} ToolResult;
