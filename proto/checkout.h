/* The repositories in a workspace, and their changes. */
#pragma once

#include "common/wire/wire.h"

/* A patch that has been redacted for its reader begins with a change to this file. */
#define REDACTED_PATCH_FILE "THIS-PATCH-IS-REDACTED"

#define CHECKOUTS_MAX 64
#define CHECKOUT_PATH_MAX_BYTES KIB

/* What a session does with submodules. Empty is as the first. */
#define SUBMODULES_NONE "none"
#define SUBMODULES_PINNED "pinned" /* at the commits that their parents record */
#define SUBMODULES_LATEST "latest" /* at the heads of their own branches */

/* One checkout's part of the changes. It leaves out the checkouts within it. */
typedef struct {
    const char *path;
    const char *tree;
    bool changed;
    const char *bundle;
    const char *summary;
} Portion;

/* The workspace as it was when last captured, against the bases. */
typedef struct {
    const char *tree;        /* with several checkouts, a digest of their trees */
    const char *patch;       /* a blob; empty if nothing differs */
    const char *bundle;      /* a blob with the tree's objects, if they were asked for */
    const char *summary;     /* `git diff --stat` */
    bool lacks_start;        /* script, which saves a wake from looking for one */
    ARRAY(Portion) portions; /* none if the root is the only checkout */
    const char *exact_patch; /* The same blob as `patch`, unless that had to be redacted. */
} Changes;
extern const WireType WIRE_CHANGES;

/* False if that checkout was not there to be captured. */
bool changes_portion(const Changes *changes, const char *path, Portion *out);

/* What tells a commit that a session set out to push from all others in Outboard's name. */
typedef struct {
    int64_t time_s;
    const char *tree; /* empty if submodules were to be linked into it */
} PushMark;
extern const WireType WIRE_PUSH_MARK;
typedef ARRAY(PushMark) PushMarks;

/* With no `repo`, it is a root that started empty. */
typedef struct {
    const char *repo; /* as repo_resolve gives it */
    const char *base; /* a branch; empty until the remote has named its default */
    const char *base_commit;
    bool present;      /* in the sandbox */
    bool inherited;    /* from another session, whose branch it is still on */
    const char *setup; /* the object id of its .outboard/setup.sh, when it was fetched */
    bool setup_owed;
    Strings variables; /* that its .outboard/env says it needs */
    /* The root alone has these three, for the whole workspace. */
    Changes changes;
    const char *checked_tree; /* the last to pass the check */
    const char *logged_patch; /* the last that an event has named */

    const char *committed_tree; /* of the last commit in the workspace */
    const char *commit_message; /* of that commit */
    const char *pushed_commit;
    const char *pushed_tree;
    const char *pushed_links; /* the submodules' commits that went with that tree */
    int64_t pushed_ms;
    PushMarks unconfirmed;  /* since then; any of them may have arrived */
    bool pull_request_owed; /* for the last push */
    const char *pull_request_url;
    int64_t pull_request_number;
    int64_t linked;           /* how many other pull requests that one names */
    const char *asked_commit; /* to start from, in place of the base's latest */

    const char *path;   /* from the workspace; empty for the root */
    const char *branch; /* to push to, in place of the session's own */
    bool direct;        /* that is the default branch, which the operator allows */
    bool submodule;
    const char *access;        /* to a submodule: a CHECKOUT_ value, or empty until that is known */
    const char *synced_commit; /* that the files were last reset to, if not the first base */
    int64_t synced_ms;
    bool synced_to_base; /* last time, so a fresh checkout has all that it brought in */
    bool behind;         /* the files lack commits that a push would undo */
    const char *upload;  /* the blob that an uploaded repository is in */

    const char *title;       /* Its pull request is named after the first commit. */
    const char *shown_check; /* The pull request says "passed", "failed" or nothing. */
    int64_t described_ms;    /* The pull request describes the turns that had begun by then. */
    int64_t pull_request_ms; /* Outboard last changed the pull request then. */
} Checkout;
extern const WireType WIRE_CHECKOUT;

/* Whether a push of the session's is, or may be, on the remote. */
bool checkout_has_sent(const Checkout *checkout);

#define CHECKOUT_WRITE "write"
#define CHECKOUT_READ "read"
#define CHECKOUT_PUBLIC "public" /* it is fetched without credentials */

/* The first is the workspace's root, and each comes after the one that it lies in. */
typedef ARRAY(Checkout) Checkouts;

/* Appends one whose strings are all empty. That moves the others. */
Checkout *checkouts_add(Checkouts *checkouts, const char *repo, const char *path, Arena *arena);
/* NULL if there is none. */
Checkout *checkouts_at(Checkouts checkouts, const char *path);
/* The nearest that `path` lies in. NULL for the root's. */
Checkout *checkouts_above(Checkouts checkouts, const char *path);

/* Whether it stays below the workspace, and out of any .git folder. */
bool checkout_path_valid(Slice path);
/* `inner`, which lies in `outer`, as seen from there. */
const char *checkout_path_from(const char *outer, const char *inner);
const char *checkout_path_join(const char *outer, const char *name, Arena *arena);
