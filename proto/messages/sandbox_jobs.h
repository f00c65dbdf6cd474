/* The jobs that drivers do. Each goes to the driver that its sandbox has been placed on. */
#pragma once

#include "common/queue/job.h"
#include "proto/messages/git_jobs.h"
#include "proto/messages/snapshot.h"
#include "proto/session/checkout.h"
#include "proto/session/inputs.h"

#define SANDBOX_STREAM "outboard:jobs:sandbox"
#define WORKSPACE_PATH "/workspace"
#define HOME_PATH "/home/agent"
/* In a sandbox, HTTP to this name reaches the driver, which serves the checkouts' `origin`. */
#define ORIGIN_HOST "origin.outboard.internal"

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
#define ENDING_DENIED "denied" /* The policy or a person forbade it, so it never began. */

typedef struct {
    const char *id;
    int64_t incarnation;
    Strings ports;    /* The job's command is told of the previews of these ports. */
    int64_t stamp_ms; /* This is the step's own stamp, if it writes. */
    WriteStamps earlier;
} SandboxTarget;
extern const WireType WIRE_SANDBOX_TARGET;
/* It becomes a folder's name. */
bool sandbox_id_valid(Slice id);

/* The sandbox's files are gone. The message can follow "because" in a sentence for its user. */
#define ERR_SANDBOX_LOST "sandbox_lost"
#define ERR_PROVIDER_UNAVAILABLE "provider_unavailable"

/* Starts the sandbox unless it is running. */
extern const JobType JOB_SANDBOX_START;
typedef struct {
    const char *id;
    int64_t incarnation;  /* This is the last one. If it is 0, the sandbox may be made. */
    const char *snapshot; /* A new sandbox is made from the snapshot with this reference, if any. */
    bool shared;          /* That snapshot is a template, which many sandboxes will start from. */
    const char *mode;
    NetworkPolicy network;
    Origins origins; /* Here and below, these are all that the sandbox may read from now on. */
} StartRequest;
typedef struct {
    const char *driver;
    int64_t incarnation;
    const char *provider;
    int64_t lifetime_ms; /* The provider lets the sandbox run this long, or for ever if it is 0. */
    bool save_stops;     /* Saving the sandbox will end its processes. */
    bool read_only;      /* A sandbox that was running already may not be as was asked. */
    const char *default_network; /* This is the mode of the driver's default policy. */
    int64_t stamp_ms;            /* This is the stamp of the last write that its folder took. */
} StartResult;

/* Gives it this policy and the job's secrets, if it is running, in whichever incarnation. */
extern const JobType JOB_SANDBOX_CONFIGURE; /* It has no result. */
typedef struct {
    SandboxTarget sandbox;
    NetworkPolicy network;
} ConfigureRequest;

/* Ends its processes and keeps its files. */
extern const JobType JOB_SANDBOX_STOP;
typedef struct {
    const char *id;
    int64_t incarnation;
    int64_t quiet_ms; /* The sandbox is spared if a person has used it directly within this time. */
} StopRequest;
typedef struct {
    bool spared;
    int64_t quiet_ms; /* If it was spared, a person last used it this long ago. */
} StopResult;

/* Saves its files, whether it is running or not. */
extern const JobType JOB_SANDBOX_SAVE;
typedef struct {
    SandboxTarget sandbox;
    const char *parent; /* This is the reference of the sandbox's last snapshot, if any. */
} SaveRequest;
typedef struct {
    const char *provider;
    const char *reference;
    Strings blobs;
    int64_t size_bytes;
    int64_t uploaded_bytes;
    bool stopped;     /* This provider cannot save a sandbox without stopping it. */
    int64_t stamp_ms; /* This is as in StartResult. */
} SaveResult;

extern const JobType JOB_SANDBOX_CHECKOUT;
typedef struct {
    SandboxTarget sandbox;
    const char *bundle; /* This and the next two are as in FetchResult. */
    BundleLinks links;
    Strings shallow;
    const char *commit;
    const char *base;
    const char *branch;
    const char *base_commit; /* It differs from `commit` if that is further along than the base. */
    const char *held_commit; /* A prebuild has checked this out, and its other files are to stay. */
    const char *path;        /* Here and below, a path is as in Checkout. */
    const char *origin;      /* This names one of the next, or is empty for an upload. */
    Origins origins;
} CheckoutRequest;
typedef struct {
    const char *warning; /* If files of Git LFS have been left as pointers, this says why. */
} CheckoutResult;

/* Applies one layer of an image, in a sandbox of MODE_IMPORT. */
extern const JobType JOB_SANDBOX_UNPACK; /* It has no result. */
typedef struct {
    SandboxTarget sandbox;
    Strings parts;
} UnpackRequest;

/* Moves a checkout that came from another session onto this one's branch. */
extern const JobType JOB_SANDBOX_BRANCH; /* It has no result. */
typedef struct {
    SandboxTarget sandbox;
    const char *branch;
    const char *path;
} BranchRequest;

/* One checkout, for whoever reads its tree. */
typedef struct {
    const char *path;
    const char *base_commit;
    const char *base;   /* The merge base with this branch of `origin` replaces an older base. */
    Strings inner;      /* The checkouts at these paths within it are left out. */
    const char *branch; /* The session's work is on this branch. */
    const char *pushed_commit; /* The remote has this, so a bundle may leave it out. */
} CheckoutRef;

/* Brings a checkout's `origin` up to date, and merges what others have pushed into its files. */
extern const JobType JOB_SANDBOX_SYNC;
typedef struct {
    SandboxTarget sandbox;
    CheckoutRef ref;
    const char *bundle;
    Strings shallow;
    const char *base; /* `origin` gets these two branches. An empty commit leaves one as it is. */
    const char *base_commit;
    const char *branch;
    const char *branch_commit;
    const char *pushed_as; /* If this is set, the branch moves to it first, and no file changes. */
    const char *commit;    /* If this is set, it is merged. */
    const char *former;    /* A checkout that is at this one takes even a rewritten `commit`. */
    const char *rescue_branch; /* If this is set, work that conflicts is moved to it. */
    const char *synced; /* This takes the place of a `former` that HEAD lacks, as after a rewind. */
    const char *origin; /* These two are as in CheckoutRequest. */
    Origins origins;
} SyncRequest;

#define SYNC_UNCHANGED "unchanged"
#define SYNC_MOVED "moved"     /* HEAD is now the commit, and any other work is uncommitted. */
#define SYNC_MERGED "merged"   /* The commit has been merged with commits that are not pushed. */
#define SYNC_SAVED "saved"     /* HEAD is now the commit, and the work is on the rescue branch. */
#define SYNC_BUSY "busy"       /* An unfinished merge or rebase is in the way. */
#define SYNC_LACKING "lacking" /* The checkout lacks commits that the bundle has left out. */
typedef struct {
    const char *outcome;
    const char *conflicts; /* These files, one a line, are left for the agent to resolve. */
} SyncResult;

extern const JobType JOB_SANDBOX_CAPTURE; /* Its result is a Changes. */
typedef struct {
    SandboxTarget sandbox;
    const char *base_commit; /* The first release gives this, and no checkouts, for a lone root. */
    bool with_bundle;
    bool with_context;
    ARRAY(CheckoutRef) checkouts;
    const char
        *check; /* If this is set, the result tells what is done to the tests that it runs. */
    const char *former_patch; /* What the new patch has in common with this is not saved again. */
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
    Slice typed; /* Here and below, this is as in ExecInput. */
    Slice input;
    /*
     * What the command does to these checkouts is undone, but for the files that git ignores. They
     * go back to how they were before the first command with this `undo_id`.
     */
    ARRAY(CheckoutRef) undoes;
    const char *undo_id;
    bool keeps_output;
    bool quiet; /* Its output is for the workflow, and is not shown to watchers. */
} ExecRequest;
typedef struct {
    Slice out; /* Both outputs are UTF-8. */
    Slice err;
    int64_t exit_code;
    const char *ending;
    bool truncated;
    const char *limit; /* This is as in CommandExit. */
    Strings reached;   /* This incarnation reached these hosts while its network was open. */
    Strings refused;   /* It has been refused these since the last command or tool ended. */
    Slice undone; /* These are the paths of some of the files that were put back, one a line. */
    const char *output_id; /* If the output was to be kept, and could be, this blob has it. */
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
    Slice arguments; /* This JSON has passed tool_check_arguments. */
} ToolRequest;
typedef struct {
    Slice output; /* This is UTF-8, for the model. */
    bool is_error;
    const char *ending; /* It is empty unless the tool ran the model's own command. */
    int64_t exit_code;
    const char *image; /* This blob has passed picture_check. */
    const char *image_type;
    Strings refused; /* This is as in ExecResult. */
} ToolResult;
extern const WireType WIRE_TOOL_RESULT;
