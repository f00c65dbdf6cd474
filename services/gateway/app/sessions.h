/* Creating sessions, and changing or deleting them. */
#pragma once

#include "proto/session/inputs.h"
#include "services/gateway/core/context.h"
#include "services/gateway/store/sessions.h"

/* What can be set when a session is made, and changed later. NULL leaves each as it is. */
typedef struct {
    const char *title;
    const char *model;
    const char *effort;
    const Budget *budget;
    const Check *check;
} SessionSettings;

/* What a new session takes over from another. */
typedef enum {
    ORIGIN_NONE,
    ORIGIN_FILES,  /* It takes a snapshot's files. */
    ORIGIN_FORK,   /* It takes a turn's files and conversation, and the other's present settings. */
    ORIGIN_RESUME, /* It takes all that a snapshot has, with the branch and the pull requests. */
} OriginKind;

typedef struct {
    OriginKind kind;
    const char *id; /* It is a session's for a fork, and else a snapshot's. */
    int64_t turn;   /* A fork is made at the end of this turn, or for 0 of the present one. */
} SessionOrigin;

/* Somebody whose access to the repository has been confirmed by the source of a webhook. */
typedef struct {
    const char *forge_login; /* It is empty if the submodules are to get no credentials. */
    const char *co_author;
} VouchedSender;

/* A zeroed member leaves the default, or what the origin has. */
typedef struct {
    SessionOrigin origin;
    SessionSettings settings;
    const char *publish;
    const SessionPolicy *policy;
    const VouchedSender *sender; /* If it is set, it stands in for the caller's own access. */
    /* A fork and a resumed session take the rest from their origin. */
    Checkouts checkouts; /* The root comes first. */
    const char *submodules;
    const char *provider;
    NetworkPolicy network;
    const char *name;
    const char *agent_command; /* This shell line runs an external agent in place of Outboard's. */
    int64_t issue;
    bool draft;
    bool untrusted;
    bool fresh;
} SessionOptions;

/* A session that has passed every check, and has not been stored. */
typedef struct {
    SessionState state;
    CopiedRows copied;
    const char *predecessor; /* It takes over this session's pull requests, unless that is NULL. */
} SessionPlan;

bool session_plan(Context *ctx, const SessionOptions *options, SessionPlan *out);
/* Plans and stores it. The same creation again is a repeat, and does nothing more. */
bool session_create(Context *ctx, const Creation *creation, const SessionOptions *options);
/* Stores it under an id that follows from the run's, provided that there is room for the run. */
bool session_store_for_run(Context *ctx, const Creation *run, const SessionPlan *plan,
                           const char **id);

bool session_load(Context *ctx, const char *id, StoredSession *out);
/* This one fails as ERR_ARCHIVED for a session that has been archived. */
bool session_load_open(Context *ctx, const char *id, StoredSession *out);

/* Each of these starts the run that makes the change. */
bool session_amend(Context *ctx, const Creation *run, const char *id,
                   const SessionSettings *settings);
bool session_set_policy(Context *ctx, const Creation *run, const char *id,
                        const SessionPolicy *policy);
bool session_rewind(Context *ctx, const Creation *run, const char *id, int64_t turn);
/* The caller sets the mode and the draft in `input`, and this fills in the rest. */
bool session_publish(Context *ctx, const Creation *run, const char *id, PublishChangesInput input);

/* Has a scheduler delete the session, and waits a while to see whether it is `gone`. */
bool session_delete(Context *ctx, const char *id, bool *gone);
/* Refuses to delete a base image, or a checkpoint that its session would fall back on. */
bool snapshot_discard(Context *ctx, const char *id);
