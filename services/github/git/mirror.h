/*
 * A copy of each repository's branches and tags, so that only what is new is downloaded. Nothing
 * enters a mirror that its remote has not had, and any of them can be deleted at any time.
 */
#pragma once

#include "common/base/map.h"
#include "common/blob/blob.h"
#include "common/crypto/hash.h"
#include "common/queue/worker.h"
#include "services/github/git/git.h"

/* The worker's repositories. */
typedef struct {
    const char *folder;
    const BlobStore *blobs;
    const Settings *settings;
    JobSource *jobs;
    Map in_use; /* It has each Mirror by its path. */
} Mirrors;

/* Makes the folders, and clears away what an earlier process left half done. */
bool mirrors_open(const Mirrors *mirrors, Error *err);
const char *mirror_path(const Mirrors *mirrors, const GitRemote *remote, Arena *arena);
/* A path, not yet used, for something that the caller will remove. */
const char *mirrors_scratch_path(const Mirrors *mirrors, Arena *arena);

typedef struct {
    const char *default_branch; /* It is "" if HEAD names none. */
    Digest digest;              /* It covers that, the branches and the tags. */
    bool fetched;               /* They were not all here already. */
} RemoteRefs;

/* Gives the folder of `git`, which nothing else may be using, its remote's branches and tags. */
bool mirror_copy(const Git *git, RemoteRefs *out, Error *err);

/* A job may leave this for those that wait behind it. The answer is emptied if a ref changes. */
typedef struct {
    Buf question;
    Buf answer;
} MirrorNote;

typedef struct Mirror Mirror;

/* Jobs take turns at a mirror, in the order of their coming. */
typedef struct {
    Mirrors *mirrors;
    Git git;                    /* It runs in the mirror. */
    const char *default_branch; /* mirror_update sets it. */
    MirrorNote *note;
    Mirror *mirror;
    int64_t updates_before; /* So many had been begun when the job came. */
    Lock *held;
} MirrorTurn;

/* Fills in a zeroed turn, which must be ended even if this fails. */
bool mirror_await_turn(Mirrors *mirrors, const GitRemote *remote, Arena *arena, MirrorTurn *turn,
                       Error *err);
void mirror_turn_end(MirrorTurn *turn);
DEFINE_SCOPED(MirrorTurn, mirror_turn_end)
/* Brings it up to date, unless another job has done that since this one came. */
bool mirror_update(MirrorTurn *turn, Error *err);
/* Says whether the failure is worth another try with a new mirror. */
bool mirror_discard_if_damaged(MirrorTurn *turn, const Error *err);

/* Sees to it that the mirror, in which `git` runs, has these objects of its remote. */
bool mirror_provide(Mirrors *mirrors, const Git *git, Strings objects, Error *err);
/*
 * Brings the mirror of `git`'s remote up to date, and makes the folder of `git` a repository that
 * has the same refs and borrows the mirror's objects. Returns the default branch, or NULL.
 */
const char *mirror_lend(Mirrors *mirrors, const Git *git, Error *err);
/* Spares the mirror the download of a commit that its remote has just taken from such a folder. */
void mirror_take_pushed(Mirrors *mirrors, const Git *git, const char *commit, const char *branch);
/* The forges' own word on this is slow to come, or also covers drafts, so git is asked. */
bool mirror_try_merge(Mirrors *mirrors, const GitRemote *remote, const MergeTrial *trial,
                      Arena *arena, MergeTrialResult *out, Error *err);
