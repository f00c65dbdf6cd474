/* The jobs that the GitHub worker does. Each may be repeated without harm. */
#pragma once

#include "common/queue/job.h"
#include "proto/session/checkout.h"

#define GITHUB_STREAM "outboard:jobs:github"

#define PATCH_MAX_BYTES (512 * MIB)

/* A bundle holds its main commit under this name. */
#define BUNDLE_REF "refs/outboard/bundle"
/* One from a sandbox may also hold a tree of new objects of Git LFS, each named by its id. */
#define LFS_REF "refs/outboard/lfs"

/* One of a chain of bundles, each of which has what is new since those before it. */
typedef struct {
    const char *bundle;
    Strings tips; /* With it, a checkout has these commits and all their history. */
} BundleLink;
extern const WireType WIRE_BUNDLE_LINK;
typedef ARRAY(BundleLink) BundleLinks;
#define BUNDLE_LINKS_MAX 16

extern const JobType JOB_GIT_FETCH;
typedef struct {
    const char *repo;
    const char *base;   /* This is a branch, a tag or a commit, or empty for the default branch. */
    const char *commit; /* If this is set, it is bundled in place of the branch's latest. */
    bool anonymous;     /* The fetch goes without Outboard's credentials. */
    bool lists_submodules;
    const char *upload; /* An uploaded repository is fetched from this blob. */
    /* If this is set, a checkout is being brought up to date, and this branch is fetched too. */
    const char *branch;
    Strings haves;  /* The checkout has these commits and trees, so the bundle leaves them out. */
    bool chained;   /* The result may have `links`. */
    bool new_chain; /* One of those has not worked, so none of them is to be used again. */
} FetchRequest;
typedef struct {
    const char *path;
    const char *commit;
    const char *repo;   /* It is empty if Outboard cannot fetch the submodule. */
    const char *branch; /* This is set if .gitmodules names one. */
    const char *fault;  /* This says why Outboard cannot fetch the submodule. */
} Submodule;
typedef struct {
    const char *base;   /* For a tag or a commit, this is the default branch. */
    const char *commit; /* It is EMPTY_TREE if there is no such branch, and that is no fault. */
    bool pinned;        /* `base` was a tag or a commit, so `commit` is not to follow the branch. */
    const char *base_head;     /* `base` is here, which for a pinned commit may be elsewhere. */
    const char *branch_commit; /* It is empty if the remote lacks `branch`. */
    /* Where `branch` is its own base, this is the default branch, and `base_head` is its head. */
    const char *upstream;
    const char *bundle;      /* It is empty if there is nothing to send. */
    BundleLinks links;       /* These must be unpacked first. Their refs count for nothing. */
    Strings shallow;         /* The bundle leaves out the parents of these commits. */
    McpCommands mcp_servers; /* These are the base's, never those of `branch`. */
    bool on_default;         /* `commit` is the head of the default branch. */
    /* The rest comes from `branch_commit` if there is one, and otherwise from `commit`. */
    const char *image;
    const char *setup; /* This and the next are as in Checkout. */
    SetupPlan plan;
    const char *defaults; /* This is the text of DEFAULTS_FILE. */
    bool has_start;
    Strings variables;
    const char *tree;
    ARRAY(Submodule) submodules;
} FetchResult;
extern const WireType WIRE_FETCH_RESULT;

/* In a pull request's `check`, a link to this and a path leads below the session's own route. */
#define SESSION_LINK "outboard:"

#define ERR_BASE_NOT_FOUND "base_not_found"
#define ERR_BRANCH_MOVED "branch_moved"

/* A submodule's entry in a tree. */
typedef struct {
    const char *path;
    const char *commit; /* If this is empty, the entry stays as the base has it. */
} Gitlink;

/* Pushes a checkout's commits in Outboard's name, and one more for what they leave uncommitted. */
extern const JobType JOB_GIT_PUSH;
typedef struct {
    const char *repo;
    const char *branch;
    const char *base_commit;
    const char *pushed_commit; /* This and the next two are as in RemoteState. */
    const char *kept_commit;
    const char *pushed_base;
    const char *bundle; /* It is empty if the remote has all that the request names. */
    const char *head;   /* This and the next are as in CheckoutChanges. */
    const char *merge_head;
    const char *tree;    /* The last commit is to have these files. */
    const char *message; /* This is for the one more commit. */
    const char *co_author;
    int64_t time_s;
    const char *approved_commit; /* If this is set, no other commit is pushed. */
    ARRAY(Gitlink) links;        /* These are set in the tree. */
    bool adopted;                /* The branch is not one of Outboard's, and may have any name. */
    bool direct;           /* The branch may even be the default, if the operator allows that. */
    PushMarks unconfirmed; /* If the branch is at one of these, the commit goes on top of it. */
} PushRequest;
typedef struct {
    const char *commit;
    const char *message; /* Only its start is here. */
} PushedCommit;
typedef struct {
    const char *commit;
    bool unchanged;          /* The branch was there already, through no push of this request's. */
    const char *kept_commit; /* If this is set, somebody else had moved the branch to it. */
    ARRAY(PushedCommit) commits;
} PushResult;
/* The remote has changed since, so that the commit would be another. */
#define ERR_APPROVAL_STALE "approval_stale"

/* Says what the same PushRequest would push, and pushes nothing. */
extern const JobType JOB_GIT_PROPOSE;
typedef struct {
    const char *commit;
    const char *parent;
    const char *patch; /* This blob has the changes of each commit since the parent. */
    Slice summary;
    const char *message; /* This has the message of each new commit. */
} Proposal;

/* Finds out whether a branch would merge into its base without conflicts. */
extern const JobType JOB_GIT_TRY_MERGE;
typedef struct {
    const char *repo;
    const char *base;
    const char *branch;
    bool only_looks; /* It only finds out whether the two are there. */
} MergeTrial;
typedef struct {
    bool conflicts;
    bool base_gone;
    bool branch_gone;
} MergeTrialResult;

/* A part of a pull request's description. */
typedef struct {
    int64_t began_ms; /* The last turn that the section tells of began then. */
    const char *text;
} Section;
typedef ARRAY(Section) Sections;

/* Opens the branch's pull request, or finds the one that is open. */
extern const JobType JOB_PULL_REQUEST;
typedef struct {
    const char *repo;
    const char *branch;
    const char *base;
    const char *title;
    const char *body;  /* A new one gets this text, which is never rewritten. */
    const char *check; /* This Markdown goes at the top of the body, and is kept up to date. */
    bool amends;       /* An open pull request is changed, and none is opened. */
    bool draft;
    bool check_failed; /* It is a draft for as long as this holds. */
    Sections sections; /* These follow `body`, and are kept up to date until a person edits them. */
    int64_t described_ms; /* An open one has been given the sections up to this time before. */
    /* An open one is given `title` if it still has this one, which means nobody has edited it. */
    const char *former_title;
    const char *readiness; /* If this is PULL_DRAFT or PULL_READY, an open one is made so. */
    bool own_draft;        /* This is as in RemoteState. No other draft is made ready. */
} PullRequest;
typedef struct {
    const char *url; /* It is empty if the forge sees nothing to merge. */
    int64_t number;
    bool stays_draft; /* It was to be made ready, but a person has made it a draft. */
    bool own_draft;
} PullRequestResult;
