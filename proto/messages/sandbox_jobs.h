/* The jobs that drivers do. Each goes to the driver that its sandbox has been placed on. */
#pragma once

#include "common/queue/job.h"
#include "proto/messages/snapshot.h"
#include "proto/session/inputs.h"

#define SANDBOX_STREAM "outboard:jobs:sandbox"
#define WORKSPACE_PATH "/workspace"
#define HOME_PATH "/home/agent"

/* Linux takes no single argument over 128 KiB. */
#define COMMAND_MAX_BYTES (120 * KIB)

/* The incarnation is gone, and the step is known not to have begun. It is safe to issue again. */
#define ERR_SANDBOX_STOPPED "sandbox_stopped"
/* The step may have had effects, and its outcome cannot be known. */
#define ERR_INTERRUPTED "interrupted"

/* How a command ended. */
#define ENDING_EXITED "exited"
#define ENDING_TIMED_OUT "timed_out"
#define ENDING_CANCELLED "cancelled"
#define ENDING_DENIED "denied" /* by the policy or a person, so it never began */

typedef struct {
    const char *id;
    int64_t incarnation;
    Strings ports;    /* the session's, for a job whose command is told of previews */
    int64_t stamp_ms; /* This is the step's own stamp, if it writes. */
    WriteStamps earlier;
} SandboxTarget;
extern const WireType WIRE_SANDBOX_TARGET;
/* It becomes a folder's name. */
bool sandbox_id_valid(Slice id);

/* The sandbox's folder is not on its driver. */
#define ERR_SANDBOX_LOST "sandbox_lost"
#define ERR_PROVIDER_UNAVAILABLE "provider_unavailable"

/* Starts the sandbox unless it is running. */
extern const JobType JOB_SANDBOX_START;
typedef struct {
    const char *id;
    int64_t incarnation;  /* the last; 0 allows making the sandbox */
    const char *snapshot; /* a reference, to make it from; may be empty */
    bool shared;          /* that is a template, which many sandboxes will start from */
    const char *mode;
    NetworkPolicy network;
} StartRequest;
typedef struct {
    const char *driver;
    int64_t incarnation;
    const char *provider;
    int64_t lifetime_ms; /* what the provider leaves it; 0 for no limit */
    bool save_stops;     /* saving it will end its processes */
    bool read_only;      /* as it is, which for one that was running may not be as was asked */
    const char *default_network; /* This is the mode of the driver's default policy. */
    int64_t stamp_ms;            /* This is the stamp of the last write that its folder took. */
} StartResult;

/* Gives it this policy and the job's secrets, if it is running, in whichever incarnation. */
extern const JobType JOB_SANDBOX_CONFIGURE; /* → nothing */
typedef struct {
    SandboxTarget sandbox;
    NetworkPolicy network;
} ConfigureRequest;

/* Ends its processes and keeps its files. */
extern const JobType JOB_SANDBOX_STOP;
typedef struct {
    const char *id;
    int64_t incarnation;
    int64_t quiet_ms; /* it is spared if a person has used it directly within this time */
} StopRequest;
typedef struct {
    bool spared;
    int64_t quiet_ms; /* if so, how long ago that was */
} StopResult;

/* Saves its files, whether it is running or not. */
extern const JobType JOB_SANDBOX_SAVE;
typedef struct {
    SandboxTarget sandbox;
    const char *parent; /* the reference of its last snapshot, if any */
} SaveRequest;
typedef struct {
    const char *provider;
    const char *reference;
    Strings blobs;
    int64_t size_bytes;
    int64_t uploaded_bytes;
    bool stopped;     /* this provider cannot save a sandbox without stopping it */
    int64_t stamp_ms; /* as in StartResult */
} SaveResult;

extern const JobType JOB_SANDBOX_CHECKOUT; /* → nothing */
typedef struct {
    SandboxTarget sandbox;
    const char *bundle;
    Strings shallow;
    const char *commit;
    const char *base;
    const char *branch;
    const char *base_commit; /* if `commit` is further along than the base */
    const char *held_commit; /* that a prebuild has checked out, whose other files are to stay */
    const char *path;        /* as in Checkout, here and below */
} CheckoutRequest;

/* Applies one layer of an image, in a sandbox of MODE_IMPORT. */
extern const JobType JOB_SANDBOX_UNPACK; /* → nothing */
typedef struct {
    SandboxTarget sandbox;
    Strings parts;
} UnpackRequest;

/* Moves a checkout that came from another session onto this one's branch. */
extern const JobType JOB_SANDBOX_BRANCH; /* → nothing */
typedef struct {
    SandboxTarget sandbox;
    const char *branch;
    const char *path;
} BranchRequest;

/* One checkout, for whoever reads its tree. */
typedef struct {
    const char *path;
    const char *base_commit;
    const char *synced_commit; /* whose submodule entries it keeps, if not the base's */
    Strings inner;             /* the checkouts within it, from there, which it leaves out */
} Part;

/* Resets a checkout to a commit. Work that the remote lacks is first put on `rescue_branch`. */
extern const JobType JOB_SANDBOX_SYNC;
typedef struct {
    SandboxTarget sandbox;
    Part part;
    const char *bundle;
    Strings shallow;
    const char *commit;
    const char *remote_branch;
    const char *published_tree; /* if any was pushed */
    const char *rescue_branch;
    bool behind; /* as in Checkout */
} SyncRequest;
typedef struct {
    bool rescued;
} SyncResult;

extern const JobType JOB_SANDBOX_CAPTURE; /* → Changes */
typedef struct {
    SandboxTarget sandbox;
    const char *base_commit; /* empty for a workspace that started empty */
    bool with_bundle;
    ARRAY(Part) parts; /* in place of that base, unless the root is the only checkout */
} CaptureRequest;

extern const JobType JOB_SANDBOX_COMMIT;
typedef struct {
    SandboxTarget sandbox;
    const char *tree;
    const char *message;
    int64_t time_s;
    const char *path;
} CommitRequest;
typedef struct {
    const char *commit;
} CommitResult;

/* A checkout keeps the last changes that were undone in it as a commit under this name. */
#define UNDONE_REF "refs/outboard/check"

extern const JobType JOB_SANDBOX_EXEC;
typedef struct {
    SandboxTarget sandbox;
    const char *command;
    int64_t timeout_s;
    Slice typed; /* as in ExecInput, here and below */
    Slice input;
    /*
     * What the command does to these checkouts is undone, but for the files that git ignores. They
     * go back to how they were before the first command with this `undo_id`.
     */
    ARRAY(Part) undoes;
    const char *undo_id;
} ExecRequest;
typedef struct {
    Slice out; /* UTF-8, as is `err` */
    Slice err;
    int64_t exit_code;
    const char *ending;
    bool truncated;
    const char *limit; /* as in CommandExit */
    Strings reached;   /* This incarnation reached these hosts while its network was open. */
    Strings refused;   /* It has been refused these since the last command or tool ended. */
    Slice undone; /* These are the paths of some of the files that were put back, one a line. */
} ExecResult;

/* Starts a background process. */
extern const JobType JOB_SANDBOX_SPAWN;
typedef struct {
    SandboxTarget sandbox;
    const char *command;
    Slice typed;
} SpawnRequest;
typedef struct {
    const char *id;
    const char *log_path;
    int64_t pid;
} SpawnResult;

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
    const char *image; /* a blob that has passed picture_check */
    const char *image_type;
    Strings refused; /* as in ExecResult */
} ToolResult;
extern const WireType WIRE_TOOL_RESULT;
