/* What a session's runs share, and what the gateway gives them to start with. */
#pragma once

#include "common/base/json.h"
#include "proto/checkout.h"
#include "proto/network.h"
#include "proto/report.h"
#include "proto/sandbox_state.h"
#include "proto/session_policy.h"
#include "proto/turn.h"

#define PUBLISH_NONE "none"
#define PUBLISH_COMMIT "commit"
#define PUBLISH_PUSH "push"
#define PUBLISH_PR "pr"

typedef struct {
    const char *model; /* empty for the scheduler's default */
    const char *publish;
    const char *branch;
    Checkouts checkouts;
    SandboxState sandbox;
    int64_t head; /* the conversation's latest message */
    int64_t message_count;
    bool archived;
    int64_t turn_count;
    int64_t turn; /* that the files and the conversation are at: the last, unless it was rewound */
    int64_t used_ms;      /* when a run of a user's last ended */
    const char *notice;   /* for the model, before its next reply */
    Strings ports;        /* those that previews were asked for, beside the usual ones */
    const char *provider; /* that it was asked to have; empty for any */
    bool builds;          /* a template */
    bool exposed;         /* its files may hold a secret's real value */
    NetworkPolicy network;
    const char *default_network; /* This is its driver's default mode, as of the last start. */
    Strings refused_hosts;       /* Its commands were refused these, each a NAME:PORT. */
    SessionPolicy policy;
    ARRAY(ReportMark) reports; /* the last that was logged of each recent source */
    const char *title; /* if it has been given or generated; the row's own column follows it */
    bool wants_title;
    Budget budget;
    Check check;
    Strings standing;    /* in its conversation, as agent/thread.h says */
    int64_t skills_mark; /* a hash of those that were last logged */
    Turn current;
    const char *name; /* of a lasting sandbox */
    const char *submodules;
    /* A repository names its own submodules, so these decide which get Outboard's credentials. */
    Strings reach;           /* the patterns held when it was made, or at its last task */
    const char *forge_login; /* for any other, the forge is asked what this account may do */
    OutsideAgent outside;
    bool draft;              /* its pull requests are opened as drafts */
    const char *co_author;   /* of its commits: NAME <ADDRESS> */
    int64_t issue;           /* of the root's repository, which its pull request closes */
    bool untrusted;          /* its files came from a fork, so it gets no secrets */
    const char *forked_from; /* a session, at the end of this turn: */
    int64_t forked_turn;
    const char *effort; /* Empty for the model's default. */
    WorkLog work;
} SessionState;
extern const WireType WIRE_SESSION_STATE;

/* Fails on what is damaged. What it returns has a root. */
SessionState *session_decode(Arena *arena, Slice stored, Error *err);
Checkout *session_root(const SessionState *session);
/*
 * Gives `session` the files that `then`, the state in a snapshot's row, had; its sandbox must not
 * be running. What has been pushed stays as it is.
 */
void session_take_files(SessionState *session, const SessionState *then, Arena *arena);
/* The mode of its network in force, as far as it is known, with the lists that go with that. */
NetworkPolicy session_network(const SessionState *session);
/* Whether its files may hold code that neither a person nor the base commit put there. */
bool session_may_be_tainted(const SessionState *session);
/* Whether any of its folders is a repository. */
bool session_has_repo(const SessionState *session);
/* Whether all its repositories are in the sandbox, and set up. */
bool session_is_furnished(const SessionState *session);
/* The branch that a checkout's work is pushed to. */
const char *session_branch_of(const SessionState *session, const Checkout *checkout);
/* Whether the stored patch is sure to be right, so that the sandbox need not be asked. */
bool session_diff_is_stored(const SessionState *session);
/* Whether its `publish` goes as far as the remote. */
bool session_pushes(const SessionState *session);
/* As the API lists them. */
json_t *session_pull_requests(const SessionState *session);

/* The workflows that the gateway starts. */
#define WORKFLOW_AGENT "agent"
#define WORKFLOW_EXEC "exec"
#define WORKFLOW_PROCESS "process"
#define WORKFLOW_DIFF "diff"
#define WORKFLOW_ARCHIVE "archive"
#define WORKFLOW_HIBERNATE "hibernate"
#define WORKFLOW_WAKE "wake"
#define WORKFLOW_SNAPSHOT "snapshot"
#define WORKFLOW_AMEND "amend"
#define WORKFLOW_REWIND "rewind"
#define WORKFLOW_CONFIGURE "configure"
#define WORKFLOW_TOOL "tool"
#define WORKFLOW_POLICY "policy"

/* The kinds of row in the `inputs` table. */
#define INPUT_ROW_CREATED "created"
#define INPUT_ROW_QUEUED "queued"
#define INPUT_ROW_CANCEL "cancel"
#define INPUT_ROW_USE "use"         /* its body is a DirectUse */
#define INPUT_ROW_REQUEUE "requeue" /* its body is the run's Remains */
#define INPUT_ROW_ANSWER "answer"   /* its body is an Answer */

#define PROMPT_MAX_BYTES (512 * KIB)

typedef struct {
    Slice text;
    const char *by; /* a user's id */
    Blocks images;
    const char *model;
    Budget budget;
    bool steers;     /* it joins the turn under way, if there is one */
    bool unattended; /* as in Turn */
    const char *callback_url;
    const char *effort;
    /* These are a person's own words, if `text` has ours around them. Only they are published. */
    Slice asked;
} AgentInput;
extern const WireType WIRE_AGENT_INPUT;

/* An empty title or model stays as it is. */
typedef struct {
    const char *by;
    const char *title;
    const char *model;
    bool sets_budget;
    Budget budget;
    bool sets_check;
    Check check;
    bool sets_effort;
    const char *effort;
} AmendInput;
extern const WireType WIRE_AMEND_INPUT;

typedef struct {
    const char *command;
    int64_t timeout_s;
    Slice typed; /* from keyring_seal_typed, here and below */
} ExecInput;
extern const WireType WIRE_EXEC_INPUT;

typedef struct {
    const char *command;
    Slice typed;
} ProcessInput;
extern const WireType WIRE_PROCESS_INPUT;

/* An empty one only brings a running sandbox's policy and secrets up to date. */
typedef struct {
    bool sets_network;
    NetworkPolicy network;
    const char *by;
    Strings allows; /* These hosts are added to the session's own. */
} ConfigureInput;
extern const WireType WIRE_CONFIGURE_INPUT;
typedef struct {
    const char *tool;
    Slice arguments; /* JSON that has passed tool_check_arguments */
} ToolInput;
extern const WireType WIRE_TOOL_INPUT;

/* What a person did in the sandbox without a run. */
typedef struct {
    const char *event;
    Slice data; /* a JSON object */
    bool writes;
    int64_t port; /* of a preview, which commands are then told of */
} DirectUse;
extern const WireType WIRE_DIRECT_USE;

typedef struct {
    int64_t turn;
    Slice state; /* from the row of that turn's checkpoint; empty for turn 0 */
} RewindInput;
extern const WireType WIRE_REWIND_INPUT;

typedef struct {
    SessionPolicy policy;
    const char *by;
} PolicyInput;
extern const WireType WIRE_POLICY_INPUT;
