/* The jobs that the GitHub worker does. Each may be repeated without harm. */
#pragma once

#include "common/queue/job.h"
#include "proto/session/checkout.h"

#define GITHUB_STREAM "outboard:jobs:github"

#define PATCH_MAX_BYTES (512 * MIB)

/* A bundle holds its one commit under this name. */
#define BUNDLE_REF "refs/outboard/bundle"

extern const JobType JOB_GIT_FETCH;
typedef struct {
    const char *repo;
    const char *base;   /* empty for the default branch */
    const char *commit; /* to bundle in place of its latest, if set */
    bool anonymous;     /* without Outboard's credentials */
    bool lists_submodules;
    const char *upload; /* a blob to fetch from, if the repository was uploaded */
} FetchRequest;
typedef struct {
    const char *path;
    const char *commit;
    const char *repo;   /* empty if Outboard cannot fetch it */
    const char *branch; /* if .gitmodules names one */
    const char *fault;  /* why it cannot */
} Submodule;
typedef struct {
    const char *base;
    const char *commit;
    const char *bundle;
    Strings shallow; /* the commits whose parents the bundle leaves out */
    /* From the commit's .outboard folder. */
    const char *image;
    const char *setup; /* the object id of setup.sh; empty if there is none */
    bool has_start;
    Strings variables;
    const char *tree;
    ARRAY(Submodule) submodules;
} FetchResult;
extern const WireType WIRE_FETCH_RESULT;

#define ERR_BASE_NOT_FOUND "base_not_found"
#define ERR_BRANCH_MOVED "branch_moved"

/* A submodule's entry in a tree. */
typedef struct {
    const char *path;
    const char *commit;
} Gitlink;

/* Commits a tree on top of what was pushed before, or else of the base, and pushes that. */
extern const JobType JOB_GIT_PUSH;
typedef struct {
    const char *repo;
    const char *branch;
    const char *base_commit;
    const char *pushed_commit; /* where the remote branch must be; empty if it must not exist */
    const char *bundle;        /* empty if the tree is the base's own */
    const char *tree;
    const char *message;
    int64_t time_s;
    const char *approved_commit; /* if set, no other is pushed */
    ARRAY(Gitlink) links;        /* to set in the tree */
    bool adopted;                /* the branch is not one of Outboard's, and may have any name */
    bool direct;                 /* it may even be the default, if the operator allows that */
    PushMarks unconfirmed; /* if the branch is at one of these, the commit goes on top of it */
} PushRequest;
typedef struct {
    const char *commit;
} PushResult;
/* The remote has changed since, so that the commit would be another. */
#define ERR_APPROVAL_STALE "approval_stale"

/* Says what the same PushRequest would push, and pushes nothing. */
extern const JobType JOB_GIT_PROPOSE;
typedef struct {
    const char *commit;
    const char *parent;
    const char *patch; /* a blob, from the one to the other */
    Slice summary;
} Proposal;

/* A part of a pull request's description. */
typedef struct {
    int64_t began_ms; /* of the last turn that it tells of */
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
    const char *check; /* Markdown for the top of the body, which is kept up to date */
    bool amends;       /* only that; if none is open, none is opened */
    bool draft;
    bool check_failed; /* It is a draft for as long as this holds. */
    Sections sections; /* These follow `body`, and are kept up to date until a person edits them. */
    int64_t described_ms; /* An open one has been given the sections up to this time before. */
} PullRequest;
typedef struct {
    const char *url; /* empty if the forge sees nothing to merge */
    int64_t number;
} PullRequestResult;
